import io
import re

import numpy as np
from django.urls import reverse
from PIL import Image
from playwright.sync_api import expect

from datasets import aligning, curation, tags, truth
from datasets.catalogue import create_dataset
from datasets.importing import batches
from datasets.models import Mask
from datasets.versions.diff import compare
from datasets.versions.export import start_download
from msod_site.storage import blobs
from tests.factories import add_sample, box, freeze, run_queued_jobs


def redraw(sample, labels):
    truth.set_ground_truth(truth.store_mask(sample, labels, Mask.Origin.DRAWN), "corrected")


def test_a_diff_names_each_change_and_pictures_the_masks(dataset, reviewer, client_of):
    names = ["same", "removed", "moved", "retagged", "redrawn", "aligned"]
    samples = {name: add_sample(dataset, name, mask=box()) for name in names}
    old = freeze(dataset, members=dict.fromkeys(names, "train"))
    add_sample(dataset, "added", mask=box())
    curation.set_archived(dataset.samples.filter(name="removed"), True)
    tags.set_tags(dataset, dataset.samples.filter(name="retagged"), {"scene": "indoor"})
    redraw(samples["same"], box())
    redraw(samples["redrawn"], box(left=26))
    aligning.accept(samples["aligned"].revision, {3: [[1, 0, 5], [0, 1, 0], [0, 0, 1]]}, reviewer)
    members = dict.fromkeys({*names, "added"} - {"removed"}, "train") | {"moved": "test"}
    changes = compare(old, freeze(dataset, members=members))
    assert {change.name: change.kinds for change in changes} == {
        **{name: [name] for name in ("added", "removed", "moved", "retagged")},
        **{"redrawn": ["masks"], "aligned": ["images"]},
    }

    client, url = client_of(reviewer), reverse("datasets:changes", args=[dataset.pk])
    page = client.get(url).text
    assert "scene: untagged → indoor" in page
    (picture,) = re.findall(r'src="([^"]*/since/\d+)"', page)
    lost, kept, gained = np.asarray(Image.open(io.BytesIO(client.get(picture).content)))[
        20, [20, 30, 40]
    ]
    assert lost[0] > lost[2] and gained[2] > gained[0] and kept[0] == kept[2] == 255

    reviewer.blindfolds.create(sample=samples["redrawn"], scope=1)
    assert "/masks/" not in client.get(url, {"kind": "masks"}).text
    assert client.get(picture).status_code == 403


def test_the_terms_are_entered_in_settings_and_frozen(dataset, admin, client_of):
    add_sample(dataset, "a")
    form = {"name": "orchard", "licence": "CC0", "protocol": "One\r\nTwo"}
    client_of(admin).post(reverse("datasets:settings", args=[dataset.pk]), form)
    about = freeze(dataset).about
    assert (about["licence"], about["protocol"], about["citation"]) == ("CC0", "One\nTwo", "")


def test_an_uploaded_archive_export_is_previewed_and_imported(varied, admin, client_of):
    job, other = start_download(varied, admin, format="archive"), create_dataset("b", user=admin)
    run_queued_jobs()
    job.export.refresh_from_db()
    data, client = blobs.read_bytes(job.export.sha256), client_of(admin)
    begin, listed = reverse("datasets:begin_upload", args=[other.pk]), [["v.zip", len(data), 0]]
    url = client.post(begin, listed, "application/json").json()["url"]
    client.post(url, b'[["v.zip", 0, %d]]\n' % len(data) + data, "application/octet-stream")
    page = client.post(url, b"[]\n", "application/octet-stream").json()["url"]
    run_queued_jobs()
    assert "archive export of orchard@1" in client.get(page).text and not other.samples.exists()
    batches.start_import(other.imports.get(), admin)
    run_queued_jobs()
    assert other.versions.get().hash == varied.hash and "b@1" in client.get(page).text


def test_an_admin_previews_freezes_and_is_refused_another_ratio(dataset, admin, page_of, tmp_path):
    for number in range(6):
        scene = "indoor" if number < 4 else "outdoor"
        add_sample(dataset, f"s{number}", mask=box(), tags={"scene": scene})
    page, url = page_of(admin), reverse("datasets:versions", args=[dataset.pk])
    totals = page.locator("#split-preview .totals")
    page.goto(url)
    page.get_by_label("Ratio", exact=True).fill("3:0:1")
    page.get_by_role("combobox", name="Scene").select_option("indoor")
    expect(totals).to_have_text(re.compile(r"All\s*301"), timeout=60_000)

    (tmp_path / "train.txt").write_text("s0.png\ns5.png\n")
    page.get_by_label("Published lists").check()
    page.get_by_label("Lists", exact=True).set_input_files(tmp_path / "train.txt")
    expect(totals).to_have_text(re.compile(r"All\s*200"), timeout=60_000)
    page.get_by_role("button", name="Freeze").click()
    page.get_by_text("No run has used this version").wait_for()
    assert sorted(map(str, dataset.versions.get().entries.all())) == ["s0", "s5"]

    page.goto(url)
    page.get_by_label("Ratio", exact=True).fill("1:1:1")
    page.get_by_text("choose to re-split").wait_for()
    page.get_by_label("Re-split").check()
    expect(totals).to_have_text(re.compile(r"All\s*222"), timeout=60_000)
