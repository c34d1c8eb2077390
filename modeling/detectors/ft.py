"""FT: Achanta, Hemami, Estrada and Süsstrunk, "Frequency-tuned salient region detection", 2009."""

import cv2
import numpy as np

from modeling.detectors.maps import lab, stretched

_KERNEL = np.array([1, 2, 1], np.float32) / 4


def saliency(rgb: np.ndarray) -> np.ndarray:
    """The squared distance of each smoothed Lab colour from the mean, as in the authors' code."""
    colours = lab(rgb)
    mean = cv2.mean(colours)
    cv2.subtract(colours, mean, colours)  # type: ignore[call-overload]
    cv2.sepFilter2D(colours, -1, _KERNEL, _KERNEL, colours, borderType=cv2.BORDER_CONSTANT)
    for view in (colours, colours.swapaxes(0, 1)):  # Taps outside the image carry no weight.
        view[[0, -1]] *= 4 / 3 if len(view) > 1 else 2
    np.square(colours, out=colours)
    return stretched(cv2.transform(colours, np.ones((1, 3))))
