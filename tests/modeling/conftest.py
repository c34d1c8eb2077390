import itertools

import pytest

from modeling.training.workspace import Workspace
from tests.modeling.support import Recorder, example


@pytest.fixture(autouse=True)
def one_thread():
    """The networks here are so small that a second thread only waits for the first."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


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
