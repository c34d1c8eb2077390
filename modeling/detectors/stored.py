"""A fitted detector's file: safetensors with a JSON header, like a model's, but without torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import save_file

from modeling.training import headers
from msod_site.errors import UserError

KIND = "detector"
Arrays = dict[str, np.ndarray]


class Fitted(NamedTuple):
    name: str
    settings: dict[str, Any]
    arrays: Arrays


def save(path: Path, name: str, settings: Mapping[str, Any], arrays: Arrays) -> None:
    packed = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
    headers.write(save_file, path, packed, {"kind": KIND, "name": name, "settings": settings})


def load(path: Path) -> Fitted:
    with headers.opened(path, "np") as (file, header):
        if header["kind"] != KIND:
            raise UserError(f"{path.name} holds a model, not a fitted detector.")
        arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        return Fitted(str(header["name"]), dict(header["settings"]), arrays)


def checked(arrays: Arrays, key: str, shape: tuple[int, ...]) -> np.ndarray:
    """One array of a file, which may have come from anywhere."""
    array = arrays.get(key)
    if array is None or array.shape != shape or not np.isfinite(array).all():
        raise UserError(f"The fitted detector is damaged: its “{key}” is missing or malformed.")
    return array.astype(np.float32)
