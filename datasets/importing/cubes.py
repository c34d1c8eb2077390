"""Reading a cube, with a person's answers to what its files leave open."""

import tempfile
from pathlib import Path

import numpy as np

from datasets.formats.cubes import (
    Cube,
    CubeSource,
    check_settings,
    open_cube,
    open_references,
    preview_scene,
)
from datasets.imaging.captures import cube_spec, write_arrays
from datasets.imaging.registration import check_bands
from datasets.imaging.scene import Scene
from datasets.imaging.spec import CubeSettings
from datasets.importing.outcome import Outcome, Source
from datasets.importing.rule import EVERY_CUBE, CubeChoice
from datasets.models import Alignment
from msod_site.errors import UserError
from msod_site.storage import blobs

MOST_LENSES = 16
"""Cameras with few bands often have a lens for each, so their bands are checked."""
LARGEST_CHECKED_BAND = 30_000_000


def read_cube(source: Source, outcome: Outcome, files: CubeSource) -> np.ndarray | None:
    """Returns the mask that is stored inside it, if any."""
    cube, choice = _open(source, outcome, files)
    with cube:
        answers = _answers(source, choice, cube)
        known = outcome.item.known.revision if outcome.item.known else None
        shape = {"height": cube.height, "width": cube.width, "bands": cube.bands}
        if known is None or any(known.spec.get(key) != size for key, size in shape.items()):
            _take(source, outcome, files, cube, cube.settings | answers)
            return cube.mask
        # What a person set before outlives this import, unless the file now says otherwise.
        earlier = known.spec.get("cube", {})
        stored = {file["sha256"] for file in known.originals}
        changed = [path for path in files.files if outcome.item.hashes[path] not in stored]
        if any(path == files.files[0] or path.endswith((".hdr", ".xml")) for path in changed):
            earlier = earlier | cube.settings
        if changed or earlier | answers != earlier or _reading(cube) != _last_reading(outcome):
            _take(source, outcome, files, cube, earlier | answers)
        if outcome.spec == known.spec:
            outcome.spec, outcome.notices = None, []
        return cube.mask


def _reading(cube: Cube) -> CubeChoice:
    """Which array was taken, and how. It is kept with the original, for the next import."""
    reading = CubeChoice()
    if cube.band_axis is not None:
        reading["band_axis"] = cube.band_axis
    if cube.variable is not None:
        reading["variable"] = cube.variable
    return reading


def _last_reading(outcome: Outcome) -> CubeChoice:
    originals = outcome.item.known.revision.originals if outcome.item.known else []
    return next((file["reading"] for file in originals if "reading" in file), CubeChoice())


def _open(source: Source, outcome: Outcome, files: CubeSource) -> tuple[Cube, CubeChoice]:
    """Open it as the file suggests, to learn its group, and again if the group has an answer."""
    cube = open_cube(source.root, files)
    key = f"{files.format}-{cube.bands}"
    group = outcome.cube_group = {
        "key": key,
        "example": files.to_json(),
        "axis_choices": cube.axis_choices,
        "variable_choices": cube.variable_choices,
        "suggested_profile": cube.profile,
    }
    choice = source.rule.cubes.get(key) or source.rule.cubes.get(EVERY_CUBE, {})
    profile = source.profiles.get(choice.get("profile", ""))
    reading = _last_reading(outcome)
    if profile and profile.band_axis is not None:
        reading = reading | {"band_axis": profile.band_axis}
    axis, variable = (reading | choice).get("band_axis"), (reading | choice).get("variable")
    try:
        if axis not in (None, cube.band_axis) or variable not in (None, cube.variable):
            cube.close()
            cube = open_cube(source.root, files, band_axis=axis, variable=variable)
    finally:
        group |= {"bands": cube.bands, "band_axis": cube.band_axis, "variable": cube.variable}
        group["has_wavelengths"] = "wavelengths_nm" in cube.settings
    return cube, choice


def _answers(source: Source, choice: CubeChoice, cube: Cube) -> CubeSettings:
    profile = source.profiles.get(choice.get("profile", ""))
    if profile and profile.bands != cube.bands:
        raise UserError(f"It has {cube.bands} bands, and the camera profile {profile.bands}.")
    answers: CubeSettings = profile.settings if profile else {}
    return answers | choice.get("settings", {})


def _take(
    source: Source, outcome: Outcome, files: CubeSource, cube: Cube, settings: CubeSettings
) -> None:
    check_settings(settings, cube.bands)
    references = open_references(source.root, files, cube)
    preview = preview_scene(cube, settings, references=references)
    spec = cube_spec(cube, settings, {})
    outcome.take_pixels(spec, preview.rgb(), preview.nir())
    outcome.notices += cube.notices
    if not source.store:
        return

    item = outcome.item
    with tempfile.TemporaryDirectory(dir=blobs.scratch()) as scratch:
        arrays = write_arrays({"cube": cube} | references, Path(scratch))
        spec["files"] = {slot: blobs.put_file(path, move=True) for slot, path in arrays.items()}
    outcome.originals = [source.original(item, "cube", path) for path in files.files]
    outcome.originals[0]["reading"] = _reading(cube)
    if item.known and item.known.revision.spec["files"].get("cube") == spec["files"]["cube"]:
        # The same values, so references that were added by hand still hold.
        spec["files"] |= item.known.revision.spec["files"]
        outcome.originals += [one for one in item.known.revision.originals if one["slot"] != "cube"]
    if "band_alignment" in settings:
        outcome.alignment = Alignment.ACCEPTED
    elif cube.bands > 1 and (files.format == "bands" or cube.bands <= MOST_LENSES):
        small = cube.height * cube.width <= LARGEST_CHECKED_BAND
        outcome.alignment = (
            check_bands(Scene(spec, blobs.local_path)) if small else Alignment.UNSURE
        )
