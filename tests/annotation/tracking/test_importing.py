import io
import json
import zipfile

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from PIL import Image

from annotation.gaze.mapping import Filters, stimuli_of
from annotation.gaze.reading import DetectorSettings, read_recording
from annotation.tracking import observers
from annotation.tracking.planning import match_samples
from msod_site.errors import UserError
from msod_site.storage import blobs
from tests.annotation.gaze.looks import fixations, write_export
from tests.annotation.gaze.reading.exports import PRO_LAB
from tests.annotation.tracking.study import LOOKS, fresh
from tests.factories import add_sample, set_fixations


def test_importing_twice_adds_nothing_and_other_options_replace(scene, bring):
    assert bring()["added"] == 3
    again = bring()
    assert (again["added"], again["unchanged"], scene.fixation_sets.count()) == (0, 3, 1)
    assert bring(filters=Filters(drop_first=True))["replaced"] == 1
    assert fresh(scene).fixations.points().duration_ms.tolist() == [200]
    assert scene.fixation_sets.first().count == 3


def test_a_second_look_adds_to_the_same_observer_unless_the_group_differs(scene, bring):
    bring()
    bring([("participant-x", "scene.png", 21, 21, 100)])
    assert (fresh(scene).fixations.count, fresh(scene).fixations.observers) == (4, 2)
    bring([("participant-x", "scene.png", 22, 22, 100)], group="spring")
    assert fresh(scene).fixations.observers == 3
    assert len(observers.find_observers(scene.dataset, "Participant-X")) == 2


@pytest.mark.parametrize(("typed", "resaved"), [("007", "7"), ("7", "7.0"), ("P01", "p01")])
def test_an_export_that_a_spreadsheet_respelled_is_the_same_export(dataset, bring, typed, resaved):
    sample = add_sample(dataset, "0042")
    bring([(typed, "0042", 5, 5, 100)])
    outcome = bring([(resaved, "42", 5, 5, 100)])
    assert (outcome["added"], outcome["unchanged"]) == (0, 1)
    bring([(resaved, "42", 9, 9, 200)])
    assert (fresh(sample).fixations.count, dataset.observers.count()) == (2, 1)
    assert len(observers.find_observers(dataset, resaved)) == 1


TRAIL = [("007", "scene", 5 + at * 7 / 3, 9 + at / 7, 100 + at * 10 / 3) for at in range(5)]


@pytest.mark.parametrize(
    "edited",
    [
        TRAIL[1:],
        [*TRAIL, ("007", "scene", 50, 40, 300)],
        [(*row[:2], *map(round, row[2:])) for row in TRAIL],
        [("7", "C:/stimuli/scene.png", *row[2:]) for row in TRAIL],
        [("O01", *row[1:]) for row in TRAIL[:-1]],
    ],
    ids=["row deleted", "row added", "rounded", "stimulus moved", "from our export"],
)
def test_an_export_that_was_edited_replaces_what_it_gave_before(scene, bring, edited):
    for rows in (TRAIL, edited, edited, TRAIL):
        bring(rows)
        assert fresh(scene).fixations.count == len(rows)
    assert scene.dataset.observers.count() == 1


def test_looks_that_an_edit_joined_or_parted_count_once(scene, bring, tmp_path):
    rows = [f"p,scene,{at // 3},{9 * at + 5},9,200" for at in range(6)]
    for heading in ("trial", "block", "trial"):
        text = "\n".join([f"observer,image,{heading},x,y,duration_ms", *rows])
        (tmp_path / "trials.csv").write_text(text)
        bring(tmp_path / "trials.csv")
        assert fresh(scene).fixations.count == 6


def test_a_file_that_names_nobody_may_grow(dataset, scene, bring, tmp_path):
    other, text = add_sample(dataset, "other"), "image,x,y,duration_ms\nscene,5,6,200\n"
    for more in ("", "other,7,8,300\n"):
        (tmp_path / "anna.csv").write_text(text + more)
        bring(tmp_path / "anna.csv")
    assert (fresh(scene).fixations.count, fresh(other).fixations.count) == (1, 1)


def test_the_same_fixations_under_another_name_are_refused_unless_by_chance(scene, bring):
    bring(TRAIL)
    with pytest.raises(UserError, match="here already as those of O01"):
        bring([("S07", *row[1:]) for row in TRAIL])
    assert bring([("S08", *TRAIL[0][1:])])["added"] == 1


def test_a_spreadsheets_copy_adds_nothing_beside_the_export_or_after_it(scene, bring, tmp_path):
    (folder := tmp_path / "study").mkdir()
    write_export(folder / "a.csv", TRAIL)
    write_export(folder / "b.csv", [("7", "scene", *np.round(row[2:], 8)) for row in TRAIL])
    assert bring(folder)["added"] == 5
    assert bring(folder / "b.csv")["unchanged"] == 5


def test_a_stimulus_may_have_odd_spaces_in_its_name(dataset, bring):
    add_sample(dataset, name := "Screenshot  10.15\u202fAM")
    assert bring([("p", f"{name}.png", 5, 5, 100)])["added"] == 1


def test_two_spellings_in_one_export_are_one_observer_with_a_warning(scene, bring):
    outcome = bring([("007", "scene", 5, 5, 100), ("7", "scene", 9, 9, 200)])
    assert (outcome["observers"], fresh(scene).fixations.observers) == (1, 1)
    assert "leading zeros" in outcome["warnings"][0]


def test_a_number_that_two_samples_share_matches_neither(dataset):
    for name in ("07", "007", "08"):
        add_sample(dataset, name)
    found = match_samples(dataset, ["7", "07", "8"], {})
    assert [one and one.name for one in found.values()] == [None, "07", "08"]


def test_a_renamed_copy_of_a_file_that_names_nobody_adds_nothing(scene, bring, tmp_path):
    for name in ("first.csv", "first (1).csv"):
        (tmp_path / name).write_text("x,y,duration_ms\n5,6,200\n7,8,300\n")
        bring(tmp_path / name, matches={"": "scene"})
    assert (fresh(scene).fixations.count, scene.dataset.observers.count()) == (2, 1)


def test_a_folder_that_holds_one_file_twice_adds_it_once(scene, bring, tmp_path):
    (folder := tmp_path / "study").mkdir()
    for name in ("first.csv", "first (1).csv"):
        (folder / name).write_text("x,y,duration_ms\n5,6,200\n7,8,300\n")
    outcome = bring(folder, matches={"": "scene"})
    assert (outcome["added"], outcome["unchanged"], fresh(scene).fixations.count) == (2, 2, 2)


def test_raw_samples_detected_with_other_settings_replace_their_fixations(scene, bring, tmp_path):
    gaze = np.repeat([(5, 5), (60, 40), (5, 40)], (30, 15, 30), axis=0)
    gaze = gaze + np.random.default_rng(0).normal(0, 0.3, gaze.shape)
    lines = [f"{at * 20} {x:.1f} {y:.1f}" for at, (x, y) in enumerate(gaze)]
    path = tmp_path / "raw.asc"
    path.write_text("\n".join(["MSG 0 DISPLAY_COORDS 0 0 63 47", *lines]))
    assert bring(path, matches={"": "scene"})["added"] == 3
    assert bring(path, matches={"": "scene"})["unchanged"] == 3
    bring(path, DetectorSettings(min_duration_ms=400), matches={"": "scene"})
    assert fresh(scene).fixations.count == 2


def test_durations_in_the_wrong_unit_are_refused(scene, bring):
    with pytest.raises(UserError, match="unit of time"):
        bring([("participant-x", "scene.png", 10, 10, 0.25)])


def test_a_mistaken_match_moves_and_the_right_one_is_remembered(dataset, scene, bring):
    other, rows = add_sample(dataset, "other"), [("participant-x", "slide 1", 5, 5, 100)]
    with pytest.raises(UserError, match=r'No stimulus matches.*"slide 1"'):
        bring(rows)
    bring(rows, matches={"slide 1": "scene"})
    bring(rows, matches={"slide 1": "Other"})
    assert (fresh(scene).fixations, fresh(other).fixations.count) == (None, 1)
    assert match_samples(dataset, ["slide 1"], {}) == {"slide 1": other}


def test_trials_stand_for_stimuli_in_an_export_that_names_none(dataset, scene, bring, tmp_path):
    other, path = add_sample(dataset, "other"), tmp_path / "trials.csv"
    path.write_text("trial,x,y,duration_ms\n1,15,16,200\n2,17,18,300\n3,19,20,400\n")
    with pytest.raises(UserError, match='no stimulus "2"'):
        bring(path, matches={"2": "other"})
    second = stimuli_of(read_recording(path))[1]
    bring(path, matches={"": "scene", second: "other"})
    assert (fresh(scene).fixations.count, fresh(other).fixations.count) == (2, 1)


def test_no_name_is_stored_and_fixations_from_elsewhere_stay(dataset, scene, bring):
    set_fixations(scene, fixations(("O01", 1, 1, 100)), 2)
    bring()
    stored = fresh(scene).fixations
    assert set(stored.points().observer) == {"O01", "O02", "O03"}
    rows = [*dataset.observers.values(), *dataset.gaze_imports.values(), *dataset.jobs.values()]
    assert "participant" not in f"{rows} {blobs.read_bytes(stored.sha256)}"
    assert not dataset.gaze_imports.get().staging.exists()


def test_the_standings_follow_each_import_and_archived_sample(dataset, scene, bring):
    def counts():
        return sorted(one.fixations for one in observers.overview(dataset).standings)

    other = add_sample(dataset, "other")
    bring()
    assert counts() == [1, 2]
    bring([("participant-y", "other.png", 21, 21, 100)])
    assert counts() == [2, 2]
    dataset.samples.exclude(pk=other.pk).update(archived=True)
    assert counts() == [1]


def test_an_image_shown_in_other_proportions_is_pointed_out(scene, bring, tmp_path):
    path = tmp_path / "export.tsv"
    path.write_text(PRO_LAB.replace("a.png", "scene.png").replace("\t600\t", "\t400\t"))
    assert bring(path)["warnings"] == ["scene.png was shown in other proportions than scene has."]


def test_kept_names_are_shown_to_admins_alone(dataset, scene, bring, admin, reviewer, client_of):
    bring(keep_names=True)
    url = reverse("annotation:gaze", args=[dataset.pk])
    assert "participant-x" in client_of(admin).get(url).text
    assert "participant-x" not in client_of(reviewer).get(url).text


def test_the_stimuli_match_their_samples_again(dataset, admin, client_of):
    samples = [add_sample(dataset, name) for name in ("a", "a.png", "a_rgb", "Été 1")]
    response = client_of(admin).get(reverse("annotation:gaze_stimuli", args=[dataset.pk]))
    with zipfile.ZipFile(io.BytesIO(response.getvalue())) as archive:
        matched = match_samples(dataset, archive.namelist(), {})
        assert set(matched.values()) == set(samples)
        for name, sample in matched.items():
            shown = np.asarray(Image.open(archive.open(name)))
            assert (shown == sample.revision.scene().rgb()).all()


def test_the_command_asks_for_the_geometry_and_then_imports(dataset, scene, tmp_path, capsys):
    path = write_export(tmp_path / "export.csv", [*LOOKS, ("participant-y", "scene.png", 2, 2, 90)])
    table = ["--x", "x", "--y", "y", "--duration", "duration_ms", "--stimulus", "image"]
    command = ["gaze", path, "--dataset", "orchard", *table, "--space", "screen_px", "--json"]
    with pytest.raises(CommandError, match=r"export\.csv: .* not the screen's size"):
        call_command(*command)
    assert not dataset.gaze_imports.exists()
    call_command(*command, "--screen", "74", "48", "--placement", "fit", "--propose", "drawn")
    result = json.loads(capsys.readouterr().out)
    assert (result["added"], result["dropped"]) == (3, {"off_image": 1})
    assert result["masks"]["proposed"] == 1
    assert sorted(fresh(scene).fixations.points().x) == [5.25, 7, 40]
