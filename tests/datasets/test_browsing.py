import io

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from PIL import Image
from playwright.sync_api import expect

from datasets import tags
from datasets.filters import SampleFilter
from datasets.imaging.duplicates import fingerprint
from datasets.imaging.synthetic import make_scene
from datasets.models import Revision
from msod_site.errors import UserError
from tests.factories import add_sample, box


@pytest.fixture
def samples(dataset):
    return [
        add_sample(dataset, "A_1", mask=box(), tags={"situation": "light", "scene": "indoor"}),
        add_sample(dataset, "a%2", nir=None, tags={"situation": "light"}),
        add_sample(dataset, "b_3", mask=box(left=40), tags={"situation": "shadow"}),
    ]


def names(dataset, query):
    return " ".join(sample.name for sample in SampleFilter(dataset, query).samples())


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "a%2 A_1 b_3"),
        ("q=a_", "A_1"),
        ("q=%25", "a%2"),
        ("tag.situation=light&truth=yes", "A_1"),
        ("tag.scene=(None)", "a%2 b_3"),
        ("kind=rgb", "a%2"),
        ("archived=on", ""),
    ],
)
def test_filters(dataset, samples, query, expected):
    assert names(dataset, query) == expected


@pytest.mark.parametrize("query", ["tag.situation=fog", "tag.weather=fog", "batch=x"])
def test_a_filter_that_makes_no_sense_is_refused_and_not_ignored(dataset, query):
    with pytest.raises(UserError, match="Nothing can be filtered"):
        names(dataset, query)


def test_a_tag_in_use_cannot_be_withdrawn(dataset, samples):
    with pytest.raises(UserError, match="2 samples"):
        tags.remove_value(dataset, "situation", "light")
    tags.remove_value(dataset, "situation", "similar")
    assert tags.vocabulary(dataset)["situation"] == ["normal", "light", "shadow"]


@pytest.mark.parametrize("route", ["overview", "samples", "statistics", "alignment", "versions"])
def test_pages_make_no_more_queries_for_more_samples(client_of, admin, dataset, samples, route):
    client, url = client_of(admin), reverse(f"datasets:{route}", args=[dataset.pk])

    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert client.get(url, {"alignment": ""}).status_code == 200
        return len(captured)

    few = queries()
    for number in range(12):
        add_sample(dataset, f"more-{number}", mask=box(), tags={"situation": "normal"})
    assert queries() == few


def test_names_and_tags_stay_text_in_the_grid(client_of, admin, dataset):
    tags.add_values(dataset, '"><i>', ['"><i>'])
    add_sample(dataset, '"><i>', tags={'"><i>': '"><i>'})
    page = client_of(admin).get(reverse("datasets:samples", args=[dataset.pk])).text
    assert "<i>" not in page
    assert 'title="&quot;&gt;&lt;i&gt;"' in page


def test_statistics_count_the_tags_and_average_the_masks(client_of, reviewer, dataset, samples):
    client = client_of(reviewer)
    context = client.get(reverse("datasets:statistics", args=[dataset.pk])).context
    assert context["cross"]["rows"] == [("light", [1, 1]), ("shadow", [0, 1])]
    assert [bar["count"] for bar in context["sizes"]["bars"] if bar["label"] == "10–20%"] == [2]
    average = client.get(reverse("datasets:average_mask", args=[dataset.pk]))
    lit = np.asarray(Image.open(io.BytesIO(average.content)).convert("L").resize((64, 48))) > 128
    assert np.array_equal(lit, (box() | box(left=40)) > 0)


def test_exact_and_near_duplicates_are_grouped_until_archived(client_of, reviewer, dataset):
    first, second = (make_scene("normal", seed).rgb for seed in (1, 2))
    for name, rgb in {"a": first, "a-dim": first // 2, "b": second, "b-copy": second}.items():
        sample = add_sample(dataset, name, rgb=rgb, nir=None)
        Revision.objects.filter(sample=sample).update(fingerprints=[fingerprint(rgb).hex()])
    client, url = client_of(reviewer), reverse("datasets:duplicates", args=[dataset.pk])

    def groups():
        found = client.get(url).context["groups"]
        return [(group["exact"], [tile.name for tile in group["tiles"]]) for group in found]

    assert groups() == [(True, ["b", "b-copy"]), (False, ["a", "a-dim"])]
    client.post(url, {"sample": sample.pk})
    assert groups() == [(False, ["a", "a-dim"])]


def test_filtering_flipping_tagging_and_archiving_in_the_grid(page_of, reviewer, dataset, samples):
    page = page_of(reviewer)
    page.goto(f"/datasets/{dataset.pk}/samples/")
    page.keyboard.press("n")
    expect(page.locator(".tile .nir:visible")).to_have_count(2)
    page.get_by_label("Situation").select_option("light")
    expect(page.locator("#count")).to_have_text("2 samples")
    assert "tag.situation=light" in page.url

    page.get_by_label("All 2").check()
    page.get_by_label("Tag", exact=True).select_option(label="outdoor")
    page.get_by_role("button", name="Tag").click()
    page.get_by_text("Tagged outdoor: 2 samples").wait_for()
    assert names(dataset, "tag.scene=outdoor&tag.situation=light") == "a%2 A_1"

    page.get_by_label("Select A_1").check()
    page.get_by_role("button", name="Archive").click()
    page.get_by_text("Archived: 1 sample").wait_for()
    page.get_by_label("Archived").check()
    page.get_by_label("Select A_1").check()
    page.get_by_role("button", name="Restore").click()
    page.get_by_text("Restored: 1 sample").wait_for()
    assert names(dataset, "archived=on") == ""


def test_a_cubes_page_changes_band_and_plots_the_spectrum(page_of, annotator, dataset):
    cube = np.random.default_rng(0).integers(1, 999, (5, 20, 30), dtype=np.uint16)
    settings = {"wavelengths_nm": [450, 550, 650, 750, 850]}
    page = page_of(annotator)
    page.goto(add_sample(dataset, "leaf", cube=cube, settings=settings).get_absolute_url())
    page.locator("#spectrum[data-at]").wait_for()
    page.get_by_label("One band").fill("3")
    expect(page.locator("#view-name")).to_have_text("Band 4, 750 nm")

    image = page.locator("#view").bounding_box()
    scale = image["width"] / 30
    with page.expect_response("**/spectrum?row=4&column=7") as answer:
        page.mouse.move(image["x"] + 7.5 * scale, image["y"] + 4.5 * scale)
    assert answer.value.json()["values"] == cube[:, 4, 7].tolist()
    expect(page.locator("#spectrum")).to_have_attribute("data-at", "7,4")


@pytest.mark.parametrize(
    ("asked", "number", "shown"), [("", 1, ["a%2", "A_1"]), ("2", 2, ["b_3"]), ("9", 2, ["b_3"])]
)
def test_every_page_knows_the_total(
    client_of, admin, dataset, samples, monkeypatch, asked, number, shown
):
    monkeypatch.setattr("datasets.views.browse.PAGE_SIZE", 2)
    url = reverse("datasets:samples", args=[dataset.pk])
    context = client_of(admin).get(url, {"page": asked}).context
    assert (context["page"].number, context["page"].paginator.count) == (number, 3)
    assert [tile.name for tile in context["tiles"]] == shown
