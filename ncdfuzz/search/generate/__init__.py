"""Kinds of input, and their mutations."""
