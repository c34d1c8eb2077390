"""Finding the same picture in two places."""

from collections.abc import Iterable, Mapping

from django.db.models import QuerySet

from datasets.imaging.duplicates import near_any
from datasets.models import Entry, Revision


def seen_among(entries: Iterable[Entry], earlier: QuerySet[Entry]) -> set[int]:
    """The ids of the entries whose image is in `earlier`, exactly or nearly, in any dataset.

    Pass a queryset or entries from `entries_of`, so that their revisions are not read one by one.
    """
    if isinstance(entries, QuerySet):
        fields = ("pk", "sample", "revision__spec", "revision__fingerprints")
        asked = list(entries.values_list(*fields))
    else:
        asked = [(e.pk, e.sample_id, e.revision.spec, e.revision.fingerprints) for e in entries]
    revisions = Revision.objects.filter(pk__in=earlier.order_by().values("revision"))
    known = list(revisions.values_list("sample", "spec", "fingerprints"))
    samples = {sample for sample, _, _ in known}
    images = {main_file(spec["files"]) for _, spec, _ in known}
    near = near_any([codes(row[-1]) for row in asked], [codes(row[-1]) for row in known])
    return {
        pk
        for at, (pk, sample, spec, _) in enumerate(asked)
        if at in near or sample in samples or main_file(spec["files"]) in images
    }


def main_file(files: Mapping[str, str]) -> str:
    """What makes two samples copies. Unrelated ones can share a blank NIR or a dark frame."""
    return files.get("rgb") or files.get("rgbn") or files["cube"]


def codes(fingerprints: Iterable[str]) -> list[bytes]:
    return [bytes.fromhex(view) for view in fingerprints]
