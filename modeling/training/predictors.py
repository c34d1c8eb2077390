"""Opens a model file, whatever recipe made it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from datasets.imaging.scene import Scene
from modeling.training import checkpoints
from modeling.training.checkpoints import Tensors
from modeling.training.fcn_model import FCNModel
from modeling.training.memory import enough_memory
from modeling.training.paired_translator import PairedTranslator
from modeling.training.saliency import SaliencyModel
from modeling.training.settings.quick import MODES
from modeling.training.translator import Translator
from modeling.training.workspace import Fetch, uncached
from msod_site.errors import UserError

LARGEST_FILE = 1_500_000_000  # DINOv2-large with every block unfrozen has 1.2 GB

AnyTranslator = Translator | PairedTranslator


class Predictor(Protocol):
    def predict(self, scene: Scene) -> np.ndarray:
        """A uint8 (rows, columns) image on the scene's grid."""
        ...


class _HasModes(Protocol):
    def predict(self, scene: Scene, mode: str) -> np.ndarray: ...


@dataclass(frozen=True)
class InMode:
    """A saliency model, bound to one of `MODES`."""

    model: _HasModes
    mode: str

    def predict(self, scene: Scene) -> np.ndarray:
        return self.model.predict(scene, self.mode)


def load_predictor(path: Path, cache: Fetch = uncached, mode: str = "auto") -> Predictor:
    """Any model. `mode` says which views a saliency model is shown."""
    if mode not in MODES:
        raise UserError(f"There is no test mode “{mode}”. Choose from {', '.join(MODES)}.")
    model = _restore(path, *checkpoints.load(path), cache)
    return model if mode == "auto" or isinstance(model, AnyTranslator) else InMode(model, mode)


def load_saliency_model(path: Path, cache: Fetch = uncached) -> SaliencyModel:
    """A model that `quick` or `adapt` can continue from."""
    model = _restore(path, *checkpoints.load(path), cache)
    if isinstance(model, AnyTranslator):
        raise UserError("That model makes pseudo-NIR images, not saliency maps.")
    if not isinstance(model, SaliencyModel):
        raise UserError("That model is an FCN. Choose one that quick or adapt made.")
    return model


def load_translator(path: Path, cache: Fetch = uncached) -> AnyTranslator:
    model = _restore(path, *checkpoints.load(path), cache)
    if not isinstance(model, AnyTranslator):
        raise UserError("That model makes saliency maps, not pseudo-NIR images.")
    return model


def describe_model(path: Path) -> tuple[Literal["saliency", "translator"], dict[str, Any]]:
    """Check a file from elsewhere, and return what it makes and its header. Nothing is downloaded.

    The header's settings come back checked and complete.
    """
    if (size := path.stat().st_size) > LARGEST_FILE:
        raise UserError(
            f"{path.name} has {size / 1e9:.1f} GB. No model that MSOD saves has more than "
            f"{LARGEST_FILE / 1e9:.1f} GB."
        )
    with _understanding(path):
        tensors, header = checkpoints.load(path)
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise UserError(f"{path.name} has weights that are not numbers (NaN or infinite).")
        made = _class_of(path, header)
        if made in (SaliencyModel, PairedTranslator):  # Restoring them would fetch a backbone.
            settings = made.check(tensors, header)
        else:
            settings = _restore(path, tensors, header, uncached).settings
    kind: Literal["saliency", "translator"]
    kind = "translator" if header["kind"] == Translator.KIND else "saliency"
    return kind, header | {"settings": asdict(settings)}


def _restore(path: Path, tensors: Tensors, header: dict[str, Any], cache: Fetch) -> Any:
    made = _class_of(path, header)
    with _understanding(path):
        if made is Translator:
            return Translator.restore(tensors, header)
        return made.restore(tensors, header, cache)


def _class_of(path: Path, header: dict[str, Any]) -> Any:
    if header.get("kind") == Translator.KIND:
        return PairedTranslator if header.get("recipe") == PairedTranslator.RECIPE else Translator
    for made in (SaliencyModel, FCNModel):
        if header.get("kind") == made.KIND:
            return made
    raise UserError(f"{path.name} holds no model that this MSOD knows.")


@contextmanager
def _understanding(path: Path) -> Iterator[None]:
    """A header may hold anything, and torch refuses unfitting weights with a RuntimeError."""
    try:
        with enough_memory():
            yield
    except (AttributeError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(
            f"The weights in {path.name} don't fit the model that its header describes."
        ) from error
