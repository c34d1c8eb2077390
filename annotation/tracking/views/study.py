"""The Gaze tab, and the 70% rule on one sample."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation import review
from annotation.consensus import pictures
from annotation.gaze.dwell import MOST_OBJECTS
from annotation.models import Item
from annotation.tracking import objects, observers, proposing, purging
from annotation.tracking.choices import Rule
from annotation.tracking.forms import RuleForm
from annotation.tracking.stimuli import zipped_stimuli
from datasets.access import MemberRequest, dataset_view, withheld_among
from datasets.activity import follow_url
from datasets.filters import SampleFilter
from datasets.models import Dataset, Role, Sample
from datasets.names import file_safe
from datasets.tiles import SIDE, Tile, sample_tiles
from msod_site.downloads import streamed_download
from msod_site.errors import UserError

PAGE_SIZE = 25


@dataset_view(Role.REVIEWER)
def overview(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    study = observers.overview(dataset)
    ids = observers.gazed(dataset).order_by("key").values_list("pk", flat=True)
    paginator = Paginator(ids, PAGE_SIZE)
    paginator.count = study.samples
    page = paginator.get_page(request.GET.get("page"))
    standings, left_out = study.standings, observers.study_of(dataset).left_out
    known = list(dataset.observers.order_by("pk"))
    names = {one.pseudonym: one.name for one in known if request.is_admin}
    listed = {one.pseudonym for one in standings}
    waiting = Item.objects.filter(campaign__dataset=dataset, campaign__for_gaze=True)
    context = {
        "page": page,
        "tiles": _heat_tiles(request, list(page)),
        "pending": study.pending,
        "fixations": sum(one.fixations for one in standings),
        "score": study.score,
        "observers": [
            (one, names.get(one.pseudonym), one.pseudonym in left_out) for one in standings
        ],
        "others": [one for one in known if one.pseudonym not in listed],
        "form": RuleForm(proposing.usual_rule(dataset), request.GET),
        "lacks_sam": not objects.sam_is_at_hand(),
        "waiting": waiting.filter(state=Item.State.REVIEW, sample__archived=False).count(),
        "imports": dataset.gaze_imports.select_related("job").defer("manifest").order_by("-pk"),
    }
    return render(request, "gaze/overview.html", context)


@dataset_view(Role.ADMIN)
def stimuli(request: MemberRequest, dataset: Dataset) -> StreamingHttpResponse:
    """Takes the query of the Samples page."""
    ids = list(SampleFilter(dataset, request.GET).samples().values_list("pk", flat=True))
    if not ids:
        raise UserError("There are no samples to show. Import some first.")
    name = f"{file_safe(dataset.name)}-stimuli.zip"
    return streamed_download(name, zipped_stimuli(ids), "application/zip")


@dataset_view(Role.ADMIN, "POST")
def observer(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    posted = request.POST
    if "purge" in posted:
        job = purging.start_purge(dataset, posted["purge"], request.user)
        return redirect(follow_url(dataset, job))
    if "leave_out" in posted:
        observers.leave_out(dataset, posted["leave_out"])
    elif "put_back" in posted:
        observers.leave_out(dataset, posted["put_back"], False)
    else:  # A POST, so that the name reaches no log or history.
        found = observers.find_observers(dataset, posted.get("name", ""))
        names = [f"{one}{', who was purged' if one.purged_at else ''}" for one in found]
        answer = f"That is {' or '.join(names)}." if found else "No export used that name."
        messages.info(request, answer)
    return redirect("annotation:gaze", dataset.pk)


@dataset_view(Role.REVIEWER, "POST")
def propose(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    form = RuleForm(proposing.usual_rule(dataset), request.POST)
    job = proposing.start_proposing(
        dataset,
        form.rule(),
        mode=form.cleaned_data["mode"],
        unlabelled_only=not form.cleaned_data["scope"],
        user=request.user,
    )
    return redirect(follow_url(dataset, job))


@dataset_view(Role.REVIEWER, "GET", "POST")
def sample_page(request: MemberRequest, dataset: Dataset, sample_id: int) -> HttpResponse:
    samples = observers.gazed(dataset)
    related = dataset.samples.select_related("current", "fixations", "ground_truth")
    sample = get_object_or_404(related, pk=sample_id)
    if withheld_among(request.user, [sample.pk]):
        return render(request, "annotation/withheld.html", {"sample": sample})
    form = RuleForm(proposing.usual_rule(dataset), request.POST or request.GET)
    rule = form.rule()
    if request.method == "POST":
        if "find" in request.POST:
            return redirect(follow_url(dataset, proposing.start_finding(sample, request.user)))
        chosen = {"mode": form.cleaned_data["mode"], "sample": sample, "user": request.user}
        return redirect(follow_url(dataset, proposing.start_proposing(dataset, rule, **chosen)))
    context = {
        "sample": sample,
        "form": form,
        "rule": rule,
        "in_campaign": review.current_item(sample) is not None,
        "previous": samples.filter(key__lt=sample.key).order_by("key").last(),
        "next": samples.filter(key__gt=sample.key).order_by("key").first(),
        **_ranked(sample, rule),
    }
    return render(request, "gaze/sample.html", context)


def _ranked(sample: Sample, rule: Rule) -> dict[str, Any]:
    try:
        gaze = objects.Gaze.on(sample, observers.study_of(sample.dataset).left_out)
        ranking = gaze.ranking(rule)
    except objects.NeedsSamError:
        return {"needs_sam": True, "lacks_sam": not objects.sam_is_at_hand()}
    except UserError as error:
        return {"problem": str(error)}
    whole = ranking.on_objects + ranking.background
    rows = [
        {
            "path": pictures.outline_path(one.region.on(gaze.shape)),
            "dwell": one.dwell,
            "fixations": one.fixations,
            "share": 100 * one.dwell / ranking.on_objects,
            "of_all": 100 * one.dwell / whole,
        }
        for one in ranking.objects[:MOST_OBJECTS]
    ]
    return {
        "ranking": ranking,
        "rows": rows,
        "background": 100 * ranking.background_share,
        "size": pictures.outline_size(*gaze.shape),
    }


def _heat_tiles(request: MemberRequest, ids: list[int]) -> list[Tile]:
    pk, withheld = request.dataset.pk, withheld_among(request.user, ids)

    def heated(tile: Tile) -> Tile:
        heat = f"{reverse('annotation:gaze_heat', args=[pk, tile.pk])}?side={SIDE}"
        url = reverse("annotation:gaze_sample", args=[pk, tile.pk])
        return tile._replace(url=url, overlay="" if tile.pk in withheld else heat)

    return [heated(tile) for tile in sample_tiles(request, ids)]
