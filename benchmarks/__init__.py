"""Measurements of what users wait for. Run `python -m benchmarks --help`."""
