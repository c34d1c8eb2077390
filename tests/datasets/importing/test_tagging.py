import unicodedata

import openpyxl
import pytest

from datasets import tags
from tests.factories import save, texture


def tags_of(dataset):
    return {sample.name: sample.tags for sample in dataset.samples.all()}


def test_known_prefixes_and_folders_become_tags(ingest, dataset, tmp_path):
    for path in ("Indoor/Light_1.png", "outdoor/similar-2.png", "misc/lighthouse_3.png"):
        save(tmp_path / path, texture(path))
    ingest()
    assert tags_of(dataset) == {
        "Light_1": {"situation": "light", "scene": "indoor"},
        "similar-2": {"situation": "similar", "scene": "outdoor"},
        "lighthouse_3": {},
    }


def test_a_facet_can_take_every_folder_as_a_value(ingest, dataset, tmp_path):
    save(tmp_path / "Orchard/1.png", texture(1))
    ingest(folder_facet="site", tags={"scene": "outdoor"})
    assert tags_of(dataset) == {"1": {"site": "orchard", "scene": "outdoor"}}
    assert tags.vocabulary(dataset)["site"] == ["orchard"]


def test_accents_as_macos_saves_them_give_the_same_tags_and_roles(ingest, dataset, tmp_path):
    for form, number in (("NFC", 1), ("NFD", 2)):
        for ending in ("", "_caméra"):
            path = unicodedata.normalize(form, f"forêt/été_{number}{ending}.png")
            save(tmp_path / path, texture(number))
    ingest(folder_facet="site", prefix_facet="season", words={"caméra": "nir"})
    both = {"site": "forêt", "season": "été"}
    assert tags_of(dataset) == {"été_1": both, "été_2": both}


def test_importing_again_keeps_a_tag_that_was_corrected(ingest, dataset, tmp_path):
    save(tmp_path / "light_1.png", texture(1))
    ingest()
    tags.set_tags(dataset, dataset.samples.all(), {"situation": "shadow"})
    assert ingest()["unchanged"] == 1
    assert tags_of(dataset) == {"light_1": {"situation": "shadow"}}


def test_a_table_in_the_folder_overrules_prefixes_and_its_bad_rows_are_listed(
    ingest, dataset, tmp_path
):
    save(tmp_path / "light_1_rgb.png", texture(1))
    lines = ["Notes", "", "File;Situation;Weather", "LIGHT_1_rgb.png;Shadow;Fog", "lost;normal;"]
    (tmp_path / "notes.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    (problem,) = ingest()["problems"]
    assert tags_of(dataset) == {"light_1": {"situation": "shadow", "weather": "fog"}}
    assert problem == {"path": "notes.csv", "reason": "Line 5: “lost” matches no sample."}


def test_a_workbook_alone_tags_the_samples_that_are_here(ingest, dataset, tmp_path):
    save(tmp_path / "images/00013.png", texture(1))
    ingest("images")
    workbook = openpyxl.Workbook()
    for row in (["name", "scene"], [13, "Indoor"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "tags.xlsx")
    assert ingest("tags.xlsx")["updated"] == 1
    assert tags_of(dataset) == {"00013": {"scene": "indoor"}}


def test_a_cameras_log_does_not_become_tags_by_itself(ingest, dataset, tmp_path):
    save(tmp_path / "1.png", texture(1))
    (tmp_path / "log.csv").write_text("filename,exposure\n1.png,0.013\n")
    assert [problem["path"] for problem in ingest()["problems"]] == ["log.csv"]
    assert tags_of(dataset) == {"1": {}}


@pytest.mark.parametrize("imports", [[""], ["a", "b"]])
def test_each_folders_table_tags_its_own_namesake(ingest, dataset, tmp_path, imports):
    for folder, situation in (("a", "shadow"), ("b", "light")):
        save(tmp_path / folder / "1.png", texture(folder))
        (tmp_path / folder / "tags.csv").write_text(f"name,situation\n1,{situation}\n")
    assert not any(ingest(path)["problems"] for path in imports)
    assert [one.tags["situation"] for one in dataset.samples.order_by("pk")] == ["shadow", "light"]


def test_the_imported_folders_own_name_is_a_tag_too(ingest, dataset, tmp_path):
    save(tmp_path / "shadow/1.png", texture(1))
    ingest("shadow")
    assert tags_of(dataset) == {"1": {"situation": "shadow"}}
