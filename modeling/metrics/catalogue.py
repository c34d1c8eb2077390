"""Every metric by key, with what tables call it and the conventions that they must state.

There are three families: the object metrics, the fixation metrics against fixations (`nss`), and
the fixation metrics with every mask pixel as a fixation (`mask_nss`).
"""

from collections.abc import Iterable
from typing import NamedTuple


class Metric(NamedTuple):
    key: str
    label: str
    meaning: str
    lower_is_better: bool = False

    def gain(self, difference: float) -> float:
        """A difference of scores, signed so that above 0 is better."""
        return -difference if self.lower_is_better else difference


class Family(NamedTuple):
    key: str
    label: str
    metrics: list[Metric]
    leading: str
    """The metric that ranks methods unless another is chosen."""
    conventions: str


_OBJECTS = [
    Metric("mae", "MAE", "Mean absolute error. Lower is better.", True),
    Metric("max_f", "Max-F", "max_f: the peak of the mean of the images' F curves."),
    Metric("max_f_pr", "Max-F (PR)", "max_f_pr: the peak of F along the mean PR curve."),
    Metric("mean_f", "Mean F", "F averaged over thresholds."),
    Metric("adaptive_precision", "Adp. P", "Precision at twice each map's mean."),
    Metric("adaptive_recall", "Adp. R", "Recall at twice each map's mean."),
    Metric("adaptive_f", "Adp. F", "F at twice each map's mean, averaged over images."),
    Metric("weighted_f", "Weighted F", "Weighs each error by where it lies."),
    Metric("s_measure", "S", "Structure measure."),
    Metric("adaptive_e", "Adp. E", "Enhanced alignment at twice each map's mean."),
    Metric("mean_e", "Mean E", "Enhanced alignment, averaged over thresholds."),
    Metric("max_e", "Max-E", "The peak of the mean of the images' enhanced alignment curves."),
]
_FIXATIONS = [
    Metric("auc", "AUC", "The chance that a fixation outranks a random pixel."),
    Metric("auc_judd", "AUC-Judd", "Against unfixated pixels, with thresholds at the fixations."),
    Metric("auc_borji", "AUC-Borji", "Against all pixels, with thresholds in steps of 0.1."),
    Metric("shuffled_auc", "sAUC", "Shuffled AUC: against the other images' fixations."),
    Metric("nss", "NSS", "The map's mean z-score at the fixations."),
    Metric("ig", "IG", "Information gain over a uniform map, in bits per fixation."),
    Metric("cc", "CC", "Correlation with the fixation density."),
    Metric("sim", "SIM", "Overlap with the fixation density."),
    Metric("kl", "KL", "Divergence from the fixation density, in nats. Lower is better.", True),
]
ON_MASKS = "mask_"
_FIXATION_CONVENTIONS = (
    "Scores are means over the images on which they are defined. Tied values count half. Shuffled "
    "negatives are those of the other scored images, rescaled. IG mixes each map with 1% uniform."
)

OBJECTS = Family(
    "objects",
    "Object metrics",
    _OBJECTS,
    "max_f",
    "Maps are stretched to 0–1 per image; curves have 256 thresholds; F has β² = 0.3 (weighted F: "
    "1); an empty mask scores F = 0. Max-F is the peak of the mean of the images' F curves, and "
    "Max-F (PR) the peak of F along the mean PR curve.",
)
FIXATIONS = Family(
    "fixations",
    "Fixation metrics",
    _FIXATIONS,
    "auc_judd",
    f"Fixation metrics are against recorded fixations, repeats included. {_FIXATION_CONVENTIONS}",
)
MASKS = Family(
    "masks",
    "Fixation metrics on masks",
    [metric._replace(key=ON_MASKS + metric.key) for metric in _FIXATIONS],
    "mask_shuffled_auc",
    f"Fixation metrics take every mask pixel as a fixation. {_FIXATION_CONVENTIONS}",
)
FAMILIES = {family.key: family for family in (OBJECTS, FIXATIONS, MASKS)}
METRICS = {metric.key: metric for family in FAMILIES.values() for metric in family.metrics}
HEADLINE = ("mae", "max_f", "max_f_pr", "adaptive_f", "weighted_f", "s_measure", "mean_e")
"""The object metrics that a short table shows."""


def family_of(key: str) -> Family:
    return next(family for family in FAMILIES.values() if METRICS[key] in family.metrics)


def conventions_of(keys: Iterable[str]) -> str:
    """What a table or figure of these metrics must say."""
    return " ".join(dict.fromkeys(family_of(key).conventions for key in keys))
