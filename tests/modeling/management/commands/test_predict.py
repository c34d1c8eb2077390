import numpy as np
import pytest
from django.core.management import CommandError
from PIL import Image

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
