"""Spectral cubes: find them among a folder's files, open them, and convert them.

Every reader works on the named files alone. None follows a path or link written inside a file.
"""

from datasets.formats.cubes.band_names import as_band_files
from datasets.formats.cubes.cube import Cube
from datasets.formats.cubes.finding import find_cubes
from datasets.formats.cubes.opening import (
    open_cube,
    open_references,
    preview_scene,
    read_array_mask,
)
from datasets.formats.cubes.profiles import BUILT_IN_PROFILES, Profile, check_settings
from datasets.formats.cubes.source import CubeSource

__all__ = [
    "BUILT_IN_PROFILES",
    "Cube",
    "CubeSource",
    "Profile",
    "as_band_files",
    "check_settings",
    "find_cubes",
    "open_cube",
    "open_references",
    "preview_scene",
    "read_array_mask",
]
