"""Write cases as files that need no ncdfuzz: tests in Python or JavaScript, or raw inputs."""
