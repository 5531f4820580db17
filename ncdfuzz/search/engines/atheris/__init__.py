"""libFuzzer, through atheris: coverage and comparisons."""
