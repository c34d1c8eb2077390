"""Campaigns, assignments, the editor and review."""
