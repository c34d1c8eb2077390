"""A fitted detector's file: safetensors with a JSON header, like a model's, but without torch."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from msod_site.errors import UserError

KIND = "detector"
FORMAT = 1
Arrays = dict[str, np.ndarray]


class Fitted(NamedTuple):
    name: str
    settings: dict[str, Any]
    arrays: Arrays


def save(path: Path, name: str, settings: Mapping[str, Any], arrays: Arrays) -> None:
    """Write the file whole or not at all."""
    header = {"format": FORMAT, "kind": KIND, "name": name, "settings": settings}
    partial = path.with_name(path.name + ".partial")
    packed = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
    save_file(packed, partial, {"msod": json.dumps(header, sort_keys=True)})
    partial.replace(path)


def load(path: Path) -> Fitted:
    try:
        with safe_open(path, "np") as file:
            header = json.loads((file.metadata() or {})["msod"])
            if header["kind"] != KIND:
                raise UserError(f"{path.name} holds a model, not a fitted detector.")
            if header["format"] > FORMAT:
                raise UserError(f"{path.name} was saved by a newer MSOD. Upgrade to use it.")
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            return Fitted(str(header["name"]), dict(header["settings"]), arrays)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path.name} is damaged, or is not a detector that MSOD saved.") from error


def checked(arrays: Arrays, key: str, shape: tuple[int, ...]) -> np.ndarray:
    """One array of a file, which may have come from anywhere."""
    array = arrays.get(key)
    if array is None or array.shape != shape or not np.isfinite(array).all():
        raise UserError(f"The fitted detector is damaged: its “{key}” is missing or malformed.")
    return array.astype(np.float32)
