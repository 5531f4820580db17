"""Hypothesis, for inputs that a pattern or a parser must accept."""

from ncdfuzz.search.engines.hypothesis.engine import start as start
