"""Hypothesis: text, patterns and structure."""
