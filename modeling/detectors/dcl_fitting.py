"""Training DCL. Its two streams take turns, each while the other stays as it is."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss
from torch.optim import Optimizer

from datasets.formats.decoding import naming
from modeling.detectors import dcl, stored
from modeling.detectors.dcl_segments import segmentations
from modeling.detectors.features import colour_view
from modeling.detectors.maps import region_means, to_levels
from modeling.metrics.objects import score_image, summarise
from modeling.networks.fcn import VGG16
from modeling.training import loop
from modeling.training.examples import Example, labelled
from modeling.training.quick import Source
from modeling.training.settings.dcl import DCLSettings
from modeling.training.tensors import grid_png
from modeling.training.workspace import Shelf, Workspace
from msod_site.errors import UserError
from msod_site.reporting import Reporter
from msod_site.weights import weights_folder

_NEW_LAYER_BOOST = 10
_SHOWN = 6


def train_dcl(source: Source, settings: DCLSettings, workspace: Workspace) -> loop.Outcome:
    """Train on RGB, select on the validation samples, and write `workspace.model_file`."""
    train, validation = labelled(source.train), labelled(source.validation)
    if not train:
        raise UserError("DCL needs ground truth in the training subset.")
    torch.manual_seed(settings.seed)
    vgg16 = weights_folder(VGG16) / "model.safetensors" if settings.weights == "imagenet" else None
    network = dcl.unset_network(settings)
    network.initialise(vgg16)
    network.vgg.blocks[: settings.frozen_blocks].requires_grad_(False)
    model = dcl.Model(settings, network)
    with Shelf(workspace.folder) as shelf:
        _shelve([*train, *validation], model, shelf, workspace.reporter)
        task = _Alternating(model, shelf, len(train), len(validation))
        outcome = loop.fit(task, steps=settings.steps, seed=settings.seed, workspace=workspace)
    arrays = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    stored.save(workspace.model_file, "dcl", asdict(settings), arrays)
    return outcome


def fit(examples: Sequence[Example], reporter: Reporter) -> tuple[dict[str, Any], stored.Arrays]:
    """With the default settings, and every tenth sample held out for selection."""
    train = [example for index, example in enumerate(examples) if index % 10 != 9]
    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder), reporter)
        train_dcl(Source(train, examples[9::10]), DCLSettings(), workspace)
        _, settings, arrays = stored.load(workspace.model_file)
    return settings, arrays


class _Sample(NamedTuple):
    image: np.ndarray
    mask: np.ndarray  # uint8, 255 where salient
    labels: np.ndarray

    def mirrored(self) -> "_Sample":
        return _Sample(self.image[:, ::-1], self.mask[:, ::-1], self.labels[..., ::-1].copy())


def _shelve(examples: list[Example], model: dcl.Model, shelf: Shelf, reporter: Reporter) -> None:
    for index, example in enumerate(examples):
        reporter.progress(index, len(examples), "Segmenting the images")
        assert example.mask
        with naming(example.name):
            image = model.sized(colour_view(example.scene()))
        mask = model.sized((example.mask() > 0).astype(np.uint8) * 255)
        for part, array in _Sample(image, mask, segmentations(image))._asdict().items():
            shelf[index, part] = array


class _Alternating(loop.Task):
    settling = 0.5  # A dark, undecided map has a deceptively low MAE.

    def __init__(self, model: dcl.Model, shelf: Shelf, train: int, validation: int) -> None:
        self.model, self.shelf, self.settings = model, shelf, model.settings
        self.train, self.validation = range(train), range(train, train + validation)
        self.product = network = model.network
        self.modules = nn.ModuleDict({"saliency": network})
        pixel_heads = network.sides, network.score, network.merge, network.fusion
        self.optimisers = [
            _optimiser(self.settings, [network.segments]),
            _optimiser(self.settings, pixel_heads, network.vgg),
        ]

    def step(self, number: int, steps: int, rng: np.random.Generator) -> loop.Losses:
        settings = self.settings
        indices = loop.batch_of(len(self.train), settings.batch_size, number, settings.seed)
        batch = [each.mirrored() if rng.random() < 0.5 else each for each in self._samples(indices)]
        stream = number * min(2 * settings.rounds, steps) // steps % 2
        if settings.optimiser == "adam":
            loop.schedule(self.optimisers[stream], settings.learning_rate, number, steps)
        loss = self._pixel_loss(batch) if stream else self._segment_loss(batch)
        loop.descend(self.optimisers[stream], loss)
        return {"Pixel loss" if stream else "Segment loss": loss.detach()}

    def _segment_loss(self, batch: list[_Sample]) -> Tensor:
        with torch.no_grad():
            _, features = self.model.trunk([sample.image for sample in batch])
        predicted, truth = [], []
        for own, (_, mask, labels) in zip(features, batch, strict=True):
            predicted.append(self.model.segment_saliency(own, labels))
            truth.append(region_means(labels, [np.broadcast_to(mask, labels.shape)])[0] > 127)
        return mse_loss(torch.cat(predicted), self._tensor(np.concatenate(truth)))

    def _pixel_loss(self, batch: list[_Sample]) -> Tensor:
        """Cross-entropy in which each class weighs as much as the other's share of the image."""
        images, masks, labels = zip(*batch, strict=True)
        truth = self._tensor(np.stack(masks)[:, None] > 127)
        # Clamped, so that an image with nothing salient still teaches something.
        share = truth.mean((1, 2, 3), keepdim=True).clamp(0.02, 0.98)
        weights = truth * (1 - share) + (1 - truth) * share
        return binary_cross_entropy_with_logits(self.model.logits(images, labels), truth, weights)

    def validate(self) -> dict[str, float]:
        if not self.validation:
            return {}
        samples = self._samples(self.validation)
        summary = summarise(score_image(self._map(each), each.mask > 127) for each in samples)
        return {"mae": summary.mae, "max_f": summary.max_f}

    def picture(self) -> tuple[str, bytes]:
        shown = self._samples((self.validation or self.train)[:_SHOWN])
        columns = [(each.image, each.mask, self._map(each)) for each in shown]
        title = "Validation" if self.validation else "Training"
        caption = f"{title} samples. Rows: image, ground truth, prediction."
        return caption, grid_png(list(zip(*columns, strict=True)))

    def _samples(self, indices: Iterable[int]) -> Iterable[_Sample]:
        return (_Sample(*(self.shelf[i, part] for part in _Sample._fields)) for i in indices)

    def _map(self, sample: _Sample) -> np.ndarray:
        return to_levels(self.model.map(sample.image, sample.labels))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.model.device, torch.float32)


def _optimiser(
    settings: DCLSettings, new: Iterable[nn.Module], pretrained: nn.Module | None = None
) -> Optimizer:
    rate, boost = settings.learning_rate, _NEW_LAYER_BOOST
    fresh = [each for module in new for each in module.parameters()]
    groups: list[dict[str, Any]] = [{"params": fresh, "lr": boost * rate, "boost": boost}]
    if pretrained:
        groups.append({"params": [each for each in pretrained.parameters() if each.requires_grad]})
    if settings.optimiser == "sgd":
        return torch.optim.SGD(groups, rate, momentum=0.9, weight_decay=5e-4)
    return torch.optim.Adam(groups, rate, fused=True)
