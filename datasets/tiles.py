"""Thumbnails with their overlays, for `datasets/_tiles.html`."""

from collections.abc import Iterable
from html import escape
from typing import Any, NamedTuple

from django.urls import reverse
from django.utils.safestring import mark_safe

from datasets.access import MemberRequest, withheld_here
from datasets.models import Alignment, Entry, Sample, TagSet

SIDE = 320


class Tile(NamedTuple):
    pk: int
    name: str
    tags: str
    flag: str
    url: str
    rgb: str
    nir: str
    overlay: str

    # Written here because a template takes longer over a page of these than the query does.
    def html(self, *, checkbox: bool = False) -> str:
        name = escape(self.name)
        # Cameras' long names differ at the end, which the caption would cut off.
        short = escape(f"{self.name[:9]}…{self.name[-14:]}") if len(self.name) > 24 else name
        layers = "".join(
            f'<img class="{layer}" src="{escape(source)}" alt="" loading="lazy">'
            for layer, source in (("rgb", self.rgb), ("nir", self.nir), ("overlay", self.overlay))
            if source
        )
        box = f'<input type="checkbox" name="sample" value="{self.pk}" aria-label="Select {name}">'
        flag = self.flag and f'<span class="badge warn">{escape(self.flag)}</span>'
        return mark_safe(
            f'<div class="tile"><a class="frame" href="{escape(self.url)}" aria-label="{name}">'
            f'{layers}</a>{box if checkbox else ""}{flag}<span class="caption" title="{name}">'
            f'{short} <span class="muted">{escape(self.tags)}</span></span></div>'
        )

    def html_with_checkbox(self) -> str:
        return self.html(checkbox=True)


def sample_tiles(request: MemberRequest, ids: Iterable[int], query: str = "") -> list[Tile]:
    """In the order given. `query` is kept in each link, so that a sample knows its neighbours."""
    ids = list(ids)
    fields = ("pk", "name", "kind", "tagset__text", "current", "ground_truth__mask", "alignment")
    rows = {row[0]: row for row in Sample.objects.filter(pk__in=ids).values_list(*fields)}
    return _tiles(request, (rows[pk] for pk in ids if pk in rows), query)


def entry_tiles(request: MemberRequest, entries: Iterable[Entry]) -> list[Tile]:
    """As a version froze them."""
    rows = (
        (
            *(entry.sample_id, entry.name, entry.revision.spec["kind"], entry.tagset.text),
            *(entry.revision_id, entry.ground_truth and entry.ground_truth.mask_id, ""),
        )
        for entry in entries
    )
    return _tiles(request, rows, "")


def _tiles(request: MemberRequest, rows: Iterable[tuple[Any, ...]], query: str) -> list[Tile]:
    # Reversing four URLs for each tile would take longer than the rest of the page.
    sample_url, rgb_url, nir_url, overlay_url = (
        reverse(f"datasets:{name}", args=[request.dataset.pk, 0, *view]).replace("/0/", "/{}/")
        for name, *view in (["sample"], ["picture", "rgb"], ["picture", "nir"], ["overlay"])
    )
    small, rows = f"?side={SIDE}", list(rows)
    withheld = withheld_here(request, [row[0] for row in rows])
    return [
        Tile(
            pk=pk,
            name=name,
            tags=" · ".join(reversed(TagSet.decode(tags).values())),
            flag="Misaligned" if alignment == Alignment.OFF else "",
            url=sample_url.format(pk) + (query and f"?{query}"),
            rgb=rgb_url.format(revision) + small,
            nir=nir_url.format(revision) + small if kind != "rgb" else "",
            overlay=overlay_url.format(mask) + small if mask and pk not in withheld else "",
        )
        for pk, name, kind, tags, revision, mask, alignment in rows
    ]
