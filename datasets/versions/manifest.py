"""Finding a version, and reading its entries."""

from django.db.models import QuerySet

from datasets.catalogue import find_dataset
from datasets.models import Entry, Version
from msod_site.errors import UserError


def entries_of(version: Version, subset: str | None = None) -> QuerySet[Entry]:
    """Entries by name, with all that reading their pixels, masks and tags needs.

    `entry.revision.scene()` gives the pixels. `entry.ground_truth` is None for an unlabelled
    sample, and otherwise `entry.ground_truth.mask.labels()` gives the mask. Likewise,
    `entry.fixations` is None or a `FixationSet`.
    """
    entries = version.entries.select_related(
        "revision", "ground_truth__mask", "fixations", "tagset"
    )
    return (entries.filter(subset=subset) if subset else entries).order_by("name")


def find_version(reference: str) -> Version:
    """Look up "name@3". The name alone means its latest version."""
    name, at, number = reference.partition("@")
    dataset = find_dataset(name)
    latest = dataset.versions.order_by("number").last()
    if latest is None:
        raise UserError(f"{dataset} has no version yet. Make one with `msod freeze`.")
    if not at:
        return latest
    if number.isdecimal() and (version := dataset.versions.filter(number=int(number)).first()):
        return version
    raise UserError(f'There is no version "{reference}". The latest is {latest}.')
