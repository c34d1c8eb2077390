"""Reading eye trackers' files, and turning fixations into objects. No Django."""
