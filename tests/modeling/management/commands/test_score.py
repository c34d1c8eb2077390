import json
import os
import subprocess
import sys

import numpy as np
import pytest
from django.core.management import CommandError

from tests.factories import box, save, texture
from tests.modeling.rows import command

MASK = box()
MAP = np.roll(MASK, 3, axis=1) * 150 + texture(0)[..., 0] // 4


@pytest.fixture
def score(tmp_path):
    def write_and_score(maps, masks):
        root = tmp_path / str(len(list(tmp_path.iterdir())))
        for folder, files in (("maps", maps), ("masks", masks)):
            (root / folder).mkdir(parents=True)
            for name, pixels in files.items():
                save(root / folder / name, pixels)
        return command("score", root / "maps", root / "masks")

    return write_and_score


@pytest.mark.parametrize(
    ("map_name", "mask_name"),
    [
        ("Cat.png", "cat.BMP"),
        ("0001.png", "0001_GT.png"),
        ("light12.png", "light12_rgb.png"),
        ("0001_sal.tif", "0001-mask.png"),
        ("v1.2.png", "v1.2_gt.png"),
        ("0001.jpg.png", "0001.png"),
        ("0001_DSS.png", "0001_GT.png"),
    ],
)
def test_files_are_paired_as_labs_name_them(score, map_name, mask_name):
    expected = score({"a.png": MAP}, {"a.png": MASK * 255})
    assert score({map_name: MAP}, {mask_name: MASK * 255}) == expected


@pytest.mark.parametrize(
    ("name", "saliency", "mask"),
    [
        ("a.png", MAP, MASK),
        ("a.png", np.dstack([MAP] * 3), np.dstack([MASK * 249 + 6] * 3)),
        ("a.png", MAP.astype(np.uint16) * 257, MASK > 0),
        ("a.tif", MAP.astype(np.float32) / 255, MASK * 255),
        ("a.png", np.dstack([np.full_like(MAP, 255)] * 3 + [MAP]), MASK),
    ],
    ids=["mask of 0 and 1", "three channels", "16 bits", "floats", "opacity"],
)
def test_the_way_a_file_was_saved_does_not_move_the_scores(score, name, saliency, mask):
    assert score({name: saliency}, {"a.png": mask}) == score({"a.png": MAP}, {"a.png": MASK * 255})


def test_a_whole_name_wins_over_one_that_fits_without_its_suffix(score):
    result = score({"a.png": MASK * 255, "a_rgb.png": MAP}, {"a.png": MASK})
    assert (result["mae"], result["images"], result["unmatched_maps"]) == (0, 1, 1)


@pytest.mark.parametrize(
    ("maps", "masks", "message"),
    [
        ({"a.png": MAP}, {"a.png": MASK, "b_gt.png": MASK}, "no map for b_gt.png"),
        ({"a.png": MAP, "a.bmp": MAP}, {"a.png": MASK}, "a.bmp and .*a.png fit .*masks"),
        ({"a.png": MAP}, {"a_gt.png": MASK, "a_mask.png": MASK}, "a_mask.png fit the map"),
        ({"a.png": texture(0)}, {"a.png": MASK}, "a.png: It is in colour"),
        ({"a_x.png": MAP, "b.png": MAP}, {"a.png": MASK}, "no map for a.png"),
        ({"a.png": MAP}, {"a.png": 255 - MASK * 255}, "look inverted"),
        ({"a.png": MAP}, {}, "masks holds no images"),
    ],
)
def test_what_would_give_a_wrong_score_is_refused_by_name(score, maps, masks, message):
    with pytest.raises(CommandError, match=message):
        score(maps, masks)


def test_a_damaged_map_is_named(tmp_path):
    save(tmp_path / "masks" / "a.png", MASK)
    path = save(tmp_path / "maps" / "a.png", MAP)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(CommandError, match=r"maps.a\.png: "):
        command("score", tmp_path / "maps", tmp_path / "masks")


def test_it_needs_no_database_and_no_torch(tmp_path):
    folder, home = save(tmp_path / "maps" / "a.png", MASK * 255).parent, tmp_path / "home"
    code = "import sys, msod_site.cli; msod_site.cli.main(); assert 'torch' not in sys.modules"
    environment = os.environ | {"MSOD_HOME": str(home)}
    del environment["DJANGO_SETTINGS_MODULE"]
    arguments = [sys.executable, "-c", code, "score", folder, folder, "--json"]
    assert json.loads(subprocess.check_output(arguments, env=environment))["max_f"] == 1
    assert not home.exists()


def test_the_maps_of_dss_get_their_published_scores(real_data):
    folder = real_data / "published-maps"
    result = command("score", folder / "DSS", folder / "masks")
    assert result["images"] == 300
    assert (round(result["max_f_pr"], 3), round(result["mae"], 3)) == (0.844, 0.121)
