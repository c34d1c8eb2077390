"""A version's subsets, in the form that training and evaluation read."""

from datasets.models import Entry, Subset, Version
from datasets.versions.manifest import entries_of
from modeling.training.examples import Example


def example_of(entry: Entry) -> Example:
    truth = entry.ground_truth
    return Example(entry.name, entry.revision.scene, truth.mask.labels if truth else None)


def examples_of(version: Version, subset: Subset) -> list[Example]:
    return [example_of(entry) for entry in entries_of(version, subset)]


def target_examples(version: Version, transductive: bool = False) -> list[Example]:
    """All that a recipe may see of a target: images, with no way to their masks."""
    entries = entries_of(version, None if transductive else Subset.TRAIN)
    return [Example(entry.name, entry.revision.scene) for entry in entries]
