"""Engines, mutations and minimizing. Nothing here knows any one compressor."""
