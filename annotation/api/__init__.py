"""The API of campaigns, labelling, review, imported labels and eye tracking."""
