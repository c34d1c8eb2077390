import itertools

import pytest

from datasets.catalogue import create_dataset
from datasets.models import Membership, Role
from modeling.training.workspace import Workspace
from tests.factories import freeze
from tests.modeling.rows import add_scenes, train
from tests.modeling.support import Recorder, example


@pytest.fixture(autouse=True)
def one_thread():
    """The networks here are so small that a second thread only waits for the first."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def narrow_classifier(monkeypatch):
    """The published one outweighs every other network here, and is saved in each checkpoint."""
    monkeypatch.setattr("modeling.networks.domain.DOMAIN_CHANNELS", (2, 8, 8, 8, 8))


@pytest.fixture
def every_check():
    """For a test of a run's checks, pictures or checkpoints, which `few_checks` would thin out."""


@pytest.fixture(autouse=True)
def few_checks(request, monkeypatch):
    """In a run of a few tiny steps, they would be most of the work."""
    if "every_check" not in request.fixturenames:
        monkeypatch.setattr("modeling.training.loop.Task.checks", 2)
        monkeypatch.setattr("modeling.training.loop.FEW_WEIGHTS", 0)


@pytest.fixture
def examples(tmp_path):
    def make(seeds, kind="pair", situation="normal"):
        return [example(tmp_path, seed, kind, situation) for seed in seeds]

    return make


@pytest.fixture
def workspace(tmp_path):
    """Makes a fresh workspace on each call."""
    numbers = itertools.count()

    def make(**options):
        folder = tmp_path / f"run{next(numbers)}"
        folder.mkdir()
        return Workspace(folder, Recorder(folder), **options)

    return make


@pytest.fixture
def random_dinov2(tmp_path, monkeypatch):
    """A tiny untrained DINOv2 in MSOD_WEIGHTS. Call the fixture to put another in its place."""
    import torch
    from transformers import Dinov2Config, Dinov2Model

    folder = tmp_path / "weights" / "dinov2-small"
    monkeypatch.setenv("MSOD_WEIGHTS", str(folder.parent))

    def save(seed):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2}
        Dinov2Model(Dinov2Config(image_size=56, **sizes)).save_pretrained(folder)
        return folder

    save(0)
    return save


@pytest.fixture
def version(dataset):
    """Labelled pairs in two situations: four to train on, and four to test."""
    for situation in ("normal", "shadow"):
        add_scenes(dataset, range(4), situation=situation)
    return freeze(dataset, "1:0:1")


@pytest.fixture
def photographs(admin):
    """A labelled RGB version of another dataset, in which only `admin` has a part."""
    other = create_dataset("photographs")
    Membership.objects.create(dataset=other, user=admin, role=Role.ADMIN)
    add_scenes(other, range(10, 14), "rgb")
    return freeze(other, "3:1:0")


@pytest.fixture
def model(version):
    return train("quick", version)
