import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt, gaussian_filter

from annotation.assist.superpixels import Superpixels
from annotation.gaze import clusters, consistency, dwell, regions
from annotation.gaze.regions import Region
from tests.annotation.gaze.looks import fixations
from tests.factories import box

SHAPE = (48, 64)
TABLE, CUP = Region.of(box(top=0, left=0, size=30)), Region.of(box(top=5, left=5, size=6))
LAMP, VASE = Region.of(box(top=0, left=40, size=8)), Region.of(box(top=20, left=40, size=8))
OBJECTS = [TABLE, CUP, LAMP, VASE]
LOOKS = fixations(
    ("a", 7, 7, 250),  # On the cup, which stands on the table.
    ("b", 8, 8, 150),
    ("a", 12, 7, 100),  # On the table, however near the cup.
    ("b", 20, 20, 200),
    ("a", 42, 2, 150),  # The lamp and the vase tie at 150 ms, but the vase has two fixations.
    ("a", 42, 22, 100),
    ("b", 50, 22, 50),  # Three pixels from the vase.
    ("b", 60, 45, 1000),  # On nothing.
)


def test_objects_rank_by_dwell_then_count_and_the_smallest_takes_an_overlap():
    ranking = dwell.rank(LOOKS, OBJECTS, tolerance=3)
    found = [(one.region, one.dwell / 100, one.fixations) for one in ranking.objects]
    assert found == [(CUP, 400, 2), (TABLE, 300, 2), (VASE, 150, 2), (LAMP, 150, 1)]
    assert ranking.background_share == 0.5
    assert not ranking.mostly_background


@pytest.mark.parametrize(
    ("percent", "count"), [(39, 1), (40, 2), (69.9, 2), (70, 3), (85, 4), (100, 4)]
)
def test_the_list_must_exceed_the_threshold_of_the_time_on_objects(percent, count):
    assert len(dwell.rank(LOOKS, OBJECTS, tolerance=3).kept(percent)) == count


def test_a_full_tie_goes_to_the_first_object_and_a_miss_to_the_background():
    ranking = dwell.rank(LOOKS, OBJECTS, tolerance=2.9)
    assert [one.region for one in ranking.objects] == [CUP, TABLE, LAMP, VASE]
    assert ranking.mostly_background
    tied = fixations(("a", 42, 22, 100), ("a", 42, 2, 100))
    assert [one.region for one in dwell.rank(tied, OBJECTS, 0).objects] == [LAMP, VASE]


def test_kept_objects_are_numbered_by_rank_with_the_small_on_top():
    labels = dwell.rank(LOOKS, OBJECTS, tolerance=3).labels(70, SHAPE)
    assert np.bincount(labels.ravel())[1:].tolist() == [36, 900 - 36, 64]


def test_raters_outlines_of_one_object_do_not_split_its_dwell():
    touching = box(size=10) + 2 * box(left=26, size=10)
    masks = [touching, 3 * box(top=13, size=10), box(size=10)]
    assert [one.area for one in regions.drawn(masks)] == [100, 100]
    assert [one.area for one in regions.connected(masks)] == [210]


def test_clusters_prompt_once_each_and_a_backdrop_is_no_object():
    looks = fixations(*[("a", 10 + n, 10, 200) for n in range(3)], ("b", 50, 40, 300))
    peaks = [(round(one.x), round(one.y)) for one in clusters.clusters(looks, degree=3)]
    assert peaks == [(11, 10), (50, 40)]
    thing = box(top=5, left=5, size=10)
    (found,) = clusters.prompted(looks, 3, SHAPE, lambda x, y: thing if x < 20 else 1 - thing)
    assert (found.on(SHAPE) == thing).all()


def test_dwell_spreads_over_alike_superpixels_and_stops_at_an_edge():
    cells = (box(size=10) + 2 * box(left=26, size=10)).astype(np.uint16)
    cut = Superpixels(cells, np.array([(0, 1, 60), (0, 2, 60), (1, 2, 3)]))
    (found,) = clusters.grown(fixations(("a", 20, 15, 300)), 3, cut)
    assert (found.on(SHAPE) == (cells > 0)).all()


def test_a_fixation_reaches_an_object_exactly_as_far_as_the_tolerance():
    mask = box(top=0, left=0, size=30) > box(top=6, left=6, size=16)
    rows, columns = np.indices(SHAPE).reshape(2, -1)
    everywhere = fixations(*(("a", x, y, 1) for x, y in zip(columns, rows, strict=True)))
    reached = dwell.assign(everywhere, [regions.Region.of(mask)], 5) == 0
    assert (reached.reshape(SHAPE) == (distance_transform_edt(~mask) <= 5)).all()


def test_density_is_a_duration_weighted_gaussian_blur():
    time = np.zeros(SHAPE)
    np.add.at(time, LOOKS.pixels(), LOOKS.duration_ms)
    expected = gaussian_filter(time, 3, mode="constant")
    assert LOOKS.density(SHAPE, 3) == pytest.approx(expected / expected.sum(), abs=1e-7)


def test_an_observer_who_looks_elsewhere_is_the_outlier():
    alike = [(f"o{n}", 20 + n % 2, 20, 300) for n in range(5)]
    scores = consistency.leave_one_out(fixations(*alike, ("odd", 60, 44, 300)), SHAPE, 3)
    assert scores["odd"] < 0 < 5 < scores["o1"]
    assert consistency.outliers([scores]) == {"odd"}
    assert not consistency.outliers([consistency.leave_one_out(fixations(*alike), SHAPE, 3)])
    assert not consistency.leave_one_out(fixations(alike[0]), SHAPE, 3)
