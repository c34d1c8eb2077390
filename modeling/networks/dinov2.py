"""DINOv2, cut in two: frozen blocks whose output can be cached, and a tail that may learn.

Oquab et al., "DINOv2: learning robust visual features without supervision", TMLR 2024. The weights
are Meta's, under the Apache License 2.0.

The blocks are written out here because model files hold the tail's weights by name, and
transformers' names for them change between its releases.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from math import isqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import conv2d, gelu, interpolate, scaled_dot_product_attention

from msod_site.devices import bf16_is_fast
from msod_site.errors import UserError

_DEPTHS = (0.5, 0.75, 1.0)  # layers 6, 9 and 12 of the small model
_EPSILON = 1e-6
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
# Our name for each layer of a block, and its name in the published file.
_PUBLISHED = {
    "before_attention": "norm1",
    "query": "attention.attention.query",
    "key": "attention.attention.key",
    "value": "attention.attention.value",
    "attended": "attention.output.dense",
    "before_mlp": "norm2",
    "widen": "mlp.fc1",
    "narrow": "mlp.fc2",
}


class Layout(NamedTuple):
    width: int
    heads: int
    blocks: int
    unfrozen: int

    @property
    def frozen(self) -> int:
        return self.blocks - self.unfrozen

    @property
    def tapped(self) -> list[int]:
        """The depths whose tokens the decoder reads."""
        return [round(depth * self.blocks) for depth in _DEPTHS]

    @property
    def cached(self) -> list[int]:
        """The depths whose tokens the tail needs."""
        return sorted({min(depth, self.frozen) for depth in self.tapped})


class _Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.before_attention, self.before_mlp = (nn.LayerNorm(width, _EPSILON) for _ in range(2))
        self.query, self.key, self.value, self.attended = (
            nn.Linear(width, width) for _ in range(4)
        )
        self.widen, self.narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.scales = nn.Parameter(torch.ones(2, width))

    def forward(self, tokens: Tensor) -> Tensor:
        with torch.autocast(tokens.device.type, torch.bfloat16, bf16_is_fast(tokens.device)):
            normal = self.before_attention(tokens)
            query, key, value = (
                layer(normal).unflatten(2, (self.heads, -1)).transpose(1, 2)
                for layer in (self.query, self.key, self.value)
            )
            mixed = scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
            tokens = tokens + self.scales[0] * self.attended(mixed)
            return tokens + self.scales[1] * self.narrow(gelu(self.widen(self.before_mlp(tokens))))


class Tail(nn.Module):
    """The unfrozen blocks, if there are any, and the final normalisation."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout, self.channels = layout, len(layout.tapped) * layout.width
        blocks = (_Block(layout.width, layout.heads) for _ in range(layout.unfrozen))
        self.blocks = nn.ModuleList(blocks)
        self.norm = nn.LayerNorm(layout.width, _EPSILON).requires_grad_(False)

    def forward(self, features: Tensor) -> Tensor:
        """(views, tokens, cached depths, width) to (views, tokens, tapped depths, width)."""
        if not self.blocks:
            return self.norm(features)
        states = dict(zip(self.layout.cached, features.unbind(2), strict=True))
        for depth, block in enumerate(self.blocks, self.layout.frozen):
            states[depth + 1] = block(states[depth])
        return self.norm(torch.stack([states[depth] for depth in self.layout.tapped], 2))


class FrozenDINOv2:
    def __init__(self, folder: Path, device: torch.device, unfrozen: int = 0) -> None:
        self.folder, self.device = folder, device
        with self._undamaged():
            config = json.loads((folder / "config.json").read_bytes())
            names = ("hidden_size", "num_attention_heads", "num_hidden_layers")
            width, heads, blocks = (int(config[name]) for name in names)
            self._weights = load_file(folder / "model.safetensors")
        self.layout = Layout(width, heads, blocks, unfrozen)
        with (folder / "model.safetensors").open("rb") as file:
            self.sha256 = hashlib.file_digest(file, "sha256").hexdigest()

    def tail(self) -> Tail:
        """With its pretrained weights."""
        tail = Tail(self.layout)
        with self._undamaged():
            tail.norm.load_state_dict(self._layer("layernorm"))
            for depth, block in enumerate(tail.blocks, self.layout.frozen):
                block.load_state_dict(self._block_weights(depth))
        return tail

    @torch.no_grad()
    def features(self, image: np.ndarray) -> np.ndarray:
        """uint8 (side, side, 3) to float16 (tokens, cached depths, width).

        The first token is the class token, and the patches' follow row by row.
        """
        states = [self._embed(image).to(self.device)]
        for block in self._blocks:
            states.append(block(states[-1]))
        cached = [states[depth][0] for depth in self.layout.cached]
        return torch.stack(cached, 1).half().cpu().numpy()

    def _embed(self, image: np.ndarray) -> Tensor:
        pixels = torch.from_numpy((image / np.float32(255) - _MEAN) / _DEVIATION)
        with self._undamaged():
            projection = self._layer("embeddings.patch_embeddings.projection")
            first = self._weights["embeddings.cls_token"].float()
            places = self._weights["embeddings.position_embeddings"].float()
        weight, bias = projection["weight"], projection["bias"]
        patches = conv2d(pixels.permute(2, 0, 1)[None], weight, bias, weight.shape[2])
        grid = places[:, 1:].unflatten(1, (isqrt(places.shape[1] - 1), -1)).permute(0, 3, 1, 2)
        patches += interpolate(grid, patches.shape[2:], mode="bicubic")
        return torch.cat([first + places[:, :1], patches.flatten(2).transpose(1, 2)], 1)

    @cached_property
    def _blocks(self) -> list[_Block]:
        layout = self.layout
        with torch.device("meta"):
            blocks = [_Block(layout.width, layout.heads) for _ in range(layout.frozen)]
        with self._undamaged():
            for depth, block in enumerate(blocks):
                block.load_state_dict(self._block_weights(depth), assign=True)
        return [block.to(self.device) for block in blocks]

    def _block_weights(self, depth: int) -> dict[str, Tensor]:
        block = f"encoder.layer.{depth}"
        scales = [self._weights[f"{block}.layer_scale{number}.lambda1"] for number in (1, 2)]
        return {"scales": torch.stack(scales).float()} | {
            f"{ours}.{part}": tensor
            for ours, published in _PUBLISHED.items()
            for part, tensor in self._layer(f"{block}.{published}").items()
        }

    def _layer(self, name: str) -> dict[str, Tensor]:
        return {part: self._weights[f"{name}.{part}"].float() for part in ("weight", "bias")}

    @contextmanager
    def _undamaged(self) -> Iterator[None]:
        try:
            yield
        except (KeyError, RuntimeError, SafetensorError, TypeError, ValueError) as error:
            raise UserError(
                f"The weights in {self.folder} are damaged, or are not DINOv2's."
            ) from error
