from collections import Counter

import numpy as np
import pytest
from django.core.management import CommandError

from datasets import curation, tags
from datasets.catalogue import create_dataset
from datasets.formats.exports.contents import record, version_hash
from datasets.formats.split_lists import list_files, read_lists
from datasets.models import Revision
from datasets.versions.leaks import seen_among
from datasets.versions.manifest import entries_of, find_version
from msod_site.errors import UserError
from tests.factories import add_sample, box, freeze, texture


def grow(dataset, names, **options):
    return [add_sample(dataset, str(name), mask=box(), nir=None, **options) for name in names]


def looks_like(sample, *pictures):
    """Give it a view of each numbered picture, a few bits from every other view of that one."""
    views = [bytes([sample.pk % 256]) + np.random.default_rng(n).bytes(31) for n in pictures]
    Revision.objects.filter(sample=sample).update(fingerprints=[view.hex() for view in views])


def subsets(reference="orchard"):
    return dict(find_version(reference).entries.values_list("name", "subset"))


def write_lists(folder, **lists):
    for subset, lines in lists.items():
        (folder / f"{subset}.txt").write_text("".join(f"{line}\n" for line in lines))
    return folder


def test_the_hash_follows_the_content_and_not_the_database(dataset):
    other = create_dataset("other")
    grow(dataset, "abcd")
    grow(other, "dcba")
    assert freeze(dataset).hash == freeze(other).hash
    tags.set_tags(other, other.samples.filter(name="a"), {"scene": "indoor"})
    assert freeze(dataset).hash != freeze(other).hash
    assert [str(find_version(name)) for name in ("Other", "other@1")] == ["other@2", "other@1"]
    assert other.audit.filter(topic="version").count() == 2


def test_unlabelled_samples_join_on_request_or_when_there_are_no_others(dataset):
    add_sample(dataset, "bare")
    assert freeze(dataset).size == 1
    add_sample(dataset, "nothing-salient", mask=box() * 0)
    assert [entry.name for entry in freeze(dataset).entries.all()] == ["nothing-salient"]
    both = freeze(dataset, "1:0:0", unlabelled=True)
    assert (both.counts["train"], both.labelled["train"]) == (2, 1)


def test_fixations_alone_are_worth_freezing_and_their_sigma_is_hashed(dataset, varied):
    first = freeze(dataset, "0:0:1")
    assert (first.size, first.labelled["test"], first.gazed["test"]) == (4, 3, 1)
    dataset.samples.get(name="gazed").fixation_sets.update(sigma=4)
    assert freeze(dataset, "0:0:1").hash != first.hash


def test_the_preview_of_a_filter_is_what_gets_frozen(dataset, msod):
    grow(dataset, range(4), tags={"scene": "indoor", "situation": "light"})
    grow(dataset, range(4, 6), tags={"scene": "indoor", "situation": "shadow"})
    grow(dataset, ["outside"], tags={"scene": "outdoor"})
    add_sample(dataset, "bare", tags={"scene": "indoor"})
    options = ["orchard", "--filter", "scene=Indoor", "--ratio", "1:0:1"]
    plan = msod("freeze", *options, "--preview")
    assert plan["by_tag"]["situation"] == {"light": [2, 0, 2], "shadow": [1, 0, 1]}
    assert plan["left_out"] == 1 and not dataset.versions.exists()
    assert list(msod("freeze", *options)["counts"].values()) == plan["counts"] == [3, 0, 3]


def test_a_new_version_keeps_the_split_and_refuses_another_unless_told_to_resplit(dataset, msod):
    grow(dataset, range(4))
    msod("freeze", "orchard", "--ratio", "1:1:2", "--seed", 7)
    grow(dataset, range(4, 8))
    assert msod("freeze", "orchard")["counts"] == {"train": 2, "val": 2, "test": 4}
    assert subsets("orchard@1").items() < subsets().items()
    assert msod("freeze", "orchard", "--ratio", "0.25/0.25/0.5")["kept"] == 8
    for other in (["--ratio", "5:1:4"], ["--seed", 0], ["--folds", 2]):
        with pytest.raises(CommandError, match=r"was split 0.25:0.25:0.5 with seed 7.*re-split"):
            msod("freeze", "orchard", *other)
    assert msod("freeze", "orchard", "--ratio", "1:0:0", "--resplit")["counts"]["train"] == 8
    assert msod("freeze", "orchard")["counts"]["train"] == 8


def test_a_sample_that_sat_out_a_version_keeps_its_side_and_draws_its_copy(dataset, msod):
    grow(dataset, range(6))
    msod("freeze", "orchard", "--ratio", "2:0:1")
    before = subsets()
    away = next(name for name in before if before[name] == "test")
    curation.set_archived(dataset.samples.exclude(name=away), True)
    msod("freeze", "orchard")
    curation.set_archived(dataset.samples.all(), True)
    grow(dataset, ["copy"], rgb=texture(away))
    assert msod("freeze", "orchard")["counts"]["test"] == 1
    curation.set_archived(dataset.samples.all(), False)
    msod("freeze", "orchard")
    assert subsets() == before | {"copy": "test"}


def test_near_duplicates_and_sites_stay_on_one_side_by_default(dataset, msod):
    tags.add_values(dataset, "site", ["barn", "pond"])
    for number, sample in enumerate(grow(dataset, range(6))):
        looks_like(sample, number % 2)
    for site in ("barn", "pond"):
        grow(dataset, [f"{site}{n}" for n in range(3)], tags={"site": site})
    assert msod("freeze", "orchard", "--ratio", "1:0:1")["warnings"] == []
    side = subsets()
    for group in ("024", "135", ["barn0", "barn1", "barn2"], ["pond0", "pond1", "pond2"]):
        assert len({side[name] for name in group}) == 1
    loose = ["--no-group-duplicates", "--group-by", "--ratio", "1:1:1", "--resplit"]
    made = msod("freeze", "orchard", *loose)
    assert set(made["counts"].values()) == {4} and "The split leaks" in made["warnings"][0]
    with pytest.raises(CommandError, match="already on two sides"):
        msod("freeze", "orchard", "--group-duplicates")


def test_sites_that_arrive_after_a_version_are_kept_whole_or_warned_of(dataset, msod):
    grow(dataset, "ab")
    msod("freeze", "orchard", "--ratio", "1:0:1")
    tags.add_values(dataset, "site", ["barn", "pond"])
    tags.add_values(dataset, "group", ["first", "second"])
    tags.set_tags(dataset, dataset.samples.all(), {"group": "first"})
    for site in ("barn", "pond"):
        grow(dataset, [f"{site}{n}" for n in range(2)], tags={"site": site})
    (warning,) = msod("freeze", "orchard")["warnings"]
    assert "1 group of one group" in warning and find_version("orchard").split["group_by"] == [
        "site"
    ]
    assert subsets()["barn0"] == subsets()["barn1"] != subsets()["pond0"]


def test_numbers_as_postgresql_returns_them_give_the_same_hash():
    def hashed(zero, no_data):
        spec = {"cube": {"offsets": [zero], "no_data": no_data}}
        return version_hash([record("a", "test", spec, None, {})])

    assert hashed(-0.0, -3.4028235e38) == hashed(0.0, -34028235 * 10**31) != hashed(0.0, 0.0)


def test_a_new_sample_that_resembles_two_sides_is_left_out(dataset, msod):
    for number, sample in enumerate(grow(dataset, "ab")):
        looks_like(sample, number)
    msod("freeze", "orchard", "--ratio", "1:0:1")
    looks_like(*grow(dataset, ["between"]), 0, 1)
    assert "1 new sample (between)" in msod("freeze", "orchard")["warnings"][0]
    assert subsets() == subsets("orchard@1")


def test_each_fold_is_a_version_and_every_sample_is_tested_once(dataset, msod):
    grow(dataset, range(8))
    made = msod("freeze", "orchard", "--folds", 4)["folds"]
    assert [fold["counts"] for fold in made] == [{"train": 4, "val": 2, "test": 2}] * 4
    tested = Counter(n for f in made for n, s in subsets(f["version"]).items() if s == "test")
    assert tested == dict.fromkeys(map(str, range(8)), 1)
    grow(dataset, ["new"])
    for old, new in zip(made, msod("freeze", "orchard")["folds"], strict=True):
        assert subsets(old["version"]).items() < subsets(new["version"]).items()
    with pytest.raises(CommandError, match="fill only 9 of 10 folds"):
        msod("freeze", "orchard", "--folds", 10, "--resplit")


def test_published_lists_are_taken_exactly_with_a_warning_where_they_leak(dataset, msod, tmp_path):
    grow(dataset, ["a", "b", "unlisted"])
    add_sample(dataset, "c", rgb=texture("a"))
    write_lists(tmp_path, train=["a_nir", "a_rgb"], valid=["0/B.png"], test=["c.jpg"])
    made = msod("freeze", "orchard", "--lists", tmp_path)
    assert subsets() == {"a": "train", "b": "val", "c": "test"}
    assert "a in train and c in test" in made["warnings"][0]
    assert find_version("orchard").leaks == [{"train": ["a"], "test": ["c"]}]
    assert msod("freeze", "orchard", "--unlabelled")["kept"] == 3
    with pytest.raises(CommandError, match="move 2 frozen samples"):
        msod("freeze", "orchard", "--lists", write_lists(tmp_path, train=["c"], test=["a"]))


SAMPLES = [("0_0_77", "x", "0_0_77"), ("sea view", "x", "sea view")]
SAMPLES += [("day_01", "/d/day", "01"), ("night_01", "/d/night", "01"), ("0042", "", "0042")]


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"MSRA-B/0_0_77.jpg MSRA-B/0_0_77.png\n", "0_0_77"),
        (b"# Training\r\n\r\nC:\\data\\Sea View.JPG\r\n", "sea view"),
        ("0_0_77.png\t1\n".encode("utf-16"), "0_0_77"),
        (b'\xef\xbb\xbf"0_0_77.jpg","0_0_77.png"', "0_0_77"),
        (b"night/rgb/01.png", "night_01"),
        (b"images/sea view.jpg masks/sea view.png", "sea view"),
        (b"0_0_77 gt/0_0_77.png", "0_0_77"),
        (b"42\r\n", "0042"),
    ],
)
def test_a_list_is_read_as_people_write_it(data, name):
    assert read_lists({"MSRA_train.lst": data}, SAMPLES) == {name: "train"}


def test_a_table_gives_names_and_subsets_by_its_headings():
    indexed = b",Mask,File name\r\n0,gt.png,sea view.jpg\r\n"
    assert read_lists({"train.csv": indexed}, [*SAMPLES, ("0", "", "0")]) == {"sea view": "train"}
    whole = b"split;id;image\nTraining;1;0_0_77.jpg\nvalid;2;day/01.png\n"
    assert read_lists({"splits.csv": whole}, SAMPLES) == {"0_0_77": "train", "day_01": "val"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"train.txt": b"0_0_77\nlost.png"}, 'train.txt: .* line 2, "lost.png"'),
        ({"train.txt": b"01.png"}, "could be any of day_01, night_01"),
        ({"train.txt": b"1"}, "could be any of day_01, night_01"),
        ({"train.txt": b"42,lost.png"}, "name no sample"),
        ({"train.txt": b"0_0_77", "test.txt": b"0_0_77"}, "also listed for train"),
        ({"trainval.txt": b"0_0_77"}, "must say one of train"),
        ({"train.txt": b"\n"}, "name no sample"),
        ({"train.txt": b"0_0_77 copy.png"}, "name no sample"),
        ({"all.csv": b"name,subset\n0_0_77,spare"}, "Line 2 must give its subset"),
    ],
)
def test_a_list_that_is_not_exact_is_refused(files, cause):
    with pytest.raises(UserError, match=cause):
        read_lists(files, SAMPLES)


def test_the_papers_lists_give_its_members(real_data):
    files = list_files([real_data / "rgbn-sod-splits"])
    names = {line[:-4] for data in files.values() for line in data.decode().split()}
    members = read_lists(files, [(name, "", name) for name in names])
    assert Counter(members.values()) == {"train": 390, "val": 78, "test": 312}
    assert (members["light_0000"], members["light_0018"]) == ("train", "val")


def test_an_image_is_seen_through_a_copy_or_a_near_duplicate_in_another_dataset(dataset):
    other = create_dataset("other")
    looks_like(grow(dataset, ["source", "original"])[0], 1)
    grow(other, ["copy"], rgb=texture("original"))
    for sample, picture in zip(grow(other, ["near", "new", "new too"]), (1, 2, 2), strict=True):
        looks_like(sample, picture)
    earlier, entries = freeze(dataset).entries.all(), entries_of(freeze(other))
    seen = seen_among(entries, earlier)
    assert {entry.name for entry in entries if entry.pk in seen} == {"copy", "near"}
    assert not seen_among(entries, earlier.none())
