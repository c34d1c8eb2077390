"""Cubes, calibrated and aligned, as float32 with NaN for no data. One band is in memory at once."""

from pathlib import Path

import numpy as np

from datasets.imaging.scene import Scene

_GDAL_METADATA, _GDAL_NODATA = 42112, 42113


def write_envi(scene: Scene, path: Path) -> str:
    """Write the data file, and return its header."""
    with path.open("wb") as out:
        for index in range(scene.band_count):
            out.write(np.ascontiguousarray(scene.band(index), "<f4").data)
    fields: dict[str, object] = {
        "samples": scene.width,
        "lines": scene.height,
        "bands": scene.band_count,
        "header offset": 0,
        "data type": 4,
        "interleave": "bsq",
        "byte order": 0,
    }
    lists: dict[str, list[object]] = {
        "bbl": [int(index in scene.good_bands) for index in range(scene.band_count)]
    }
    if scene.has_true_colour:
        lists["default bands"] = [index + 1 for index in scene.rgb_bands]
    if None not in scene.wavelengths_nm:
        fields["wavelength units"] = "Nanometers"
        lists["wavelength"] = list(scene.wavelengths_nm)
    fields |= {key: "{" + ", ".join(map(str, values)) + "}" for key, values in lists.items()}
    return "ENVI\n" + "".join(f"{key} = {value}\n" for key, value in fields.items())


def write_tiff(scene: Scene, path: Path) -> None:
    """One plane per band, with each known wavelength where GDAL keeps a band's metadata."""
    import tifffile

    items = []
    for band, wavelength in enumerate(scene.wavelengths_nm):
        fields: dict[str, object] = {"bbl": int(band in scene.good_bands)}
        if wavelength is not None:
            fields |= {"wavelength": wavelength, "wavelength_units": "Nanometers"}
        items += [f'<Item name="{k}" sample="{band}">{v}</Item>' for k, v in fields.items()]
    shape = (scene.band_count, scene.height, scene.width)
    tifffile.imwrite(
        path,
        (np.ascontiguousarray(scene.band(band), "<f4") for band in range(scene.band_count)),
        shape=shape,
        dtype="<f4",
        bigtiff=4 * scene.band_count * scene.height * scene.width > 2**32 - 2**25,
        photometric="minisblack",
        planarconfig="separate" if scene.band_count > 1 else None,
        metadata=None,
        software=False,
        extratags=[
            (_GDAL_METADATA, "s", 0, f"<GDALMetadata>{''.join(items)}</GDALMetadata>", True),
            (_GDAL_NODATA, "s", 0, "nan", True),
        ],
    )
