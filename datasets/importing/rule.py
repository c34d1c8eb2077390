"""A person's answers to the questions that an import can't settle from the files."""

from dataclasses import dataclass, field
from typing import TypedDict

from datasets.imaging.spec import CubeSettings

INVERTED_MASKS = {
    "hold": "Leave them out and list them",
    "invert": "Invert them",
    "invert-all": "Invert every mask",
    "keep": "They are right as they are",
}
EVERY_CUBE = "*"


class CubeChoice(TypedDict, total=False):
    band_axis: int
    variable: str
    profile: str
    settings: CubeSettings
    """These overrule the profile's, which overrule the file's."""


@dataclass
class Rule:
    words: dict[str, str] = field(default_factory=dict)
    """A role, by a folder's name or by the ending of files' names."""
    band_files: str = "auto"
    keep_unpaired: bool = False
    inverted_masks: str = "hold"
    resize_masks: bool = False
    replace_namesakes: bool = False
    """Whether a file from another folder may replace that of a sample with its name."""
    prefix_facet: str = ""
    folder_facet: str = ""
    """A facet that takes every prefix, or folder, as a value. Known values need neither."""
    table: str = ""
    """The table of tags: one of the import's files, or an absolute path given to the command."""
    tags: dict[str, str] = field(default_factory=dict)
    cubes: dict[str, CubeChoice] = field(default_factory=dict)
    """By the key of a group of like cubes, or `EVERY_CUBE`."""
