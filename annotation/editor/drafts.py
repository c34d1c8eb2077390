"""Keeping what is on a person's canvas, and refusing a write from a tab that is out of date."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotation import queue, submissions
from annotation.editor import inputs, runs
from annotation.models import Assignment, Draft
from msod_site.errors import UserError

AIDS = ("wand", "superpixels", "sam", "proposal", "gaze")
LONGEST_NOTE = 2000
_TOUCH_EVERY = timedelta(minutes=1)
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
    if saved := Draft.objects.filter(assignment=assignment).first():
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
    with transaction.atomic():
        draft = _store(assignment, write)
        lapsing = timezone.now() - assignment.touched_at > _TOUCH_EVERY
        if lapsing or assignment.started_at is None:
            queue.touch(assignment)
    return draft


def submit(assignment: Assignment, write: Write) -> Draft:
    """The draft is saved first, so that it survives a refusal. A repeat adds no submission."""
    with transaction.atomic():
        draft = _store(assignment, write)
    if draft.submitted and assignment.status == Assignment.Status.SUBMITTED:
        return draft
    submissions.submit(
        assignment,
        runs.decode(draft.runs, assignment.sample.height, assignment.sample.width),
        note=draft.note,
        aids=draft.aids,
        active_seconds=max(draft.seconds - assignment.active_seconds, 0),
    )
    Draft.objects.filter(pk=draft.pk, writer=draft.writer, count=draft.count).update(submitted=True)
    return draft


def _store(assignment: Assignment, write: Write) -> Draft:
    draft = Draft.objects.select_for_update().filter(assignment=assignment).first()
    unchanged = draft is not None and (draft.runs, draft.note) == (write.runs, write.note)
    if draft is None:
        draft = Draft(assignment=assignment)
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
    draft.save(force_insert=draft._state.adding)
    return draft
