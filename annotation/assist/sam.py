"""Click-to-segment with SAM 2.1, on one view or two.

Ravi et al., "SAM 2: Segment Anything in Images and Videos", 2024. The weights are Meta's, under the
Apache License 2.0.

Both views answer each click. Where their masks agree they are averaged, and otherwise the more
confident one stands, so an object that only one view shows is still found. The result is fed back
to both views with the next click.
"""

from collections import OrderedDict
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from transformers import Sam2Model
from transformers.utils import logging

from annotation.assist.prompts import Pictures, Prompt
from msod_site.devices import best_device, bf16_is_fast
from msod_site.errors import UserError

_IMAGENET = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], np.float32)
_AGREE_FROM_IOU = 0.7
_STABLE_FROM, _STABILITY_MARGIN = 0.98, 0.05
_REMEMBERED_ANSWERS = 32
_SPECK_CELLS = 8


@dataclass(frozen=True)
class Embedding:
    """Tensors have one entry per view."""

    coarse: Tensor
    """(views, cells, channels)."""
    finer: tuple[Tensor, Tensor]
    """(views, cells × 4, channels) and (views, cells × 16, channels), in `_nested` order."""
    trust: Tensor
    height: int
    width: int
    answers: OrderedDict[Prompt, Tensor] = field(default_factory=OrderedDict)


class Sam:
    def __init__(self, folder: Path) -> None:
        logging.set_verbosity_error()  # It warns that the weights also hold a video model's.
        logging.disable_progress_bar()
        self.device = best_device()
        try:
            model = Sam2Model.from_pretrained(folder, use_safetensors=True, dtype=torch.float32)
        except Exception as error:
            raise UserError(f"The SAM 2.1 weights in {folder} are damaged.") from error
        self.model = nn.Module.to(model.eval().requires_grad_(False), self.device)
        self.side = cast(int, model.prompt_encoder.input_image_size)
        self.grid = model.prompt_encoder.image_embedding_size[0]
        positions = model.get_image_wide_positional_embeddings()
        self.positions = positions.contiguous(memory_format=torch.channels_last)

    @torch.inference_mode()
    def embed(self, pictures: Pictures) -> bytes:
        """The slow part. `load` reads the result."""
        levels = []
        for view in pictures.views:
            resized = np.atleast_3d(cv2.resize(view, (self.side, self.side)))
            pixels = torch.from_numpy((resized - _IMAGENET[0]) / _IMAGENET[1]).to(self.device)
            with torch.autocast(self.device.type, torch.bfloat16, bf16_is_fast(self.device)):
                levels.append(self.model.get_image_embeddings(pixels.permute(2, 0, 1)[None]))
        tensors = {
            name: _nested(torch.cat(maps), self.grid).half().contiguous()
            for name, *maps in zip(("finest", "finer", "coarse"), *levels, strict=True)
        }
        tensors["trust"] = torch.tensor(pictures.trust)
        tensors["size"] = torch.tensor([pictures.height, pictures.width])
        return safetensors.torch.save(tensors)

    def load(self, stored: bytes) -> Embedding:
        saved = safetensors.torch.load(stored)
        height, width = saved.pop("size").tolist()
        saved = {name: tensor.to(self.device, torch.float32) for name, tensor in saved.items()}
        finer = saved["finer"], saved["finest"]
        return Embedding(saved["coarse"], finer, saved["trust"], height, width)

    @torch.inference_mode()
    def segment(self, embedding: Embedding, prompt: Prompt) -> np.ndarray:
        """uint8 (rows, columns): 1 on the object."""
        logits, scores = self._decode(embedding, prompt)
        logits, scores = _pick(logits, scores, ambiguous=len(prompt.clicks) == 1 and not prompt.box)
        answer = embedding.answers[prompt] = _combine(logits, scores, embedding, prompt)
        if len(embedding.answers) > _REMEMBERED_ANSWERS:
            embedding.answers.popitem(last=False)
        size = embedding.width, embedding.height
        return (cv2.resize(_despeckled(answer.cpu().numpy()), size) > 0).view(np.uint8)

    def _decode(self, embedding: Embedding, prompt: Prompt) -> tuple[Tensor, Tensor]:
        """Each view's candidate masks (views, 4, rows, columns) and their predicted IoU.

        This is the mask decoder's own computation. It keeps channels last throughout and upscales
        by matrix products, which on a CPU takes much less time than the library's layout.
        """
        decoder, views = self.model.mask_decoder, len(embedding.coarse)
        sparse, dense = self._encode(embedding, prompt)
        learnt = [decoder.obj_score_token, decoder.iou_token, decoder.mask_tokens]
        tokens = torch.cat([*(token.weight for token in learnt), sparse[0, 0]])
        image = embedding.coarse + dense.flatten(2).mT.contiguous()
        tokens, image = decoder.transformer(
            point_embeddings=tokens.expand(views, 1, -1, -1),
            image_embeddings=image.mT.unflatten(2, (self.grid, self.grid)),
            image_positional_embeddings=self.positions,
            attention_similarity=None,
        )
        norm = decoder.upscale_layer_norm
        image = _upscaled(image[:, 0], decoder.upscale_conv1, embedding.finer[0])
        image = nn.functional.layer_norm(image, norm.weight.shape, norm.weight, norm.bias, norm.eps)
        image = _upscaled(nn.functional.gelu(image), decoder.upscale_conv2, embedding.finer[1])
        heads = enumerate(decoder.output_hypernetworks_mlps)
        filters = torch.stack([head(tokens[:, 0, 2 + index]) for index, head in heads], 1)
        logits = (filters @ nn.functional.gelu(image).mT).unflatten(2, (self.grid, -1, 2, 2, 2, 2))
        logits = logits.permute(0, 1, 2, 4, 6, 3, 5, 7).reshape(views, -1, *[4 * self.grid] * 2)
        return logits, decoder.iou_prediction_head(tokens[:, 0, 1])

    def _encode(self, embedding: Embedding, prompt: Prompt) -> tuple[Tensor, Tensor]:
        def placed(points: object) -> Tensor:
            size = torch.tensor([embedding.width, embedding.height])
            scaled = torch.tensor(points).reshape(1, 1, -1, 2) * self.side / size
            return (scaled - 0.5).to(self.device)  # The model adds the half pixel back.

        clicks, box = prompt
        inside = torch.tensor([[[int(click.inside) for click in clicks]]], device=self.device)
        before = embedding.answers.get(Prompt(clicks[:-1], box)) if clicks else None
        return self.model.prompt_encoder(
            input_points=placed([click[:2] for click in clicks]) if clicks else None,
            input_labels=inside,
            input_boxes=placed(box).flatten(2) if box else None,
            input_masks=None if before is None else before.clamp(-32, 32)[None, None],
        )


def _nested(maps: Tensor, grid: int) -> Tensor:
    """(views, channels, rows, columns) to (views, places, channels), as `_upscaled` leaves them.

    The places run by coarse cell, then by its quarter, then by the quarter of that.
    """
    if maps.shape[2] == grid:
        return maps.flatten(2).mT
    quarters = maps.unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).permute(0, 3, 5, 1, 2, 4)
    return _nested(quarters.flatten(1, 3), grid).reshape(len(maps), -1, maps.shape[1])


def _upscaled(image: Tensor, layer: nn.ConvTranspose2d, skip: Tensor) -> Tensor:
    """A 2×2 transposed convolution of stride 2, plus the encoder's features at that size."""
    assert layer.bias is not None
    weight = layer.weight.permute(2, 3, 1, 0).flatten(0, 2)
    return nn.functional.linear(image, weight, layer.bias.repeat(4)).view_as(skip).add_(skip)


def _pick(logits: Tensor, scores: Tensor, *, ambiguous: bool) -> tuple[Tensor, Tensor]:
    """One candidate per view. The first is meant for a clear prompt, if its border is firm."""
    chosen = scores[:, 1:].argmax(1) + 1
    if not ambiguous:
        sure, possible = ((logits[:, 0] > side * _STABILITY_MARGIN).sum((1, 2)) for side in (1, -1))
        chosen[sure >= _STABLE_FROM * possible] = 0
    views = torch.arange(len(logits))
    return logits[views, chosen], scores[views, chosen]


def _combine(logits: Tensor, scores: Tensor, embedding: Embedding, prompt: Prompt) -> Tensor:
    masks = logits > 0
    if masks.all(0).sum() > _AGREE_FROM_IOU * masks.any(0).sum():
        return torch.tensordot(embedding.trust / embedding.trust.sum(), logits, 1)
    last = masks.shape[1] - 1
    for x, y, inside in prompt.clicks:
        row, column = y / embedding.height * (last + 1), x / embedding.width * (last + 1)
        scores = scores - (masks[:, min(int(row), last), min(int(column), last)] != inside).float()
    return logits[scores.argmax()].clone()


def _despeckled(logits: np.ndarray) -> np.ndarray:
    """Without the stray dots and pinholes that the model leaves. A lone small object stays."""
    logits = logits.copy()
    for sign in (1, -1):
        _, pieces, stats, _ = cv2.connectedComponentsWithStats((sign * logits > 0).view(np.uint8))
        areas = stats[:, cv2.CC_STAT_AREA]
        small = (areas <= _SPECK_CELLS) & (areas < areas[1:].max(initial=0) / 50)
        small[0] = False
        logits[small[pieces]] *= -1
    return logits
