"""What importing an export would do, for the preview and for the import itself."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from annotation.gaze import matching
from annotation.gaze.likeness import Looks
from annotation.gaze.mapping import TRIAL, Mapped, Seen, map_recording, stimuli_of
from annotation.gaze.reading import Recording
from annotation.models import GazeImport, Observer, Viewing
from annotation.tracking import observers
from annotation.tracking.choices import Choices
from datasets.models import Dataset, Sample
from datasets.names import fold
from msod_site.errors import UserError

_ASPECT_TOLERANCE = 0.02
_USUAL_MS = (5, 60_000)
_BEYOND_CHANCE = 3  # Two people may have a fixation or two in common.
_PLACEMENT = 'Choose that under "Images were shown", or with --placement.'


@dataclass
class Changes:
    """Viewings. Those that are `new` or `changed` are unsaved."""

    new: list[Viewing]
    changed: list[Viewing]
    emptied: list[Viewing]
    unchanged: list[Viewing]
    vacated: set[int]
    """The samples that lose a viewing."""
    renamed: list[tuple[Seen, Viewing]]
    """Looks that are there already, but as those of an observer with another name."""


@dataclass
class Plan:
    dataset: Dataset
    choices: Choices
    samples: dict[str, Sample | None]
    """By stimulus."""
    observers: dict[str, Observer]
    """By the export's name."""
    mapped: Mapped

    def check(self) -> None:
        """Refuse what can't be imported as it stands."""
        counts = self.mapped.counts()
        if counts["unplaced"]:
            raise UserError(self.missing_geometry)
        names = ", ".join(f'"{name}"' for name in list(self.samples)[:5] if name) or "none"
        names += ", …" * (len(self.samples) > 5)
        for stimulus in self.choices.matches.keys() - self.samples.keys() - {""}:
            raise UserError(f'The export has no stimulus "{stimulus}". It names {names}.')
        if not any(self.samples.values()):
            raise UserError(
                f"No stimulus matches a sample of {self.dataset}: the export names {names}. "
                "Say which sample was shown."
            )
        if not counts["kept"]:
            raise UserError("No fixation is left to import.")
        _check_units(self.mapped)
        for seen, old in self.changes.renamed:
            raise UserError(
                f"Some fixations on {self.samples[seen.stimulus]} are here already as those of "
                f"{old.observer.pseudonym}, who had another name or group then. Give the earlier "
                "name and group, or remove those rows."
            )

    @property
    def missing_geometry(self) -> str:
        if self.choices.geometry.screen or self.mapped.recording.screen:
            return f"The export does not say where the images were on the screen. {_PLACEMENT}"
        return (
            "The export has positions on the screen, but not the screen's size. Give that, and "
            f"where the images were on it. {_PLACEMENT}"
        )

    def warnings(self) -> list[str]:
        mapped, counts, found = self.mapped, self.mapped.counts(), []
        if counts["off_image"] > counts["kept"]:
            found.append("Most fixations miss their image. Check the geometry and the units.")
        if len(set(map(matching.spelling, self.observers))) < len(self.observers):
            found.append("Names that differ only in letter case or leading zeros are one observer.")
        across, down = (mapped.recording.media_box[:, 2:] / mapped.sizes).T
        for name in np.unique(mapped.stimulus[np.abs(across / down - 1) > _ASPECT_TOLERANCE]):
            found.append(f"{name} was shown in other proportions than {self.samples[name]} has.")
        return found[:5]

    @cached_property
    def changes(self) -> Changes:
        """A look that is there already is replaced, if an edit, options or geometry change it."""
        stored = Viewing.objects.filter(observer__dataset=self.dataset).select_related("observer")
        known = {viewing.fingerprint: viewing for viewing in stored}
        changes, looks = Changes([], [], [], [], set(), []), list(self.mapped.viewings())
        for seen in looks:
            # A renamed copy of a file that is named after its observer is still that observer's.
            if (old := known.get(seen.fingerprint)) and self.observers[seen.observer].pk is None:
                self.observers[seen.observer] = old.observer
        known |= self._edited(changes, looks, known)
        taken: dict[str, Viewing] = {}
        for seen in looks:
            if copy := taken.get(seen.fingerprint):  # A folder holds one file twice.
                changes.unchanged.append(copy)
            else:
                taken[seen.fingerprint] = self._compare(changes, seen, known.get(seen.fingerprint))
        return changes

    def _edited(
        self, changes: Changes, looks: list[Seen], known: dict[str, Viewing]
    ) -> dict[str, Viewing]:
        """The stored viewings that have come again in other words, by their new fingerprints."""
        present = {seen.fingerprint for seen in looks}
        free = {old.pk for key, old in known.items() if key not in present}
        stored = _by_sample(old for old in known.values() if old.pk in free)
        index = cache(lambda pk: Looks([old.rows() for old in stored[pk]]))
        found: dict[str, Viewing] = {}
        for seen in looks:
            pk = self.samples[seen.stimulus].pk  # type: ignore[union-attr]
            if seen.fingerprint in known or pk not in stored or not len(seen.values):
                continue
            for at, shared in index(pk).like(seen.values):
                old, observer = stored[pk][at], self.observers[seen.observer]
                same = observer.pk == old.observer_id or seen.observer == old.observer.pseudonym
                if old.pk not in free or not (same or shared >= _BEYOND_CHANCE):
                    continue
                if not same and self.mapped.recording.names_observers:
                    changes.renamed.append((seen, old))
                    continue
                free.remove(old.pk)
                if observer.pk is None:
                    self.observers[seen.observer] = old.observer
                if found.setdefault(seen.fingerprint, old) != old:  # Two looks have become one.
                    changes.emptied.append(old)
                    changes.vacated.add(pk)
        return found

    def _compare(self, changes: Changes, seen: Seen, old: Viewing | None) -> Viewing:
        new = Viewing(
            pk=old and old.pk,
            observer=old.observer if old else self.observers[seen.observer],
            sample=self.samples[seen.stimulus],  # type: ignore[misc]
            fingerprint=seen.fingerprint,
            values=seen.values.astype("<f8").tobytes(),
            degree=seen.degree or (old and old.degree),
        )
        if old is None:
            changes.new += [new] if new.values else []
        elif (old.sample_id, old.degree) == (new.sample_id, new.degree) and _equal(old, new):
            changes.unchanged.append(old)
        else:
            (changes.changed if new.values else changes.emptied).append(new)
            changes.vacated.add(old.sample_id)
        return new


def _by_sample(viewings: Iterable[Viewing]) -> dict[int, list[Viewing]]:
    found = defaultdict(list)
    for viewing in viewings:
        found[viewing.sample_id].append(viewing)
    return found


def _equal(old: Viewing, new: Viewing) -> bool:
    """A spreadsheet keeps 15 digits at most."""
    return old.values == new.values or (
        len(old.values) == len(new.values) and np.allclose(old.rows(), new.rows(), 0, 1e-4)
    )


def plan_import(dataset: Dataset, recording: Recording, choices: Choices) -> Plan:
    samples = match_samples(dataset, np.unique(stimuli_of(recording)).tolist(), choices.matches)
    people = observers.identify(dataset, np.unique(recording.observer).tolist(), choices.group)
    sizes = {name: (one.width, one.height) for name, one in samples.items() if one}
    mapping = partial(map_recording, recording, sizes, choices.geometry, choices.filters)
    # A purged observer's file may come again under another name, folder or group.
    purged = {key: one for one in dataset.observers.all() for key in one.fingerprints}
    for seen in mapping().viewings() if purged else ():
        people[seen.observer] = purged.get(seen.fingerprint, people[seen.observer])
    withdrawn = [name for name, observer in people.items() if observer.purged_at]
    return Plan(dataset, choices, samples, people, mapping(withdrawn))


def match_samples(
    dataset: Dataset, stimuli: list[str], matches: dict[str, str]
) -> dict[str, Sample | None]:
    """By the admin's word, else by name, else as an earlier import was told, else by number.

    In an export that names no stimulus, the match of "" holds for every trial that has no other.
    """
    ids = dict(dataset.samples.values_list("key", "pk"))
    ids = {" ".join(key.split()): pk for key, pk in ids.items()} | ids  # As cells are tidied.
    earlier: dict[str, str] = {}
    for batch in dataset.gaze_imports.filter(stage=GazeImport.Stage.DONE).order_by("pk"):
        earlier |= batch.choices.get("matches", {})
    found: dict[str, int] = {}
    numbered = matching.by_number(ids)
    for name in stimuli:
        told = matches.get(name, None if is_lasting(name) else matches.get("") or None)
        if told and fold(told) not in ids:
            raise UserError(f'{dataset} has no sample called "{told}".')
        padded = numbered.get(matching.spelling(name), "")
        guess = matching.match(name, ids) or earlier.get(name, padded)
        found[name] = ids.get(fold(guess if told is None else told), 0)
    samples = Sample.objects.in_bulk(set(found.values()))
    return {name: samples.get(pk) for name, pk in found.items()}


def is_lasting(stimulus: str) -> bool:
    """No name, or a trial's number, stands for another image in another file."""
    return bool(stimulus) and not stimulus.startswith(TRIAL)


def _check_units(mapped: Mapped) -> None:
    """A table's columns are easily given the wrong unit, and all would still land on the image."""
    found, kept = mapped.recording, mapped.are("kept")
    usual = float(np.median(found.duration_ms[kept]))
    if not _USUAL_MS[0] <= usual <= _USUAL_MS[1]:
        raise UserError(f"A usual fixation in it lasts {usual:,g} ms. Check the unit of time.")
    if found.space.endswith("px") and max(found.x[kept].max(), found.y[kept].max()) <= 1.5:
        raise UserError("Its positions look like fractions, not pixels. Say what they are.")
