"""Datasets, people, imports, samples and versions, as a script would use them."""

import hashlib
import io
import zipfile

import numpy as np

from datasets.formats.images import encode_png
from datasets.formats.masks import decode_mask
from tests.api.client import Api, file
from tests.factories import add_sample, box, person, run_queued_jobs, texture


def test_a_site_admin_makes_a_dataset_and_staffs_it(db, annotator):
    boss, colleague = Api(person("boss", is_superuser=True)), Api(annotator)
    made = boss.create_dataset({"name": "meadow", "synthetic": True})
    assert made["synthetic"]
    here = {"dataset_id": made["id"]}
    changed = boss.change_dataset({"licence": "CC BY 4.0"}, **here)
    assert (changed["name"], changed["licence"]) == ("meadow", "CC BY 4.0")
    assert boss.add_facet_values({"facet": "Site", "values": ["A"]}, **here)["site"] == ["a"]
    boss.remove_facet_value(facet="site", value="a", **here)
    invitation = boss.invite({"role": "reviewer"}, **here)
    assert colleague.accept_invitation({"token": invitation["token"]}) == here
    assert "used" in colleague.refusal("accept_invitation", {"token": invitation["token"]})
    seen = [(each["name"], each["role"]) for each in colleague.list_datasets()["items"]]
    assert seen == [("meadow", "reviewer"), ("orchard", "annotator")]
    assert "site" not in colleague.get_dataset(**here)["facets"]
    member = boss.list_members(**here)["items"][0]
    assert (
        boss.change_role({"role": "admin"}, membership_id=member["id"], **here)["role"] == "admin"
    )
    assert (
        boss.list_audit_entries(**here)["items"][0]["change"] == "Changed from reviewer to admin."
    )


def test_a_zip_is_previewed_imported_by_a_rule_and_undone(api, zipped, white_box):
    pictures = {"rgb/a.png": texture(1), "nir/a.png": texture(1)[..., 0], "gt/a.png": white_box}
    batch = {"import_id": api.upload_files(form={"files": file("x.zip", zipped(pictures))})["id"]}
    assert "Wait" in api.refusal("start_import", **batch)
    run_queued_jobs()
    assert api.list_preview_rows(**batch)["items"][0]["data"]["has"] == ["pair", "mask"]
    assert "no table" in api.refusal("start_preview", {"table": __file__}, **batch)
    assert "no tag" in api.refusal("start_preview", {"tags": {"scene": "moon"}}, **batch)
    api.start_preview({"tags": {"scene": "indoor"}}, **batch)
    run_queued_jobs()
    api.start_import(**batch)
    run_queued_jobs()
    (sample,) = api.list_samples()["items"]
    assert (sample["name"], sample["tags"]) == ("a", {"scene": "indoor"})
    assert np.array_equal(decode_mask(api.get_mask_labels(mask_id=sample["mask_id"])), box())
    original = api.download_original(revision_id=sample["revision_id"], index=0)
    assert original in map(encode_png, pictures.values())
    api.undo_import(**batch)
    run_queued_jobs()
    assert (api.get_import(**batch)["stage"], api.list_samples()["count"]) == ("undone", 0)


def test_an_interrupted_upload_goes_on_where_it_stopped(api):
    png = encode_png(texture(1))
    listing = {"files": [{"path": "day/a.png", "size": len(png)}]}
    piece = {"import_id": api.begin_upload(listing)["id"], "path": "day/a.png"}
    api.send_piece(png[:100], **piece)
    assert "not arrived" in api.refusal("start_preview", import_id=piece["import_id"])
    assert api.begin_upload(listing) == {"id": piece["import_id"], "have": {"day/a.png": 100}}
    api.send_piece(png[100:], offset=100, **piece)
    job = api.start_preview(import_id=piece["import_id"])
    run_queued_jobs()
    assert api.get_job(job_id=job["id"])["result"]["counts"]["add"] == 1


def test_a_reviewer_does_not_get_the_result_of_an_admins_job(api, reviewer, dataset):
    job = api.upload_files(form={"files": file("private.png", b"no picture")})["job"]
    run_queued_jobs()
    assert "private.png" in str(api.get_job(job_id=job["id"])["result"])
    assert Api(reviewer, dataset).get_job(job_id=job["id"])["result"] == {}


def test_samples_are_tagged_and_archived_by_ids_or_a_filter(api, dataset):
    first, _ = (add_sample(dataset, name, rgb=texture(0)) for name in "ab")
    assert api.list_duplicates()["items"][0]["exact"]
    assert "by ids or by a filter" in api.refusal("change_samples", {"archived": True})
    assert api.change_samples({"ids": [first.pk], "tags": {"scene": "indoor"}}) == {"count": 1}
    assert api.get_statistics()["by_tag"]["scene"] == {"indoor": 1, "": 1}
    assert api.change_samples({"filter": {"tag": ["scene:"]}, "archived": True}) == {"count": 1}
    assert [each["name"] for each in api.list_samples(archived=True)["items"]] == ["b"]
    assert api.change_sample({"tags": {"scene": ""}}, sample_id=first.pk)["tags"] == {}
    assert "moon" in api.refusal("list_samples", tag="scene:moon")


def test_aligning_and_calibrating_add_revisions(api, dataset):
    pair, cube = add_sample(dataset, "a"), add_sample(dataset, "b", cube=np.ones((4, 8, 8), "u2"))
    points = [[5, 5], [50, 8], [45, 40], [8, 35]]
    moved = {"band": 3, "fixed": points, "moving": [[x + 2, y] for x, y in points]}
    matrix = api.fit_points(moved, sample_id=pair.pk)["matrix"]
    asked = {"revision_id": pair.current_id, "matrices": {"3": matrix}}
    stored = api.set_alignment(asked, sample_id=pair.pk)["bands"][0]["stored"]
    assert np.allclose(stored, [[1, 0, 2], [0, 1, 0], [0, 0, 1]], atol=1e-4)
    assert "has changed" in api.refusal("set_alignment", asked, sample_id=pair.pk)
    api.save_camera_profile({"name": "Rig", "bands": 4, "settings": {"nir_band": 3}})
    for settings in ({"gains": [1, 2, 3, 4]}, {"gains": None}):
        api.calibrate({"profile": "Rig", "settings": settings}, sample_id=cube.pk)
        run_queued_jobs()
    specs = [each["spec"].get("cube") for each in api.list_revisions(sample_id=cube.pk)["items"]]
    assert specs == [{"nir_band": 3}, {"nir_band": 3, "gains": [1, 2, 3, 4]}, None]


def test_versions_are_previewed_frozen_compared_and_exported(api, dataset):
    samples = [add_sample(dataset, name, mask=box()) for name in "abcd"]
    assert api.preview_split({"ratio": "3:0:1"})["counts"] == [3, 0, 1]
    api.freeze_version({"lists": {"train.txt": "a\nb\n", "test.txt": "c\n"}, "notes": "First"})
    run_queued_jobs()
    assert [each["name"] for each in api.list_entries(number=1, subset="test")["items"]] == ["c"]
    api.change_sample({"tags": {"scene": "indoor"}}, sample_id=samples[0].pk)
    assert "re-split" in api.refusal("freeze_version", {"ratio": "1:1:1"})
    api.freeze_version()
    run_queued_jobs()
    changes = api.list_changes(number=2, old=1)["items"]
    assert [(each["name"], each["kinds"]) for each in changes] == [
        ("a", ["retagged"]),
        ("d", ["added"]),
    ]
    export = api.start_export({"parts": []}, number=1)
    assert "not made yet" in api.refusal("download_export", export_id=export["id"])
    run_queued_jobs()
    data, (listed,) = (
        api.download_export(export_id=export["id"]),
        api.list_exports(number=1)["items"],
    )
    assert hashlib.sha256(data).hexdigest() == listed["sha256"]
    assert "test/gt/c.png" in zipfile.ZipFile(io.BytesIO(data)).namelist()
