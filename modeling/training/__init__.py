"""Training recipes and the loop they share. Nothing here imports Django."""
