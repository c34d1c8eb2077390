"""Handing out first the samples that a model was least sure of."""

from django.db import transaction
from django.db.models import Q

from annotation import bulk
from annotation.models import Campaign, Item
from datasets.models import Mask


@transaction.atomic
def least_certain_first(campaign: Campaign) -> None:
    """Reorder the samples that nobody has begun, by their latest proposals. Gold stays put."""
    proposals = Mask.objects.filter(
        origin=Mask.Origin.PROPOSED, sample__dataset=campaign.dataset_id
    )
    rated = proposals.filter(~Q(doubt=None)).order_by("pk")
    doubts = dict(rated.values_list("sample", "doubt"))
    if not doubts:
        return
    waiting = campaign.items.filter(state=Item.State.LABELLING, gold=False, taken=0)
    items = list(waiting.values_list("pk", "sample", "batch"))
    items.sort(key=lambda item: -(doubts.get(item[1]) or 0))
    places = zip(items, sorted(item[2] for item in items), strict=True)
    bulk.set_each(Item, "batch", [(new, pk) for (pk, _, old), new in places if new != old])
