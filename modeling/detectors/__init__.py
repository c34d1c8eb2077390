"""Classical saliency detectors. No Django."""
