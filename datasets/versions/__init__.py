"""Freezing, reading and exporting versions."""
