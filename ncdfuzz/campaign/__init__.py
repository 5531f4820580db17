"""A search from start to finish: its workers' tasks, minimizing and saving."""
