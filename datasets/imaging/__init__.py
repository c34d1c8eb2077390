"""Pixels: scenes, views, alignment and hashes. Nothing here imports Django."""
