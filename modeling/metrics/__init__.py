"""Scores for saliency maps. Nothing here imports Django."""
