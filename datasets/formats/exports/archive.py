"""The archive export: every file as it is stored, and all that another installation needs."""

import json
import math
import re
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from datasets.formats.exports.contents import (
    FORMAT,
    MANIFEST,
    File,
    FrozenSample,
    Gaze,
    Store,
    version_hash,
)
from datasets.formats.listing import is_litter
from datasets.formats.refusals import naming, refusing_damage
from datasets.formats.split_lists import SUBSETS
from datasets.imaging.spec import SceneSpec
from datasets.names import file_safe, fold, unique_names
from msod_site.errors import UserError

_MARK = re.compile(rb'"layout":\s*"archive"')
_ABOUT = ("name", "description", "protocol", "licence", "citation")


@dataclass(frozen=True)
class Archive:
    root: Path
    header: dict[str, Any]
    samples: list[FrozenSample]


def hashes_of(sample: FrozenSample) -> list[str]:
    """Every stored file that the sample names."""
    others = [sample.mask, sample.soft_map, sample.gaze.sha256 if sample.gaze else None]
    originals = [file["sha256"] for file in _originals(sample)]
    named = {*sample.spec["files"].values(), *others, *sample.raters.values(), *originals}
    return sorted(filter(None, named))


def stored_files(sample: FrozenSample, store: Store) -> list[File]:
    """Originals keep their names, and what was made from them goes by its hash."""
    originals = _originals(sample)
    places = [file["name"].rpartition("/")[::2] for file in originals]
    paths = {
        f"originals/{sample.name}/{name}": file["sha256"]
        for name, file in zip(unique_names(places), originals, strict=True)
    }
    # An import passes over names such as Thumbs.db, so those need a second place.
    found = {sha256 for path, sha256 in paths.items() if not is_litter(path)}
    paths |= {f"store/{one[:2]}/{one}": one for one in hashes_of(sample) if one not in found}
    return [File(path, store.path(sha256), sha256) for path, sha256 in paths.items()]


def provenance(sample: FrozenSample) -> dict[str, Any]:
    """What an archive's manifest says of a sample besides its hashed record."""
    fields = ("originals", "soft_map", "mask_original", "raters")
    return {"stored": {name: getattr(sample, name) for name in fields}} | (
        {"gaze": asdict(sample.gaze)} if sample.gaze else {}
    )


def find_archive(path: Path) -> Path | None:
    """The archive export that a folder is, or holds with nothing else."""
    for _ in range(3):
        if not path.is_dir():
            return None
        manifest = path / MANIFEST
        if manifest.is_file() and not manifest.is_symlink():
            return path if _MARK.search(manifest.read_bytes()) else None
        inside = [one for one in path.iterdir() if not is_litter(one.name)]
        if len(inside) != 1 or inside[0].is_symlink():
            return None
        path = inside[0]
    return None


def read_archive(root: Path) -> Archive:
    """The manifest, checked against its own hash. The files are not yet looked at."""
    with naming(MANIFEST), refusing_damage("archive export's manifest"):
        header = json.loads((root / MANIFEST).read_bytes())
        if header["format"] != FORMAT:
            raise UserError("A later MSOD wrote it. Upgrade this one to import it.")
        samples = [_sample(line) for line in header.pop("samples")]
        if not samples or len({fold(sample.name) for sample in samples}) != len(samples):
            raise UserError("It must list at least one sample, and each only once.")
        if version_hash(sample.record() for sample in samples) != header["hash"]:
            raise UserError("Its samples don't give its hash, so it was changed after the export.")
        _check_header(header)
        purged = any(one.gaze and one.gaze.sha256 != one.gaze.frozen_sha256 for one in samples)
        if purged and not header["purged_at"]:
            raise UserError("Its fixations are not those that the version was frozen with.")
    return Archive(root, header, sorted(samples, key=lambda sample: sample.name))


def _originals(sample: FrozenSample) -> list[dict[str, Any]]:
    return [*sample.originals, *([sample.mask_original] if sample.mask_original else [])]


def _sample(line: dict[str, Any]) -> FrozenSample:
    spec: Any = {key: line[key] for key in SceneSpec.__annotations__ if key in line}
    stored, gaze = line["stored"], line.get("gaze")
    sample = FrozenSample(
        name=_typed(line["name"], str),
        subset=line["subset"],
        spec=spec,
        tags={facet: _typed(value, str) for facet, value in line["tags"].items()},
        mask=line["ground_truth"],
        method=_typed(line["method"], str)[:60],
        gaze=Gaze(gaze["frozen_sha256"], gaze["sha256"], float(gaze["sigma"])) if gaze else None,
        **{key: stored[key] for key in ("originals", "soft_map", "mask_original", "raters")},
    )
    hashes = hashes_of(sample) + ([sample.gaze.frozen_sha256] if sample.gaze else [])
    checks = {
        # A name of the greatest length may still have been numbered apart from its namesakes.
        "name": bool(re.fullmatch(re.escape(file_safe(sample.name)) + r"[-\d]{0,9}", sample.name)),
        "subset": sample.subset in SUBSETS,
        "kind": spec["kind"] in ("rgb", "pair", "cube"),
        "size": all(_typed(spec[key], int) > 0 for key in ("height", "width", "bands")),
        "hashes": all(re.fullmatch("[0-9a-f]{64}", one) for one in hashes),
        "raters": all(re.fullmatch(r"rater-\d{1,9}", rater) for rater in sample.raters),
        "sigma": sample.gaze is None or 0 < sample.gaze.sigma < math.inf,
        "originals": all(_typed(file["name"], str) for file in _originals(sample))
        and all(_typed(file["slot"], str) for file in _typed(sample.originals, list)),
        "soft map": isinstance(sample.soft_map, str),
    }
    if wrong := [what for what, right in checks.items() if not right]:
        raise UserError(f'The sample "{sample.name[:80]}" has an impossible value: {wrong[0]}.')
    return sample


def _check_header(header: dict[str, Any]) -> None:
    texts = [header["notes"], header["version"], *(header["about"][key] for key in _ABOUT)]
    for text in (*texts, *_typed(header["warnings"], list)):
        _typed(text, str)
    for sides in _typed(header["leaks"], list):
        for names in sides.values():
            _typed("".join(_typed(names, list)), str)
    _typed(header["about"]["synthetic"], bool)
    _typed(header["fold"], int)
    if not 0 < _typed(header["number"], int) < 2**30:
        raise UserError("Its version's number is impossible.")
    for moment in (header["frozen_at"], header["purged_at"] or header["frozen_at"]):
        if datetime.fromisoformat(moment).tzinfo is None:
            raise UserError(f"The time {moment} has no time zone.")


def _typed[Value](value: Any, kind: type[Value]) -> Value:
    if not isinstance(value, kind) or "\0" in (value if isinstance(value, str) else ""):
        raise UserError(f"It has {json.dumps(value)[:60]} where it needs a {kind.__name__}.")
    return value
