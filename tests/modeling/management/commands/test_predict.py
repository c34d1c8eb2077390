import shutil

import numpy as np
import pytest
from django.core.management import CommandError
from PIL import Image

from datasets.imaging.scene import Scene
from modeling.detectors import detect, load_detector, stored
from tests.factories import save, texture
from tests.modeling.rows import command, train
from tests.modeling.support import HEIGHT, WIDTH, generated


def test_predicting_and_scoring_an_export_gives_the_scores_of_evaluate(model, version, tmp_path):
    test, maps = tmp_path / "export" / "test", tmp_path / "maps"
    command("export", version, test.parent)
    assert command("predict", model, test, "--out", maps)["images"] == 4
    scored, evaluated = command("score", maps, test / "gt"), command("evaluate", model, version)
    assert scored.pop("unmatched_maps") == 0
    assert scored == pytest.approx({key: evaluated[key] for key in scored})


@pytest.mark.parametrize("recipe", ["quick", "cyclegan"])
def test_images_pairs_and_cubes_each_get_a_grey_image_of_their_size(recipe, version, tmp_path):
    model = train(recipe, version, target=version if recipe == "cyclegan" else None)
    source, out, made = tmp_path / "in", tmp_path / "out", generated(1)
    save(source / "photo.jpg", texture(0, 31, 45))
    save(source / "pair_rgb.png", made.rgb)
    save(source / "pair_NIR.png", made.nir)
    np.save(source / "field.npy", made.cube.transpose(1, 2, 0))
    command("predict", model, source, "--out", out)
    shapes = {path.name: np.asarray(Image.open(path)).shape for path in out.iterdir()}
    size = (HEIGHT, WIDTH)
    assert shapes == {"photo.png": (31, 45), "pair.png": size, "field.png": size}


def test_a_damaged_image_is_named_and_the_rest_are_written(model, tmp_path):
    broken = save(tmp_path / "in" / "a.png", texture(0))
    broken.write_bytes(broken.read_bytes()[:200])
    save(tmp_path / "in" / "b.png", texture(1))
    with pytest.raises(CommandError, match=r"a\.png: "):
        command("predict", model, tmp_path / "in", "--out", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["b.png"]


def test_the_input_is_never_overwritten(model, tmp_path):
    photo = save(tmp_path / "in" / "a.png", texture(0))
    before = photo.read_bytes()
    for source in (photo, photo.parent, tmp_path):
        with pytest.raises(CommandError, match="overwrit"):
            command("predict", model, source, "--out", photo.parent)
    assert photo.read_bytes() == before


def test_a_detector_needs_no_database_and_takes_the_extra_bands(tmp_path):
    source, made = tmp_path / "in", generated(1)
    for index in range(12):
        save(source / f"photo{index}.png", generated(index % 3).rgb)
    save(source / "pair_rgb.png", made.rgb)
    save(source / "pair_nir.png", made.nir)
    archive = shutil.make_archive(tmp_path / "all", "zip", source)
    assert command("predict", "FT", archive, "--out", tmp_path / "out")["images"] == 13
    expected = {f"photo{index}": detect("ft", generated(index % 3).rgb) for index in range(12)}
    for name, saliency in (expected | {"pair": detect("ft", made.rgb, nir=made.nir)}).items():
        written = np.asarray(Image.open(tmp_path / "out" / f"{name}.png"))
        assert np.array_equal(written, np.rint(255 * saliency))


def test_each_cube_in_a_folder_gets_its_own_map(tmp_path):
    cubes = {f"cube{seed}": generated(seed).cube for seed in range(3)}
    (tmp_path / "in").mkdir()
    for name, cube in cubes.items():
        np.save(tmp_path / "in" / f"{name}.npy", cube.transpose(1, 2, 0))
    command("predict", "itti", tmp_path / "in", "--out", tmp_path / "out", "--form", "spectral")
    for name, cube in cubes.items():
        expected = load_detector("itti").predict(Scene.from_arrays({"cube": cube}, {}))
        assert np.array_equal(Image.open(tmp_path / "out" / f"{name}.png"), expected)


def test_a_sample_that_cannot_give_the_form_is_named(tmp_path):
    save(tmp_path / "in" / "photo.png", texture(0))
    with pytest.raises(CommandError, match="photo: The RGBN form of FT needs a NIR view"):
        command("predict", "ft", tmp_path / "in", "--out", tmp_path / "out", "--form", "rgbn")


def test_modes_are_for_trained_models_and_forms_for_detectors(model, tmp_path):
    source, made = tmp_path / "in", generated(1)
    save(source / "pair_rgb.png", made.rgb)
    save(source / "pair_nir.png", made.nir)
    for mode in ("rgb", "nir"):
        command("predict", model, source, "--out", tmp_path / mode, "--mode", mode)
    assert (tmp_path / "rgb/pair.png").read_bytes() != (tmp_path / "nir/pair.png").read_bytes()
    with pytest.raises(CommandError, match="Use --mode"):
        command("predict", model, source, "--out", tmp_path / "out", "--form", "rgb")
    with pytest.raises(CommandError, match="Use --form"):
        command("predict", "ft", source, "--out", tmp_path / "out", "--mode", "rgb")


def test_a_models_file_needs_no_database(tmp_path):
    file, rgb = tmp_path / "lrk.safetensors", generated(1).rgb
    stored.save(file, "lrk", {}, {"transform": np.eye(53), "colour_prior": np.ones(400)})
    command("predict", file, save(tmp_path / "a.png", rgb), "--out", tmp_path / "out")
    expected = np.rint(255 * detect("lrk", rgb, fitted=file))
    assert np.array_equal(Image.open(tmp_path / "out" / "a.png"), expected)
    with pytest.raises(CommandError, match=r"no file .*gone\.safetensors"):
        command("predict", tmp_path / "gone.safetensors", tmp_path / "a.png", "--out", tmp_path)
