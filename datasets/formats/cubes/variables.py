"""Find the cube, its wavelengths and its mask among variables that have no standard names."""

import math
import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from datasets.formats.cubes.arrays import ArrayCube, describe, in_memory, unlabelled_cube
from datasets.formats.cubes.containers import Variable, Variables, list_variables
from datasets.formats.cubes.cube import Cube
from datasets.formats.cubes.wavelengths import number, set_wavelengths
from datasets.formats.mask_values import edge_of
from datasets.formats.masks import labels_from_array
from msod_site.errors import UserError

_WAVELENGTHS = re.compile(r"wav|lambda|^wv?ls?($|_)|^(band_?)?cent(er|re)s?|^bands?$", re.I)
_TRUTH = re.compile(r"(^|_)gt|gt$|truth|label|^map$|salien|object|target|annot", re.I)
_VALIDITY = re.compile(r"valid|no_?data|cloud|saturat|quality", re.I)
_ROWS = ("nrow", "nrows", "rows", "height", "h", "lines")
_COLUMNS = ("ncol", "ncols", "cols", "columns", "width", "w", "samples")
_MATRIX_SHAPES = ((2, 3), (3, 3), (3, 4), (4, 4))


def holds_cube(path: Path, format: str) -> bool:
    with ExitStack() as resources:
        variables = list_variables(path, format, resources)
        shapes = (variables[name].shape for name in _candidates(variables))
        return any(shape[1:] not in _MATRIX_SHAPES for shape in shapes)


def open_variables(path: Path, format: str, band_axis: int | None, variable: str | None) -> Cube:
    with ExitStack() as resources:
        variables = list_variables(path, format, resources)
        names = _candidates(variables)
        if variable is not None and variable not in names:
            raise UserError(f'It has no cube named "{variable}".')
        if not names:
            found = ", ".join(f"{n} {describe(v.shape)}".strip() for n, v in variables.items())
            raise UserError(f"It holds no 3-D array. Found: {found[:200] or 'no numbers'}.")
        name = variable or names[0]
        cube = _cube(variables, variables[name], band_axis, matlab=format == "mat")
        cube.variable = name or None
        if len(names) > 1:
            cube.variable_choices = names
            cube.notices.append(f'It holds several cubes ({", ".join(names)}); "{name}" is read.')
        _find_mask(cube, variables)
        cube.resources = resources.pop_all()
        return cube


def read_plane(path: Path, format: str) -> np.ndarray:
    """The largest 2-D array of a file that holds a mask."""
    with ExitStack() as resources:
        variables = list_variables(path, format, resources).values()
        planes = [item for item in variables if _is_plane(item)]
        if not planes:
            raise UserError("It holds no 2-D array.")
        return max(planes, key=lambda item: math.prod(item.shape)).load()


def _is_plane(item: Variable) -> bool:
    return len(item.shape) >= 2 and item.shape[2:] in ((), (1,))


def _candidates(variables: Variables) -> list[str]:
    """Arrays that could be the cube, largest first."""
    names = [name for name, item in variables.items() if sum(n > 1 for n in item.shape[-3:]) == 3]
    if not names and (size := _stated_size(variables)):
        names = [
            name
            for name, item in variables.items()
            if len(item.shape) == 2 and math.prod(size) in item.shape and min(item.shape) > 1
        ]
        # Beside an unmixing set's data lie its abundances, which are no cube.
        return sorted(names, key=lambda name: -math.prod(variables[name].shape))[:1]
    return sorted(names, key=lambda name: -math.prod(variables[name].shape))


def _stated_size(variables: Variables) -> tuple[int, int] | None:
    scalars = {name.lower(): item for name, item in variables.items() if math.prod(item.shape) == 1}
    rows = next((scalars[name] for name in _ROWS if name in scalars), None)
    columns = next((scalars[name] for name in _COLUMNS if name in scalars), None)
    return (int(rows.load().item()), int(columns.load().item())) if rows and columns else None


def _cube(variables: Variables, main: Variable, band_axis: int | None, *, matlab: bool) -> Cube:
    lists = [
        item
        for name, item in variables.items()
        if _WAVELENGTHS.search(name) and math.prod(item.shape) == max(item.shape, default=0) > 1
    ]
    lists.sort(key=lambda item: max(item.shape) not in main.shape)
    wavelengths = [number(value) for value in lists[0].load().ravel()] if lists else []
    if len(main.shape) == 2 and (size := _stated_size(variables)):
        cube = _unflattened(main, size, matlab=matlab)
    else:
        usual = 2 if matlab else _usual_numpy_axis(main.shape[-3:])
        cube = unlabelled_cube(main.open(), band_axis, usual, len(wavelengths))
    set_wavelengths(cube, wavelengths)
    if cube.bands == 3 and cube.dtype == np.uint8 and not wavelengths:
        cube.settings["rgb_bands"] = [0, 1, 2]  # a photograph saved as an array
    return cube


def _usual_numpy_axis(shape: tuple[int, ...]) -> int:
    """Bands come last, however many they are, unless the rest is plainly the picture."""
    first, middle, last = shape
    return 0 if first < middle == last or 4 * first <= min(middle, last) else 2


def _unflattened(main: Variable, size: tuple[int, int], *, matlab: bool) -> Cube:
    flat = main.open().read(np.s_[:, :])
    pixels_first = flat.T if flat.shape[1] == math.prod(size) else flat
    values = pixels_first.reshape((*size, -1), order="F" if matlab else "C")
    return ArrayCube(in_memory(values), 2)


def _find_mask(cube: Cube, variables: Variables) -> None:
    named = [
        name
        for name, item in variables.items()
        if _is_plane(item) and min(item.shape[:2]) > 1 and not _VALIDITY.search(name)
        if _TRUTH.search(name) or "mask" in name.lower()
    ]
    for name in sorted(named, key=lambda name: not _TRUTH.search(name)):
        if variables[name].shape[:2] != (cube.height, cube.width):
            cube.notices.append(f'"{name}" is not the size of the cube, so it is not its mask.')
            continue
        try:
            labels = labels_from_array(variables[name].load())
        except UserError as error:
            cube.notices.append(f'"{name}" is not used as its mask. {error}')
            continue
        if _TRUTH.search(name) or not _marks_validity(labels):
            cube.mask = labels
            return
        cube.notices.append(
            f'"{name}" covers most of the frame, so it is taken to mark valid pixels, not objects.'
        )


def _marks_validity(labels: np.ndarray) -> bool:
    marked = labels > 0
    return bool(labels.max() == 1 and marked.mean() > 0.5 and edge_of(marked).mean() > 0.4)
