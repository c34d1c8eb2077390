"""The pages of the datasets app, one module per part of the path."""
