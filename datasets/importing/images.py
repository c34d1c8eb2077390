"""Reading an RGB image or a pair, or a view that joins a sample later."""

from datasets.formats.images import read_image
from datasets.imaging import alignment
from datasets.imaging.captures import Views, join_views
from datasets.imaging.planes import NIR
from datasets.importing.outcome import Outcome, Refused, Source
from datasets.models import Alignment, Revision
from msod_site.errors import UserError
from msod_site.storage import blobs


def read_images(source: Source, outcome: Outcome) -> Views | None:
    """None if the sample has these files already."""
    item = outcome.item
    files = {role: path for role, path in item.capture.files.items() if role != "mask"}
    stored = item.known.revision.spec["files"] if item.known else {}
    before = {"rgb" if slot == "rgbn" else slot: sha256 for slot, sha256 in stored.items()}
    hashes = before | {role: item.hashes.get(path, "") for role, path in files.items()}
    if hashes == before:
        return None
    if "cube" in before:
        raise UserError(f"The sample {item.name} is a cube, so it can't take an image.")

    pictures = {}
    for role, sha256 in hashes.items():
        try:
            path = source.root / files[role] if role in files else blobs.local_path(sha256)
            pictures[role] = read_image(path)
        except UserError as error:
            raise Refused(files.get(role, f"the stored {role} view"), str(error)) from error
    views = join_views(pictures, hashes)
    lone = views.nir is None and item.known is None and not source.rule.keep_unpaired
    if lone and item.capture.folder in source.paired_folders:
        raise UserError(
            "It has no NIR or thermal image, unlike the rest of its folder, so it was left out. "
            "Add that image, or choose to keep unpaired images."
        )

    outcome.take_pixels(views.spec, views.rgb, views.nir)
    if views.nir is not None and source.store:  # A third of the work, and no rule changes it.
        outcome.alignment = alignment.check(views.rgb, views.nir)
    if "alignment" in views.spec:
        outcome.notices.append("Only one view has an EXIF rotation. The other was turned to match.")
    if item.known and item.known.alignment == Alignment.ACCEPTED:
        _carry_alignment(item.known.revision, outcome, views)
    kept = item.known.revision.originals if item.known else []
    outcome.originals = [file for file in kept if file["slot"] not in files]
    for role, name in files.items():
        outcome.originals.append(original := source.original(item, role, name))
        views.spec["files"][role if role in views.spec["files"] else "rgbn"] = original["sha256"]
    return views


def _carry_alignment(earlier: Revision, outcome: Outcome, views: Views) -> None:
    """A file that was only saved again keeps it. One that was itself aligned must not."""
    if "alignment" not in earlier.spec or views.nir is None:
        return
    old = earlier.scene().unaligned(NIR)
    if old.shape == views.nir.shape and alignment.check(old, views.nir) == "aligned":
        views.spec["alignment"], outcome.alignment = earlier.spec["alignment"], Alignment.ACCEPTED
    else:
        outcome.notices.append("Its NIR view has changed, so its alignment was dropped.")
