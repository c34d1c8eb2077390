"""DATASHEET.md: what a version holds, how it was made, and on what terms it may be used."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, median
from typing import Any

from datasets.formats.exports.contents import Written
from datasets.formats.split_lists import SUBSETS

_KINDS = {"rgb": "RGB images", "pair": "Pairs (RGB with NIR or thermal)", "cube": "Cubes"}
_UNSTATED = "Not stated."


def datasheet(header: dict[str, Any], written: Sequence[Written]) -> str:
    about = header["about"]
    sections = {
        "Counts": _counts(written),
        "Split": _split(header),
        "Protocol": [_verbatim(about["protocol"]), *_methods(written)],
        "Agreement": _agreement(written),
        "Licence": [_verbatim(about["licence"])],
        "Citation": [
            *([_verbatim(about["citation"])] if about["citation"] else []),
            f"Cite this version as {_plain(header['version'])}, with the hash `{header['hash']}`.",
        ],
        "Files": [
            "`manifest.json` gives each sample's subset, tags and files, and `tags.csv` its tags. "
            "`croissant.json` describes them for Croissant's tools. "
            "`sha256sum -c SHA256SUMS` checks every file."
        ],
    }
    blocks = list(_opening(header))
    for title, paragraphs in sections.items():
        blocks += [f"## {title}", *paragraphs]
    return "\n\n".join(blocks) + "\n"


def _opening(header: dict[str, Any]) -> Iterator[str]:
    yield f"# {_plain(header['version'])}"
    yield f"Frozen on {header['frozen_at'][:10]}, with the hash `{header['hash']}`."
    if header["synthetic"]:
        yield "**Synthetic.** Its pictures were generated, not captured."
    if header["purged_at"]:
        yield (
            f"**Purged on {header['purged_at'][:10]}.** An observer withdrew, and their fixations "
            "were removed. The hash is still that of the version as it was frozen."
        )
    yield from map(_verbatim, filter(None, (header["about"]["description"], header["notes"])))


def _counts(written: Sequence[Written]) -> Iterator[str]:
    samples = [one.sample for one in written]
    rows = {"All": [sample.subset for sample in samples]}
    rows |= {
        label: [s.subset for s in samples if s.spec["kind"] == k] for k, label in _KINDS.items()
    }
    rows["With ground truth"] = [sample.subset for sample in samples if sample.mask]
    rows["With nothing salient"] = [one.sample.subset for one in written if one.coverage == 0]
    rows["With fixations"] = [sample.subset for sample in samples if sample.gaze]
    rows["Unlabelled"] = [s.subset for s in samples if not s.mask and not s.gaze]
    yield _table("Samples", rows.items())
    for facet in sorted({facet for sample in samples for facet in sample.tags}):
        by_value: dict[str, list[str]] = {}
        for sample in samples:
            by_value.setdefault(sample.tags.get(facet, "(untagged)"), []).append(sample.subset)
        yield _table(facet, sorted(by_value.items()))
    if coverages := [one.coverage for one in written if one.coverage is not None]:
        yield f"On average {fmean(coverages):.1%} of a labelled image is salient."
    if len(coverages) < len(written):
        yield "A sample without a mask has no answer. Don't score it as having nothing salient."


def _table(heading: str, rows: Iterable[tuple[str, list[str]]]) -> str:
    lines = [f"| {_plain(heading)} | Train | Validation | Test | All |", "|---|--:|--:|--:|--:|"]
    for label, subsets in rows:
        counts = " | ".join(f"{subsets.count(subset):,}" for subset in SUBSETS)
        lines += [f"| {_plain(label)} | {counts} | {len(subsets):,} |"] if subsets else []
    return "\n".join(lines)


def _split(header: dict[str, Any]) -> Iterator[str]:
    split = header["split"]
    if split["listed"]:
        yield "The members of each subset were given by lists."
    else:
        fold = f"Fold {header['fold']} of {split['folds']}, split" if header["fold"] else "Split"
        together = ["near-duplicates"] * split["group_duplicates"]
        together += [f"samples of one {facet}" for facet in split["group_by"]]
        yield _plain(
            f"{fold} {header['ratio']} (train, validation, test) with seed {header['seed']}. "
            f"Stratified by: {', '.join(split['stratify']) or 'nothing'}. "
            f"Kept on one side: {', '.join(together) or 'nothing'}."
        )
    if split["query"]:
        yield f"The samples were chosen by the filter {_plain(split['query'])}."
    yield from (f"**Warning.** {_plain(warning)}" for warning in header["warnings"])


def _methods(written: Sequence[Written]) -> Iterator[str]:
    methods = Counter(one.sample.method for one in written if one.sample.mask)
    if methods:
        listed = ", ".join(f"{method} ({count:,})" for method, count in sorted(methods.items()))
        yield f"How the ground truth came about: {_plain(listed)}."
    sigmas = [one.sample.gaze.sigma for one in written if one.sample.gaze]
    if sigmas:
        span = f"{min(sigmas):.4g}" + f" to {max(sigmas):.4g}" * (min(sigmas) < max(sigmas))
        yield (
            "Observers go by pseudonyms. Density maps are fixations weighted by duration and "
            f"blurred by a Gaussian with a sigma of {span} pixels."
        )


def _agreement(written: Sequence[Written]) -> Iterator[str]:
    scores = [one.agreement for one in written if one.agreement is not None]
    if not scores:
        yield "Not measured: no ground truth here was made from two raters' masks or more."
        return
    raters = {rater for one in written for rater in one.sample.raters}
    masks = sum(len(one.sample.raters) for one in written)
    yield (
        f"{len(raters):,} raters, who go by pseudonyms, drew the {masks:,} masks behind the ground "
        "truth. A sample's agreement is the mean IoU of each pair of its raters."
    )
    yield (
        "| Samples with two raters or more | Mean | Median | Lowest |\n|--:|--:|--:|--:|\n"
        f"| {len(scores):,} | {fmean(scores):.3f} | {median(scores):.3f} | {min(scores):.3f} |"
    )


def _plain(text: str) -> str:
    """Text that Markdown leaves as it is."""
    return re.sub(r"([\\`*\[\]<>|]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))


def _verbatim(text: str) -> str:
    """Someone's own lines, such as BibTeX, in a fence that they can't close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}" if text else _UNSTATED
