"""The plain export layout: `rgb/`, `nir/`, `gt/` and `cube/`, each file named after its sample."""

from pathlib import Path

import numpy as np

from datasets.formats.images import encode_png
from datasets.imaging.overlay import binary
from datasets.imaging.scene import Scene


def write_sample(folder: Path, name: str, scene: Scene, labels: np.ndarray | None) -> list[Path]:
    """Write the aligned 8-bit views, the 0/255 mask and, of a cube, every band."""

    def place(kind: str, suffix: str) -> Path:
        (folder / kind).mkdir(parents=True, exist_ok=True)
        return folder / kind / f"{name}{suffix}"

    paths = []
    images = {
        "rgb": scene.rgb(),
        "nir": scene.nir(),
        "gt": None if labels is None else binary(labels),
    }
    for kind, pixels in images.items():
        if pixels is not None:
            paths.append(place(kind, ".png"))
            paths[-1].write_bytes(encode_png(pixels))
    if scene.kind == "cube":
        paths += [place("cube", ".hdr"), place("cube", ".img")]
        _write_envi(scene, *paths[-2:])
    return paths


def _write_envi(scene: Scene, header: Path, data: Path) -> None:
    """Calibrated and aligned, as float32 with NaN for no data, one band in memory at a time."""
    with data.open("wb") as out:
        for index in range(scene.band_count):
            out.write(np.ascontiguousarray(scene.band(index), "<f4").data)
    fields: dict[str, object] = {
        "samples": scene.width,
        "lines": scene.height,
        "bands": scene.band_count,
        "header offset": 0,
        "data type": 4,
        "interleave": "bsq",
        "byte order": 0,
    }
    lists: dict[str, list[object]] = {
        "bbl": [int(index in scene.good_bands) for index in range(scene.band_count)]
    }
    if scene.has_true_colour:
        lists["default bands"] = [index + 1 for index in scene.rgb_bands]
    if None not in scene.wavelengths_nm:
        fields["wavelength units"] = "Nanometers"
        lists["wavelength"] = list(scene.wavelengths_nm)
    fields |= {key: "{" + ", ".join(map(str, values)) + "}" for key, values in lists.items()}
    header.write_text("ENVI\n" + "".join(f"{key} = {value}\n" for key, value in fields.items()))
