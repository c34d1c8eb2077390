import gzip
import re
import shutil
from unittest.mock import Mock

import numpy as np
import pytest

from annotation.gaze.reading import (
    ColumnMap,
    DetectorSettings,
    UnknownTableError,
    detection,
    read_recording,
    table_preview,
    text,
)
from benchmarks._tracker_files import write_pro_lab
from msod_site.errors import UserError
from tests.annotation.gaze.reading import exports
from tests.annotation.gaze.reading.exports import ASC, PRO_LAB, table


@pytest.fixture
def saved(tmp_path):
    def save(content, name="export.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def listed(recording):
    names = ("observer", "stimulus", "x", "y", "start_ms", "duration_ms")
    return list(zip(*(getattr(recording, name).tolist() for name in names), strict=True))


PRO_LAB_FIXATIONS = [("Zoë", "a.png", 100.5, 50, -150, 200), ("Zoë", "a.png", 1300, 400, 100, 300)]


@pytest.mark.parametrize("format", exports.BY_FORMAT)
def test_each_fixation_counts_once_and_from_one_eye(saved, format):
    recording = read_recording(saved(exports.BY_FORMAT[format]))
    assert recording.format == format
    assert recording.duration_ms == pytest.approx([200, 300])


def test_a_fixation_that_began_before_its_stimulus_is_whole_and_starts_below_zero(saved):
    recording = read_recording(saved(PRO_LAB))
    assert listed(recording) == PRO_LAB_FIXATIONS
    assert recording.media_box.tolist() == [[40, 20, 800, 600]] * 2
    assert not recording.calibration.any()


def test_calibration_is_marked(saved):
    before_the_image = PRO_LAB.replace(PRO_LAB.splitlines()[3] + "\n", "")
    assert read_recording(saved(before_the_image)).calibration.tolist() == [True, False]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("100.5", "100,5"),
        lambda text: text.replace("100.5", "100,5").replace("\t", ";").encode("cp1252"),
        lambda text: text.replace("\t", ",").replace("1300", '"1,300.0"'),
        lambda text: "My study, day 2\n\n" + text + "\n\t\t\n",
        lambda text: text.replace("\n", "\t\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
        lambda text: text.replace("\ta\t", '\t"a\t', 1),
        lambda text: text + text,
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved, change):
    assert listed(read_recording(saved(change(PRO_LAB)))) == PRO_LAB_FIXATIONS


def test_a_workbook_reads_like_the_text(tmp_path):
    exports.write_workbook(tmp_path / "export.xlsx", "Title\n\n" + PRO_LAB)
    assert listed(read_recording(tmp_path / "export.xlsx")) == PRO_LAB_FIXATIONS


def test_a_workbook_whose_lines_were_never_cut_into_cells_reads_like_the_text(tmp_path):
    exports.write_workbook(
        tmp_path / "export.xlsx", " " + PRO_LAB.replace("\t", ",").replace("\n", "\n ")
    )
    assert listed(read_recording(tmp_path / "export.xlsx")) == PRO_LAB_FIXATIONS


@pytest.mark.parametrize("rounded", ["1.67041E+18", '"1,67041E+18"'])
def test_a_clock_that_a_spreadsheet_rounded_is_not_believed(saved, rounded):
    recording = read_recording(
        saved(re.sub(r"\d{19}", rounded, exports.BY_FORMAT["pupil-cloud-surface"]))
    )
    assert recording.start_ms.tolist() == [0, 200]
    assert "rounded its times" in recording.notices[0]


@pytest.mark.parametrize("blank", ["", "  ", "\t\t"])
def test_a_blank_line_does_not_split_a_fixation(saved, blank):
    content = exports.BY_FORMAT["smi-begaze-samples"].replace("\n400", f"\n{blank}\n400")
    assert read_recording(saved(content)).duration_ms.tolist() == [200, 300]


@pytest.mark.parametrize("name", ["Vië Gôdô-Tiçmégö", "辩窖烩缎"])
def test_names_in_utf_8_are_not_taken_for_another_encoding(saved, name):
    content = "observer,x,y,duration_ms\n" + f"{name},10.5,20.5,200\n" * 50
    assert set(read_recording(saved(content)).observer) == {name}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x;y;duration_ms\n10;20;1,234\n", "Line 2: “1,234” under “duration_ms” could be"),
        ("x;y;duration_ms\n10;20;400\n10;20;1.234\n", "Line 3: “1.234”"),
        ("x,y,duration_ms\n10,5,20,5,200\n", "Line 2 has more cells"),
        ("x,y,duration_ms\n10,20,200\nten,20,200\n", "Line 3: “ten” under “x” is not a number"),
        ("x,y,duration_ms\n10,20,200\n10,20\n", "Line 3: the fixation's duration is missing"),
        ("x,y,x,duration_ms\n10,20,30,200\n", "Several columns are headed “x”"),
        ("x,y,duration_ms\n", "no rows"),
        ("", "empty"),
        (table("Time|LGazePos2dx|LGazePos2dy\n1.48188E+15|0.5|0.5"), "Line 2: a spreadsheet has"),
        (PRO_LAB.replace("Fixation\t", "Blink\t"), "no fixations. .* only: Blink, Saccade"),
        (ASC + "EFIX L 1700 18", "cut short"),
    ],
)
def test_an_ambiguous_or_damaged_file_is_refused_with_the_cause(saved, content, cause):
    with pytest.raises(UserError, match=f"export.txt: .*{cause}"):
        read_recording(saved(content))


def test_blocks_of_a_large_file_join_up(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 70_000)
    written = write_pro_lab(tmp_path / "big.tsv", 2_500_000, ["a.png"], encoding="utf-16")
    recording = read_recording(tmp_path / "big.tsv")
    found = len(recording), recording.duration_ms.sum(), len(set(recording.observer))
    assert found == written
    assert written.observers == 2


def test_a_stimulus_shown_twice_is_timed_from_each_onset(saved):
    rows = [(0, "a", 1), (6000, "b", 2), (12000, "a", 3), (12500, "a", 4)]
    header = "RecordingTimestamp|MediaName|FixationIndex|GazeEventDuration|"
    lines = [header + "FixationPointX (MCSpx)|FixationPointY (MCSpx)"]
    lines += [f"{time}|{name}|{index}|200|5|5" for time, name, index in rows]
    recording = read_recording(saved(table("\n".join(lines))))
    assert recording.start_ms.tolist() == [0, 0, 0, 500]
    assert recording.trial[0] != recording.trial[2] == recording.trial[3]


def test_eyelink_messages_give_the_picture_its_place_and_its_onset(saved):
    recording = read_recording(saved(ASC, "s01.asc"))
    assert listed(recording)[0] == ("s01", "pictures/a b.png", -100.5, 50, 0, 200)
    assert np.isnan(recording.x[1])
    assert recording.media_box[0].tolist() == [112, 84, 800, 600]
    assert recording.screen == (1024, 768)


@pytest.mark.parametrize("message", ["!V TRIAL_VAR picture b.jpg", "!V IMGLOAD FILL b.jpg"])
def test_an_eyelink_picture_may_be_named_after_its_trial(saved, message):
    late = ASC.replace("!V IMGLOAD CENTER pictures/a b.png", "ready") + f"MSG 1700 {message}\n"
    recording = read_recording(saved(late))
    assert recording.stimulus.tolist() == ["b.jpg"] * 2
    assert recording.start_ms.tolist() == [4, 250]


def test_data_viewers_column_of_file_names_is_the_stimulus(saved):
    recording = read_recording(saved(exports.BY_FORMAT["eyelink-dataviewer"], "report.xls"))
    assert recording.stimulus.tolist() == ["a.png", "b.png"]


def test_eyelink_gaze_after_the_screen_is_cleared_is_on_no_picture(saved):
    cleared = ASC.replace("EFIX L 1250", "MSG 1240 !V CLEAR 128 128 128\nEFIX L 1250")
    assert read_recording(saved(cleared)).stimulus.tolist() == ["pictures/a b.png", ""]


def test_eyelink_uses_the_right_eye_only_if_the_left_has_no_fixation(saved):
    unannounced = ASC.replace("START 1000 LEFT RIGHT SAMPLES EVENTS\n", "")
    assert read_recording(saved(unannounced)).duration_ms.tolist() == [200, 300]
    assert read_recording(saved(ASC.replace("EFIX L", "EBLINK L"))).duration_ms.tolist() == [192]


def test_data_viewer_keeps_the_trials_after_a_change_of_eye(saved):
    content = exports.BY_FORMAT["eyelink-dataviewer"].replace("RIGHT", "LEFT", 1)
    assert read_recording(saved(content)).duration_ms.tolist() == [200, 300]


@pytest.mark.parametrize(
    "header",
    [
        "Recording timestamp|Eye movement type|Eye movement type index|Gaze event duration|"
        "Gaze point X|Gaze point Y",
        "RecordingTimestamp|GazeEventType|FixationIndex|GazeEventDuration|"
        "GazePointX (ADCSpx)|GazePointY (ADCSpx)",
    ],
)
def test_tobiis_own_fixations_count_even_without_their_points(saved, header):
    rows = ["0|Fixation|1|200|9|20", "100|Fixation|1|200|11|20", "250|Fixation|2|300|30|40"]
    recording = read_recording(saved(table("\n".join([header, *rows]))))
    assert [row[2:] for row in listed(recording)] == [(10, 20, 0, 200), (30, 40, 250, 300)]


def test_rows_of_any_table_that_repeat_a_fixation_count_once(saved):
    rows = [f"mean.png,{start},10,20,200" for start in (0, 50, 100, 150, 400)]
    recording = read_recording(saved("\n".join(["image,start_ms,x,y,duration_ms", *rows])))
    assert recording.start_ms.tolist() == [0, 400]


def test_without_times_rows_count_once_only_if_most_of_them_repeat(saved):
    header, first, second = "x,y,duration_ms\n", "10,20,200\n", "30,40,300\n"
    assert len(read_recording(saved(header + first * 4 + second * 6))) == 2
    assert len(read_recording(saved(header + first * 2 + second))) == 3


def test_pupil_files_of_one_name_are_not_one_observer(saved):
    contents = exports.CORE_SURFACE, exports.CORE_SURFACE.replace("0.25", "0.35")
    read = [read_recording(saved(each, "fixations_on_surface_a.csv")) for each in contents]
    assert read[0].observer[0] != read[1].observer[0]


def test_matlab_positions_count_from_one(tmp_path):
    exports.write_osie(tmp_path / "fixations.mat")
    recording = read_recording(tmp_path / "fixations.mat")
    assert listed(recording) == [("1", "a.jpg", 10.5, 20, 0, 200), ("2", "a.jpg", 30, 40, 0, 300)]
    assert recording.corner == 0.5


@pytest.mark.parametrize(
    "header",
    [
        "gaze_timestamp,norm_pos_x,norm_pos_y",
        "Recording timestamp,Gaze point X,Gaze point Y,Gyro X",
    ],
)
def test_a_head_worn_cameras_raw_samples_are_refused(saved, header):
    with pytest.raises(UserError, match="head-worn camera"):
        read_recording(saved(f"{header}\n1,2,3\n"))


def test_a_head_worn_camera_is_refused_unless_asked_for(saved):
    path = saved(exports.CORE_CAMERA)
    with pytest.raises(UserError, match="head-worn camera"):
        read_recording(path)
    assert read_recording(path, head_worn=True).space == "camera"


def test_glasses_that_were_mapped_onto_snapshots_are_read_there(saved):
    content = table("""
Recording media name|Eye movement type|Gaze event duration|Eye movement type index|\
Fixation point X|Fixation point Y|Mapped fixation X [wall]|Mapped fixation Y [wall]|\
Mapped fixation X [desk]|Mapped fixation Y [desk]
scene.mp4|Fixation|200|1|900|500|10|20||
scene.mp4|Fixation|300|2|900|500|||30|40
""")
    recording = read_recording(saved(content))
    assert [row[1:4] for row in listed(recording)] == [("wall", 10, 20), ("desk", 30, 40)]


def test_an_export_folder_gives_each_observers_surface_once(saved, tmp_path):
    for observer in ("p1", "p2"):
        saved(exports.CORE_CAMERA, f"study/{observer}/exports/000/fixations.csv")
        name = f"study/{observer}/exports/000/surfaces/fixations_on_surface_a.csv"
        saved(exports.CORE_SURFACE, name)
    saved("key,value\nversion,3\n", "study/export_info.csv")
    archive = shutil.make_archive(tmp_path / "study", "zip", tmp_path / "study")
    recording = read_recording(tmp_path / archive)
    assert [row[:2] for row in listed(recording)] == [("p1", "a")] * 2 + [("p2", "a")] * 2
    assert (recording.space, recording.origin) == ("media_norm", "bottom_left")


def test_gazepoints_pair_of_files_is_counted_once(saved, tmp_path):
    saved(exports.GAZEPOINT, "result/User 1_all_gaze.csv")
    saved(exports.GAZEPOINT, "result/User 1_fixations.csv")
    assert listed(read_recording(tmp_path / "result")) == [
        ("User 1", "a.png", 0.25, 0.5, 0, 200),
        ("User 1", "a.png", 0.5, 0.75, 250, 300),
    ]


def test_any_table_is_read_through_a_map_of_its_columns(saved):
    path = saved("Versuch 3\nsubject;links;oben;von;bis\nP1;0,25;0,5;0,1;0,3\n")
    with pytest.raises(UnknownTableError):
        read_recording(path)
    preview = table_preview(path)
    assert preview.headers == ["subject", "links", "oben", "von", "bis"]
    assert preview.guess == {"observer": "subject"}
    columns = ColumnMap("links", "oben", "", "von", "bis", "subject", time_unit="s")
    assert listed(read_recording(path, columns=columns)) == [("P1", "", 0.25, 0.5, 100, 200)]


TARGETS = [(400, 300), (1400, 300), (900, 800)]


def simulated_gaze(rate):
    """500 ms on each target, with a short loss of tracking in the second."""
    gaze = np.repeat(TARGETS, rate // 2, axis=0).astype(float)
    gaze += np.random.default_rng(0).normal(0, 3, gaze.shape)
    gaze[rate * 3 // 4 :][: rate // 20] = np.nan
    return enumerate(gaze)


def test_raw_samples_go_through_the_detector_whose_settings_are_recorded(saved):
    rows = [f"{at * 8333}\t{x / 1920}\t{y / 1080}" for at, (x, y) in simulated_gaze(120)]
    content = "\n".join(["Time\tLGazePos2dx\tLGazePos2dy", *rows]).replace("nan", "-1")
    recording = read_recording(saved(content), detector=DetectorSettings(min_duration_ms=80))
    positions = np.column_stack([recording.x * 1920, recording.y * 1080])
    assert positions == pytest.approx(np.array(TARGETS), abs=3)
    assert recording.duration_ms == pytest.approx([500] * 3, abs=30)
    assert {"method": "I2MC", "min_duration_ms": 80}.items() <= recording.detector.items()


def test_the_detector_gives_one_answer_and_reports_its_progress(saved, monkeypatch):
    monkeypatch.setattr(detection, "_SLOT_MS", 250)
    rows = [f"{at * 20}\t{x}\t{y}" for at, (x, y) in simulated_gaze(50)]
    path, reporter = saved("\n".join(["START 0 LEFT SAMPLES", *rows]).replace("nan", ".")), Mock()
    first = read_recording(path, reporter=reporter)
    assert listed(read_recording(path)) == listed(first)
    assert first.x == pytest.approx([x for x, _ in TARGETS], abs=3)
    done = [call.args[0] for call in reporter.progress.call_args_list]
    assert done == pytest.approx([0, 1 / 3, 1], abs=0.02)


def test_perfectly_still_gaze_is_one_fixation(saved):
    rows = [f"{at * 10}\t500\t400" for at in range(100)]
    recording = read_recording(saved("\n".join(["START 0 LEFT SAMPLES", *rows])))
    assert (recording.x.tolist(), recording.y.tolist()) == ([500], [400])


def test_samples_too_broken_for_any_window_hold_no_fixations(saved):
    rows = [f"{at * 10}\t{500 + at % 3}\t400" for at in range(200) if at % 30 < 10]
    with pytest.raises(UserError, match="no fixations"):
        read_recording(saved("\n".join(["START 0 LEFT SAMPLES", *rows])))


def test_an_asc_file_without_events_goes_through_the_detector(saved):
    rows = [f"{1000 + at * 4}\t{x:.1f}\t{y:.1f}\t900" for at, (x, y) in simulated_gaze(250)]
    content = "\n".join(["START 1000 LEFT SAMPLES", *rows]).replace("nan", ".")
    assert read_recording(saved(content)).x == pytest.approx([x for x, _ in TARGETS], abs=3)


@pytest.mark.parametrize(
    ("header", "row", "rate"),
    [
        ("Time|Type|Trial|L POR X [px]|L POR Y [px]", "{us}|SMP|1|{x}|{y}", 50),
        ("Recording timestamp|Gaze point X|Gaze point Y", "{ms}|{x}|{y}", 60),
        ("RecordingTimestamp|GazePointX (ADCSpx)|GazePointY (ADCSpx)", "{ms}|{x}|{y}", 30),
        (
            "system_time_stamp|left_gaze_point_on_display_area_x|left_gaze_point_on_display_area_y",
            "{us}|{x_norm}|{y_norm}",
            600,
        ),
        (
            "Time|LGazePos2dx|LGazePos2dy|RGazePos2dx|RGazePos2dy",
            "{us}|-1|-1|{x_norm}|{y_norm}",
            300,
        ),
        ("gaze_timestamp|x_norm|y_norm", "{s}|{x_norm}|{y_norm}", 200),
    ],
)
def test_each_vendors_raw_samples_have_their_own_unit_of_time(saved, header, row, rate):
    lines = [header]
    for at, (x, y) in simulated_gaze(rate):
        times = {"s": at / rate, "ms": round(at * 1e3 / rate), "us": round(at * 1e6 / rate)}
        lines.append(row.format(**times, x=x, y=y, x_norm=x / 1920, y_norm=y / 1080))
    recording = read_recording(saved(table("\n".join(lines))))
    assert recording.start_ms == pytest.approx([0, 500, 1000], abs=70)


def test_pro_lab_without_the_medias_place_or_durations_uses_what_it_has(saved):
    content = table("""
Recording timestamp [ms]|Eye movement type|Fixation point X [DACS px]|Fixation point Y [DACS px]|\
Fixation point X [MCS norm]|Fixation point Y [MCS norm]
0|Fixation|900|500|0,25|0,5
100|Fixation|900|500|0,25|0,5
200|Saccade||||
300|Fixation|950|500|0,75|0,5
""")
    recording = read_recording(saved(content))
    assert recording.space == "media_norm"
    assert [row[2:] for row in listed(recording)] == [(0.25, 0.5, 0, 200), (0.75, 0.5, 300, 100)]
