"""Which detectors there are, and the forms that each has."""

from dataclasses import dataclass

from msod_site.errors import UserError

FORMS = {
    "rgb": "RGB",
    "rgbn": "RGBN",
    "spectral": "spectral",
    "control": "three-band control",
}
"""Each form's label. "auto" is not among them: it stands for one of these, scene by scene."""

_SONG = ("rgb", "rgbn")
_MARTINEZ = ("rgb", "spectral", "control")


@dataclass(frozen=True)
class Info:
    label: str
    forms: tuple[str, ...]
    """RGB first, then the form that uses the extra bands."""
    revision: int = 1
    """Raised whenever the detector's output changes, so that kept results are made again."""
    fittable: bool = False
    unfitted: str | None = None
    """What a fittable detector is called when it runs with no fitting, if it can."""

    @property
    def needs_fitting(self) -> bool:
        return self.fittable and self.unfitted is None


DETECTORS: dict[str, Info] = {
    "ft": Info("FT", _SONG),
    "rc": Info("RC", _SONG),
    "lrk": Info("LRK", _SONG, fittable=True, unfitted="LRK-diagonal"),
    "cws": Info("CWS", _SONG),
    "itti": Info("ITTI", _MARTINEZ),
    "gbvs": Info("GBVS", _MARTINEZ),
    "rare": Info("RARE", _MARTINEZ),
    "bms": Info("BMS", _MARTINEZ),
    "lds": Info("LDS", _MARTINEZ, fittable=True, unfitted="LDS-PCA"),
    "dcl": Info("DCL", _SONG, fittable=True),
}


def info_of(name: str) -> Info:
    if name not in DETECTORS:
        raise UserError(f"There is no detector called “{name}”. There are: {', '.join(DETECTORS)}.")
    return DETECTORS[name]
