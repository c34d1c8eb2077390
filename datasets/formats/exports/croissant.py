"""Croissant 1.0 metadata (mlcommons.org/croissant), which dataset hubs and loaders read."""

from collections.abc import Sequence
from typing import Any

from datasets.formats.exports.contents import File, Options, Written
from datasets.formats.exports.samples import path_of

_CROISSANT_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset "
    "jsonPath key md5 parentField path recordSet references regex repeated replace separator "
    "source subField transform equivalentProperty samplingRate"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in _CROISSANT_TERMS.split()},
}
_PICTURES = {
    "rgb": "The RGB view.",
    "nir": "The aligned NIR or thermal view.",
    "gt": "The ground truth: 255 where salient, and 0 elsewhere.",
    "objects": "Object labels: 0 is background.",
    "soft": "The raters' consensus before its threshold, from 0 to 255.",
    "density": "Fixation density, scaled to a peak of 255.",
}


def croissant(
    header: dict[str, Any],
    options: Options,
    written: Sequence[Written],
    table: File,
    columns: Sequence[str],
) -> dict[str, Any]:
    about = header["about"]
    present = {role for one in written for role in one.roles}
    roles = [role for role in _PICTURES if role in present]
    summary = f"{header['version']}, a saliency dataset with the content hash {header['hash']}."
    flags = ["Its pictures are synthetic."] * header["synthetic"]
    flags += ["An observer's fixations were purged from it."] * bool(header["purged_at"])
    described = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": about["name"],
        "description": " ".join(filter(None, [summary, *flags, about["description"]])),
        "version": f"{header['number']}.0.0",
        "datePublished": header["frozen_at"][:10],
        "license": about["licence"],
        "citeAs": about["citation"],
        "distribution": [
            _node("cr:FileObject", table.path)
            | {"contentUrl": table.path, "encodingFormat": "text/csv", "sha256": table.sha256},
            *(
                _node("cr:FileSet", f"{role}-files")
                | {"encodingFormat": "image/png"}
                | {"includes": path_of(options.format, "*", "*", role)}
                for role in roles
            ),
        ],
        "recordSet": [_samples(table, columns), *(_pictures(options, role) for role in roles)],
    }
    return {key: value for key, value in described.items() if value}


def _samples(table: File, columns: Sequence[str]) -> dict[str, Any]:
    # A facet's name may hold anything, and an id may not.
    ids = [*columns[:2], *(f"tag-{number}" for number in range(1, len(columns) - 1))]
    source = {"fileObject": {"@id": table.path}}
    fields = [
        _field(f"samples/{id}", "sc:Text", source | {"extract": {"column": column}})
        | {"description": column}
        for id, column in zip(ids, columns, strict=True)
    ]
    return _node("cr:RecordSet", "samples") | {"key": {"@id": "samples/name"}, "field": fields}


def _pictures(options: Options, role: str) -> dict[str, Any]:
    files = {"fileSet": {"@id": f"{role}-files"}}
    pattern = path_of(options.format, "", "(.*)", role, r"\.png").rpartition("/")[2]
    name = {"extract": {"fileProperty": "filename"}, "transform": {"regex": f"^{pattern}$"}}
    fields = [
        _field(f"{role}/name", "sc:Text", files | name),
        _field(f"{role}/image", "sc:ImageObject", files | {"extract": {"fileProperty": "content"}}),
    ]
    return _node("cr:RecordSet", role) | {"description": _PICTURES[role], "field": fields}


def _field(id: str, data_type: str, source: dict[str, Any]) -> dict[str, Any]:
    return _node("cr:Field", id) | {"dataType": data_type, "source": source}


def _node(kind: str, id: str) -> dict[str, Any]:
    return {"@type": kind, "@id": id, "name": id}
