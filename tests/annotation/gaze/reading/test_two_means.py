import numpy as np
import pytest
from I2MC.I2MC import two_cluster_weighting

from annotation.gaze.reading.two_means import saccade_weights


def test_the_weights_are_those_of_the_i2mc_package():
    gaze = np.repeat([(400, 300), (900, 320), (860, 700), (200, 650)], (45, 30, 50, 40), axis=0)
    x, y = (gaze + np.random.default_rng(1).normal(0, 4, gaze.shape)).T
    x[95:110] = y[95:110] = np.nan
    np.random.seed(0)
    theirs = two_cluster_weighting(x, y, np.isnan(x), [2], False, 8, 0.2, 0.02, 100, 100, False, "")
    ours, tested = saccade_weights(x, y, 100), np.isfinite(theirs[0])
    assert np.isnan(ours[95:110]).all()
    assert np.abs(ours - theirs[0])[tested].mean() < 0.03
    assert ours[[44, 74, 124]] == pytest.approx(theirs[0][[44, 74, 124]], abs=0.1)
    assert sorted(np.argsort(np.nan_to_num(ours))[-3:]) == [44, 74, 124]
