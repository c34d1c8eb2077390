"""A dataset's front page: the path, and what to do next."""

from dataclasses import dataclass

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from datasets.access import MemberRequest, dataset_view
from datasets.activity import listed_jobs
from datasets.models import IN_USE, Dataset, Mask, Role
from datasets.tiles import sample_tiles
from msod_site.jobs.models import Queue, Status

TILES = 14


@dataclass
class Step:
    name: str
    count: int
    unit: str
    url: str


@dataclass
class Advice:
    step: str
    text: str
    action: str = ""
    url: str = ""


@dataset_view(Role.ANNOTATOR)
def overview(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    samples = dataset.samples.filter(IN_USE)
    steps = _steps(request, dataset)
    jobs = list(listed_jobs(dataset, request.user)[:5]) if request.is_reviewer else []
    ids = list(samples.order_by("key").values_list("pk", flat=True)[:2000])
    spread = dict.fromkeys(ids[n * len(ids) // TILES] for n in range(TILES if ids else 0))
    context = {
        "dataset": dataset,
        "steps": steps.values(),
        "advice": _advice(request, dataset, steps),
        "tiles": sample_tiles(request, spread),
        "jobs": jobs,
        "any_active": any(job.active for job in jobs),
    }
    return render(request, "datasets/overview.html", context)


def _steps(request: MemberRequest, dataset: Dataset) -> dict[str, Step]:
    def step(name: str, count: int, unit: str, route: str) -> Step:
        return Step(name, count, unit, reverse(route, args=[dataset.pk]))

    totals = dataset.samples.filter(IN_USE).aggregate(
        all=Count("pk"), labelled=Count("ground_truth")
    )
    drawn = Mask.objects.filter(sample__dataset=dataset, origin=Mask.Origin.DRAWN)
    steps = [step("Samples", totals["all"], "imported", "datasets:samples")]
    if not request.is_reviewer:
        own = drawn.filter(author=request.user).count()
        steps.append(step("Labelling", own, "masks drawn by you", "annotation:labelling"))
    else:
        long = dataset.jobs.filter(queue=Queue.LONG, function__startswith="modeling.")
        runs = long.filter(status=Status.DONE).count()
        steps += [
            step("Labelling", drawn.count(), "masks drawn", "annotation:labelling"),
            step("Review", totals["labelled"], "with ground truth", "annotation:review"),
            step("Versions", dataset.versions.count(), "frozen", "datasets:versions"),
            step("Experiments", runs, "runs finished", "modeling:experiments"),
        ]
    return {step.name: step for step in steps}


def _advice(request: MemberRequest, dataset: Dataset, steps: dict[str, Step]) -> Advice:
    def advise(name: str, text: str, action: str) -> Advice:
        return Advice(name, text, action, steps[name].url)

    if not request.is_admin:
        if not steps["Samples"].count:
            return Advice("Samples", "wait for an admin to import samples.")
        if request.is_reviewer:
            return advise("Review", "settle the samples on which raters disagree.", "Go to review")
        return advise("Labelling", "draw the salient objects in your queue.", "Go to labelling")
    if not steps["Samples"].count:
        url = reverse("datasets:imports", args=[dataset.pk])
        return Advice("Samples", "import RGB images, pairs or cubes.", "Import samples", url)
    if unlabelled := steps["Samples"].count - steps["Review"].count:
        text = f"get masks for the samples without ground truth ({unlabelled:,})."
        if not steps["Versions"].count:
            text += " Or freeze them as they are, as a target for adaptation."
        return advise("Labelling", text, "Go to labelling")
    if not steps["Versions"].count:
        return advise("Versions", "every sample has ground truth.", "Freeze a version")
    return advise("Experiments", "train and evaluate on a version.", "Go to experiments")
