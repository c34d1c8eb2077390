"""Bringing in labels that were drawn in other tools."""
