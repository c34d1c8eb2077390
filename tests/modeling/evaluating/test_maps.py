from pathlib import PurePosixPath

import pytest

from modeling.evaluating.maps import add_maps
from modeling.metrics.folders import pair_maps
from msod_site.errors import UserError


def test_a_folder_of_maps_and_its_zip_are_one_set(dataset):
    stored = {"day/01.png": "a" * 64, "night/01.png": "b" * 64}
    first = add_maps(dataset, "DSS", stored)
    assert add_maps(dataset, "DSS", {f"dss/{path}": sha for path, sha in stored.items()}) == first
    with pytest.raises(UserError, match="other maps"):
        add_maps(dataset, "DSS", dict(zip(stored, reversed(stored.values()), strict=True)))


def test_maps_in_the_captures_folders_fit_the_samples_that_were_named_after_them():
    maps = [PurePosixPath(f"maps/{folder}/01.png") for folder in ("day", "night")]
    wanted = {PurePosixPath(name): name for name in ("day_01", "night_01")}
    assert list(pair_maps(maps, wanted, "maps").values()) == maps
