"""Embedding images for click-to-segment, ahead of the people who will click on them.

One job at a time works through the wanted images, so the short queue keeps a place for imports and
merges. It gives up its own place too if another job has to wait.
The jobs run on the site's machine, whose decoder has the weights and reads the same cache.
"""

import time
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.assist import prompts
from annotation.models import WantedEmbedding
from datasets.activity import start_job
from datasets.imaging.spec import canonical_hash
from datasets.models import Dataset, Revision
from msod_site.accounts.models import User
from msod_site.errors import UserError, describe
from msod_site.home import home_id
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import ACTIVE, Job, Queue, Status
from msod_site.storage import cache
from msod_site.weights import weights_folder

if TYPE_CHECKING:
    from annotation.assist.sam import Sam

MODEL = "facebook/sam2.1-hiera-tiny"
LINGER_SECONDS = 45.0
"""Loading the model takes longer than an image does, so the job waits a while for more."""
_EMBED = f"{__name__}.embed_wanted"
_DOWNLOAD = f"{__name__}.download"
_FORGOTTEN = timedelta(hours=1)
_PATIENCE = timedelta(seconds=2)
_COOLING = timedelta(minutes=1)


def weights() -> Path:
    """Raises a UserError that says how to get them. Nothing is downloaded unless an admin asks."""
    return weights_folder(MODEL, download=False)


def start_download(dataset: Dataset, user: User) -> Job:
    running = dataset.jobs.filter(function=_DOWNLOAD, status__in=ACTIVE, home=home_id()).first()
    return running or start_job([dataset], _DOWNLOAD, "Download SAM 2.1", {}, user=user, here=True)


def download(job: JobContext) -> None:
    job.progress(0, 1, f"Downloading {MODEL}")
    weights_folder(MODEL)
    job.log("Click to segment is ready in the editor.")


def cache_key(revision: Revision, folder: Path) -> str:
    return f"sam {prompts.weights_stamp(folder)} {canonical_hash(revision.spec)}"


def want(dataset: Dataset, revisions: list[Revision], folder: Path) -> None:
    """See that these get embedded, in order. Raises if the first one has just failed to be."""
    missing = [
        WantedEmbedding(revision=revision, place=place)
        for place, revision in enumerate(revisions)
        if cache.get(cache_key(revision, folder)) is None
    ]
    if not missing:
        return
    # Reported once, so that asking again tries again.
    if failed := WantedEmbedding.objects.exclude(error="").filter(revision=revisions[0]).first():
        failed.delete()
        raise UserError(failed.error)
    with transaction.atomic():
        last = Job.objects.filter(function=_EMBED, home=home_id()).order_by("pk").last()
        if last and last.status == Status.FAILED and last.seen_at > timezone.now() - _COOLING:
            if missing[0].place > 0:
                return
            raise UserError(last.error)
        WantedEmbedding.objects.bulk_create(
            missing, update_conflicts=True, update_fields=["place"], unique_fields=["revision"]
        )
        if last is None or not last.active:
            _start(dataset)


def embed_wanted(job: JobContext) -> None:
    from annotation.assist.sam import Sam

    folder = weights()
    sam, busy_at = Sam(folder), time.monotonic()
    while True:
        if wanted := _waiting().first():
            _embed(job, sam, wanted, folder)
            busy_at = time.monotonic()
        else:
            time.sleep(0.2)
        if _others_wait() or time.monotonic() - busy_at > LINGER_SECONDS:
            break
    with job.atomic():
        WantedEmbedding.objects.filter(wanted_at__lt=timezone.now() - _FORGOTTEN).delete()
        job.finish({})
        if wanted := _waiting().first():
            _start(wanted.revision.sample.dataset)


def _start(dataset: Dataset) -> None:
    start_job([dataset], _EMBED, "Prepare images for click to segment", {}, routine=True, here=True)


def _waiting() -> QuerySet[WantedEmbedding]:
    return WantedEmbedding.objects.filter(error="").order_by("place", "wanted_at")


def _others_wait() -> bool:
    queued = Job.objects.filter(status=Status.QUEUED, queue=Queue.SHORT, home__in=("", home_id()))
    return queued.filter(seen_at__lt=timezone.now() - _PATIENCE).exists()


def _embed(job: JobContext, sam: Sam, wanted: WantedEmbedding, folder: Path) -> None:
    key, error = cache_key(wanted.revision, folder), ""
    try:
        if cache.get(key) is None:
            cache.put(key, sam.embed(prompts.pictures_of(wanted.revision.scene())))
        if cache.get(key) is None:
            raise UserError("The cache can't be written to. The disk may be full.")
    except (UserError, OSError) as cause:
        error = describe(cause)
    row = WantedEmbedding.objects.filter(pk=wanted.pk)
    with job.atomic():
        if error:
            row.update(error=error)
        else:
            row.delete()
