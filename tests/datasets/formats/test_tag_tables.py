import unicodedata
from datetime import date

import pytest
from openpyxl import Workbook

from datasets.formats import table_rows
from datasets.formats.tag_tables import read_tag_table
from msod_site.errors import UserError

SAMPLES = {"00013": ["RGB/00013.jpg"], "café": ["RGB/café_rgb.PNG"], "00047": []}
CLEAN = "name,situation,site\n00013,light,Zürich\ncafé,shadow,\n"
TAGS = {"00013": {"situation": "light", "site": "zürich"}, "café": {"situation": "shadow"}}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", name="tags.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_tag_table(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", ",,\n\n")),
        "name   situation site\n00013  light  Zürich\ncafé   shadow\n",
        "sep=:\n" + CLEAN.replace(",", ":"),
        "Tags, by image; 2024\nFile,tags.csv\n\n" + CLEAN,
        ",File Name, SITUATION ,,Site\n0,13.0,Light\xa0,,ZÜRICH\n,,,,\n1,CAFÉ_RGB.png,shadow\n",
        'situation,site,id\nlight,Zürich,="00013"\nshadow,,C:\\data\\RGB\\café_rgb.png\n',
        unicodedata.normalize("NFD", CLEAN),
        CLEAN + CLEAN,
        ",Unnamed: 0,name,situation,site\n0,0,13,light,Zürich\n1,1,café,shadow,\n",
        '"X" "name" "situation" "site"\n"1" 1 13 "light" "Zürich"\n"4" 4 "café" "shadow" NA\n',
        CLEAN.replace("shadow,", "shadow,NA"),
    ],
)
def test_a_table_reads_the_same_however_it_was_typed(read, text):
    table = read(text)
    assert table.facets == ["situation", "site"]
    assert (table.match(SAMPLES).tags, table.match(SAMPLES).problems) == (TAGS, [])


def test_an_exports_table_gives_back_the_facets_that_it_renamed(read):
    table = read("name,subset,tag.name,tag.subset\n13,train,oak,pilot\n")
    assert table.match(SAMPLES).tags == {"00013": {"name": "oak", "subset": "pilot"}}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_table_reads_the_same_however_it_was_encoded(read, encoding):
    assert read(CLEAN, encoding).match(SAMPLES).tags == TAGS


@pytest.mark.parametrize(("site", "encoding"), [("são paulo", "cp1252"), ("阴影 室外", "gbk")])
def test_a_spreadsheet_in_its_own_code_page_keeps_its_letters(read, site, encoding):
    assert read(f"name,site\n13,{site}\n", encoding).rows[0].tags == {"site": site}


@pytest.mark.parametrize(("site", "encoding"), [("улица", "cp1251"), ("σκιερός", "cp1253")])
def test_another_code_page_is_refused_and_not_stored_garbled(read, site, encoding):
    with pytest.raises(UserError, match="UTF-8"):
        read(f"name,site\n13,{site}\n", encoding)


def test_a_whole_number_is_one_value_with_or_without_its_point(read):
    assert [row.tags["rig"] for row in read("id,rig\na,2\nb,2.0\nc,2.05\n").rows] == [
        "2",
        "2",
        "2.05",
    ]


def test_a_workbook_keeps_numbers_dates_and_merged_cells(tmp_path):
    workbook = Workbook()
    workbook.active.append(["About these tags"])
    sheet = workbook.create_sheet("Tags")
    for row in (["Field trip"], [], ["Image", "Day", "Lamps"], [13, date(2024, 5, 1), 2.0], [47.0]):
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    workbook.save(tmp_path / "tags.xlsx")
    assert read_tag_table(tmp_path / "tags.xlsx").match(SAMPLES).tags == {
        "00013": {"day": "2024-05-01", "lamps": "2"},
        "00047": {"day": "2024-05-01"},
    }
    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "tags.xlsx")
    with pytest.raises(UserError, match="Several sheets"):
        read_tag_table(tmp_path / "tags.xlsx")


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("", "tags.csv", "no header"),
        ("00013,light\n", "tags.csv", "no header"),
        ("id,file\n1,a.png\n", "tags.csv", "Line 1 has no facet"),
        ("name,site,Site\n1,a,b\n", "tags.csv", "Line 1 has two “site” columns"),
        ("name,site\n\n1,lab, east\n", "tags.csv", "Line 3 has more cells"),
        ('name,site\n1,"lab\n2,roof\n', "tags.csv", "Line 2 opens a quotation mark"),
        ("name,site\n1,lab\nname,scene\n2,indoor\n", "tags.csv", "Line 3 starts a second table"),
        (CLEAN, "tags.xlsx", "not a workbook"),
        (CLEAN, "tags.xls", "Save it as .xlsx"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(read, text, name, cause):
    with pytest.raises(UserError, match=cause):
        read(text, name=name)


def test_a_second_wider_table_does_not_hide_the_first(read):
    with pytest.raises(UserError, match="Line 4"):
        read("name,site,\n1,lab,\n,,\nname,scene,situation\n2,indoor,light\n")


def test_a_value_that_looks_like_a_heading_is_a_value(read):
    table = read("name,source,\n13,photo,a note\n47,scan,\n")
    assert table.match(SAMPLES).tags == {"00013": {"source": "photo"}, "00047": {"source": "scan"}}


def test_a_table_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(table_rows, "MAX_TABLE_BYTES", 10)
    with pytest.raises(UserError, match="the limit is"):
        read(CLEAN)


def test_the_file_column_names_samples_and_a_row_counter_is_no_facet(read):
    table = read("id,file,site\n13,café,lab\n")
    assert table.facets == ["site"]
    assert table.match(SAMPLES).tags == {"café": {"site": "lab"}}


def test_rows_that_cannot_be_used_are_listed_and_the_rest_apply(read):
    text = "name,situation,site\n13,light,lab\nlost,light\n00013,shadow,lab\n,normal\n47,#N/A\n"
    match = read(text).match(SAMPLES)
    assert match.tags == {"00013": {"site": "lab"}}
    assert match.problems == [
        "Line 3: “lost” matches no sample.",
        "Line 5 names no sample.",
        "Line 6: situation is the error #N/A.",
        "The situation of “00013” was not set: line 2 says “light” but line 4 says “shadow”.",
    ]


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("FIELD\\01.JPG", "field/01"),
        ("/data/forest/01_rgb.png", "forest/01"),
        ("forest/1", "forest/01"),
        ("street/02", "02"),
        ("007", "007"),
        ("take.2", "take.2"),
        ("01", None),
        ("7", None),
        ("urban/02", None),
        ("take.3", None),
    ],
)
def test_a_name_matches_only_where_it_is_unambiguous(read, name, sample):
    samples = {
        "field/01": ["field/01_rgb.jpg"],
        "forest/01": ["forest/01_rgb.jpg"],
        "02": ["street/02_rgb.jpg"],
        "007": [],
        "07": [],
        "take.2": [],
    }
    match = read(f"name,site\n{name},lab\n").match(samples)
    assert (list(match.tags), len(match.problems)) == (([sample], 0) if sample else ([], 1))
