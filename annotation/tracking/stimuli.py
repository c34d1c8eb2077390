"""The images to show observers."""

import io
import zipfile
from collections.abc import Iterator
from itertools import batched

from datasets.formats.images import encode_png
from datasets.imaging.views import View, render
from datasets.models import Sample
from msod_site.parallel import in_threads

_AT_ONCE = 500


class _Outbox(io.RawIOBase):
    """A stream that can't seek, so that a zip can be sent while it is written."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.waiting += data
        return len(data)

    def take(self) -> bytes:
        data, self.waiting = bytes(self.waiting), bytearray()
        return data


def zipped_stimuli(sample_ids: list[int]) -> Iterator[bytes]:
    """A zip of each sample's colour view on its own pixel grid, named so that it matches again."""

    def picture(sample: Sample) -> tuple[str, bytes]:
        return f"{sample.name}.png", encode_png(render(sample.revision.scene(), View("rgb")))

    rows, outbox = Sample.objects.select_related("current").order_by("key"), _Outbox()
    parts = batched(sample_ids, _AT_ONCE, strict=False)
    samples = (sample for ids in parts for sample in rows.filter(pk__in=ids))
    with zipfile.ZipFile(outbox, "w") as archive:
        for name, png in in_threads(picture, samples):
            archive.writestr(name, png)
            yield outbox.take()
    yield outbox.take()
