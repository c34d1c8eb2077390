"""The papers' whole experiments."""

from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Query

from datasets.access import MemberRequest
from datasets.api.base import ADMIN, REVIEWER, Job, dataset_area, find_version
from modeling.api import inputs
from modeling.api.evaluations import FILES, Format
from modeling.api.inputs import Estimate, VersionName
from modeling.studies import martinez, song
from modeling.studies.catalogue import report_of, studies_for
from modeling.studies.report import Results
from modeling.training.settings import PRESET_LABELS
from modeling.views import studies
from msod_site.api.routing import ask
from msod_site.api.schemas import Count, Id, In, Out, Page, Paging, named_by, one_of
from msod_site.errors import UserError

area = dataset_area("Studies")


class Study(Out):
    id: int
    paper: str
    version: str
    """The one that it is scored on."""
    source: str | None
    settings: dict[str, Any]
    job: Job

    resolve_version = named_by("version")
    resolve_source = named_by("source")


class Stage(Out):
    name: str
    job_id: int
    status: str
    run_id: int | None
    evaluation_id: int | None

    resolve_status = staticmethod(lambda stage: stage.job.status)


class Report(Out):
    study: Study
    stages: list[Stage]
    situations: list[str]
    tables: dict[str, Any]
    """As far as the study has come."""
    files: list[str]
    """What `export_study` can make."""


class SongStudy(In):
    source: VersionName
    """Labelled RGB images."""
    target: VersionName
    """RGB-NIR pairs or cubes, with masks."""
    preset: Annotated[str, one_of(PRESET_LABELS)] = song.Options.preset
    seed: Count = 0
    baselines: bool = True
    transductive: bool = False

    def arguments(self, request: MemberRequest) -> tuple[Any, Any, song.Options]:
        source, target = (inputs.version_named(request, v) for v in (self.source, self.target))
        inputs.require_here(request, source, target)
        return source, target, song.Options(**self.model_dump(exclude={"source", "target"}))


class MartinezStudy(In):
    version: Id
    """The number of a version of cubes or pairs."""
    lds_id: Id | None = None
    """A fitted LDS. With one, only the test subset is scored."""


def _results(request: MemberRequest, study_id: int, situation: str) -> Results:
    study = get_object_or_404(studies_for(request.user, request.dataset), pk=study_id)
    results = Results(study, situation)
    if situation and situation not in results.situations():
        raise UserError("No sample that the study has scored is of that situation.")
    return results


@area.route("GET /studies", REVIEWER, Page[Study])
def list_studies(request: MemberRequest, paging: Query[Paging]) -> Any:
    """Newest first."""
    found = studies_for(request.user, request.dataset).select_related("job__created_by")
    return paging.of(request, found)


@area.route("POST /studies/song", ADMIN, Study, 202)
def start_song_study(request: MemberRequest, body: SongStudy) -> Any:
    """Tables 1 to 3 and the PR curves of Song et al. Stages that were run before are reused."""
    return song.start_song(*body.arguments(request), user=request.user)


@area.route("POST /studies/song/estimate", ADMIN, Estimate)
def estimate_song_study(request: MemberRequest, body: SongStudy) -> Any:
    """Of its training, if no stage can be reused. It starts nothing."""
    return song.estimate(*body.arguments(request))


@area.route("POST /studies/martinez", ADMIN, Study, 202)
def start_martinez_study(request: MemberRequest, body: MartinezStudy) -> Any:
    """Five detectors on RGB and on spectral features, as in Martínez et al."""
    version, lds = find_version(request, body.version), inputs.model_of(request, body.lds_id)
    return martinez.start_martinez(version, lds=lds, user=request.user)


@area.route("GET /studies/{id:study_id}", REVIEWER, Report)
def get_study(request: MemberRequest, study_id: int, situation: str = "") -> Any:
    results = _results(request, study_id, situation)
    report = report_of(results)
    return {
        "study": results.study,
        "stages": results.study.stages.select_related("job").order_by("pk"),
        "situations": results.situations(),
        "tables": report.as_json(),
        "files": report.files(),
    }


@area.route("GET /studies/{id:study_id}/{slug:name}.{slug:format}", REVIEWER, FILES)
def export_study(
    request: MemberRequest, study_id: int, name: str, format: Format, situation: str = ""
) -> Any:
    """One of its `files`."""
    _results(request, study_id, situation)
    ask(request, situation=situation, export=f"{name}.{format}")
    return studies.detail(request, request.dataset.pk, study_id=study_id)
