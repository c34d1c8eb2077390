"""Checkpoints and model files. Both are safetensors with a JSON header, so nothing is pickled."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from modeling.training import headers
from modeling.training.settings.fields import Settings, parse_settings
from msod_site.errors import UserError

Tensors = dict[str, Tensor]


def save(path: Path, tensors: Mapping[str, Tensor], header: Mapping[str, Any]) -> None:
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    headers.write(save_file, path, packed, header)


def load(path: Path) -> tuple[Tensors, dict[str, Any]]:
    with headers.opened(path, "pt") as (file, header):
        return {name: file.get_tensor(name).clone() for name in file.keys()}, header  # noqa: SIM118


def settings_in[Kind: Settings](header: Mapping[str, Any], kind: str, recipe: type[Kind]) -> Kind:
    """The settings of a model file, which must be of this kind. It may come from anywhere."""
    if header.get("kind") != kind:
        raise UserError(f"That model is of the kind “{header.get('kind')}”, not “{kind}”.")
    try:
        return parse_settings(recipe, header["settings"])
    except (KeyError, AttributeError, TypeError) as error:
        raise UserError("The model's file does not say what its settings are.") from error


def allocate[Network: nn.Module](outline: Network) -> Network:
    """Give a network that was built on the meta device unset weights, channels last.

    Building it there spares the random numbers, which take seconds for VGG16.
    """
    blanks = {}
    for name, tensor in outline.state_dict().items():
        layout = torch.channels_last if tensor.ndim == 4 else torch.contiguous_format
        blanks[name] = torch.empty(tensor.shape, memory_format=layout)
    outline.load_state_dict(blanks, assign=True)
    return outline


def fill[Network: nn.Module](network: Network, tensors: Tensors) -> Network:
    """Give a network a file's weights, if they are the ones that it takes."""
    wanted = network.state_dict()
    for name in sorted(wanted.keys() | tensors.keys()):
        if name not in wanted or name not in tensors or wanted[name].shape != tensors[name].shape:
            raise UserError(f"The model's weights don't fit its settings, starting with “{name}”.")
        if not tensors[name].is_floating_point() or not tensors[name].float().sum().isfinite():
            raise UserError(f"The model's weights “{name}” are not all finite real numbers.")
    network.load_state_dict(tensors)
    return network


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
