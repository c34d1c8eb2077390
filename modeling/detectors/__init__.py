"""Classical saliency detectors and DCL. No Django, and only DCL loads torch.

    load_detector("gbvs", "spectral").predict(scene)  # uint8, like a trained model
    detect("rc", rgb, nir=nir)                        # float32, from plain arrays

Each algorithm's own module, such as `modeling.detectors.bms`, has its variants and options.
"""

from modeling.detectors.catalogue import DETECTORS, FORMS, Info
from modeling.detectors.detector import Detector, detect, load_detector, load_fitted
from modeling.detectors.fitting import fit_detector

__all__ = [
    "DETECTORS",
    "FORMS",
    "Detector",
    "Info",
    "detect",
    "fit_detector",
    "load_detector",
    "load_fitted",
]
