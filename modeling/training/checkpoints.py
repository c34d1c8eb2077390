"""Checkpoints and model files. Both are safetensors with a JSON header, so nothing is pickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor
from torch.optim import Optimizer

from msod_site.errors import UserError

FORMAT = 1
Tensors = dict[str, Tensor]


def save(path: Path, tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> None:
    """Write the file whole or not at all."""
    partial = path.with_name(path.name + ".partial")
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    save_file(packed, partial, {"msod": json.dumps({"format": FORMAT, **header}, sort_keys=True)})
    partial.replace(path)


def load(path: Path) -> tuple[Tensors, dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["msod"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise UserError(f"{path.name} is damaged, or is not a model that MSOD saved.") from error
    if header["format"] > FORMAT:
        raise UserError(f"{path.name} was saved by a newer MSOD. Upgrade to use it.")
    return tensors, header


def nest(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def unnest(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    start = f"{prefix}/"
    return {name[len(start) :]: each for name, each in tensors.items() if name.startswith(start)}


def optimiser_tensors(optimiser: Optimizer) -> Tensors:
    tensors: Tensors = {}
    for parameter, moments in optimiser.state_dict()["state"].items():
        tensors |= nest(str(parameter), moments)
    return tensors


def restore_optimiser(optimiser: Optimizer, tensors: Tensors) -> None:
    parameters = {name.partition("/")[0] for name in tensors}
    state = {int(parameter): unnest(parameter, tensors) for parameter in parameters}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    # Files hold contiguous tensors, but a fused optimiser walks its moments in their parameter's
    # memory order.
    for parameter, moments in optimiser.state.items():
        for name, moment in moments.items():
            if moment.shape == parameter.shape:
                moments[name] = torch.empty_like(parameter).copy_(moment)
