"""The rows of `benchmarks.editor` that need the site. Baselines are Label Studio 1.23's."""

import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import count
from typing import Any

import cv2
import numpy as np
from django.conf import settings
from django.test import Client
from django.urls import reverse
from playwright.sync_api import Browser, Page, sync_playwright

from annotation import queue
from annotation.campaigns import create_campaign
from annotation.editor import embedding, runs
from annotation.models import Assignment
from benchmarks.rows import Row, at_least, at_most
from datasets.catalogue import create_dataset
from datasets.imaging.synthetic import make_scene
from datasets.models import Role
from msod_site.errors import UserError
from tests import browsing
from tests.annotation.editor import driving
from tests.factories import add_sample, person
from tests.live import Site, wait_for

SMALL, LARGE = (640, 480), (2456, 2058)
_RECORD = """
window.editableAt = [];
new MutationObserver((changes) => {
  const { body } = document;
  if (changes.some(({ target }) => target === body) && body.dataset.state === "editable")
    setTimeout(() => editableAt.push(performance.now()));  // once that frame is drawn
}).observe(document, { subtree: true, attributeFilter: ["data-state"] });
addEventListener("keydown", (event) => (window.pressedAt = event.timeStamp), true);
window.frameTimes = [];
window.recordFrames = () => requestAnimationFrame((at) => (frameTimes.push(at), recordFrames()));
"""
_names = count()


def rows() -> list[Row]:
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright keeps an event loop running.
    with Site(settings.HOME) as site:
        with sync_playwright() as playwright, closing(browsing.launch(playwright)) as browser:
            measured = [
                *_opening(browser, site),
                _next_image(browser, site, SMALL, goal=80, baseline=490),
                _next_image(browser, site, LARGE, goal=200, baseline=1050),
                *_brushing(browser, site),
            ]
        return [*measured, *_saving(site), _click_answer(site)]


def _assignment(size: tuple[int, int], samples: int = 1) -> Assignment:
    """A new person's first, among pairs that no cache has seen and as noisy as a camera's."""
    number = next(_names)
    dataset, rng = create_dataset(f"set {number}"), np.random.default_rng(number)
    scene = make_scene("normal", 1)
    for index in range(samples):
        views = (cv2.resize(view, size) for view in (scene.rgb, scene.nir))
        rgb, nir = (cv2.add(view, rng.integers(0, 8, view.shape, np.uint8)) for view in views)
        add_sample(dataset, str(index), rgb=rgb, nir=nir)
    user = person(f"annotator {number}", dataset, Role.ANNOTATOR)
    return queue.upcoming(create_campaign(dataset, raters=2), user, 1)[0]


def _url(assignment: Assignment, name: str = "edit") -> str:
    return reverse(f"annotation:{name}", args=[assignment.sample.dataset_id, assignment.pk])


def _client(assignment: Assignment) -> Client:
    client = Client(SERVER_NAME="localhost")
    client.force_login(assignment.user)
    return client


def _session(assignment: Assignment) -> str:
    return _client(assignment).cookies[settings.SESSION_COOKIE_NAME].value


def _open(browser: Browser, site: Site, assignment: Assignment) -> Page:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    name, value = settings.SESSION_COOKIE_NAME, _session(assignment)
    page.context.add_cookies([{"name": name, "value": value, "url": site.url}])
    page.add_init_script(_RECORD)
    page.wait_for_timeout(2000)  # A new window's own start-up is no part of loading the page.
    page.goto(site.url + _url(assignment))
    page.wait_for_function("() => editableAt.length")
    return page


def _opening(browser: Browser, site: Site) -> list[Row]:
    scripts = """performance.getEntriesByType("resource").filter(({name}) => name.endsWith(".js"))
        .reduce((sum, entry) => sum + entry.decodedBodySize, 0)"""
    seconds = []
    for assignment in [_assignment(SMALL) for _ in range(7)]:
        with closing(_open(browser, site, assignment)) as page:
            seconds.append(page.evaluate("editableAt[0]") / 1000)
            size = page.evaluate(scripts)
    return [
        at_most("Editor JavaScript, uncompressed", size / 1000, 200, "kB", 6090),
        at_most("Editable image, empty caches (median)", float(np.median(seconds)), 0.5, "s", 2.24),
    ]


def _next_image(
    browser: Browser, site: Site, size: tuple[int, int], goal: float, baseline: float
) -> Row:
    """The person spends two seconds on each image."""
    taken = []
    with closing(_open(browser, site, _assignment(size, 8))) as page:
        for done in range(1, 8):
            driving.draw_stroke(page, (np.array([(0.2, 0.3), (0.7, 0.6)]) * size).tolist(), 120)
            page.wait_for_timeout(2000)
            page.keyboard.press("Control+Enter")
            page.wait_for_function(f"() => editableAt.length > {done}", polling=250)
            taken.append(page.evaluate("editableAt.at(-1) - pressedAt"))
    name = f"Submit to next editable image, {size[0]}x{size[1]} (median)"
    return at_most(name, float(np.median(taken)), goal, "ms", baseline)


def _brushing(browser: Browser, site: Site) -> list[Row]:
    rng = np.random.default_rng(0)

    def wander(steps: int, reach: int) -> list[list[float]]:
        start = rng.uniform(0.1, 0.9, 2) * LARGE
        return (start + rng.normal(0, reach, (steps, 2)).cumsum(axis=0)).tolist()

    def frames(work: Callable[[], object]) -> np.ndarray:
        page.evaluate("frameTimes.length = 0")
        work()
        return np.diff(page.evaluate("frameTimes")).round(1)

    with closing(_open(browser, site, _assignment(LARGE))) as page:
        for stroke in range(500):
            driving.drag(page, wander(2, 100), button="right" if stroke % 5 == 4 else "left")
        page.evaluate("recordFrames()")
        brushing = frames(lambda: [driving.drag(page, wander(30, 20)) for _ in range(20)])
        page.keyboard.press("+")
        panning = frames(lambda: driving.drag(page, wander(120, 12), button="middle"))
    name = "2456x2058 after 500 strokes"
    return [
        at_most(f"{name}: brushing, p95 frame", np.percentile(brushing, 95), 17, "ms", 19),
        at_most(f"{name}: brushing, longest frame", brushing.max(), 50, "ms", 400),
        at_most(f"{name}: panning, longest frame", panning.max(), 50, "ms"),
    ]


def _poster(site: Site, assignment: Assignment) -> Callable[[str, object], dict[str, Any]]:
    connection, token = HTTPConnection("127.0.0.1", int(site.port)), "b" * 32
    cookies = {settings.SESSION_COOKIE_NAME: _session(assignment), settings.CSRF_COOKIE_NAME: token}
    headers = {"Cookie": "; ".join(map("=".join, cookies.items())), "X-CSRFToken": token}
    url = _url(assignment)

    def post(action: str, body: object) -> dict[str, Any]:
        connection.request("POST", url + action, json.dumps(body), headers)
        response = connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer
        return json.loads(answer)

    return post


def _saving(site: Site) -> list[Row]:
    mask, changes = runs.encode(cv2.resize(make_scene("normal", 1).mask, SMALL)), count(1)

    def write() -> dict[str, Any]:
        version = {"writer": "tab", "count": next(changes), "base": {"writer": "", "count": 0}}
        return {"runs": mask, "note": "", "aids": [], "seconds": 1} | version

    def flat_out(post: Callable[[str, object], object]) -> list[float]:
        return [_seconds(lambda: post("draft", write())) for _ in range(40)]

    first = _assignment(SMALL)
    client, url = _client(first), _url(first, "editor_draft")
    started = time.process_time()
    for _ in range(100):
        assert client.post(url, write(), "application/json").status_code == 200
    cpu = (time.process_time() - started) / 100

    posters = [_poster(site, _assignment(SMALL)) for _ in range(25)]
    with ThreadPoolExecutor(len(posters)) as pool:
        started = time.perf_counter()
        waits = np.concatenate(list(pool.map(flat_out, posters)))
        rate = len(waits) / (time.perf_counter() - started)
    return [
        at_most("Save a draft, server CPU", 1000 * cpu, 10, "ms", 35),
        at_least("25 clients saving flat out", rate, 100, "saves/s", 10.7),
        at_most("25 clients saving flat out, p95", np.percentile(waits, 95), 0.4, "s", 4.3),
    ]


def _click_answer(site: Site) -> Row:
    """Through the site, the embedding job and the resident decoder. Each click adds to the last."""
    name = "Click to segment: an answer from both views, over HTTP (median)"
    try:
        embedding.weights()
    except UserError:
        return at_most(name, None, 150, "ms")
    post, rng = _poster(site, _assignment(SMALL)), np.random.default_rng(0)
    wait_for(lambda: post("embed", {})["state"] == "ready", 300)
    taken = []
    for _ in range(6):
        clicks: list[object] = []
        for x, y in rng.uniform(size=(4, 2)) * SMALL:
            clicks.append({"x": x, "y": y, "inside": len(clicks) % 2 == 0})
            taken.append(_seconds(partial(post, "segment", {"clicks": clicks})))
    return at_most(name, 1000 * float(np.median(taken)), 150, "ms")


def _seconds(work: Callable[..., object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
