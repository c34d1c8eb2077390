import io
import json

import pytest
from django.core.management import CommandError, call_command

from annotation.gaze.reading import read_recording


def fixations(*arguments):
    out = io.StringIO()
    call_command("fixations", *arguments, "--json", stdout=out)
    return json.loads(out.getvalue())


def test_real_exports_give_the_expected_answers(real_data):
    for entry in json.loads((real_data / "gaze/expected.json").read_text())["files"]:
        if not entry["n_fixations"]:
            continue
        found = fixations(real_data / "gaze" / entry["path"])
        one_eye = next(iter(entry.get("per_eye", {}).values()), entry)
        assert found["fixations"] == one_eye["n_fixations"], entry["path"]
        assert found["total_duration_ms"] == pytest.approx(one_eye["total_duration_ms"])
        for key in ("format", "observers", "first_fixation"):
            assert found[key] == entry[key], entry["path"]
        assert (found["stimuli"] or [])[:5] == (entry["stimuli"] or [])[:5]
        assert len(found["stimuli"] or []) == (entry["n_stimuli"] or 0)


def test_the_real_pro_lab_export_puts_four_fixations_on_its_image(real_data):
    recording = read_recording(real_data / "gaze/tobii_prolab_tsv")
    on_image = recording.stimulus == "chimsky.png"
    left, top, width, height = recording.media_box[on_image][0]
    first = (recording.x[on_image][0] - left) / width, (recording.y[on_image][0] - top) / height
    assert on_image.sum() == 4
    assert first == pytest.approx((0.496, 0.460), abs=0.001)


def test_an_unknown_table_says_which_options_map_it(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("across,down,seconds\n10,20,0.25\n")
    with pytest.raises(CommandError, match="--x, --y"):
        fixations(path)
    found = fixations(path, "--x=across", "--y=down", "--duration=seconds", "--time-unit=s")
    assert (found["fixations"], found["total_duration_ms"]) == (1, 250)
