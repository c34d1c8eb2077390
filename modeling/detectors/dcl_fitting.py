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

from datasets.formats.refusals import naming
from modeling.detectors import dcl, stored
from modeling.detectors.dcl_segments import segmentations
from modeling.detectors.features import colour_view
from modeling.detectors.maps import region_means, to_levels
from modeling.networks.fcn import VGG16
from modeling.training import loop
from modeling.training.examples import Example, Source
from modeling.training.settings.dcl import DCLSettings
from modeling.training.shelved import Shelved
from modeling.training.workspace import Shelf, Workspace
from msod_site.reporting import Reporter
from msod_site.weights import weights_folder

_NEW_LAYER_BOOST = 10


def train_dcl(source: Source, settings: DCLSettings, workspace: Workspace) -> loop.Outcome:
    """Train on RGB, select on the validation samples, and write `workspace.model_file`."""
    reporter = workspace.reporter
    train, validation = source.supervising(reporter)
    torch.manual_seed(settings.seed)
    vgg16 = weights_folder(VGG16) / "model.safetensors" if settings.weights == "imagenet" else None
    network = dcl.unset_network(settings)
    network.initialise(vgg16)
    network.vgg.blocks[: settings.frozen_blocks].requires_grad_(False)
    model = dcl.Model(settings, network)
    with Shelf(workspace.folder) as shelf:
        task = _Alternating(
            _Segmented("training", model, shelf).fill(train, reporter),
            _Segmented("validation", model, shelf).fill(validation, reporter),
        )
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

    def mirrored(self) -> _Sample:
        return _Sample(self.image[:, ::-1], self.mask[:, ::-1], self.labels[..., ::-1].copy())


class _Segmented(Shelved):
    def __init__(self, title: str, model: dcl.Model, shelf: Shelf) -> None:
        super().__init__(title, shelf)
        self.model = model

    def __getitem__(self, index: int) -> _Sample:
        image, labels = (self.shelf[self.title, index, part] for part in ("image", "labels"))
        return _Sample(image, self.shelf[self.title, index], labels)

    def fill(self, examples: Sequence[Example], reporter: Reporter) -> _Segmented:
        for index, example in enumerate(examples):
            reporter.progress(index, len(examples), f"Segmenting the {self.title} images")
            assert example.mask
            with naming(example.name):
                image = self.model.sized(colour_view(example.scene()))
            self.shelf[self.title, index, "image"] = image
            self.shelf[self.title, index, "labels"] = segmentations(image)
            self.keep_mask(index, example.mask(), *image.shape[:2])
            self.view_counts.append(1)
        return self

    def _images(self, index: int) -> list[np.ndarray]:
        return [self[index].image]

    def _map(self, index: int) -> np.ndarray:
        image, _, labels = self[index]
        return to_levels(self.model.map(image, labels))


class _Alternating(loop.Task):
    settling = 0.5  # A dark, undecided map has a deceptively low MAE.

    def __init__(self, train: _Segmented, validation: _Segmented) -> None:
        self.train, self.validation = train, validation
        self.model = model = train.model
        self.settings = model.settings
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
        drawn = (self.train[index] for index in indices)
        batch = [each.mirrored() if rng.random() < 0.5 else each for each in drawn]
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
        return self.validation.scores()

    def picture(self) -> tuple[str, bytes]:
        return (self.validation or self.train).picture()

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
