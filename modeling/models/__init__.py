from modeling.models.evaluations import Evaluation, ImageResult
from modeling.models.runs import Recipe, Run, TrainedModel

__all__ = ["Evaluation", "ImageResult", "Recipe", "Run", "TrainedModel"]
