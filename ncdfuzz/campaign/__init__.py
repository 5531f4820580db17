"""A search from start to finish: its workers' tasks, shrinking and saving."""
