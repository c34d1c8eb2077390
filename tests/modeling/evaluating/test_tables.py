import csv
import io
from xml.etree import ElementTree

import pytest

from modeling.evaluating.tables import Cell, Column, Mark, Row, Source, Table, write_table
from msod_site.errors import UserError

NAME = r"=[a]_b & $5 \input{x} 50% <i>$"
LEAK = Mark("leaky", "it saw them.", disqualifies=True)
TABLE = Table(
    "Scores #1",
    [Column("MAE", group="RGB²"), Column("Gain", group="RGB²")],
    [
        Row(NAME, [Cell(0.1234, (0.1, 0.2)), Cell(-0.05, format="+.1%")]),
        Row("Other", [Cell(0.2, deviation=0.01), Cell(None)]),
        Row("Marked", [Cell(0.0), Cell(0.5)], [LEAK]),
    ],
    Source([("my_set@1", "ab" * 32)], "F has β² = 0.3."),
).with_best([True, False])


def test_the_best_is_never_a_disqualified_or_an_only_score():
    assert [[cell.best for cell in row.cells] for row in TABLE.rows] == [
        [True, False],
        [False, False],
        [False, False],
    ]


def test_csv_has_plain_numbers_no_formula_and_the_source_on_every_row():
    first, other, marked = csv.DictReader(
        io.StringIO(write_table(TABLE, "csv").decode("utf-8-sig"))
    )
    assert first["Method"] == f"'{NAME}"
    assert [first[f"RGB² {key}"] for key in ("MAE", "MAE high", "Gain")] == [
        "0.1234",
        "0.2",
        "-0.05",
    ]
    assert (other["RGB² MAE SD"], other["RGB² Gain"], marked["Marks"]) == ("0.01", "", "leaky")
    assert (marked["Version hash"], marked["Conventions"]) == ("ab" * 32, "F has β² = 0.3.")


def test_latex_is_booktabs_with_peoples_text_escaped():
    text = write_table(TABLE, "tex").decode("ascii")
    name = r"={[}a{]}\_b \& \$5 \textbackslash{}input\{x\} 50\% \textless{}i\textgreater{}\$"
    assert rf"{name} & \textbf{{0.123}} & $-$5.0\% \\" in text
    for part in (r"\toprule", r"\cmidrule(lr){2-3}", r"Scores \#1", r"my\_set@1, hash abab"):
        assert part in text


def test_svg_keeps_text_as_text_and_the_same_table_gives_the_same_pdf():
    texts = set(ElementTree.fromstring(write_table(TABLE, "svg")).itertext())
    assert {NAME, "Marked [leaky]", "Leaky: it saw them.", "0.200 (0.010)"} <= texts
    assert any("ab" * 32 in text for text in texts)
    pdf = write_table(TABLE, "pdf")
    assert pdf.startswith(b"%PDF")
    assert pdf == write_table(TABLE, "pdf")
    with pytest.raises(UserError, match="Choose from csv, tex, svg, pdf"):
        write_table(TABLE, "doc")
