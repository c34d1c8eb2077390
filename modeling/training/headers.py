"""The JSON header of every safetensors file that MSOD saves. Reading it needs no torch."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from msod_site.errors import UserError

FORMAT = 1


def write(
    save_file: Callable[..., None], path: Path, weights: Any, header: Mapping[str, Any]
) -> None:
    """Write the file whole or not at all, with safetensors' `save_file` for these weights."""
    partial = path.with_name(path.name + ".partial")
    save_file(weights, partial, {"msod": json.dumps({"format": FORMAT, **header}, sort_keys=True)})
    partial.replace(path)


@contextmanager
def opened(path: Path, framework: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The open file and its header. Whatever is missing from either is refused as damage."""
    try:
        with safe_open(path, framework) as file:
            header = json.loads((file.metadata() or {})["msod"])
            if header["format"] > FORMAT:
                raise UserError(f"{path.name} was saved by a newer MSOD. Upgrade to use it.")
            yield file, header
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path.name} is damaged, or is not a model that MSOD saved.") from error


def read_header(path: Path) -> dict[str, Any]:
    with opened(path, "np") as (_, header):
        return header
