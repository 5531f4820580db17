"""Hypothesis strategies for your own `@given` tests of a compression distance."""

from ncdfuzz.search.generate.structured import pairs, strings, text_pairs

__all__ = ["pairs", "strings", "text_pairs"]
