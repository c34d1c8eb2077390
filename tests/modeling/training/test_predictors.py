import shutil

import numpy as np
import pytest
import torch

from modeling.training import checkpoints, predictors
from modeling.training.paired_translator import PairedTranslator
from modeling.training.predictors import describe_model, load_predictor
from modeling.training.saliency import SaliencyModel
from modeling.training.settings.quick import MODES, PairedSettings
from msod_site.errors import UserError
from tests.modeling.support import tiny


@pytest.fixture
def path(tmp_path):
    SaliencyModel(tiny()).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def test_each_mode_shows_the_views_that_it_names(path, examples):
    pair, rgb = (examples([1], kind)[0].scene() for kind in ("pair", "rgb"))
    maps = {mode: load_predictor(path, mode=mode).predict(pair).tobytes() for mode in MODES}
    assert maps["rgb"] == maps["rgb2"] == load_predictor(path).predict(rgb).tobytes()
    assert maps["auto"] == maps["rgbn"]
    assert len(set(maps.values())) == 3
    with pytest.raises(UserError, match="RGBN mode needs a NIR view"):
        load_predictor(path, mode="rgbn").predict(rgb)
    with pytest.raises(UserError, match="no test mode “thermal”"):
        load_predictor(path, mode="thermal")


def test_a_model_is_described_without_its_backbone(random_dinov2, tmp_path, monkeypatch):
    SaliencyModel(tiny(backbone="dinov2-small", unfreeze=1)).save(tmp_path / "quick")
    PairedTranslator(PairedSettings(width=3)).save(tmp_path / "paired")
    shutil.rmtree(random_dinov2(0))
    monkeypatch.delattr("modeling.training.backbones.weights_folder")
    (quick, first), (paired, second) = (describe_model(tmp_path / n) for n in ("quick", "paired"))
    assert (quick, first["settings"]["unfreeze"]) == ("saliency", 1)
    assert (paired, second["settings"]["width"]) == ("translator", 3)


@pytest.mark.parametrize(
    ("weights", "changes", "message"),
    [
        ({}, {"kind": "poem"}, "no model that this MSOD knows"),
        ({}, {"kind": "fcn"}, "no setting"),
        ({}, {"kind": "translator", "recipe": "paired", "settings": {}}, "don't fit"),
        ({}, {"settings": {"size": 14_000_000}}, "Image size must be"),
        ({}, {"settings": None}, "does not say what its settings are"),
        (
            {},
            {"settings": {}, "backbone_sha256": "", "backbone_layout": [10**9, 1, 12]},
            "don't fit",
        ),
        ({}, {"projections": [["many"]]}, "don't fit"),
        ({}, {"projections": [[np.nan]]}, "don't fit"),
        ({"coarse.bias": torch.zeros(2)}, {}, "don't fit"),
        ({"extra": torch.zeros(1)}, {}, "don't fit"),
        ({"coarse.bias": torch.tensor([np.inf])}, {}, "not numbers"),
    ],
)
def test_a_file_that_is_not_what_it_says_is_refused(weights, changes, message, path):
    tensors, header = checkpoints.load(path)
    checkpoints.save(path, tensors | weights, header | changes)
    with pytest.raises(UserError, match=message):
        describe_model(path)


def test_a_huge_file_is_refused_unread(path, monkeypatch):
    monkeypatch.setattr(predictors, "LARGEST_FILE", 1000)
    monkeypatch.delattr(checkpoints, "load")
    with pytest.raises(UserError, match="No model that MSOD saves has more"):
        describe_model(path)


def test_a_pickle_is_not_opened_as_a_model(tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "model.pt")
    for opening in (load_predictor, describe_model):
        with pytest.raises(UserError, match="not a model that MSOD saved"):
            opening(tmp_path / "model.pt")
