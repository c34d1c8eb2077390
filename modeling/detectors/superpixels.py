"""SLIC superpixels, for LRK and DCL."""

import numpy as np
from skimage.segmentation import slic


def superpixels(colours: np.ndarray, count: int) -> np.ndarray:
    """(rows, columns) labels from 0: about `count` connected segments of a Lab image."""
    # scikit-image stretches its input to 0..1, so the compactness is scaled to stay 10 in Lab.
    compactness = 10 / max(float(np.ptp(colours)), 1e-3)
    return slic(colours, count, compactness, convert2lab=False, start_label=0).astype(np.intp)
