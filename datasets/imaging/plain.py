"""Scenes straight from files, with no dataset: for `predict`, and for notebooks."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from datasets.formats.archives import archive_stem, is_archive, unpack
from datasets.formats.cubes import CubeSource, open_cube, open_references
from datasets.formats.discovery import discover
from datasets.formats.images import read_image
from datasets.formats.listing import Problem
from datasets.formats.pairing import Capture
from datasets.formats.refusals import naming
from datasets.imaging.captures import cube_spec, join_views, write_arrays
from datasets.imaging.scene import Scene
from datasets.names import unique_names
from msod_site.errors import UserError
from msod_site.reporting import Reporter
from msod_site.storage.hashes import hash_file


def _refuse(problem: Problem) -> None:
    raise UserError(f"{problem.path}: {problem.reason}")


def scenes_in(
    path: Path, on_problem: Callable[[Problem], None] = _refuse
) -> Iterator[tuple[str, Scene]]:
    """Each image, pair or cube in a folder, archive or file, paired and named as by an import.

    A scene can be read only until the next is asked for. Masks and other files are passed over.
    A damaged picture is refused, unless `on_problem` takes it.
    """
    with tempfile.TemporaryDirectory() as temporary:
        scratch, source = Path(temporary), path
        if path.is_file() and is_archive(path.name):
            source = scratch / archive_stem(path.name)
            unpack(path, source, Reporter())
        found = discover(source)
        captures = [capture for capture in found.captures if capture.has_picture]
        if not captures:
            why = "".join(f" {one.path}: {one.reason}" for one in found.problems[:3])
            raise UserError(f"{path} holds no RGB image, pair or cube.{why}")
        names = unique_names([(capture.folder, capture.stem) for capture in captures])
        for name, capture in zip(names, captures, strict=True):
            try:
                if capture.cube:
                    scene = _cube(found.root, capture.cube, scratch)
                else:
                    scene = _images(found.root, capture)
            except UserError as error:
                on_problem(Problem(capture.paths[0], str(error)))
            else:
                yield name, scene


def _images(root: Path, capture: Capture) -> Scene:
    paths = {role: root / path for role, path in capture.files.items() if role != "mask"}
    pictures = {"rgb": read_image(paths["rgb"])}
    if "nir" in paths:
        with naming(capture.files["nir"]):
            pictures["nir"] = read_image(paths["nir"])
    spec = join_views(pictures, {role: hash_file(path) for role, path in paths.items()}).spec
    return Scene.from_pictures(spec, dict(zip(spec["files"], pictures.values(), strict=True)))


def _cube(root: Path, source: CubeSource, scratch: Path) -> Scene:
    with open_cube(root, source) as cube:
        paths = write_arrays({"cube": cube} | open_references(root, source, cube), scratch)
    hashes = {slot: hash_file(path) for slot, path in paths.items()}
    located = {hashes[slot]: path for slot, path in paths.items()}
    return Scene(cube_spec(cube, cube.settings, hashes), located.__getitem__)
