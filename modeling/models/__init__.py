from modeling.models.evaluations import Evaluation, ImageResult, MapSet
from modeling.models.runs import PseudoVersion, Recipe, Run, TrainedModel
from modeling.models.studies import Stage, Study

__all__ = [
    "Evaluation",
    "ImageResult",
    "MapSet",
    "PseudoVersion",
    "Recipe",
    "Run",
    "Stage",
    "Study",
    "TrainedModel",
]
