"""Opens a model file, whatever recipe made it."""

from pathlib import Path
from typing import Protocol

import numpy as np

from datasets.imaging.scene import Scene
from modeling.training import checkpoints
from modeling.training.saliency import SaliencyModel
from modeling.training.translator import Translator
from modeling.training.workspace import Fetch, uncached
from msod_site.errors import UserError


class Predictor(Protocol):
    def predict(self, scene: Scene) -> np.ndarray:
        """A uint8 (rows, columns) image on the scene's grid."""
        ...


def load_predictor(path: Path, cache: Fetch = uncached) -> Predictor:
    tensors, header = checkpoints.load(path)
    if header.get("kind") == Translator.KIND:
        return Translator.restore(tensors, header)
    if header.get("kind") == SaliencyModel.KIND:
        return SaliencyModel.restore(tensors, header, cache)
    raise UserError(f"{path.name} holds no model that this MSOD knows.")


def load_saliency_model(path: Path, cache: Fetch = uncached) -> SaliencyModel:
    model = load_predictor(path, cache)
    if not isinstance(model, SaliencyModel):
        raise UserError("That model makes pseudo-NIR images, not saliency maps.")
    return model


def load_translator(path: Path) -> Translator:
    model = load_predictor(path)
    if not isinstance(model, Translator):
        raise UserError("That model makes saliency maps, not pseudo-NIR images.")
    return model
