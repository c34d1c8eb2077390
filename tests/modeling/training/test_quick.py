from dataclasses import replace

import numpy as np
import pytest

from datasets.imaging.scene import Scene
from modeling.training.edges import enlarge_along_edges
from modeling.training.examples import Example, Source, resized
from modeling.training.predictors import load_predictor, load_saliency_model
from modeling.training.quick import train_quick
from modeling.training.spectra import Projections
from msod_site.errors import UserError
from msod_site.reporting import Reporter
from tests.modeling.support import HEIGHT, WIDTH, overlap, tiny


def trained(space, train, validation=(), start=None, **changes):
    train_quick(Source(train, validation), tiny(**changes), space, start)
    return load_saliency_model(space.model_file)


def mean_overlap(model, examples):
    return np.mean([overlap(model.predict(each.scene()), each.mask()) for each in examples])


@pytest.mark.usefixtures("every_check")
def test_it_learns_to_find_objects_in_scenes_that_it_has_not_seen(examples, workspace):
    space = workspace()
    model = trained(space, examples(range(24)), examples([30]), size=84, steps=100, batch_size=4)
    assert mean_overlap(model, examples(range(40, 48))) > 0.7
    losses = list(space.reporter.curve("Saliency loss").values())
    assert losses[-1] < losses[0] / 2
    assert len(space.reporter.pictures) == 5


@pytest.mark.parametrize("kinds", [["rgb"], ["rgb", "pair", "cube"]])
def test_any_kinds_of_sample_train_a_model_that_predicts_on_every_kind(kinds, examples, workspace):
    model = trained(workspace(), [each for kind in kinds for each in examples([1], kind)], steps=2)
    rgb, pair, cube = (model.predict(examples([2], k)[0].scene()) for k in ("rgb", "pair", "cube"))
    assert rgb.shape == pair.shape == cube.shape == (HEIGHT, WIDTH)
    assert rgb.dtype == np.uint8
    assert not np.array_equal(rgb, pair), "the NIR view must count"


def square_mask(rng):
    mask = np.zeros((32, 32), np.uint8)
    top, left = rng.integers(20, size=2)
    mask[top : top + 12, left : left + 12] = 1
    return mask


def as_example(seed, cube, mask, nir_band):
    settings = {"rgb_bands": [2, 1, 0], "nir_band": nir_band}
    return Example(f"cube{seed}", lambda: Scene.from_arrays({"cube": cube}, settings), lambda: mask)


def hidden_in_band_six(seed):
    """Band five holds a decoy just like it, so only learning can tell which one is wanted."""
    rng = np.random.default_rng(seed)
    mask, cube = square_mask(rng), rng.random((8, 32, 32), np.float32)
    cube[5] += 3 * mask
    cube[4] += 3 * square_mask(rng)
    return as_example(seed, cube, mask, nir_band=7)


def one_view_spoiled(seed):
    """The spoiled view, RGB for odd seeds and NIR for even ones, is noise."""
    rng = np.random.default_rng(seed)
    mask = square_mask(rng)
    cube = np.stack([mask + 0.2 * rng.random((32, 32), np.float32)] * 4)
    cube[slice(3) if seed % 2 else 3] = rng.random((32, 32))
    return as_example(seed, cube, mask, nir_band=3)


def test_it_learns_to_trust_whichever_view_is_better_and_to_do_without_either(workspace):
    model = trained(workspace(), [one_view_spoiled(seed) for seed in range(16)], steps=60)
    for seed, better in [(21, "nir"), (22, "rgb")]:
        pair = one_view_spoiled(seed)
        scene, mask = pair.scene(), pair.mask()
        _, shares = model.infer([model.encode(view, model.grid) for view in model.views_of(scene)])
        assert shares[seed % 2].mean() > 0.75
        assert overlap(model.predict(scene), mask) > 0.85
        assert overlap(model.predict(scene, better), mask) > 0.85


def test_a_view_counts_for_nothing_where_it_shows_nothing(workspace):
    model = trained(workspace(), [one_view_spoiled(0)], steps=1)
    cube = np.random.default_rng(0).random((4, 32, 32), np.float32)
    cube[3, :, :16] = np.nan
    scene = as_example(0, cube, None, nir_band=3).scene()
    _, (_, nir) = model.infer([model.encode(view, model.grid) for view in model.views_of(scene)])
    assert nir[:, :16].max() < 1e-6 < 0.3 < nir[:, 16:].min()
    cube[:3] = 0
    dead = as_example(0, cube, None, nir_band=3).scene()
    _, (rgb, _) = model.infer([model.encode(view, model.grid) for view in model.views_of(dead)])
    assert rgb[:, 16:].max() < 1e-6


def test_the_outline_follows_the_image_at_its_full_size():
    truth = np.zeros((400, 600), bool)
    truth[:, 304:] = truth[::2, 296:] = True  # a comb, far finer than the logits
    logits = np.tile(np.linspace(-20, 20, 50, dtype=np.float32), (50, 1))
    noise = np.random.default_rng(0).integers(256, size=truth.shape, dtype=np.uint8)
    views = [np.where(truth, 200, 40).astype(np.uint8), noise]
    shares = [np.full_like(logits, 0.99), np.full_like(logits, 0.01)]
    assert np.array_equal(enlarge_along_edges(logits, views, shares, *truth.shape) > 0, truth)


def test_a_long_strip_is_averaged_along_its_length_while_its_width_grows():
    lines = np.tile(np.uint8([240, 0, 0, 0]), 100)[:, None].repeat(10, 1)
    assert np.unique(resized(lines, 20, 20)).tolist() == [60]


def test_cubes_are_learned_from_all_their_bands_unless_some_are_chosen(workspace):
    cubes = [hidden_in_band_six(seed) for seed in range(16)]
    default = trained(workspace(), cubes[:12], steps=45)
    chosen = trained(workspace(), cubes[:12], bands=(6, 2, 3), steps=30)
    assert default.projections.weights[8].argmax() == 5
    assert (chosen.settings.bands, chosen.projections.weights) == ((6, 2, 3), {})
    assert min(mean_overlap(model, cubes[12:]) for model in (default, chosen)) > 0.7


def test_a_training_cube_is_projected_by_what_the_others_taught():
    cubes = [hidden_in_band_six(seed) for seed in range(3)]
    everything, others = Projections(), Projections()
    everything.fit(cubes, Reporter())
    others.fit(cubes[1:], Reporter())
    scene, mask = cubes[0].scene(), cubes[0].mask()
    assert np.abs(everything.view(scene, mask) - others.view(scene).astype(int)).max() <= 1
    assert everything.view(one_view_spoiled(0).scene()) is None


def test_gaps_and_units_do_not_change_the_view_of_all_bands():
    cube, mask = np.random.default_rng(0).random((8, 32, 32), np.float32), np.eye(32, dtype="u1")
    cube[4], cube[6, :5] = np.nan, np.nan
    views = []
    for units in (1, 40_000):
        projections, example = Projections(), as_example(0, cube * units, mask, nir_band=7)
        projections.fit([example], Reporter())
        views.append(projections.view(example.scene()).astype(int))
    assert np.abs(views[0] - views[1]).max() <= 1
    assert views[0].std((0, 1)).min() > 1


def test_a_cube_that_lacks_a_chosen_band_is_named(workspace):
    with pytest.raises(UserError, match="cube0: The cube has 8 bands, so there is no band 9"):
        trained(workspace(), [hidden_in_band_six(0)], bands=(1, 2, 9))


def test_unlabelled_samples_change_nothing(examples, workspace):
    unlabelled = [replace(each, mask=None) for each in examples([7, 8])]
    clean, mixed = workspace(), workspace()
    trained(clean, examples([1, 2]), examples([3]), steps=3)
    trained(mixed, unlabelled + examples([1, 2]), examples([3]) + unlabelled, steps=3)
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
        model = trained(
            space, examples([1, 2]), examples([3], "rgb"), backbone="dinov2-small", steps=2
        )
    assert len(made) == 5
    assert first.model_file.read_bytes() == second.model_file.read_bytes()
    assert model.predict(examples([4])[0].scene()).shape == (HEIGHT, WIDTH)


def test_unfrozen_blocks_learn_and_are_kept_in_the_model(random_dinov2, examples, workspace):
    model = trained(workspace(), examples([1]), backbone="dinov2-small", unfreeze=2, steps=2)
    learned, pretrained = model.network.encoder.tail.cpu(), model.backbone.tail()
    assert len(learned.blocks) == 2
    assert not learned.blocks[0].query.weight.equal(pretrained.blocks[0].query.weight)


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
