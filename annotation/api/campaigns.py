"""Starting and running campaigns, and their quality."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Query
from pydantic import Field

from annotation import campaigns, people, progress, quality
from annotation.forms import members_of
from annotation.models import Campaign as CampaignRow
from annotation.models import Method
from annotation.views import quality as quality_views
from annotation.views.campaigns import find_campaign, team_of
from datasets.access import MemberRequest
from datasets.api.base import ADMIN, REVIEWER, Counted, Filter, dataset_area
from msod_site.api.routing import CSV, relay
from msod_site.api.schemas import Count, Id, In, Out, Page, Paging, one_of
from msod_site.errors import UserError

area = dataset_area("Campaigns")
MergeMethod = Annotated[str, one_of(Method.values)]
Iou = Annotated[float, Field(ge=0, le=1)]
Raters = Annotated[int, Field(ge=1, le=campaigns.MOST_RATERS)]


class Progress(Out):
    """Samples by state. Gold and archived ones are not counted."""

    labelling: int
    review: int
    done: int
    short: int
    """Of those being labelled, how many are short of raters."""
    masks_left: int


class Campaign(Out):
    id: int
    name: str
    guidelines: str
    query: str
    """The filter that chose its samples."""
    raters: int
    adaptive: bool
    adaptive_iou: float
    method: str
    min_votes: int
    accept_from: float | None
    all_annotators: bool
    allow_proposals: bool
    show_gaze: bool
    paused: bool
    ended: bool
    created_at: datetime
    progress: Progress


class TeamMember(Out):
    user_id: int = Field(validation_alias="pk")
    name: str
    masks: int = 0
    returned: int = 0
    seen_at: datetime | None = None


class CampaignDetail(Campaign):
    team: list[TeamMember]
    gold: int
    finish: datetime | None
    """When it will end at the recent pace."""


class CampaignSettings(In):
    name: str | None = None
    guidelines: str | None = None
    raters: Raters | None = None
    adaptive: bool | None = None
    """Two raters first, and more only where they disagree."""
    adaptive_iou: Iou | None = None
    method: MergeMethod | None = None
    min_votes: Raters | None = None
    """The k of `at-least`."""
    accept_from: Iou | None = None
    """The agreement that needs no review. An explicit null reviews every sample."""
    all_annotators: bool | None = None
    allow_proposals: bool | None = None
    show_gaze: bool | None = None
    paused: bool | None = None

    def settings(self) -> dict[str, Any]:
        sent = self.model_fields_set & CampaignSettings.model_fields.keys()
        return {k: v for k, v in self if k in sent and (v is not None or k == "accept_from")}


class NewCampaign(CampaignSettings):
    """With nothing given: every sample without ground truth, and every annotator."""

    filter: Filter = Filter(truth="no")
    user_ids: list[Id] = Field([], max_length=1000)
    """People who label besides the dataset's annotators."""
    gold: Count = 0
    """Hidden samples with ground truth, which score the annotators."""


class Gold(In):
    count: Count


class SituationQuality(Out):
    situation: str
    samples: int
    iou: float
    boundary_f: float
    kappa: float


class AnnotatorQuality(Out):
    annotator: str
    masks: int
    agreement: float | None
    sensitivity: float | None
    specificity: float | None
    gold_iou: float | None
    gold_masks: int
    skipped: int
    active_seconds: float
    seconds_per_mask: float | None


class Bin(Out):
    low: float
    high: float
    count: int


class Quality(Out):
    situations: list[SituationQuality]
    """The last is `all`."""
    annotators: list[AnnotatorQuality]
    histogram: list[Bin]
    work_saved: float | None
    """The share of masks that adaptive raters spared."""


class SampleQuality(Out):
    sample: str
    situation: str
    state: str
    raters: int
    iou: float | None
    boundary_f: float | None
    kappa: float | None
    method: str | None


def _with_progress(request: MemberRequest, listed: list[CampaignRow]) -> list[dict[str, Any]]:
    whole = progress.of_campaigns(request.dataset, listed)
    return [vars(campaign) | {"progress": whole[campaign.pk]} for campaign in listed]


@area.route("GET /campaigns", REVIEWER, Page[Campaign])
def list_campaigns(request: MemberRequest, paging: Query[Paging]) -> Any:
    """Newest first. An annotator finds their own with `list_my_campaigns`."""
    listed = campaigns.listed(request.dataset)
    return paging.of(request, listed, lambda page: _with_progress(request, page))


@area.route("POST /campaigns", ADMIN, CampaignDetail, 201)
def create_campaign(request: MemberRequest, body: NewCampaign) -> Any:
    members = list(members_of(request.dataset, request.user).filter(pk__in=body.user_ids))
    if unknown := set(body.user_ids) - {member.pk for member in members}:
        raise UserError(f"No member of {request.dataset} has the user id {min(unknown)}.")
    campaign = campaigns.create_campaign(
        request.dataset,
        query=body.filter.form(request).query,
        members=members,
        gold=body.gold,
        user=request.user,
        **body.settings(),
    )
    return get_campaign(request, campaign.pk)


@area.route("GET /campaigns/{id:campaign_id}", REVIEWER, CampaignDetail)
def get_campaign(request: MemberRequest, campaign_id: int) -> Any:
    campaign = find_campaign(request.dataset, campaign_id)
    (described,) = _with_progress(request, [campaign])
    left = progress.time_left(campaign, described["progress"].masks_left)
    gold = campaign.items.filter(gold=True).count()
    return described | {"team": team_of(campaign), "gold": gold, "finish": left and left.finish}


@area.route("PATCH /campaigns/{id:campaign_id}", ADMIN, CampaignDetail)
def change_campaign(request: MemberRequest, campaign_id: int, body: CampaignSettings) -> Any:
    """Accepted ground truth stays. Samples that wait for review are judged anew."""
    campaigns.update_campaign(find_campaign(request.dataset, campaign_id), **body.settings())
    return get_campaign(request, campaign_id)


@area.route("POST /campaigns/{id:campaign_id}/samples", ADMIN, Counted)
def add_campaign_samples(request: MemberRequest, campaign_id: int) -> Any:
    """Those that have come to match its filter."""
    return {"count": campaigns.add_samples(find_campaign(request.dataset, campaign_id))}


@area.route("POST /campaigns/{id:campaign_id}/gold", ADMIN)
def add_gold_samples(request: MemberRequest, campaign_id: int, body: Gold) -> None:
    campaigns.add_gold(find_campaign(request.dataset, campaign_id), body.count)


@area.route("PUT /campaigns/{id:campaign_id}/people/{id:user_id}", ADMIN)
def add_rater(request: MemberRequest, campaign_id: int, user_id: int) -> None:
    """A reviewer or admin who labels can't see a sample's masks until they have."""
    person = get_object_or_404(members_of(request.dataset, request.user), pk=user_id)
    campaigns.add_person(find_campaign(request.dataset, campaign_id), person)


@area.route("DELETE /campaigns/{id:campaign_id}/people/{id:user_id}", ADMIN)
def remove_rater(request: MemberRequest, campaign_id: int, user_id: int) -> None:
    """What they submitted stays and counts."""
    campaign = find_campaign(request.dataset, campaign_id)
    campaigns.remove_person(campaign, get_object_or_404(people.raters_of(campaign), pk=user_id))


@area.route("POST /campaigns/{id:campaign_id}/end", ADMIN, Counted)
def end_campaign(request: MemberRequest, campaign_id: int) -> Any:
    """Samples with some masks go to review. It counts those that had none."""
    return {"count": campaigns.end_campaign(find_campaign(request.dataset, campaign_id))}


@area.route("GET /campaigns/{id:campaign_id}/quality", REVIEWER, Quality)
def get_quality(request: MemberRequest, campaign_id: int) -> Any:
    campaign = find_campaign(request.dataset, campaign_id)
    return {
        "situations": quality.by_situation(campaign),
        "annotators": quality.by_annotator(campaign),
        "histogram": quality.histogram(campaign),
        "work_saved": quality.work_saved(campaign),
    }


@area.route("GET /campaigns/{id:campaign_id}/quality/samples", REVIEWER, Page[SampleQuality])
def list_sample_quality(request: MemberRequest, campaign_id: int, paging: Query[Paging]) -> Any:
    """Worst agreement first."""
    rows = quality.sample_rows(find_campaign(request.dataset, campaign_id))
    return paging.of(request, rows, quality.described)


@area.route("GET /campaigns/{id:campaign_id}/quality/{slug:name}.csv", REVIEWER, CSV)
def download_quality_table(
    request: MemberRequest, name: Literal["samples", "annotators", "situations"]
) -> Any:
    return relay(request, quality_views.table)
