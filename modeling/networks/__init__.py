"""Network architectures. Nothing here imports Django."""
