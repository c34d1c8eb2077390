"""Oriented band-pass filters, applied in the frequency domain."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from modeling.detectors.maps import Shape

_MARGIN = 12  # mirrored, so that the transform's wrapping makes no edge at the image's border

Profiles = tuple[list[np.ndarray], list[np.ndarray]]
"""Radial profiles from fine to coarse, and angular ones."""


class FilterBank:
    """Filters for planes of one shape. Each is a radial profile times an angular one."""

    def __init__(self, shape: Shape) -> None:
        self._inner = tuple(slice(_MARGIN, _MARGIN + side) for side in shape)
        sides = [cv2.getOptimalDFTSize(side + 2 * _MARGIN) for side in shape]
        self._padding = [
            (_MARGIN, n - side - _MARGIN) for n, side in zip(sides, shape, strict=True)
        ]
        down, across = np.meshgrid(*(np.fft.fftfreq(n).astype("f4") for n in sides), indexing="ij")
        self._radius = np.hypot(down, across).clip(1e-6)
        self._angle = np.arctan2(-down, across)

    def log_gabor(self, wavelengths: Sequence[float], count: int) -> Profiles:
        """Kovesi's log-Gabor filters, in `count` orientations."""
        low_pass = 1 / (1 + (self._radius.clip(0.1) / 0.45) ** 30)
        spread = 2 * float(np.log(0.65)) ** 2
        radial = [
            low_pass * np.exp(-np.minimum(np.log(self._radius * each) ** 2 / spread, 30))
            for each in wavelengths
        ]
        turns = (np.minimum(self._turn(k / count) * (count / 2), np.pi) for k in range(count))
        return radial, [(1 + np.cos(turn)) / 2 for turn in turns]

    def steerable(self, scales: int) -> Profiles:
        """Simoncelli's pyramid with four orientations, in its complex form and never decimated.

        Its octave bands peak at 1/4, 1/8, … cycles a pixel. Each has twice the gain of the one
        before, as in the decimated pyramid.
        """
        octaves = np.log2(self._radius) + 2
        radial = [2**k * np.cos((octaves + k).clip(-1, 1) * (np.pi / 2)) for k in range(scales)]
        gain = 2 * 0.8**0.5  # The real filters' squares sum to 1, and one lobe of two is kept.
        return radial, [gain * np.cos(self._turn(k / 4)).clip(0) ** 3 for k in range(4)]

    def magnitudes(self, plane: np.ndarray, profiles: Profiles) -> Iterator[np.ndarray]:
        """float32 planes: every orientation of the first scale, then of the next."""
        padded = np.pad(plane - plane.mean(), self._padding, mode="symmetric")
        spectrum = cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT | cv2.DFT_SCALE).view(np.complex64)
        for radial in profiles[0]:
            band = spectrum * radial[..., None]
            for angular in profiles[1]:
                filtered = cv2.idft((band * angular[..., None]).view(np.float32))
                yield np.abs(filtered.view(np.complex64)[..., 0][self._inner])

    def _turn(self, half_turns: float) -> np.ndarray:
        """Each frequency's angle from a direction, in 0..π."""
        turn = np.abs(self._angle - half_turns * np.pi)
        return np.minimum(turn, 2 * np.pi - turn)
