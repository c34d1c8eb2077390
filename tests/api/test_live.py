"""The documented script and the reference, against the real server."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from modeling.models import TrainedModel
from msod_site.accounts.tokens import create_token
from msod_site.storage.hashes import hash_file
from tests.factories import box, person, save, texture

SCRIPT = Path(__file__).parents[2] / "examples/upload_and_train.py"


def test_the_example_uploads_freezes_trains_and_downloads(site, tmp_path):
    for number in range(6):
        for role, pixels in {"rgb": texture(number), "gt": box() * 255}.items():
            save(tmp_path / "captures" / role / f"scène {number}.png", pixels)
    token = create_token(person("boss", is_superuser=True), "The example")
    settings = ["backbone=scratch", "size=56", "steps=2"]
    ran = subprocess.run(
        [sys.executable, SCRIPT, tmp_path / "captures", "meadow", tmp_path / "out", *settings],
        env=os.environ | {"MSOD_URL": site.url, "MSOD_TOKEN": token, "no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    model = TrainedModel.objects.get()
    assert hash_file(tmp_path / "out/model.safetensors") == model.sha256
    manifest = json.loads(zipfile.ZipFile(tmp_path / "out/version.zip").read("manifest.json"))
    assert (manifest["hash"], model.run.source.size) == (model.run.source_hash, 6)


def test_a_token_from_its_page_works_in_the_reference_offline(page_of, annotator, site):
    page, asked, complaints = page_of(annotator), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.goto("/password/")
    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("Name").fill("Laptop")
    page.get_by_role("button", name="Make token").click()
    token = page.get_by_label("Copy your new token").input_value()
    page.get_by_role("link", name="API reference").click()
    page.get_by_role("button", name="Authorize").click()
    page.locator("#auth-bearer-value").fill(token)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()
    page.locator("#operations-tag-Account").click()
    page.get_by_text("Get me", exact=True).click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    assert '"annotator"' in page.locator(".live-responses-table pre").first.inner_text()
    assert not complaints
    assert all(url.startswith((site.url, "blob:", "data:")) for url in asked)
