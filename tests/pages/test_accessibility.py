"""Every page in a browser: axe-core in light and dark, a quiet console, and a tablet's width.

The pages come from the URL configuration, so a new one is covered without being listed here.
"""

import re
from collections import defaultdict
from itertools import product
from pathlib import Path

import pytest
from django.templatetags.static import static
from django.test import Client
from django.test.testcases import LiveServerThread

from datasets.catalogue import create_dataset
from msod_site.errors import UserError
from tests.pages.states import states_of
from tests.support import unavailable
from tests.world import ROUTES, address, configured, make_world

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
LAPTOP, TABLET = {"width": 1366, "height": 768}, {"width": 820, "height": 1180}
# The other rules give the same answer in any theme and at any width.
RULES_OF_LOOK = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
OVERLAYS = "dialog, [popover]"

FINDINGS = """async (element, only) => {
    // "region" is slow, and its findings are never serious.
    const rules = only ? { runOnly: only } : { rules: { region: { enabled: false } } };
    const options = { resultTypes: ["violations"], preload: false, ...rules };
    const { violations } = await axe.run(element, options);
    return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: `
            + [...node.any, ...node.all, ...node.none].map((check) => check.message)[0]));
}"""
UNSETTLED = """body[data-state=loading], .htmx-request, [data-chart]:empty,
    #reference:not(:has(.opblock-tag))"""
API_REFERENCE = "/api/v1/docs"  # The whole API is one route in the URL configuration.
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
CRUSHED = """(all) => all
    .filter((it) => it.scrollWidth > it.clientWidth + 1 || it.clientHeight > 2 * it.clientWidth)
    .map((it) => it.textContent)"""


def pages(client, states):
    """Each route that gives a whole page, and again in each state that shows something new."""
    found, seen = {}, defaultdict(set)
    for state, (name, parameters) in product(states, configured()):
        needed = {ROUTES[name].args.get(each, each) for each in parameters}
        if ROUTES[name].get is None or not needed <= state.keys():
            continue
        if (url := address(name, parameters, state, "admin")) not in found:
            found[url] = components(client.get(url)) - seen[name]
            seen[name] |= found[url]
    return [url for url, new in found.items() if new]


def components(response):
    """The kinds of element on a page, as tag and classes. Anything but a page has none."""
    html = response.content if response.status_code == 200 and not response.streaming else b""
    if not html.lower().startswith(b"<!doctype html"):
        return set()
    return set(re.findall(rb'<(\w+)(?:[^>]* class="([^"]*)")?', html))


def findings(page, only=None):
    """Those of the page with everything unfolded, then of each dialog in turn."""
    found = page.locator("html").evaluate(FINDINGS, only)
    for overlay in page.locator(OVERLAYS).all():
        overlay.evaluate("(it) => it.popover ? it.showPopover() : it.showModal()")
        found += overlay.evaluate(FINDINGS, only)
        overlay.evaluate("(it) => it.popover ? it.hidePopover() : it.close()")
    return found


def audit(page, url):
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(LAPTOP)
    page.goto(url)
    page.locator(UNSETTLED).first.wait_for(state="detached")
    page.locator("details").evaluate_all("(all) => all.forEach((it) => { it.open = true; })")
    page.add_script_tag(url=static(AXE.name))
    found = [f"light: {each}" for each in findings(page)]
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(TABLET)
    found += [f"dark, tablet: {each}" for each in findings(page, RULES_OF_LOOK)]
    if (excess := page.evaluate(OVERFLOW)) > 0:
        found.append(f"scrolls {excess} px sideways on a tablet")
    crushed = page.locator("h1, label:not(.unseen), button").evaluate_all(CRUSHED)
    return found + [f"“{text}” has no room on a tablet" for text in crushed]


def is_fault(line):
    """The browser also logs an error page's own status."""
    own = line.text.startswith("Failed to load") and line.location["url"] == line.page.url
    return line.type == "error" and not own


@pytest.fixture
def states(dataset, annotator, reviewer, admin, tmp_path, monkeypatch):
    def no_weights():
        raise UserError("No weights, so no model starts.")

    monkeypatch.setattr("annotation.editor.embedding.weights", no_weights)
    return states_of(make_world(dataset, annotator, reviewer, admin), tmp_path)


@pytest.fixture
def server(transactional_db, settings):
    """The site with no worker, so that waiting jobs stay so. It serves axe-core as its own."""
    if not AXE.exists():
        unavailable("axe-core is not installed; `make test-pages` does that")
    settings.STATICFILES_DIRS = [*settings.STATICFILES_DIRS, AXE.parent]
    thread = LiveServerThread("127.0.0.1", static_handler=lambda site: site)
    thread.start()
    thread.is_ready.wait()
    yield f"http://127.0.0.1:{thread.port}"
    thread.terminate()


@pytest.fixture
def problems_of(server, open_page, settings):
    """What is wrong on these pages, for whoever the test client is signed in as."""

    def visit(client, urls):
        page, found, errors = open_page(server), [], []
        page.on("console", lambda line: is_fault(line) and errors.append(line))
        if session := client.cookies.get(settings.SESSION_COOKIE_NAME):
            cookie = {"name": session.key, "value": session.value, "url": server}
            page.context.add_cookies([cookie])
        for url in urls:
            found += [f"{url} {each}" for each in audit(page, url)]
            found += [f"{url} console: {line.text} {line.location['url']}" for line in errors]
            errors.clear()
        page.goto("about:blank")  # Otherwise a page that polls outlives the test's rows.
        return found

    return visit


def test_no_page_has_a_serious_finding(problems_of, states, admin, client_of):
    visitor, client = Client(), client_of(admin)
    found = problems_of(visitor, pages(visitor, states[:1]))
    admin.is_superuser = True
    admin.save()
    empty = {"dataset_id": create_dataset("empty").pk, "own": states[0]["own"], "recipe": "quick"}
    urls = pages(client, [*states, empty])
    assert len(urls) > 50
    found += problems_of(client, [*urls, API_REFERENCE])
    assert not found, "\n".join(found)


def test_no_error_page_has_a_serious_finding(problems_of, dataset, annotator, client_of):
    client = client_of(annotator)
    statuses = {"/join/expired/": 400, f"/datasets/{dataset.pk}/people/": 403, "/nowhere/": 404}
    assert {url: client.get(url).status_code for url in statuses} == statuses
    assert not problems_of(client, statuses)
