from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from django.core.management.base import CommandParser

from annotation.consensus import agreement
from annotation.consensus.methods import METHODS, merge
from annotation.consensus.staple import staple
from annotation.consensus.votes import Votes, count_votes
from datasets.formats.images import encode_png
from datasets.formats.masks import looks_inverted, read_mask
from msod_site.commands import PlainCommand
from msod_site.errors import UserError
from msod_site.parallel import in_threads


class Command(PlainCommand):
    help = "Merge several raters' masks of one image into one, white on black."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("masks", type=Path, nargs="+", metavar="MASK")
        parser.add_argument("--method", choices=METHODS, default="majority")
        parser.add_argument("-k", type=int, help="the votes that --method at-least asks for")
        parser.add_argument("--out", type=Path, required=True, metavar="PNG")
        parser.add_argument(
            "--soft",
            type=Path,
            metavar="PNG",
            help="also write the share of votes, or STAPLE's probability, from 0 to 65535",
        )

    def run(self, **options: Any) -> dict[str, Any]:
        paths, out, soft = options["masks"], options["out"], options["soft"]
        if (options["k"] is None) == (options["method"] == "at-least"):
            raise UserError("Give -k with --method at-least, and only then.")
        _check_outputs([out, soft] if soft else [out], paths)
        masks = _read_all(paths)
        votes = count_votes(masks)
        if agreement.pairwise_iou(votes).min() < 0.5:  # Otherwise none is another's negative.
            _check_polarity(paths, masks)
        merged = merge(votes, options["method"], k=options["k"])
        _write(out, votes.paint(merged.chosen * np.uint8(255)))
        if soft:
            _write(soft, merged.soft_map(np.uint16))
        return {
            "out": str(out),
            "method": options["method"],
            "masks": len(paths),
            "coverage": float(np.average(merged.chosen, weights=votes.counts)),
            **_figures(votes, options["method"]),
        }

    def summary(self, result: dict[str, Any]) -> str:
        text = f"Wrote {result['out']}: {result['coverage']:.1%} salient."
        if result["masks"] > 1:
            text += f" Mean pairwise IoU {result['iou']:.3f}, Fleiss' kappa {result['kappa']:.3f}."
        return text


def _check_outputs(outputs: list[Path], masks: list[Path]) -> None:
    used = {path.resolve() for path in masks}
    for path in outputs:
        if path.suffix.lower() != ".png":
            raise UserError(f"{path}: the result is a PNG, so its name must end in .png.")
        if path.resolve() in used:
            raise UserError(f"{path}: writing here would replace a mask. Choose another name.")
        used.add(path.resolve())


def _read(path: Path) -> np.ndarray:
    try:
        return read_mask(path)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def _read_all(paths: list[Path]) -> list[np.ndarray]:
    masks = list(in_threads(_read, paths))
    sizes = [f"{mask.shape[1]}×{mask.shape[0]}" for mask in masks]
    for path, size in zip(paths, sizes, strict=True):
        if size != sizes[0]:
            raise UserError(f"{path}: its size is {size}, but {paths[0]} is {sizes[0]}.")
    return masks


def _check_polarity(paths: list[Path], masks: list[np.ndarray]) -> None:
    """A mask saved black on white would vote against the very object that it shows."""
    inverted = [looks_inverted(mask) for mask in masks]
    plain = [mask for mask, suspect in zip(masks, inverted, strict=True) if not suspect]
    for path, mask in compress(zip(paths, masks, strict=True), inverted):
        if (agreement.pairwise_iou(count_votes([mask == 0, *plain]))[0, 1:] > 0.5).any():
            raise UserError(
                f"{path}: it looks inverted: it is black where another mask is white. "
                "Save it with the object in white."
            )


def _write(path: Path, pixels: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_png(pixels))


def _figures(votes: Votes, method: str) -> dict[str, Any]:
    if votes.raters < 2:
        return {"iou": None, "kappa": None}
    figures: dict[str, Any] = {
        "iou": agreement.mean_of_pairs(agreement.pairwise_iou(votes)),
        "kappa": agreement.fleiss_kappa(votes),
    }
    if method == "staple":
        _, sensitivity, specificity = staple(votes)
        figures |= {"sensitivity": sensitivity.tolist(), "specificity": specificity.tolist()}
    return figures
