"""A model's predictions as masks that annotators may start from, where a campaign allows it."""

from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef
from django.urls import reverse

from annotation import priority
from annotation.models import Item
from datasets import truth
from datasets.activity import start_job
from datasets.models import Dataset, Mask
from modeling.catalogue import authorise, check_kind, open_model, require_admin
from modeling.models import TrainedModel
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job, Queue


def start_proposing(model: TrainedModel, dataset: Dataset, user: User | None = None) -> Job:
    require_admin(dataset, user)
    authorise(user, models=[model])
    check_kind(model, TrainedModel.Kind.SALIENCY)
    if not dataset.samples.filter(archived=False).exists():
        raise UserError(f"{dataset} has no samples yet.")
    title, params = f"Propose masks with {model}", {"model_id": model.pk, "dataset_id": dataset.pk}
    return start_job([dataset], f"{__name__}.run", title, params, queue=Queue.GPU, user=user)


def run(job: JobContext, model_id: int, dataset_id: int) -> dict[str, Any]:
    """Labelled samples get one too, or a hidden gold sample would stand out by having none."""
    model = open_model(TrainedModel.objects.get(pk=model_id))
    dataset = Dataset.objects.get(pk=dataset_id)
    samples = dataset.samples.filter(archived=False)
    made = Mask.objects.filter(
        sample=OuterRef("pk"), origin=Mask.Origin.PROPOSED, created_at__gte=job.job.created_at
    )
    awaited = Item.objects.filter(sample=OuterRef("pk"), state=Item.State.LABELLING)
    waiting = samples.filter(~Exists(made)).order_by(Exists(awaited).desc(), "pk")
    todo, refusal = list(waiting.select_related("current")), None
    for done, sample in enumerate(todo):
        job.progress(done, len(todo), "Predicting")
        try:
            saliency = model.predict(sample.revision.scene())
        except UserError as error:
            job.log(f"{sample} was left out. {error}")
            refusal = error
            continue
        mask = truth.store_mask(sample, (saliency >= 128).view(np.uint8), Mask.Origin.PROPOSED)
        mask.doubt = doubt_of(saliency)
        with job.atomic():
            mask.save()
    proposed = samples.filter(Exists(made)).count()
    if refusal and not proposed:
        raise refusal
    for campaign in dataset.campaigns.filter(ended=False):
        with job.atomic():
            priority.least_certain_first(campaign)
    job.log(f"Masks proposed: {proposed:,}. Campaigns that allow it now offer them in the editor.")
    job.log("Every campaign hands out the least certain samples first.")
    return {"proposed": proposed, "url": reverse("annotation:labelling", args=[dataset_id])}


def doubt_of(saliency: np.ndarray) -> float:
    """1 less the IoU that the model expects of its own mask, so a small object counts as a large.

    Finding nothing at all is the most doubtful answer.
    """
    chance, chosen = saliency / np.float32(255), saliency >= 128
    if not chosen.any():
        return 1.0
    return float(1 - chance[chosen].sum() / (chosen.sum() + chance[~chosen].sum()))
