import csv
import io
import re
import zipfile
from html import unescape
from urllib.parse import unquote, urljoin

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.template.loader import render_to_string
from django.urls import reverse
from PIL import Image

from annotation.campaigns import create_campaign
from datasets.formats.images import encode_png
from modeling.evaluating.methods import Method
from modeling.evaluating.pictures import error_overlay
from modeling.models import Evaluation
from tests.factories import add_sample, box, freeze, run_queued_jobs, save
from tests.modeling.evaluating.support import FT, gaze_at
from tests.modeling.rows import add_scenes, command, evaluate, printed
from tests.modeling.support import generated

RGB = Method(detector="ft", mode="rgb")
PAGES = {
    "leaderboard": ["leaderboard.tex", "situations.csv", "pr.svg", "f.csv"],
    "compare": ["paired.csv", "situations.tex", "samples.csv"],
    "bands": ["bands.svg", "samples.csv"],
    "figure": ["figure.svg"],
}


def url(name, version):
    return reverse(f"modeling:{name}", args=[version.dataset_id, version.number])


def table_in(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def zipped(maps):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, pixels in maps.items():
            archive.writestr(name, encode_png(pixels))
    return out.getvalue()


@pytest.fixture
def hidden(dataset):
    """Objects that show only in NIR in the "similar" samples, and only in RGB in the others."""
    for number in range(14):
        mask, similar = box(left=4 + 2 * number), number < 7
        plain = np.random.default_rng(number).integers(90, 110, mask.shape, np.uint8)
        rgb, nir = (plain, plain + 120 * mask) if similar else (plain + 120 * mask, plain)
        tags = {"situation": "similar" if similar else "normal", "scene": "indoor"}
        add_sample(dataset, f"s{number}", rgb=np.dstack([rgb] * 3), nir=nir, mask=mask, tags=tags)
    version = freeze(dataset, "0:0:1")
    return evaluate(RGB, version), evaluate(FT, version)


def test_the_leaderboard_ranks_by_the_chosen_metric_and_tag(hidden, reviewer, client_of):
    def leaders(**query):
        page = url("leaderboard", hidden[0].version)
        return table_in(client_of(reviewer).get(page, query | {"export": "leaderboard.csv"}))

    rgb, rgbn = hidden
    best, other = leaders(tag="situation: similar")
    expected = rgbn.by_tag["situation"]["similar"]
    assert (best["Method"], other["Method"]) == ("FT (RGBN)", "FT (RGB)")
    assert [float(best[key]) for key in ("MAE", "MAE low", "MAE high")] == pytest.approx(
        [expected["mae"], *expected["intervals"]["mae"]], abs=1e-6
    )
    assert leaders(tag="situation: normal", metric="mae")[0]["Method"] == rgb.label
    assert "sAUC" in leaders(metric="mask_nss")[0]


def test_the_extra_bands_are_seen_to_help_where_only_they_show_the_object(
    hidden, reviewer, client_of
):
    client, version = client_of(reviewer), hidden[0].version
    [row] = table_in(client.get(url("bands", version), {"export": "bands.csv", "metric": "mae"}))
    assert row["Method"] == "FT (RGBN) against RGB"
    assert float(row["situation normal (7) high"]) < 0 < float(row["situation similar (7) low"])
    samples = table_in(client.get(url("bands", version), {"export": "samples.csv"}))
    assert {each["Sample"] for each in samples[:7]} == {f"s{number}" for number in range(7)}
    query = {"first": hidden[0].pk, "second": hidden[1].pk, "export": "situations.csv"}
    tested = {each["Tag"]: each for each in table_in(client.get(url("compare", version), query))}
    assert float(tested["situation: similar"]["p"]) == 2 / 2**7


def test_a_mark_and_the_version_hash_go_wherever_a_result_goes(hidden, reviewer, client_of):
    client, marked = client_of(reviewer), hidden[1]
    Evaluation.objects.filter(pk=marked.pk).update(seen=1, transductive=1)
    pages = {url(name, marked.version): exports for name, exports in PAGES.items()}
    for page, exports in (pages | {marked.get_absolute_url(): ["scores.csv", "f.svg"]}).items():
        for export in ["", *exports]:
            text = client.get(page, {"export": export}).text.lower()
            wanted = ("seen in training", "transductive", marked.version_hash)
            assert all(each in text for each in wanted), (page, export)
    listed = render_to_string("modeling/_results.html", {"evaluations": Evaluation.objects.all()})
    assert "Seen in training" in listed
    rows = client.get(url("leaderboard", marked.version)).context["table"].rows
    assert rows[-1].label == marked.label
    assert not any(cell.best for cell in rows[-1].cells)


def test_someone_who_may_have_to_label_sees_no_sample_of_any_report(
    hidden, dataset, admin, client_of
):
    client, version, result = client_of(admin), hidden[0].version, hidden[0].results.first()
    create_campaign(dataset, query="", members=[admin])
    for page in [*(url(name, version) for name in PAGES), hidden[0].get_absolute_url()]:
        assert not re.search("/masks/|/predictions/|/errors/", client.get(page).text)
    assert table_in(client.get(url("bands", version), {"export": "samples.csv"})) == []
    refused = [
        client.get(reverse("modeling:result_errors", args=[dataset.pk, result.pk])),
        client.get(url("figure", version), {"samples": "s1", "export": "figure.pdf"}),
    ]
    assert [each.status_code for each in refused] == [403, 403]


def test_reports_work_with_fixations_and_no_masks(dataset, reviewer, client_of):
    add_scenes(dataset, [1, 2], labelled=False)
    for seed in (1, 2):
        gaze_at(dataset.samples.get(name=f"normal{seed}"), generated(seed).mask)
    version, client = freeze(dataset, "0:0:1"), client_of(reviewer)
    evaluation, _ = evaluate(FT, version), evaluate(RGB, version)
    for page in [*(url(name, version) for name in PAGES), evaluation.get_absolute_url()]:
        text = client.get(page).text
        assert "Max-F" not in text
    pictures = re.findall(r'<img src="(/datasets/[^"]+)"', text)
    assert [client.get(each).status_code for each in pictures] == [200] * 10
    assert client.get(url("figure", version), {"export": "figure.pdf"}).content[:4] == b"%PDF"
    assert "auc_judd" in printed("evaluate", "FT", "orchard")


def test_the_overlay_is_orange_where_false_and_blue_where_missed():
    truth, saliency = np.array([[[0, 0, 1, 1]], [[0, 1, 0, 1]]], np.float32)
    [[neither, false, missed, found]] = error_overlay(
        np.zeros((1, 4, 3), np.uint8), saliency, truth
    )
    assert (false.argmax(), missed.argmax(), neither.max(), np.ptp(found)) == (0, 2, 0, 0)
    assert found.min() > 100


def test_uploaded_maps_are_scored_whole_or_refused_by_name(dataset, admin, client_of):
    def upload(maps):
        form = {"name": "Theirs", "version": version.pk, "subsets": "test"}
        form["archive"] = SimpleUploadedFile("theirs.zip", zipped(maps))
        client.post(reverse("modeling:upload_maps", args=[dataset.pk]), form)
        return run_queued_jobs()[-1]

    add_scenes(dataset, [1, 2])
    version, client = freeze(dataset, "0:0:1"), client_of(admin)
    one, two = ((generated(seed).mask > 0) * np.uint8(255) for seed in (1, 2))
    assert upload({"normal1.png": one}).error == "theirs.zip has no map for normal2."
    assert not dataset.map_sets.exists()
    maps = {"out/NORMAL1_sal.png": one, "out/normal2.png": two.repeat(2, 0).repeat(2, 1)}
    result = upload(maps).result
    assert (result["images"], result["mae"], result["marks"]) == (2, 0, ["training unknown"])
    assert 'other maps called "Theirs"' in upload(maps | {"more.png": one}).error

    add_scenes(dataset, [3])
    freeze(dataset, "0:0:1")
    with pytest.raises(CommandError, match="Theirs has no map for normal3"):
        command("evaluate", "theirs", "orchard@2")
    client.post(reverse("modeling:remove_maps", args=[dataset.pk, dataset.map_sets.get().pk]))
    assert not Evaluation.objects.exists()


def test_the_command_takes_a_detector_or_a_folder_of_maps(version, tmp_path):
    scores = command("evaluate", "ft", "orchard", "--mode", "rgb", "--subset", "train")
    assert (scores["model"], scores["mode"], scores["images"]) == ("FT", "rgb", 4)
    for entry in version.entries.all():
        save(tmp_path / f"{entry.name}.png", np.uint8(255) * (entry.ground_truth.mask.labels() > 0))
    assert command("evaluate", "Ideal", "orchard", "--maps", tmp_path)["max_f"] == 1
    Image.new("RGB", (8, 8), "red").save(tmp_path / "normal0.png")
    with pytest.raises(CommandError, match=r"normal0\.png: It is in colour"):
        command("evaluate", "Red", "orchard", "--maps", tmp_path)


def test_an_admin_evaluates_two_methods_compares_them_and_exports(version, admin, client_of):
    client = client_of(admin)

    def follow(page, label):
        link = re.search(rf'href="([^"]+)"[^>]*>{label}<', page.text)[1]
        return client.get(urljoin(page.request["PATH_INFO"], unescape(link)))

    ticked = {"version": version.pk, "subsets": "test", "methods": ["ft:rgb", "ft:rgbn"]}
    board = client.post(reverse("modeling:evaluate", args=[version.dataset_id]), ticked).url
    run_queued_jobs()
    page = client.get(board, {"tag": "situation: shadow"})
    assert (len(page.context["table"].rows), page.text.count("data-chart")) == (2, 2)
    assert "situation: shadow, 2 images" in page.text
    latex = follow(page, "LaTeX")
    assert "orchard@1-leaderboard.tex" in unquote(latex["Content-Disposition"])
    assert "situation: shadow" in latex.text
    paired = follow(follow(page, "Extra bands"), "Paired test")
    assert "Max-F of FT (RGBN) against FT (RGB)" in paired.text


def test_a_model_ticked_in_two_modes_that_show_the_same_gets_one_row(
    model, version, admin, client_of
):
    methods = [f"model-{model.pk}:{mode}" for mode in ("auto", "rgb", "rgbn")]
    ticked = {"version": version.pk, "subsets": "test", "methods": methods}
    client_of(admin).post(reverse("modeling:evaluate", args=[version.dataset_id]), ticked)
    assert sorted(Evaluation.objects.values_list("mode", flat=True)) == ["rgb", "rgbn"]
