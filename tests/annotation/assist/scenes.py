"""Scenes whose one object only some bands show."""

from pathlib import Path

import numpy as np

from datasets.formats.images import encode_png
from datasets.imaging.scene import Scene

OBJECT = np.hypot(*np.ogrid[-40:56, -70:58]) < 25
"""(96, 128)."""


def pair(folder, rgb, nir):
    files = {slot: folder / f"{slot}.png" for slot in ("rgb", "nir")}
    for path, pixels in zip(files.values(), (rgb, nir), strict=True):
        path.write_bytes(encode_png(pixels))
    spec = {"kind": "pair", "height": len(rgb), "width": rgb.shape[1], "bands": 4}
    return Scene(spec | {"files": {slot: str(path) for slot, path in files.items()}}, Path)


def camouflaged(salient=OBJECT):
    """RGB and NIR. In colour the object is like its surroundings, and in NIR it is brighter."""
    rgb = np.full((*salient.shape, 3), (60, 120, 50), np.uint8)
    return rgb, np.where(salient, 190, 70).astype(np.uint8)


def shaded_cube():
    """(bands, rows, columns): two materials that differ in a few bands, under uneven light."""
    ground = np.linspace(0.3, 0.6, 24)
    other = np.where(np.arange(24) > 19, 0.1, ground)
    light = np.linspace(0.1, 1, OBJECT.shape[1])
    return (np.where(OBJECT, other[:, None, None], ground[:, None, None]) * light).astype("f4")


def cube(values, **settings):
    return Scene.from_arrays({"cube": values}, settings)
