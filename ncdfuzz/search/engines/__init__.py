"""The three engines, and the turns that they take."""
