"""Observers, their fixations, and masks from gaze."""

from dataclasses import asdict, replace
from datetime import datetime
from typing import Annotated, Any

from ninja import Query

from annotation.tracking import objects, observers, proposing, purging
from annotation.tracking.choices import MODES, SOURCES, UNITS, Rule
from annotation.tracking.views import layers, study
from datasets.access import MemberRequest, require_sight
from datasets.api.base import (
    ADMIN,
    ANNOTATOR,
    REVIEWER,
    Filter,
    Job,
    Side,
    dataset_area,
    find_sample,
)
from datasets.models import Sample
from msod_site.api.routing import PNG, ZIP, relay
from msod_site.api.schemas import Id, In, Out, Page, Paging, one_of

area = dataset_area("Gaze")
Unit = Annotated[str, one_of(UNITS)]
_ONE = "/gaze/samples/{id:sample_id}"


class Standing(Out):
    pseudonym: str
    samples: int
    fixations: int
    seconds: float
    score: float | None
    """Mean NSS of their fixations on the others' density."""
    outlier: bool


class GazeStudy(Out):
    samples: int
    pending: int
    """Samples that the standings don't count yet. Ask again until there are none."""
    observers: list[Standing]
    left_out: list[str]
    rule: dict[str, Any]
    """As it was last used."""


class Observer(Out):
    pseudonym: str
    name: str
    """The export's, if it was kept."""
    purged_at: datetime | None


class Found(Out):
    observers: list[Observer]


class ObserverName(In):
    name: str


class Pseudonym(In):
    pseudonym: str


class ObserverChange(Pseudonym):
    left_out: bool = True


class Gazed(Out):
    id: int
    name: str


class Scanpath(Out):
    name: str
    outlier: bool
    paths: list[list[list[float]]]
    """For each viewing, each fixation's x, y, start and duration."""


class Scanpaths(Out):
    size: tuple[int, int]
    sigma: float
    degree: float
    """Pixels to one degree of visual angle."""
    measured: bool
    score: float | None
    observers: list[Scanpath]


class GazeRule(In):
    """What is left out is as it was last used."""

    source: Annotated[str, one_of(SOURCES)] | None = None
    percent: float | None = None
    tolerance: float | None = None
    unit: Unit | None = None

    def rule(self, request: MemberRequest) -> Rule:
        given = {k: v for k, v in self.given().items() if k in GazeRule.model_fields}
        return replace(proposing.usual_rule(request.dataset), **given)


class GazeProposal(GazeRule):
    mode: Annotated[str, one_of(MODES)] = "review"
    sample_id: Id | None = None
    """One sample, in place of all that have fixations."""
    unlabelled_only: bool = True
    """Ignored for one sample."""


class RankedObject(Out):
    dwell_ms: float
    fixations: int
    kept: bool


class Ranking(Out):
    objects: list[RankedObject]
    background_share: float


def _visible(request: MemberRequest, sample_id: int) -> Sample:
    sample = find_sample(request, sample_id)
    require_sight(request.user, [sample.pk])
    return sample


@area.route("GET /gaze", REVIEWER, GazeStudy)
def get_gaze_study(request: MemberRequest) -> Any:
    dataset, found = request.dataset, observers.overview(request.dataset)
    return {
        "samples": found.samples,
        "pending": found.pending,
        "observers": found.standings,
        "left_out": observers.study_of(dataset).left_out,
        "rule": asdict(proposing.usual_rule(dataset)),
    }


@area.route("GET /gaze/stimuli", ADMIN, ZIP)
def download_stimuli(request: MemberRequest, filter: Query[Filter]) -> Any:
    """The images to show observers, named so that an import matches them again."""
    return relay(request, study.stimuli, **filter.form(request).chosen)


@area.route("GET /gaze/observers", ADMIN, Page[Observer])
def list_observers(request: MemberRequest, paging: Query[Paging]) -> Any:
    return paging.of(request, request.dataset.observers.order_by("pk"))


@area.route("PATCH /gaze/observers", ADMIN)
def leave_observer_out(request: MemberRequest, body: ObserverChange) -> None:
    """Have the rule ignore an observer, or heed them again. Their fixations stay."""
    observers.leave_out(request.dataset, body.pseudonym, body.left_out)


@area.route("POST /gaze/observers/find", ADMIN, Found)
def find_observer(request: MemberRequest, body: ObserverName) -> Any:
    """By the name in the tracker's export. It is a POST so that the name reaches no log."""
    return {"observers": observers.find_observers(request.dataset, body.name)}


@area.route("POST /gaze/observers/purge", ADMIN, Job, 202)
def purge_observer(request: MemberRequest, body: Pseudonym) -> Any:
    """Delete their fixations for good, from frozen versions too, which are then flagged."""
    return purging.start_purge(request.dataset, body.pseudonym, request.user)


@area.route("POST /gaze/masks", REVIEWER, Job, 202)
def make_masks_from_gaze(request: MemberRequest, body: GazeProposal) -> Any:
    """Keep the objects that hold `percent` of the gaze, and hand the masks to review."""
    sample = _visible(request, body.sample_id) if body.sample_id else None
    return proposing.start_proposing(
        request.dataset,
        body.rule(request),
        mode=body.mode,
        sample=sample,
        unlabelled_only=body.unlabelled_only and not sample,
        user=request.user,
    )


@area.route("GET /gaze/samples", REVIEWER, Page[Gazed])
def list_gazed_samples(request: MemberRequest, paging: Query[Paging]) -> Any:
    return paging.of(request, observers.gazed(request.dataset).order_by("key"))


@area.route(f"GET {_ONE}/objects", REVIEWER, Ranking)
def rank_objects(request: MemberRequest, sample_id: int, asked: Query[GazeRule]) -> Any:
    """By the time spent on them. With SAM as the source, `find_objects` comes first."""
    rule, left_out = asked.rule(request), observers.study_of(request.dataset).left_out
    ranking = objects.Gaze.on(_visible(request, sample_id), left_out).ranking(rule)
    kept = len(ranking.kept(rule.percent))
    ranked = [
        {"dwell_ms": one.dwell / 100, "fixations": one.fixations, "kept": place < kept}
        for place, one in enumerate(ranking.objects)
    ]
    return {"objects": ranked, "background_share": ranking.background_share}


@area.route(f"POST {_ONE}/objects", REVIEWER, Job, 202)
def find_objects(request: MemberRequest, sample_id: int) -> Any:
    """Have SAM find the objects at the clusters of fixations."""
    return proposing.start_finding(_visible(request, sample_id), request.user)


@area.route(f"GET {_ONE}/scanpaths", ANNOTATOR, Scanpaths)
def get_scanpaths(request: MemberRequest) -> Any:
    """Gaze is withheld like a mask, unless your campaign shows it."""
    return relay(request, layers.scanpaths)


@area.route(f"GET {_ONE}/heat", ANNOTATOR, PNG)
def get_gaze_heat_map(
    request: MemberRequest,
    observer: str | None = None,
    sigma: float | None = None,
    unit: Unit = "pixels",
    side: Side | None = None,
) -> Any:
    """To lay over the picture. It is withheld as the scanpaths are."""
    return relay(request, layers.heat, observer=observer, sigma=sigma, unit=unit, side=side)
