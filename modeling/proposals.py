"""A model's predictions as masks that annotators may start from, where a campaign allows it."""

from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef
from django.urls import reverse

from annotation.models import Item
from datasets import truth
from datasets.activity import start_job
from datasets.models import Dataset, Mask
from modeling.models import TrainedModel
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job, Queue
from msod_site.storage import blobs, cache


def start_proposing(model: TrainedModel, dataset: Dataset, user: User | None = None) -> Job:
    if not dataset.samples.filter(archived=False).exists():
        raise UserError(f"{dataset} has no samples yet.")
    title, params = f"Propose masks with {model}", {"model_id": model.pk, "dataset_id": dataset.pk}
    return start_job([dataset], f"{__name__}.run", title, params, queue=Queue.LONG, user=user)


def run(job: JobContext, model_id: int, dataset_id: int) -> dict[str, Any]:
    """Labelled samples get one too, or a hidden gold sample would stand out by having none."""
    from modeling.training.predictors import load_saliency_model

    stored = TrainedModel.objects.get(pk=model_id)
    model = load_saliency_model(blobs.local_path(stored.sha256), cache.fetch)
    samples = Dataset.objects.get(pk=dataset_id).samples.filter(archived=False)
    made = Mask.objects.filter(
        sample=OuterRef("pk"), origin=Mask.Origin.PROPOSED, created_at__gte=job.job.created_at
    )
    awaited = Item.objects.filter(sample=OuterRef("pk"), state=Item.State.LABELLING)
    waiting = samples.filter(~Exists(made)).order_by(Exists(awaited).desc(), "pk")
    todo, refusal = list(waiting.select_related("current")), None
    for done, sample in enumerate(todo):
        job.progress(done, len(todo), "Predicting")
        try:
            salient = model.predict(sample.revision.scene()) >= 128
        except UserError as error:
            job.log(f"{sample} was left out. {error}")
            refusal = error
            continue
        mask = truth.store_mask(sample, salient.view(np.uint8), Mask.Origin.PROPOSED)
        with job.atomic():
            mask.save()
    proposed = samples.filter(Exists(made)).count()
    if refusal and not proposed:
        raise refusal
    job.log(f"Masks proposed: {proposed:,}. Campaigns that allow it now offer them in the editor.")
    return {"proposed": proposed, "url": reverse("annotation:labelling", args=[dataset_id])}
