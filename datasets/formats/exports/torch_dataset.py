"""A PyTorch dataset over an export in the folders, RGBN-SOD or COCO layout.

This file needs only torch, NumPy and Pillow (and tifffile for TIFF cubes), so it can be copied.

    loader = DataLoader(ExportDataset("out", "train", size=(224, 224)), batch_size=8)
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import interpolate
from torch.utils.data import Dataset

Item = dict[str, Any]
_PICTURES = {"rgb": "rgb", "nir": "nir", "gt": "mask", "soft": "soft", "density": "density"}


class ExportDataset(Dataset[Item]):
    """An item has the sample's `name` and a float32 tensor (channels, rows, columns) per file.

    Those are `rgb`, `nir`, `mask`, `soft` and `density` from 0 to 1, and `cube` in its own units,
    wherever the export has them. Only samples that have everything in `needs` are taken, so that
    an unlabelled sample never passes for an empty one. `size` is (rows, columns).
    """

    def __init__(
        self,
        folder: str | Path,
        subset: str = "train",
        *,
        needs: tuple[str, ...] = ("mask",),
        size: tuple[int, int] | None = None,
        transform: Callable[[Item], Item] | None = None,
    ) -> None:
        self.folder, self.size, self.transform = Path(folder), size, transform
        self.manifest = json.loads((self.folder / "manifest.json").read_bytes())
        if self.manifest["layout"] == "archive":
            raise ValueError("An archive holds unaligned originals. Export as folders instead.")
        if subset not in self.manifest["counts"]:
            raise ValueError(f'"{subset}" is not one of train, val and test.')
        if unknown := set(needs) - {*_PICTURES.values(), "cube"}:
            raise ValueError(
                f'An item has no "{unknown.pop()}". Give needs such as ("mask", "nir").'
            )
        self.samples = [
            sample
            for sample in self.manifest["samples"]
            if sample["subset"] == subset
            and set(needs) <= {_PICTURES.get(role, role) for role in sample["roles"]}
        ]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Item:
        sample = self.samples[index]
        paths = {role: self.folder / path for role, path in sample["roles"].items()}
        item: Item = {
            key: self._picture(key, paths[role]) for role, key in _PICTURES.items() if role in paths
        }
        if "cube" in paths:
            shape = sample["bands"], sample["height"], sample["width"]
            cube = torch.from_numpy(_cube(paths["cube"]).reshape(1, *shape))
            if self.size:
                cube = interpolate(cube, self.size, mode="bilinear", antialias=True)
            item["cube"] = cube[0]
        item["name"] = sample["name"]
        return self.transform(item) if self.transform else item

    def _picture(self, key: str, path: Path) -> torch.Tensor:
        """It is resized as bytes, since a large picture takes four times the memory as floats."""
        way = Image.Resampling.NEAREST if key == "mask" else Image.Resampling.BILINEAR
        with Image.open(path) as image:
            pixels = np.asarray(image.resize(self.size[::-1], way) if self.size else image)
        channels = np.ascontiguousarray(np.atleast_3d(pixels).transpose(2, 0, 1), np.float32)
        return torch.from_numpy(channels).div_(255)


def _cube(path: Path) -> np.ndarray:
    if path.suffix == ".img":
        return np.fromfile(path, "<f4")
    import tifffile

    return tifffile.imread(path)
