"""The rows of `benchmarks.library` that need Django set up."""

import os
import random
import statistics
import time
from itertools import product
from pathlib import Path

import numpy as np
from django.conf import settings
from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.test import Client
from django.urls import reverse
from playwright.sync_api import Error, Page, sync_playwright

from benchmarks.rows import Row, at_most
from datasets import tags
from datasets.catalogue import create_dataset
from datasets.imaging.synthetic import make_scene
from datasets.models import Dataset, GroundTruth, Revision, Role, Sample
from tests import browsing
from tests.factories import add_sample, box, person
from tests.live import Site

SAMPLES = 100_000
FILTERS = [
    "tag.situation=shadow",
    "tag.situation=light&tag.scene=indoor&truth=yes",
    "tag.situation=normal&page=300",
    "q=123&kind=pair",
    "truth=no&alignment=off",
]

CHANGE_BAND = """async (band) => {
    const slider = document.querySelector("#band"), name = document.querySelector("#view-name");
    const started = performance.now();
    slider.value = band;
    slider.dispatchEvent(new Event("input"));
    await new Promise((done) => new MutationObserver(done).observe(name, { childList: true }));
    await new Promise(requestAnimationFrame);
    return performance.now() - started;
}"""


def _admin_of(dataset: Dataset) -> Client:
    client = Client(headers={"Host": "localhost"})
    client.force_login(person(f"admin-{dataset.pk}", dataset, Role.ADMIN))
    return client


def filtered_pages() -> list[Row]:
    dataset = _large_dataset()
    client, url = _admin_of(dataset), reverse("datasets:samples", args=[dataset.pk])

    def cpu_ms(query: str) -> float:
        started = time.process_time()
        assert b'class="tile"' in client.get(f"{url}?{query}").content
        return (time.process_time() - started) * 1000

    slowest = max(statistics.median(cpu_ms(query) for _ in range(21)) for query in FILTERS)
    name = f"A page of {SAMPLES:,} samples, slowest of {len(FILTERS)} filters: server CPU"
    return [at_most(name, slowest, 25, "ms", baseline=84)]


@transaction.atomic
def _large_dataset() -> Dataset:
    """Rows of real size. They share one sample's files, which a page of tiles does not read."""
    dataset, pick = create_dataset("large"), random.Random(0)
    model = add_sample(dataset, "model", mask=box())
    situations, scenes = tags.STARTING_FACETS.values()
    tagsets = [
        tags.tagset_for({"situation": situation, "scene": scene})
        for situation, scene in product(situations, scenes)
    ]
    names = (f"capture_{number:06d}" for number in pick.sample(range(10**6), SAMPLES))
    samples = Sample.objects.bulk_create(
        Sample(
            **{"dataset": dataset, "name": name, "key": name, "stem": name, "kind": "pair"},
            **{"height": 480, "width": 640, "tagset": pick.choice(tagsets)},
            alignment="off" if pick.random() < 0.01 else "aligned",
        )
        for name in names
    )
    files = {"spec": model.revision.spec, "originals": model.revision.originals}
    Revision.objects.bulk_create(Revision(sample=sample, **files) for sample in samples)
    mask = model.ground_truth.mask
    GroundTruth.objects.bulk_create(GroundTruth(sample=one, mask=mask) for one in samples[::2])
    dataset.samples.update(
        current=Subquery(Revision.objects.filter(sample=OuterRef("pk")).values("pk")),
        ground_truth=Subquery(GroundTruth.objects.filter(sample=OuterRef("pk")).values("pk")),
    )
    return dataset


def in_browser(pairs: Path) -> list[Row]:
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright keeps an event loop running.
    dataset = create_dataset("in-browser")
    session = _admin_of(dataset).cookies[settings.SESSION_COOKIE_NAME]
    upload = band = None
    with Site(settings.HOME) as site, sync_playwright() as driver:
        try:
            context = browsing.launch(driver).new_context(base_url=site.url)
        except Error as error:
            print(f"No browser: {error.message}")
        else:
            context.add_cookies([{"name": session.key, "value": session.value, "url": site.url}])
            context.set_default_timeout(300_000)
            page = context.new_page()
            upload, band = _upload(page, dataset, pairs), _change_band(page, dataset)
    return [
        at_most("Upload those 2,340 files, to their preview", upload, 15, "s", baseline=7.2),
        at_most("Change band on a 2456x2058x8 cube, in the browser", band, 100, "ms"),
    ]


def _upload(page: Page, dataset: Dataset, pairs: Path) -> float:
    page.goto(reverse("datasets:imports", args=[dataset.pk]))
    started = time.perf_counter()
    page.set_input_files("#folder", pairs)
    page.locator("[name=import]").wait_for()
    return time.perf_counter() - started


def _change_band(page: Page, dataset: Dataset) -> float:
    """Each band once, so that nothing comes from a cache."""
    scene = make_scene("normal", 0, height=2058, width=2456)
    noise = np.random.default_rng(0).integers(0, 400, (8, 2058, 2456), dtype=np.uint16)
    page.goto(add_sample(dataset, "cube", cube=scene.cube[:16:2] // 2 + noise).get_absolute_url())
    page.wait_for_load_state("networkidle")
    return statistics.median(page.evaluate(CHANGE_BAND, band) for band in range(8))
