"""FCN*, SOD* and SOD*+."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from datasets.imaging.scene import Scene
from modeling.metrics.objects import score_image
from modeling.training import checkpoints
from modeling.training.cyclegan import train_cyclegan
from modeling.training.examples import Source
from modeling.training.fcn import train_fcn
from modeling.training.fcn_model import FCNModel
from modeling.training.settings.paper import PRESETS, FCNSettings
from msod_site.errors import UserError
from tests.modeling.support import HEIGHT, WIDTH, Killed, Recorder, overlap, tiny_gan

TINY = {
    "weights": "random",
    "width_divisor": 16,
    "frozen_blocks": 0,
    "size": 32,
    "steps": 2,
    "batch_size": 1,
    "learning_rate": 1e-3,
}


def restored(space):
    return FCNModel.restore(*checkpoints.load(space.model_file))


def same_weights(*spaces):
    first, second = (checkpoints.load(space.model_file)[0] for space in spaces)
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.fixture
def train(examples, workspace):
    def run(source=None, space=None, target=None, start=None, translator=None, **changes):
        space = space or workspace()
        source, settings = source or Source(examples([1, 2])), FCNSettings(**TINY | changes)
        train_fcn(source, settings, space, target=target, start=start, translator=translator)
        return space

    return run


@pytest.fixture
def target(examples):
    def forbidden():
        pytest.fail("A mask of the target was read.")

    return [replace(each, mask=forbidden) for each in examples([5, 6], situation="shadow")]


@pytest.mark.parametrize("stride", [8, 16])
def test_it_learns_a_mask(train, examples, stride):
    [example] = examples([1])
    space = train(
        Source([example]), stride=stride, size=64, steps=50, mirror=False, learning_rate=3e-3
    )
    assert overlap(restored(space).predict(example.scene()), example.mask()) > 0.5


def test_the_published_settings_train_on_images_of_their_own_size(train, examples, target):
    changes = PRESETS["fcn"]["paper"] | {"steps": 2, "width_divisor": 64}
    space = train(target=target, **changes)
    assert restored(space).network.scores["fc7"].bias.abs().max() > 0
    assert restored(space).predict(examples([3])[0].scene()).shape == (HEIGHT, WIDTH)


def test_the_test_modes_fuse_as_the_paper_does(train, examples):
    model, [pair] = restored(train(size=0, steps=6, learning_rate=1e-2)), examples([3])
    maps = {
        mode: model.predict(pair.scene(), mode) for mode in ("rgb", "rgb2", "rgbn", "nir", "auto")
    }
    assert np.array_equal(maps["rgb"], maps["rgb2"])
    assert np.array_equal(maps["auto"], maps["rgbn"])
    assert np.abs(maps["rgb"].astype(int) - maps["nir"]).max() > 4
    assert np.abs(maps["rgb"] / 2 + maps["nir"] / 2 - maps["rgbn"]).max() <= 1


def test_a_mode_that_needs_nir_is_refused_without_it(train, examples):
    model, scene = restored(train()), examples([3], "rgb")[0].scene()
    assert np.array_equal(model.predict(scene), model.predict(scene, "rgb"))
    with pytest.raises(UserError, match="needs a NIR view"):
        model.predict(scene, "rgbn")


def test_one_branch_never_sees_nir(train, examples):
    rgb_only = Source(examples([1, 2], "rgb"))
    assert same_weights(train(branches=1), train(rgb_only, branches=1))
    assert not same_weights(train(branches=2), train(rgb_only, branches=2))


def test_pseudo_nir_is_given_only_to_samples_without_real_nir(train, examples, target, workspace):
    space, rgb_only = workspace(), Source(examples([1, 2], "rgb"))
    train_cyclegan(rgb_only.train, target, tiny_gan(steps=1), space)
    assert not same_weights(train(rgb_only), train(rgb_only, translator=space.model_file))
    assert same_weights(train(), train(translator=space.model_file))


def test_the_target_moves_the_weights_only_through_the_adversarial_term(train, target):
    def for_each_target(weight):
        return [train(target=[each], adversarial_weight=weight) for each in target]

    assert same_weights(*for_each_target(0.0))
    assert not same_weights(*for_each_target(1.0))


def test_adaptation_selects_on_the_sources_validation(examples, target, workspace):
    [held_out], space = examples([3]), workspace()
    source, settings = Source(examples([1]), [held_out]), FCNSettings(**TINY | {"size": 0})
    outcome = train_fcn(source, settings, space, target=target)
    scores = score_image(restored(space).predict(held_out.scene()), held_out.mask())
    assert outcome.validation["mae"] == pytest.approx(scores.mae)


def test_fine_tuning_keeps_the_architecture_and_the_frozen_blocks_of_its_start(train):
    start = train(stride=16)
    before, after = (
        restored(start),
        restored(train(start=start.model_file, frozen_blocks=4, seed=1)),
    )
    assert after.settings.stride == 16
    unmoved = [
        torch.equal(first[0].weight, second[0].weight)
        for first, second in zip(before.network.blocks, after.network.blocks, strict=True)
    ]
    assert unmoved == [True, True, True, True, False]


@pytest.mark.parametrize("frozen", [1, 3, 4])
def test_cached_features_give_the_map_of_a_whole_pass(train, examples, frozen):
    whole, scene, kept = restored(train(steps=6, learning_rate=1e-2)), examples([3])[0].scene(), {}
    settings = replace(whole.settings, frozen_blocks=frozen)
    split = FCNModel(settings, whole.network, lambda key, make: kept.setdefault(key, make()))
    assert np.abs(split.predict(scene).astype(int) - whole.predict(scene)).max() <= 1
    assert len(kept) == 2


@pytest.mark.parametrize("changes", [{"optimiser": "sgd"}, {"frozen_blocks": 4, "batch_size": 2}])
@pytest.mark.usefixtures("every_check")
def test_a_killed_run_resumes_to_the_same_weights(train, examples, target, workspace, changes):
    source = Source(examples([1, 2]) + examples([3], "rgb"), examples([4]))
    options, broken = {"target": target, "steps": 4} | changes, workspace()
    with pytest.raises(Killed):
        train(source, replace(broken, reporter=Recorder(broken.folder, die_at=3)), **options)
    train(source, broken, **options)
    assert "Resumed from the checkpoint at step 3." in broken.reporter.lines
    assert broken.model_file.read_bytes() == train(source, **options).model_file.read_bytes()


def test_empty_subsets_are_refused(train, examples):
    with pytest.raises(UserError, match="no ground truth"):
        train(Source([replace(examples([1])[0], mask=None)]))
    with pytest.raises(UserError, match="target has no training samples"):
        train(target=[])


def test_a_run_that_cannot_fit_in_memory_is_refused_at_once(train):
    with pytest.raises(UserError, match=r"need about [\d,.]+ GB.*Lower the batch"):
        train(size=2048, batch_size=256, width_divisor=1)


def test_images_too_large_to_be_seen_at_their_own_size_are_refused_unread(train, examples):
    [example] = examples([1])
    spec = example.scene().spec | {"height": 10**6, "width": 10**6}
    with pytest.raises(UserError, match=r"need about [\d,.]+ GB"):
        train(Source([replace(example, scene=lambda: Scene(spec, None))]), size=0)


def test_damaged_starting_weights_are_named(train, tmp_path, monkeypatch):
    folder = tmp_path / "vgg16.tv_in1k"
    folder.mkdir()
    for name in ("config.json", "model.safetensors"):
        (folder / name).write_text("{}")
    monkeypatch.setenv("MSOD_WEIGHTS", str(tmp_path))
    with pytest.raises(UserError, match="does not hold the weights of timm/vgg16"):
        train(weights="imagenet", width_divisor=1)


def test_a_file_that_does_not_match_its_header_is_refused(train):
    tensors, header = checkpoints.load(train().model_file)
    for weights, changes, message in [
        (tensors, {"kind": "translator"}, "of the kind “translator”"),
        (tensors, {"settings": None}, "what its settings are"),
        (tensors, {"settings": header["settings"] | {"stride": 16}}, "don't fit.*pool3"),
        (tensors, {"settings": header["settings"] | {"head": "published"}}, "don't fit.*fc6"),
        (tensors | {"fc7.bias": tensors["fc7.bias"] / 0}, {}, "not all finite"),
    ]:
        with pytest.raises(UserError, match=message):
            FCNModel.restore(weights, header | changes)
