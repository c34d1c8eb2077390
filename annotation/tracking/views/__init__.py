"""The pages of eye tracking."""
