"""libFuzzer, through atheris, for bugs that lie behind branches and comparisons."""

from ncdfuzz.search.engines.atheris.engine import start as start
