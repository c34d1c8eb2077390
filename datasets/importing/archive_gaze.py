"""An archive export's fixations. Its hash covers their pseudonyms, so those can't be changed."""

from collections.abc import Mapping

from datasets import audit
from datasets.formats.exports.contents import Gaze
from datasets.formats.fixations import Fixations
from datasets.models import Dataset, FixationSet, Sample
from msod_site.errors import UserError


def check_pseudonyms(dataset: Dataset, arriving: Mapping[str, Fixations]) -> None:
    """Refuse fixations, given by sample name, if a pseudonym might come to mean two people.

    A pseudonym that is here already is the same person if the two share a look at some sample.
    """
    theirs = {observer for points in arriving.values() for observer in _observers(points)}
    if not theirs:
        return
    # Exports hold these names as they are, so none may be a spreadsheet's formula.
    if odd := sorted(name for name in theirs if not name[:1].isalnum()):
        raise UserError(f'Its observer "{odd[0][:40]}" is no pseudonym: it starts with a sign.')
    purged = audit.entries(dataset, audit.Topic.PURGE).values_list("subject", flat=True)
    if withdrawn := sorted(theirs.intersection(purged)):
        raise UserError(
            f"It has fixations of {withdrawn[0]}, and an observer of that name was purged from "
            f"{dataset}. If that is the same person, purge them where it was made and export it "
            "again. Otherwise import it into a new dataset."
        )
    ours, same = set[str](), set[str]()
    sets = FixationSet.objects.filter(sample__dataset=dataset).select_related("sample")
    for stored in sets.iterator():
        points = stored.points()
        ours |= _observers(points)
        if (other := arriving.get(stored.sample.name)) is not None:
            shared = _observers(points) & _observers(other) - same
            same |= {one for one in shared if _look(points, one) == _look(other, one)}
    if strangers := sorted((ours & theirs) - same):
        raise UserError(
            f"It has fixations of {strangers[0]}, and {dataset} has other fixations under that "
            "name, so they may be two people. Import this archive export into a new dataset."
        )


def save(sample: Sample, gaze: Gaze, points: Fixations) -> FixationSet:
    """They become the sample's current ones, unless that would drop an observer who is here."""
    observers = _observers(points)
    same = sample.fixation_sets.filter(**vars(gaze))
    stored = same.last() or sample.fixation_sets.create(
        **vars(gaze), count=len(points), observers=len(observers)
    )
    if observers and not (sample.fixations and _observers(sample.fixations.points()) - observers):
        Sample.objects.filter(pk=sample.pk).update(fixations=stored)
    return stored


def _observers(points: Fixations) -> set[str]:
    return set(points.observer.tolist())


def _look(points: Fixations, observer: str) -> list[list[float]]:
    own = points[points.observer == observer]
    return [column.tolist() for column in (own.x, own.y, own.start_ms, own.duration_ms)]
