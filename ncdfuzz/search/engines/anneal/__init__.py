"""Annealing: local search for depth."""
