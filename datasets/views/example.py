"""A capture folder to try the site with, for someone who has no data yet."""

import io
from zipfile import ZipFile

from django.http import HttpResponse

from datasets.access import MemberRequest, dataset_view
from datasets.formats.images import encode_jpeg
from datasets.formats.masks import encode_mask
from datasets.imaging.synthetic import SITUATIONS, make_scene
from datasets.models import Dataset, Role
from msod_site.downloads import download

PER_SITUATION = 10
TO_LABEL = 2


@dataset_view(Role.ADMIN)
def pairs(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    """Most have a mask and their situation in their name. The last are left to tag and label."""
    scenes = [(each, each, number) for each in SITUATIONS for number in range(PER_SITUATION)]
    scenes += [("new", "similar", number) for number in range(TO_LABEL)]
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for seed, (prefix, situation, number) in enumerate(scenes, 2):
            scene = make_scene(situation, seed, height=240, width=320)
            stem = f"{scene.setting}/{prefix}_{number + 1:02d}"
            archive.writestr(f"{stem}_rgb.jpg", encode_jpeg(scene.rgb, 95))
            archive.writestr(f"{stem}_nir.jpg", encode_jpeg(scene.nir, 95))
            if prefix != "new":
                archive.writestr(f"{stem}_mask.png", encode_mask(scene.mask))
    return download("synthetic-pairs.zip", buffer.getvalue(), "application/zip")
