"""Keeping what is on a person's canvas, and refusing a write from a tab that is out of date."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from annotation import bulk, queue, submissions
from annotation.editor import inputs, runs
from annotation.models import Assignment, Draft
from annotation.writing import in_turn
from msod_site.errors import UserError
from msod_site.prepared import first, prepared

AIDS = ("wand", "superpixels", "sam", "proposal", "gaze")
LONGEST_NOTE = 2000
_TOUCH_EVERY = timedelta(minutes=1)
_COLUMNS = [field.name for field in Draft._meta.concrete_fields if not field.primary_key]
_YEAR = 365 * 24 * 3600


@dataclass(frozen=True)
class Version:
    """A browser tab, and how many changes it had made."""

    writer: str
    count: int


@dataclass(frozen=True)
class Write:
    runs: runs.Runs
    note: str
    aids: list[str]
    seconds: float
    version: Version
    base: Version
    """The draft that the tab last saw."""
    recovered: list[Version]
    """Earlier tabs' work that it took from the browser's storage, perhaps ahead of the server."""

    def includes(self, draft: Draft) -> bool:
        known = [self.base, *self.recovered]
        return any(each.writer == draft.writer and each.count >= draft.count for each in known)


class Stale(Exception):
    """Another tab has saved since this one last looked."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft


def parse(sent: dict[str, Any], assignment: Assignment) -> Write:
    aids = inputs.of_type(sent.get("aids"), list, "The list of aids")
    if any(aid not in AIDS for aid in aids):
        raise UserError(f"An aid must be one of {', '.join(AIDS)}.")
    recovered = inputs.of_type(sent.get("recovered", []), list, "The list of recovered versions")
    return Write(
        runs=runs.check(sent.get("runs"), assignment.sample.height, assignment.sample.width),
        note=inputs.text(sent.get("note"), "The note", LONGEST_NOTE),
        aids=aids,
        seconds=inputs.number(sent.get("seconds"), "The time spent", 0, _YEAR),
        version=_version(sent),
        base=_version(inputs.of_type(sent.get("base"), dict, "The base version")),
        recovered=[_version(inputs.of_type(each, dict, "A version")) for each in recovered],
    )


def _version(sent: dict[str, Any]) -> Version:
    count = inputs.number(sent.get("count"), "The count of changes", 0, 2**31 - 1)
    return Version(inputs.text(sent.get("writer"), "The writer", 32), int(count))


def current(assignment: Assignment) -> Draft:
    """The saved draft, or else an unsaved one with what the canvas starts from."""
    if saved := first(_saved(assignment.pk)):
        return saved
    sample, latest = assignment.sample, assignment.latest
    start = latest.mask if latest else assignment.start_mask
    return Draft(
        assignment=assignment,
        runs=runs.encode(start.labels()) if start else [0, sample.height * sample.width],
        note=latest.note if latest else "",
        aids=latest.aids if latest else [],
        seconds=assignment.active_seconds,
        submitted=latest is not None,
    )


def save(assignment: Assignment, write: Write) -> Draft:
    """Taken whatever has become of the assignment, since the person may yet get it back."""
    with in_turn():
        draft = _store(_updated(assignment, write))
        lapsing = timezone.now() - assignment.touched_at > _TOUCH_EVERY
        if lapsing or assignment.started_at is None:
            queue.touch(assignment)
    return draft


def submit(assignment: Assignment, write: Write) -> Draft:
    """If the mask is refused, the draft is still saved. A repeat adds no submission."""
    labels = runs.decode(write.runs, assignment.sample.height, assignment.sample.width)
    try:
        mask = submissions.store_drawn(assignment, labels)
        with in_turn():
            draft = _updated(assignment, write)
            if not (draft.submitted and _is_submitted(assignment)):
                if draft.runs != write.runs:
                    raise UserError("The mask was changed after you submitted it. Submit it again.")
                seconds = max(draft.seconds - assignment.active_seconds, 0)
                submissions.hand_in(assignment, mask, draft.note, draft.aids, seconds)
                draft.submitted = True
            return _store(draft)
    except UserError, OSError:
        with in_turn():
            _store(_updated(assignment, write))
        raise


def _is_submitted(assignment: Assignment) -> bool:
    """Read afresh, since a repeat may have waited for the lock while the first went in."""
    return Assignment.objects.filter(pk=assignment.pk, status=Assignment.Status.SUBMITTED).exists()


@prepared
def _saved(assignment_id: int) -> QuerySet[Draft]:
    return Draft.objects.filter(assignment=assignment_id)


def _updated(assignment: Assignment, write: Write) -> Draft:
    """The draft with the write in it, unless it is newer than that. Not yet saved."""
    draft = first(_saved(assignment.pk))
    unchanged = draft is not None and (draft.runs, draft.note) == (write.runs, write.note)
    if draft is None:
        draft = Draft(assignment_id=assignment.pk)
    elif draft.writer == write.version.writer:
        # Its base may be old if an answer was lost, but a tab can't be in conflict with itself.
        if write.version.count <= draft.count:
            return draft
    elif not write.includes(draft) and not unchanged:
        raise Stale(draft)
    draft.runs, draft.note, draft.saved_at = write.runs, write.note, timezone.now()
    draft.writer, draft.count = write.version.writer, write.version.count
    draft.aids = sorted({*draft.aids, *write.aids})
    draft.seconds = max(draft.seconds, write.seconds)
    draft.submitted &= unchanged
    return draft


def _store(draft: Draft) -> Draft:
    if draft._state.adding:
        bulk.insert_like(draft, ["assignment_id"], [[draft.assignment_id]])
    else:
        bulk.save_columns([draft], _COLUMNS)
    return draft
