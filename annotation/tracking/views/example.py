"""Cubes and a tracker's export to try the site with, for someone who has neither yet."""

import io
from itertools import product
from zipfile import ZIP_DEFLATED, ZipFile

from django.http import HttpResponse

from annotation.gaze.simulation import simulated_export
from datasets.access import MemberRequest, dataset_view
from datasets.imaging.synthetic import SyntheticScene, make_scene
from datasets.models import Dataset, Role
from msod_site.downloads import download

# A cube is rendered at its own exposure, so "light" would look no different from "normal".
SITUATIONS = ("normal", "shadow", "similar")
PER_SITUATION = 3


@dataset_view(Role.ADMIN)
def cubes(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, scene in _scenes().items():
            archive.writestr(f"{name}.hdr", _envi_header(scene))
            archive.writestr(f"{name}.raw", scene.cube.astype("<u2").tobytes())
    return download("synthetic-cubes.zip", buffer.getvalue(), "application/zip")


@dataset_view(Role.ADMIN)
def gaze(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    text = simulated_export({f"{name}.png": scene.mask for name, scene in _scenes().items()})
    return download("simulated-gaze.tsv", text.encode(), "text/tab-separated-values")


def _scenes() -> dict[str, SyntheticScene]:
    return {
        f"{situation}_cube_{number}": make_scene(situation, 50 + number, height=240, width=320)
        for situation, number in product(SITUATIONS, range(1, PER_SITUATION + 1))
    }


def _envi_header(scene: SyntheticScene) -> str:
    bands, lines, samples = scene.cube.shape
    fields = {
        "description": "{Synthetic, made by MSOD}",
        "samples": samples,
        "lines": lines,
        "bands": bands,
        "data type": 12,
        "interleave": "bsq",
        "byte order": 0,
        "wavelength units": "Nanometers",
        "wavelength": "{" + ", ".join(f"{nm:g}" for nm in scene.wavelengths_nm) + "}",
    }
    return "ENVI\n" + "".join(f"{key} = {value}\n" for key, value in fields.items())
