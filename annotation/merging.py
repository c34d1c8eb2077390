"""Merging by itself when a sample's raters are in."""

from django.db.models import F

from annotation.models import Campaign, Item


def votes_changed(campaign: Campaign, item_id: int, *, submitted: bool = False) -> None:
    Item.objects.filter(pk=item_id).update(edition=F("edition") + 1, due=True)
