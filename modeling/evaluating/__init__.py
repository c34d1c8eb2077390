"""Scoring methods on versions, and reporting the results."""
