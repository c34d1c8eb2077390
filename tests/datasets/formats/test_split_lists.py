import pytest

from datasets.formats.split_lists import read_lists
from msod_site.errors import UserError

SAMPLES = [
    (name, "", name) for name in ("0", "1", "17", "pond", "lake", "img", "a  b", "图片（1）")
]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,17.png\n1,pond.png", ["17", "pond"]),
        ("5    17.png\n6    pond.png", ["17", "pond"]),
        ("5,pond", ["pond"]),
        ("pond\nimg\nlake", ["pond", "img", "lake"]),
        ("pond,rgb\nlake,nir", ["pond", "lake"]),
        ("pond 0.5\nlake 0.25", ["pond", "lake"]),
        (",0\n0,17\n1,pond", ["17", "pond"]),
        ('"","x"\n"1","17"', ["17"]),
        ("17,shadow\npond,1\nlake.png 0", ["17", "pond", "lake"]),
        ("17 gt/17_seg.png\npond.jpg\tgt/pond_seg.png", ["17", "pond"]),
        ("1.700000000000000000e+01\n   1.0000000e+00", ["17", "1"]),
        ("name\na  b\n图片（1）", ["a  b", "图片（1）"]),
    ],
)
def test_row_numbers_and_classes_are_told_from_names(text, names):
    assert list(read_lists({"train.csv": text.encode()}, SAMPLES)) == names


@pytest.mark.parametrize(
    "line", ["0,17", "0,1,17", "1,pond", "pond,lake", "pond lake 17", "pond.png lake.png 17.png"]
)
def test_a_line_that_names_several_samples_is_refused(line):
    with pytest.raises(UserError, match="Name one on each line"):
        read_lists({"train.txt": line.encode()}, SAMPLES)


@pytest.mark.parametrize("line", ["1,lost.png", "1,lost_1.png", "99,1", "3 pond.png"])
def test_a_row_number_or_a_class_never_stands_in_for_a_missing_sample(line):
    with pytest.raises(UserError, match="name no sample"):
        read_lists({"train.txt": line.encode()}, SAMPLES)


def test_a_workbook_is_refused_with_what_to_do():
    with pytest.raises(UserError, match="as CSV"):
        read_lists({"splits.xlsx": b"PK\3\4"}, SAMPLES)
