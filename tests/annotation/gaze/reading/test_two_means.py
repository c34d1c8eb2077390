import numpy as np
import pytest
from I2MC.I2MC import two_cluster_weighting

from annotation.gaze.reading.two_means import saccade_weights


def test_saccades_weigh_what_they_do_in_the_i2mc_package():
    gaze = np.repeat([(400, 300), (900, 320), (860, 700), (200, 650)], (45, 30, 50, 40), axis=0)
    x, y = (gaze + np.random.default_rng(1).normal(0, 4, gaze.shape)).T
    x[95:110] = y[95:110] = np.nan
    np.random.seed(0)
    theirs, _ = two_cluster_weighting(
        x, y, np.isnan(x), [2], False, 8, 0.2, 0.02, 100, 9, False, ""
    )
    ours, saccades = saccade_weights(x, y, 100), [44, 74, 124]
    assert np.isnan(ours[95:110]).all()
    assert ours[saccades] == pytest.approx(theirs[saccades], abs=0.1)
    assert np.nanmean(ours) == pytest.approx(np.nanmean(theirs), rel=0.05)
    assert ((ours > 0.7) == (theirs > 0.7)).all()
