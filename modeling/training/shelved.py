"""What the saliency recipes' subsets share: masks, scores and pictures."""

from abc import ABC, abstractmethod

import numpy as np

from modeling.metrics.objects import score_image, summarise
from modeling.training.examples import resized
from modeling.training.tensors import grid_png
from modeling.training.workspace import Shelf

SHOWN = 6
_VIEW_NAMES = ("image", "second view", "third view")


class Shelved(ABC):
    """A subset on a shelf. A sample's mask, if it has one, is kept under `title, index`."""

    def __init__(self, title: str, shelf: Shelf) -> None:
        self.title, self.shelf = title, shelf
        self.view_counts: list[int] = []

    def __len__(self) -> int:
        return len(self.view_counts)

    @abstractmethod
    def _images(self, index: int) -> list[np.ndarray]:
        """A sample's uint8 views."""

    @abstractmethod
    def _map(self, index: int) -> np.ndarray:
        """The uint8 map that the network makes of it now."""

    def keep_mask(self, index: int, mask: np.ndarray, rows: int, columns: int) -> None:
        self.shelf[self.title, index] = resized((mask > 0).astype(np.uint8) * 255, rows, columns)

    def scores(self) -> dict[str, float]:
        """MAE and max-F at the network's own resolution. Nothing, if there are no samples."""
        if not len(self):
            return {}
        summary = summarise(
            score_image(self._map(index), self.shelf[self.title, index] > 127)
            for index in range(len(self))
        )
        return {"mae": summary.mae, "max_f": summary.max_f}

    def picture(self) -> tuple[str, bytes]:
        """A few samples, spread through the subset, with what the network makes of them."""
        indices = range(0, len(self), max(len(self) // SHOWN, 1))[:SHOWN]
        samples = [self._images(index) for index in indices]
        rows = {
            name: [views[min(branch, len(views) - 1)] for views in samples]
            for branch, name in enumerate(_VIEW_NAMES[: max(map(len, samples))])
        }
        if (self.title, 0) in self.shelf:
            rows["ground truth"] = [self.shelf[self.title, index] for index in indices]
        rows["prediction"] = [self._map(index) for index in indices]
        caption = f"{self.title.capitalize()} samples. Rows: {', '.join(rows)}."
        return caption, grid_png(list(rows.values()))
