from dataclasses import replace

import numpy as np
import pytest

from datasets.imaging.scene import Scene
from modeling.training.examples import Example
from modeling.training.predictors import load_predictor, load_saliency_model
from modeling.training.quick import Source, train_quick
from msod_site.errors import UserError
from tests.modeling.support import HEIGHT, WIDTH, overlap, tiny


def trained(space, train, validation=(), start=None, **changes):
    train_quick(Source(train, validation), tiny(**changes), space, start)
    return load_saliency_model(space.model_file)


def mean_overlap(model, examples):
    return np.mean([overlap(model.predict(each.scene()), each.mask()) for each in examples])


def test_it_learns_to_find_objects_in_scenes_that_it_has_not_seen(examples, workspace):
    space = workspace()
    model = trained(space, examples(range(24)), examples([30]), size=84, steps=100, batch_size=4)
    assert mean_overlap(model, examples(range(40, 48))) > 0.7
    losses = list(space.reporter.curve("Saliency loss").values())
    assert losses[-1] < losses[0] / 2
    assert len(space.reporter.pictures) == 5


@pytest.mark.parametrize("kinds", [["rgb"], ["pair"], ["cube"], ["rgb", "pair", "cube"]])
def test_any_kinds_of_sample_train_a_model_that_predicts_on_every_kind(kinds, examples, workspace):
    model = trained(workspace(), [each for kind in kinds for each in examples([1], kind)])
    rgb, pair, cube = (model.predict(examples([2], k)[0].scene()) for k in ("rgb", "pair", "cube"))
    assert rgb.shape == pair.shape == cube.shape == (HEIGHT, WIDTH)
    assert rgb.dtype == np.uint8
    assert not np.array_equal(rgb, pair), "the NIR view must count"


def hidden_in_band_six(seed):
    rng = np.random.default_rng(seed)
    mask = np.zeros((32, 32), np.uint8)
    top, left = rng.integers(20, size=2)
    mask[top : top + 12, left : left + 12] = 1
    cube = rng.random((8, 32, 32), np.float32)
    cube[5] += 3 * mask
    settings = {"rgb_bands": [2, 1, 0], "nir_band": 7}
    return Example(f"cube{seed}", lambda: Scene.from_arrays({"cube": cube}, settings), lambda: mask)


def test_chosen_bands_are_trained_on_and_used_again_to_predict(workspace):
    cubes = [hidden_in_band_six(seed) for seed in range(16)]
    chosen = trained(workspace(), cubes[:12], bands=(6, 2, 3, 6), steps=50)
    default = trained(workspace(), cubes[:12], steps=50)
    assert chosen.settings.bands == (6, 2, 3, 6)
    assert mean_overlap(chosen, cubes[12:]) > 0.7 > 0.4 > mean_overlap(default, cubes[12:])


def test_a_cube_that_lacks_a_chosen_band_is_named(workspace):
    with pytest.raises(UserError, match="cube0: The cube has 8 bands, so there is no band 9"):
        trained(workspace(), [hidden_in_band_six(0)], bands=(1, 2, 9))


def test_unlabelled_samples_change_nothing(examples, workspace):
    unlabelled = [replace(each, mask=None) for each in examples([7, 8])]
    clean, mixed = workspace(), workspace()
    trained(clean, examples([1, 2]), examples([3]))
    trained(mixed, unlabelled + examples([1, 2]), examples([3]) + unlabelled)
    assert clean.model_file.read_bytes() == mixed.model_file.read_bytes()
    assert "Samples left out for lack of ground truth: 4." in mixed.reporter.lines


def test_an_empty_or_unlabelled_training_subset_is_refused(examples, workspace):
    with pytest.raises(UserError, match="training subset has no samples"):
        trained(workspace(), [], examples([1]))
    with pytest.raises(UserError, match="training subset has no ground truth"):
        trained(workspace(), [replace(each, mask=None) for each in examples([1])])


def test_it_can_carry_on_from_an_earlier_model(examples, workspace):
    earlier, data = workspace(), examples([1, 2])
    before = trained(earlier, data, steps=40)
    after = trained(workspace(), data, start=earlier.model_file, size=112, learning_rate=1e-8)
    assert after.settings.size == before.settings.size
    assert mean_overlap(after, data) > 0.7, "at that rate, it could only have inherited this"


def test_backbone_features_are_computed_once_for_each_view(random_dinov2, examples, workspace):
    made = {}

    def cache(key, make):
        if key not in made:
            made[key] = make()
        return made[key]

    first, second = workspace(cache=cache), workspace(cache=lambda key, make: made[key])
    for space in (first, second):
        model = trained(space, examples([1, 2]), examples([3], "rgb"), backbone="dinov2-small")
    assert len(made) == 5
    assert first.model_file.read_bytes() == second.model_file.read_bytes()
    assert model.predict(examples([4])[0].scene()).shape == (HEIGHT, WIDTH)


def test_a_model_refuses_other_backbone_weights_than_its_own(random_dinov2, examples, workspace):
    space = workspace()
    trained(space, examples([1]), backbone="dinov2-small", steps=1)
    random_dinov2(1)
    with pytest.raises(UserError, match="other backbone weights"):
        load_predictor(space.model_file)


def test_damaged_backbone_weights_are_named(random_dinov2, examples, workspace):
    (random_dinov2(0) / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(UserError, match="dinov2-small are damaged"):
        trained(workspace(), examples([1]), backbone="dinov2-small")


def test_a_pickle_is_not_opened_as_a_model(tmp_path):
    import torch

    torch.save({"weight": torch.zeros(1)}, tmp_path / "model.pt")
    with pytest.raises(UserError, match="not a model that MSOD saved"):
        load_predictor(tmp_path / "model.pt")
