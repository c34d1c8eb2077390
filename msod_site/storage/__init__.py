"""The content-addressed store and the disposable cache."""
