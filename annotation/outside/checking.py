"""The job that reads uploaded labels and says what an import would find. It stores no mask."""

import base64
import json
from collections import Counter
from collections.abc import Iterable
from typing import IO, Any

import cv2
import numpy as np

from annotation.outside import sources
from annotation.outside.matching import Names, Pair, on_the_grid
from datasets.activity import start_job
from datasets.formats.images import encode_jpeg
from datasets.formats.labels.drawings import Drawing
from datasets.imaging.display import shrink
from datasets.models import Dataset, Sample
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job
from msod_site.storage import blobs

FUNCTION = f"{__name__}.run"
MOST_PROBLEMS = 500
MOST_CLASSES = 2000
PICTURES = 12
# Okabe and Ito's colours, which stay apart with any colour vision.
COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7")
REST = "#bbbbbb"


def start_check(dataset: Dataset, files: Iterable[tuple[str, IO[bytes]]], user: User | None) -> Job:
    """Store label files, each with its relative path, and queue a look at them."""
    source = sources.store(files)
    params = {"dataset_id": dataset.pk, "source": source}
    title = f"Check the labels in {source['name']}"
    return start_job([dataset], FUNCTION, title, params, user=user, routine=True)


def run(job: JobContext, dataset_id: int, source: sources.Source) -> dict[str, Any]:
    names = Names(Dataset.objects.get(pk=dataset_id))
    sets, pictures = [], {}
    with sources.opened(source, job) as found:
        for done, (name, drawings) in enumerate(every := found.sets().items()):
            job.progress(done, len(every), f"Matching {name} to samples")
            pairs, problems = names.match(drawings)
            classes = count_classes([pair.drawing for pair in pairs] or drawings)
            problems = found.problems + problems
            pictures[name] = _pictures(pairs, [each["name"] for each in classes])
            sets.append(
                {
                    "name": name,
                    "images": len(drawings),
                    "matched": len(pairs),
                    "classes": classes,
                    "problem_count": len(problems),
                    "problems": [problem._asdict() for problem in problems[:MOST_PROBLEMS]],
                }
            )
    # Apart from the result, which anyone who sees the job can read: they show masks.
    return {"sets": sets, "pictures_sha256": blobs.put_bytes(json.dumps(pictures).encode())}


def count_classes(drawings: Iterable[Drawing]) -> list[dict[str, Any]]:
    """The commonest first. `salient` is the choice to start from."""
    regions: Counter[str] = Counter()
    images: Counter[str] = Counter()
    likely = set()
    for drawing in drawings:
        regions.update(region.label for region in drawing.regions)
        images.update({region.label for region in drawing.regions})
        likely |= {region.label for region in drawing.regions if region.likely_salient}
    if len(regions) > MOST_CLASSES:
        raise UserError(f"There are {len(regions):,} classes; the limit is {MOST_CLASSES:,}.")
    return [
        {
            "name": name,
            "regions": regions[name],
            "images": images[name],
            "salient": name in likely,
            "colour": COLOURS[rank] if rank < len(COLOURS) else REST,
        }
        for rank, name in enumerate(sorted(regions, key=lambda name: (-regions[name], name)))
    ]


def _pictures(pairs: list[Pair], classes: list[str]) -> list[dict[str, Any]]:
    """Spread over the set, since a fault may begin anywhere."""
    pictures = []
    for drawing, pk in pairs[:: -(-len(pairs) // PICTURES) or 1]:
        sample = Sample.objects.select_related("current").get(pk=pk)
        entry = {"sample": pk, "name": sample.name}
        try:
            jpeg = base64.b64encode(_picture(drawing, sample, classes)).decode()
            pictures.append(entry | {"url": f"data:image/jpeg;base64,{jpeg}"})
        except UserError as error:
            pictures.append(entry | {"problem": str(error)})
    return pictures


def _picture(drawing: Drawing, sample: Sample, classes: list[str]) -> bytes:
    ranks: np.ndarray = np.zeros((drawing.height, drawing.width), np.uint8)
    for region in drawing.regions:
        drawing.paint(ranks, region, min(classes.index(region.label), len(COLOURS)) + 1)
    step = max(1, max(sample.height, sample.width) // 800)
    rgb = shrink(sample.revision.scene().rgb(step), 400)
    ranks = on_the_grid(ranks, drawing, sample)
    ranks = cv2.resize(ranks, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    palette = np.array([list(bytes.fromhex(colour[1:])) for colour in (REST, *COLOURS, REST)])
    edge = cv2.morphologyEx(ranks, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    opacity = ((ranks > 0) * np.where(edge, 1, 0.45))[..., None]
    return encode_jpeg(
        (rgb * (1 - opacity) + palette[ranks.astype(int)] * opacity).astype(np.uint8)
    )
