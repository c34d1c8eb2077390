"""The two papers' whole experiments, each from one button."""
