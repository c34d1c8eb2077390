import numpy as np
from scipy.spatial.distance import cosine
from scipy.stats import entropy

from datasets.imaging.spectral import fit_pca, ndvi, sam_sid

CUBE = np.random.default_rng(0).random((9, 11, 6)) * np.arange(1, 7) + 0.1


def test_ndvi_is_bounded_and_keeps_gaps():
    result = ndvi(np.array([3, 0, 1, np.nan]), np.array([1, 0, -1, 1]))
    np.testing.assert_array_equal(result, [0.5, 0, 1, np.nan])


def test_pca_agrees_with_the_singular_value_decomposition():
    spectra = CUBE.reshape(-1, 6)
    u, s, _ = np.linalg.svd(spectra - spectra.mean(axis=0), full_matrices=False)
    pca = fit_pca(np.concatenate([CUBE, np.full((1, 11, 6), np.nan)]))
    np.testing.assert_allclose(abs(pca.project(spectra)), abs(u * s)[:, :3], atol=1e-5)
    np.testing.assert_allclose(pca.explained, s[:3] ** 2 / (s**2).sum())
    assert (pca.axes.max(axis=1) == abs(pca.axes).max(axis=1)).all()


def test_sam_sid_agrees_with_its_definition():
    mean = CUBE.mean(axis=(0, 1))
    expected = [
        np.sin(np.arccos(1 - cosine(p, mean))) * (entropy(p, mean) + entropy(mean, p))
        for p in CUBE.reshape(-1, 6)
    ]
    np.testing.assert_allclose(sam_sid(CUBE).ravel(), expected, rtol=1e-3)


def test_sam_sid_ignores_brightness_black_and_single_bands_and_keeps_gaps():
    pixels = np.array([[1, 2], [10, 20], [0, 0], [0.02, 0], [np.nan, 1]])
    result = sam_sid(pixels, np.array([1.0, 2.0]), intensity_floor=0.1)
    np.testing.assert_allclose(result, [0, 0, 0, 0, np.nan], atol=1e-9)
    assert not sam_sid(CUBE[..., :1]).any()
