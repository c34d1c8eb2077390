"""Merging several raters' masks. Nothing here imports Django."""
