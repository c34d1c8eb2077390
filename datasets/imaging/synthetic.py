"""Generated scenes with real spectral structure, for the demo and for tests.

A scene is painted as a map of materials with shading. Each material has a reflectance spectrum;
an illuminant and a camera's response curves turn those into the cube, the RGB and the NIR view.
"""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from msod_site.errors import UserError

SITUATIONS = ("normal", "light", "shadow", "similar")
_NM = np.arange(420, 901, 30, dtype=np.float32)
_CUBE_WHITE = 3000  # a white surface in full light, on a 12-bit sensor


@dataclass(frozen=True)
class SyntheticScene:
    rgb: np.ndarray  # (rows, columns, 3) uint8
    nir: np.ndarray  # (rows, columns) uint8
    mask: np.ndarray  # (rows, columns) uint8, 0 or 1
    setting: Literal["indoor", "outdoor"]
    cube: np.ndarray  # (bands, rows, columns) uint16
    wavelengths_nm: list[float]


def _peak(centre: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((_NM - centre) / width) ** 2)


def _edge(centre: float, width: float = 14) -> np.ndarray:
    return 1 / (1 + np.exp((centre - _NM) / width))


_RAMP = (_NM - 420) / 480
_FOLIAGE = 0.035 + 0.24 * _peak(552, 36) + 0.62 * _edge(718)  # chlorophyll's red edge
_SKY = 0.85 * (450 / _NM) ** 4.4  # Rayleigh scattering
_SOIL = 0.1 + 0.5 * _RAMP**0.8
_WOOD = 0.07 + 0.3 * _edge(590, 40) + 0.25 * _RAMP
_CREAM = 0.62 + 0.2 * _edge(490, 40)
_BLACK = np.full_like(_NM, 0.025)
_PAINTS = (
    0.03 + 0.75 * _edge(600),
    0.03 + 0.85 * _edge(568),
    0.04 + 0.8 * _edge(522),
    0.03 + 0.55 * _peak(455, 36) + 0.1 * _edge(780, 40),
    0.03 + 0.48 * _peak(495, 45) + 0.08 * _edge(760, 40),
    0.04 + 0.35 * _peak(440, 30) + 0.65 * _edge(622),
)
# Most dyes stop absorbing past 700 nm, so fabric of any colour is bright in NIR.
_FABRICS = tuple(
    0.16 + 0.22 * _peak(centre, 55) + 0.45 * _edge(715, 20) for centre in (455, 495, 535, 600, 640)
)
_RESPONSES = np.stack([_peak(620, 26), _peak(540, 28), _peak(455, 24), _peak(840, 45)])

# An object is a list of parts, back to front, in a box of side 1 whose origin is the middle of its
# foot. A part is an outline and the slot of its material: 0 and 1 are paints, 2 cream and 3 black.
_Part = tuple[np.ndarray, int]


def _oval(x: float, y: float, wide: float, high: float, tilt: float = 0) -> np.ndarray:
    turn = np.linspace(0, 2 * np.pi, 60)
    points = (wide * np.cos(turn) + 1j * high * np.sin(turn)) * np.exp(1j * tilt)
    return np.column_stack([x + points.real, y + points.imag])


def _turned(radii: list[float], bottom: float, top: float) -> np.ndarray:
    """The outline of a shape turned on a lathe, with these radii from the bottom up."""
    radius = cv2.resize(np.array(radii)[:, None], (1, 60), interpolation=cv2.INTER_CUBIC)
    side = np.column_stack([radius, np.linspace(bottom, top, 60)])
    return np.vstack([side, side[::-1] * (-1, 1)])


def _handle(x: float, y: float, radius: float) -> np.ndarray:
    inner = radius - 0.06
    return np.vstack([_oval(x, y, radius, radius), _oval(x, y, inner, inner)[::-1]])


_DUCK: list[_Part] = [
    (_oval(-0.4, 0.42, 0.22, 0.1, -0.9), 0),
    (_oval(-0.03, 0.27, 0.44, 0.28), 0),
    (_oval(0.44, 0.65, 0.15, 0.055, -0.1), 1),
    (_oval(0.19, 0.69, 0.21, 0.21), 0),
    (_oval(-0.09, 0.3, 0.24, 0.12, -0.25), 2),
    (_oval(0.27, 0.74, 0.028, 0.028), 3),
]
_MUSHROOM: list[_Part] = [
    (_turned([0.15, 0.16, 0.12, 0.1, 0.1], 0, 0.56), 2),
    (_oval(0, 0.5, 0.5, 0.42).clip((-1, 0.5), 1), 0),
    *[
        (_oval(x, y, 0.055, 0.04), 2)
        for x, y in ((-0.3, 0.62), (-0.1, 0.79), (0.03, 0.6), (0.17, 0.77), (0.33, 0.6))
    ],
]
_FLOWER: list[_Part] = [
    (_turned([0.022, 0.018], 0, 0.6), 1),
    *[
        (_oval(0.23 * np.cos(a), 0.62 + 0.23 * np.sin(a), 0.17, 0.085, a), 0)
        for a in np.linspace(0, 2 * np.pi, 9, endpoint=False)
    ],
    (_oval(0, 0.62, 0.12, 0.12), 2),
]
_TENT: list[_Part] = [
    (np.array([(-0.25, 0.7), (0.35, 0.66), (0.68, 0.06), (0.15, 0)]), 0),
    (np.array([(-0.65, 0.02), (-0.25, 0.7), (0.15, 0)]), 1),
    (np.array([(-0.4, 0.015), (-0.25, 0.48), (-0.1, 0.005)]), 3),
]
_TEAPOT: list[_Part] = [
    (_handle(-0.38, 0.37, 0.21), 1),
    (np.array([(0.25, 0.14), (0.48, 0.3), (0.62, 0.6), (0.52, 0.6), (0.3, 0.38)]), 0),
    (_oval(0, 0.73, 0.055, 0.055), 2),
    (_oval(0, 0.6, 0.2, 0.09), 1),
    (_oval(0, 0.29, 0.4, 0.33).clip((-1, 0), 1), 0),
]
_VASE: list[_Part] = [
    (_turned([0.14, 0.25, 0.32, 0.3, 0.17, 0.09, 0.13], 0, 0.97), 0),
    (_oval(0, 0.97, 0.15, 0.03), 2),
]
_MUG: list[_Part] = [
    (_handle(0.31, 0.37, 0.22), 1),
    (_turned([0.25, 0.29, 0.3, 0.3], 0, 0.7), 0),
    (_oval(0, 0.7, 0.305, 0.07), 2),
    (_oval(0, 0.695, 0.26, 0.045), 3),
]
_BOTTLE: list[_Part] = [
    (_turned([0.18, 0.19, 0.19, 0.19, 0.18, 0.08, 0.06, 0.06], 0, 0.95), 0),
    (_turned([0.19, 0.19], 0.17, 0.43), 2),
    (_turned([0.07, 0.07], 0.92, 1), 1),
]


class _Canvas:
    """Per pixel: a material, the light on it, and how much white (haze, gloss) veils it."""

    def __init__(self, height: int, width: int, rng: np.random.Generator) -> None:
        self.height, self.width, self.rng = height, width, rng
        self.spectra: list[np.ndarray] = []
        self.material = np.zeros((height, width), np.uint8)
        self.shade = np.ones((height, width), np.float32)
        self.veil = np.zeros((height, width), np.float32)
        self.y = np.linspace(0, 1, height, dtype=np.float32)[:, None]
        self.x = np.linspace(0, 1, width, dtype=np.float32)[None]

    def noise(self, rows: int, columns: int) -> np.ndarray:
        coarse = self.rng.standard_normal((rows, columns), np.float32)
        return cv2.resize(coarse, (self.width, self.height), interpolation=cv2.INTER_CUBIC)

    def paint(
        self,
        where: np.ndarray,
        spectrum: np.ndarray,
        shade: np.ndarray | float,
        veil: np.ndarray | float = 0.0,
        box: tuple[slice, slice] = np.s_[:, :],
    ) -> None:
        np.copyto(self.material[box], len(self.spectra), where=where)
        np.copyto(self.shade[box], shade, where=where)
        np.copyto(self.veil[box], veil, where=where)
        self.spectra.append(spectrum)

    def solid(
        self, outline: np.ndarray, spectrum: np.ndarray, relief: float = 1, gloss: float = 0
    ) -> None:
        """Paint an outline, in pixels, as a rounded body lit from the upper left."""
        inside = np.zeros_like(self.material)
        cv2.fillPoly(inside, [(outline * 16).astype(np.int32)], 1, shift=4)
        left, top, wide, high = cv2.boundingRect(inside)
        if min(wide, high) < 2:
            return
        box = np.s_[top : top + high, left : left + wide]
        size = min(wide, high)
        dome = cv2.GaussianBlur(
            inside[box].astype(np.float32), (0, 0), size / 6, borderType=cv2.BORDER_CONSTANT
        )
        down, right = np.gradient(dome * size * 0.8 * relief)
        lit = ((0.55 * right + 0.5 * down + 0.67) / np.sqrt(1 + right**2 + down**2)).clip(0, 1)
        self.paint(inside[box] > 0, spectrum, 0.3 + 0.85 * lit, gloss * lit**40, box)

    def darken(self, outline: np.ndarray, strength: float, softness: float) -> None:
        small = np.zeros((self.height // 4 + 1, self.width // 4 + 1), np.float32)
        cv2.fillPoly(small, [(outline * 4).astype(np.int32)], strength, shift=4)
        soft = cv2.GaussianBlur(small, (0, 0), softness / 4)
        self.shade *= 1 - cv2.resize(soft, (self.width, self.height))

    def radiance(self, weights: np.ndarray) -> np.ndarray:
        """What a sensor with these weights over the wavelengths sees, through a soft lens."""
        table = np.zeros(256, np.float32)
        table[: len(self.spectra)] = np.stack(self.spectra) @ weights
        body = cv2.LUT(self.material, table)
        seen = (body + (0.9 * float(weights.sum()) - body) * self.veil) * self.shade
        return cv2.GaussianBlur(seen, (3, 3), 0.65)


def _landscape(canvas: _Canvas, horizon: float) -> np.ndarray:
    """Paint sky, hills, trees and a meadow. Returns the spectrum behind the object."""
    rng, y, x = canvas.rng, canvas.y, canvas.x
    clouds = (canvas.noise(9, 5) + 0.35 * canvas.noise(28, 16) - 0.5).clip(0, 1.5) * 0.45
    canvas.paint(y >= 0, _SKY, 1.0, (0.45 * (y / horizon) ** 2 + clouds).clip(0, 1))
    rough = canvas.noise(50, 70)
    for rise, haze in ((0.13, 0.3), (0.06, 0.12)):
        ridge = horizon - rise + 0.03 * canvas.noise(1, 6) + 0.004 * canvas.noise(1, 30)
        canvas.paint(y > ridge, 0.55 * _FOLIAGE + haze * _SKY, 0.9 + 0.03 * rough, haze * 0.6)
    grass = 0.95 + 0.08 * canvas.noise(14, 6) + 0.11 * y * canvas.noise(70, 240)
    meadow = _FOLIAGE + rng.uniform(0, 0.25) * _SOIL
    canvas.paint(y > horizon + 0.012 * canvas.noise(1, 4), meadow, grass, 0.04 * (1 - y))
    near = (y - horizon).clip(0)
    track = rng.choice([0.12, 0.88]) + 0.1 * np.sin(9 * y + rng.uniform(0, 6)) + 0.004 * rough
    canvas.paint((abs(x - track) < 0.22 * near) & (near > 0.03), _SOIL, 1 + 0.05 * rough)
    for across in rng.uniform(0, canvas.width, rng.integers(3, 7)):
        size, foot = canvas.height * rng.uniform(0.1, 0.2), canvas.height * (horizon + 0.035)
        canvas.solid(_turned([0.05, 0.035], 0, -0.5) * size + (across, foot), 0.4 * _WOOD)
        crown = _oval(0, -0.65, rng.uniform(0.22, 0.4), 0.42) + rng.normal(0, 0.012, (60, 2))
        canvas.solid(crown * size + (across, foot), _FOLIAGE * rng.uniform(0.5, 0.8))
    return meadow


def _room(canvas: _Canvas, horizon: float) -> np.ndarray:
    """Paint a curtain, a picture and a table. Returns the spectrum behind the object."""
    rng, y, x = canvas.rng, canvas.y, canvas.x
    fabric = _FABRICS[rng.integers(len(_FABRICS))]
    glow = 1.15 - 0.45 * x - 0.15 * y
    folds = 1 + 0.1 * canvas.noise(2, 26) + 0.015 * canvas.noise(150, 200)
    canvas.paint(y >= 0, fabric, glow * folds)
    side = x if rng.random() < 0.5 else 1 - x
    canvas.paint(side < rng.uniform(0.2, 0.26), 0.75 * _CREAM, glow)
    top = rng.uniform(0.2, 0.35)
    for margin, spectrum in ((0, 0.5 * _WOOD), (0.01, _CREAM), (0.028, 0.6 * _SKY + 0.1)):
        inside = (abs(side - 0.1) < 0.07 - margin) & (abs(y - top) < 0.12 - margin * 1.3)
        canvas.paint(inside, spectrum, glow)
    grain = 1 + 0.07 * canvas.noise(130, 7) + 0.06 * canvas.noise(16, 3)
    canvas.paint(y > horizon, _WOOD * rng.uniform(0.6, 1.1), (glow + 0.15) * grain, 0.02)
    canvas.shade *= 1 - 0.35 * np.exp(-abs(y - horizon) * 45)
    return fabric


def _place_object(canvas: _Canvas, parts: list[_Part], imitate: np.ndarray | None) -> np.ndarray:
    """Stand an object in the foreground and return its mask."""
    rng = canvas.rng
    size = min(canvas.height, canvas.width) * rng.uniform(0.44, 0.62)
    foot = (canvas.width * rng.uniform(0.38, 0.62), canvas.height * rng.uniform(0.82, 0.92))
    scale = np.array([rng.choice([-1, 1]) * rng.uniform(0.92, 1.08), -1]) * size
    spectra = [*(_PAINTS[i] for i in rng.permutation(len(_PAINTS))[:2]), _CREAM, _BLACK]
    relief, gloss = 1.0, 0.3
    if imitate is not None:
        # A metamer: the background's colour in the visible, and a pigment that absorbs NIR.
        disguise = imitate * (1 - 0.88 * _edge(705, 10))
        spectra, relief, gloss = [disguise * gain for gain in (1.05, 0.95, 1.15, 0.8)], 0.3, 0
    canvas.darken(_oval(0.12, 0, 0.42, 0.055) * size + foot, 0.55 * relief, size * 0.035)
    first = len(canvas.spectra)
    for outline, slot in parts:
        canvas.solid(outline * scale + foot, spectra[slot], relief, gloss)
    return (canvas.material >= first).astype(np.uint8)


def _cast_shadows(canvas: _Canvas) -> None:
    """Bars of deep shade, as from a window frame or trunks, one of them across the middle."""
    rng = canvas.rng
    slant, start = rng.uniform(-0.5, 0.5), rng.uniform(0.42, 0.52)
    for left in (start - 0.45, start, start + 0.45):
        right = left + rng.uniform(0.16, 0.28)
        corners = [(left - slant, 0), (right - slant, 0), (right + slant / 2, 1.1)]
        outline = np.array([*corners, (left + slant / 2, 1.1)]) * (canvas.width, canvas.height)
        canvas.darken(outline, 0.9, canvas.width / 130)


def _develop(linear: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    encoded = cv2.pow(linear.clip(1e-6, 1), 1 / 2.2) * 255
    grain = (rng.random(linear.shape, np.float32) - 0.5) * noise
    return (encoded + grain).clip(0, 255).round().astype(np.uint8)


def make_scene(situation: str, seed: int, *, height: int = 360, width: int = 480) -> SyntheticScene:
    """One object in a room or a meadow. The same arguments give the same scene."""
    if situation not in SITUATIONS:
        raise UserError(f"“{situation}” is not a situation. Choose from {', '.join(SITUATIONS)}.")
    rng = np.random.default_rng([seed, SITUATIONS.index(situation)])
    canvas = _Canvas(height, width, rng)
    outdoor, similar = rng.random() < 0.55, situation == "similar"
    if outdoor:
        behind = _landscape(canvas, rng.uniform(0.24, 0.3) if similar else rng.uniform(0.42, 0.6))
    else:
        behind = _room(canvas, rng.uniform(0.76, 0.8) if similar else rng.uniform(0.6, 0.72))
    objects = [_DUCK, _MUSHROOM, _FLOWER, _TENT] if outdoor else [_TEAPOT, _VASE, _MUG, _BOTTLE]
    mask = _place_object(canvas, objects[rng.integers(len(objects))], behind if similar else None)

    kelvin = rng.uniform(5200, 6500) if outdoor else rng.uniform(3200, 4200)
    illuminant = (560 / _NM) ** 5 / np.expm1(1.4388e7 / (_NM * kelvin))  # Planck's law
    illuminant /= illuminant.max()
    balanced = _RESPONSES * illuminant / (_RESPONSES @ illuminant)[:, None]

    unshadowed = canvas.radiance(balanced[3])
    if situation == "shadow":
        _cast_shadows(canvas)
    # The NIR camera has a lamp of its own, which fills most of a shadow.
    nir = 0.55 * unshadowed + 0.45 * canvas.radiance(balanced[3])
    exposure, noise = 1.0, 3.0
    if situation == "light":
        exposure, noise = (0.035, 9.0) if rng.random() < 0.6 else (5.0, 3.0)
    rgb = cv2.merge([canvas.radiance(weights) for weights in balanced[:3]]) * exposure
    bands = np.stack([canvas.radiance(weights) for weights in np.diag(illuminant * _CUBE_WHITE)])
    return SyntheticScene(
        rgb=_develop(rgb, noise, rng),
        nir=_develop(nir, 4.0, rng),
        mask=mask,
        setting="outdoor" if outdoor else "indoor",
        cube=bands.clip(0, 4095).astype(np.uint16),
        wavelengths_nm=_NM.tolist(),
    )


def simulate_rater(mask: np.ndarray, seed: int, *, care: float = 0.8) -> np.ndarray:
    """An imperfect 0/1 copy of a mask: a wandering outline, drawn a little wide or tight.

    `care` runs from 0 (hasty) to 1 (exact).
    """
    rng = np.random.default_rng(seed)
    inside = (mask > 0).astype(np.uint8)
    if inside.all() or not inside.any():
        return inside
    inward, outward = (cv2.distanceTransform(part, cv2.DIST_L2, 5) for part in (inside, 1 - inside))
    slip = (1 - care) * 0.05 * np.sqrt(inside.sum())
    wander = _Canvas(inside.shape[0], inside.shape[1], rng).noise(10, 12)
    return (inward + slip * (wander + rng.normal(0.2, 0.5)) > outward).astype(np.uint8)
