"""From a folder of files to samples: plan, preview, store, undo."""
