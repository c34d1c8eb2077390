"""Datasets, samples, tags, ground truth, versions, import and export."""
