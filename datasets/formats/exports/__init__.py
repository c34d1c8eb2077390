"""Writing a version for other tools, and reading it back. Nothing here imports Django."""
