"""Runs, trained models and evaluations."""
