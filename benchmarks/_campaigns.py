"""The rows of `benchmarks.teams` that need a database. Import it once Django is set up."""

import random
import statistics
import time
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from django.db import transaction
from django.test import Client
from django.urls import reverse

from annotation import campaigns, quality, queue
from annotation.consensus.methods import merge
from annotation.consensus.votes import count_votes
from annotation.models import Campaign, Item
from annotation.submissions import submit
from benchmarks.rows import Row, at_least, at_most, real_data
from datasets.catalogue import create_dataset
from datasets.formats.masks import read_mask
from datasets.imaging.synthetic import make_scene
from datasets.models import Dataset, GroundTruth, Role, Sample
from msod_site.accounts.models import User
from msod_site.parallel import in_threads
from tests.annotation.raters import CAST, simulated
from tests.annotation.team import label_next
from tests.factories import add_sample, box, person, run_queued_jobs, texture

Drawings = dict[str, list[np.ndarray]]


def rows() -> list[Row]:
    return [*_simulated_raters(), *_merge_780(), *_at_scale()]


def _team(name: str) -> tuple[Dataset, list[User]]:
    dataset = create_dataset(name)
    return dataset, [person(f"{style} of {name}", dataset, Role.ANNOTATOR) for style in CAST]


def _drawn(true: list[np.ndarray]) -> Drawings:
    """By the mask's index, what each of the cast draws."""
    drawn = in_threads(lambda n: [simulated(style, true[n], n) for style in CAST], range(len(true)))
    return {str(index): masks for index, masks in enumerate(drawn)}


def _iou(first: np.ndarray, second: np.ndarray) -> float:
    return np.count_nonzero((first > 0) & (second > 0)) / np.count_nonzero(first | second)


def _run(name: str, drawn: Drawings, *, adaptive: bool = False) -> Campaign:
    """People arrive in a random order, and the worker merges between their sittings."""
    dataset, team = _team(name)
    with transaction.atomic():
        for index, masks in drawn.items():
            add_sample(dataset, index, rgb=np.zeros((*masks[0].shape, 3), np.uint8), nir=None)
    campaign = campaigns.create_campaign(dataset, raters=5, accept_from=0, adaptive=adaptive)
    order = random.Random(0)
    while campaign.items.filter(state=Item.State.LABELLING).exists():
        for who in order.choices(range(5), k=100):
            label_next(campaign, team[who], lambda sample, who=who: drawn[sample.name][who])
        run_queued_jobs()
    return campaign


def _simulated_raters() -> list[Row]:
    name, folder = "Simulated raters on 100 ECSSD masks", real_data("ecssd/test/masks")
    if folder is None:
        return [at_least(f"{name}: poor raters ranked last", None, 2, "of 2")]
    true = [read_mask(path) for path in sorted(folder.iterdir())]
    drawn = _drawn(true)
    five, adaptive = _run("five", drawn), _run("adaptive", drawn, adaptive=True)
    last = [row["annotator"].split()[0] for row in quality.by_annotator(five)[-2:]]

    def truth_iou(campaign: Campaign) -> float:
        truths = GroundTruth.objects.filter(sample__dataset=campaign.dataset)
        return statistics.mean(_iou(t.mask.labels(), true[int(t.sample.name)]) for t in truths)

    stapled = (merge(count_votes(masks), "staple").salient() for masks in drawn.values())
    figures = [
        ("IoU of majority with the truth", truth_iou(five), ""),
        ("IoU of STAPLE with the truth", statistics.mean(map(_iou, stapled, true)), ""),
        ("IoU of adaptive raters' majority with the truth", truth_iou(adaptive), ""),
        ("masks saved by adaptive raters", 100 * (quality.work_saved(adaptive) or 0), "%"),
    ]
    return [
        at_least(f"{name}: poor raters ranked last", len({*last} & {*CAST[3:]}), 2, "of 2"),
        *(Row(f"{name}: {what}", value, None, None, unit, True) for what, value, unit in figures),
    ]


def _merge_780() -> list[Row]:
    """Sixty scenes, each shifted thirteen ways, so that no two masks share a file."""
    small = (make_scene("normal", seed, height=120, width=160).mask for seed in range(60))
    drawn = list(_drawn([cv2.resize(mask, (640, 480)) for mask in small]).values())
    dataset, team = _team("780")
    _copies(add_sample(dataset, "0", rgb=texture(0, 480, 640)), 780)
    campaign = campaigns.create_campaign(dataset, raters=5, accept_from=0)
    submitting = []
    for who, user in enumerate(team):
        while batch := queue.upcoming(campaign, user, 50):
            for assignment in batch:
                shift, scene = divmod(int(assignment.sample.name), 60)
                labels = np.roll(drawn[scene][who], shift, axis=1)
                submitting.append(_seconds(partial(submit, assignment, labels), time.process_time))
    merging = _seconds(run_queued_jobs)
    assert campaign.items.filter(state=Item.State.DONE, kappa__isnull=False).count() == 780
    return [
        at_most("Merge 780 samples of 640x480, five raters, with figures", merging, 20, "s"),
        at_most("Submit a mask, CPU", 1000 * statistics.median(submitting), 10, "ms"),
    ]


def _at_scale() -> list[Row]:
    """A tenth of the samples wait for review. The admin labels too, which costs the most."""
    dataset, team = _team("large")
    admin = person("admin", dataset, Role.ADMIN)
    _copies(add_sample(dataset, "0"), 100_000)
    starting = _seconds(lambda: campaigns.create_campaign(dataset, members=[admin]))
    campaign, client = dataset.campaigns.get(), Client(SERVER_NAME="localhost")
    campaign.items.filter(batch__lt=100).update(
        state="review", agreement=0.5, boundary_f=0.5, kappa=0.5
    )
    admin.blindfolds.filter(sample__items__state="review").delete()
    reserving = []
    for user in team * 10:
        reserving.append(_seconds(partial(queue.upcoming, campaign, user, 3)))
        label_next(campaign, user, box())
    client.force_login(admin)
    one = campaign.items.filter(state="review")[0].sample_id
    pages = {"labelling": [], "review": [], "review_sample": [one]}
    pages |= {"campaign": [campaign.pk], "quality": [campaign.pk]}
    name = "A campaign of 100,000 samples"
    figures = {"start it": starting, "reserve the next sample": statistics.median(reserving)}
    for page, args in pages.items():
        get = partial(client.get, reverse(f"annotation:{page}", args=[dataset.pk, *args]))
        assert get().status_code == 200
        figures[f"the {page} page"] = statistics.median(_seconds(get) for _ in range(3))
    return [Row(f"{name}: {what}", 1000 * s, None, None, "ms", True) for what, s in figures.items()]


def _copies(sample: Sample, count: int) -> None:
    """Make it up to `count` samples, which share its picture."""
    shared = ("dataset_id", "kind", "height", "width", "tagset_id", "current_id")
    fields = {name: getattr(sample, name) for name in shared}
    Sample.objects.bulk_create(Sample(name=str(n), key=str(n), **fields) for n in range(1, count))


def _seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    work()
    return clock() - started
