"""Finding the samples that belong on one side of a split: one picture, or one group."""

from collections.abc import Hashable, Iterable, Sequence

from django.db.models import QuerySet

from datasets.imaging.duplicates import near_groups
from datasets.imaging.spec import SceneSpec
from datasets.models import Entry, Revision

Image = tuple[int, SceneSpec, list[str]]
"""A sample's id, with a revision's spec and fingerprints."""


def seen_among(entries: Iterable[Entry], earlier: QuerySet[Entry]) -> set[int]:
    """The ids of the entries whose image is in `earlier`, exactly or nearly, in any dataset.

    Pass entries from `entries_of`, so that their revisions are not read one by one.
    """
    asked = {e.pk: (e.sample_id, e.revision.spec, e.revision.fingerprints) for e in entries}
    revisions = Revision.objects.filter(pk__in=earlier.order_by().values("revision"))
    known = revisions.values_list("sample", "spec", "fingerprints")
    ids = list(asked)
    groups = [group for group in same_pictures([*asked.values(), *known]) if group[-1] >= len(ids)]
    return {ids[at] for group in groups for at in group if at < len(ids)}


def same_pictures(images: Sequence[Image]) -> list[list[int]]:
    """Groups of copies and near-duplicates, by position."""
    near = near_groups([[bytes.fromhex(view) for view in views] for _, _, views in images])
    copies = sharing(main_file(spec) for _, spec, _ in images)
    return joined([*near, *copies, *sharing(sample for sample, _, _ in images)])


def main_file(spec: SceneSpec) -> str:
    """What makes two samples copies. Unrelated ones can share a blank NIR or a dark frame."""
    files = spec["files"]
    return files.get("rgb") or files.get("rgbn") or files["cube"]


def sharing(keys: Iterable[Hashable]) -> list[list[int]]:
    """Groups of the positions that have one key. None is no key."""
    first: dict[Hashable, int] = {}
    groups: dict[int, list[int]] = {}
    for at, key in enumerate(keys):
        if key is not None and (head := first.setdefault(key, at)) != at:
            groups.setdefault(head, [head]).append(at)
    return list(groups.values())


def joined(groups: Iterable[Sequence[int]]) -> list[list[int]]:
    """Merge the groups that overlap. Each comes back in rising order."""
    owner: dict[int, list[int]] = {}
    for group in groups:
        touched = {id(one): one for one in (owner.setdefault(at, [at]) for at in group)}
        largest, *others = sorted(touched.values(), key=len, reverse=True)
        for other in others:
            largest += other
            owner.update(dict.fromkeys(other, largest))
    return sorted(sorted(group) for at, group in owner.items() if group[0] == at)
