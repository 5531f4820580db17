"""Local search by simulated annealing, which is what takes a violation far past its bound."""

from ncdfuzz.search.engines.anneal.engine import start as start
