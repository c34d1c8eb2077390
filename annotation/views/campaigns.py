"""Starting and running a campaign."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Max, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation import campaigns, people, progress
from annotation.forms import NewCampaignForm, SettingsForm, members_of
from annotation.models import Assignment, Campaign
from datasets.access import MemberRequest, dataset_view
from datasets.filters import SampleFilter
from datasets.models import Dataset, Role
from datasets.tiles import sample_tiles
from msod_site.errors import UserError
from msod_site.forms import refusals_on
from msod_site.template_filters import counted


def find_campaign(dataset: Dataset, campaign_id: int) -> Campaign:
    return get_object_or_404(campaigns.listed(dataset), pk=campaign_id)


@dataset_view(Role.ADMIN, "POST")
def start(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    """One click: every sample without ground truth, and every annotator."""
    campaign = campaigns.create_campaign(dataset, user=request.user)
    messages.success(request, f"{campaign} has started.")
    return redirect("annotation:labelling", dataset.pk)


@dataset_view(Role.ADMIN, "GET", "POST")
def new(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    chosen = SampleFilter(dataset, request.POST.get("query", request.GET or campaigns.UNLABELLED))
    del chosen.fields["archived"]
    form = NewCampaignForm(dataset, request.user, request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            campaign = campaigns.create_campaign(
                dataset,
                query=chosen.query,
                members=form.cleaned_data["members"],
                gold=form.cleaned_data["gold"] or 0,
                user=request.user,
                **form.settings,
            )
            return redirect(campaign)
    ids = campaigns.candidates(dataset, chosen.query).values_list("pk", flat=True)
    count = ids.count()
    context = {
        "form": form,
        "filter": chosen,
        "count": count,
        "elsewhere": chosen.samples().filter(archived=False).count() - count,
        "tiles": sample_tiles(request, ids[: min(count, 20)]),
    }
    return render(request, "annotation/new_campaign.html", context)


@dataset_view(Role.REVIEWER, "GET", "POST")
def detail(request: MemberRequest, dataset: Dataset, campaign_id: int) -> HttpResponse:
    if request.method == "POST" and not request.is_admin:
        raise PermissionDenied("Only an admin can change a campaign.")
    campaign = find_campaign(dataset, campaign_id)
    # A copy, since a form writes what was typed into its instance.
    form = SettingsForm(request.POST or None, instance=find_campaign(dataset, campaign_id))
    if form.is_valid():
        with refusals_on(form):
            campaigns.update_campaign(campaign, **form.settings)
            messages.success(request, "Saved.")
            return redirect(campaign)
    whole, team = progress.of_campaigns(dataset, [campaign])[campaign.pk], team_of(campaign)
    context = {
        "campaign": campaign,
        "form": form,
        "progress": whole,
        "time_left": progress.time_left(campaign, whole.masks_left),
        "chart": progress.masks_over_time(campaign),
        "team": team,
        "others": members_of(dataset, request.user).exclude(pk__in=[row["pk"] for row in team]),
        "gold": campaign.items.filter(gold=True).count(),
        "fresh": _new_matches(campaign),
    }
    return render(request, "annotation/campaign.html", context)


@dataset_view(Role.ADMIN, "POST")
def change(request: MemberRequest, dataset: Dataset, campaign_id: int) -> HttpResponse:
    campaign, posted = find_campaign(dataset, campaign_id), request.POST
    if "paused" in posted:
        campaigns.update_campaign(campaign, paused=posted["paused"] == "yes")
    elif "add_samples" in posted:
        messages.success(request, f"Added {counted(campaigns.add_samples(campaign), 'sample')}.")
    elif "gold" in posted:
        campaigns.add_gold(campaign, whole_number(posted["gold"]))
    elif "add" in posted:
        known = members_of(dataset, request.user)
        campaigns.add_person(campaign, get_object_or_404(known, pk=whole_number(posted["add"])))
    elif "remove" in posted:
        person = get_object_or_404(people.raters_of(campaign), pk=whole_number(posted["remove"]))
        campaigns.remove_person(campaign, person)
        messages.success(request, f"{person} no longer labels here. Their masks stay.")
    elif "end" in posted:
        dropped = counted(campaigns.end_campaign(campaign), "sample")
        messages.success(request, f"{campaign} has ended. {dropped} had no mask, and left it.")
    else:
        raise UserError("Choose what to change.")
    if "from_labelling" in posted:
        return redirect("annotation:labelling", dataset.pk)
    return redirect(campaign)


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise UserError(f'"{text[:40]}" is not a whole number.')
    return int(text)


def _new_matches(campaign: Campaign) -> int:
    try:
        return campaigns.candidates(campaign.dataset, campaign.query, campaign).count()
    except UserError:  # Its filter names a tag that the dataset no longer has.
        return 0


def team_of(campaign: Campaign) -> list[dict[str, Any]]:
    work = campaign.assignments.filter(is_correction=False).values("user")
    sums = work.annotate(
        masks=Count("latest"),
        returned=Count("pk", filter=Q(status=Assignment.Status.RETURNED)),
        seen_at=Max("touched_at", filter=Q(latest__isnull=False)),
    )
    by_user = {row["user"]: row for row in sums}
    raters = people.raters_of(campaign)
    return [{"pk": user.pk, "name": str(user), **by_user.get(user.pk, {})} for user in raters]
