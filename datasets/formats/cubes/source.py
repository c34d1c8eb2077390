"""Which files make up one cube."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

Format = Literal["envi", "tiff", "mat", "npy", "npz", "bands"]


@dataclass(frozen=True)
class CubeSource:
    """Paths are POSIX and relative to the folder that was searched, whose own `folder` is ""."""

    name: str
    folder: str
    format: Format
    files: tuple[str, ...]
    """All that it consumes, the main one first: sidecars, previews and references too."""
    data: tuple[str, ...] = ()
    """Those that hold its values, in band order. Empty for a header whose data is missing."""
    dark: "CubeSource | None" = None
    white: "CubeSource | None" = None
    missing: tuple[str, ...] = ()
    """Names of the band files that it would need to be like the others in its folder."""

    def sidecars(self, root: Path) -> list[Path]:
        """The .aux.xml and .hdr files that describe its main file."""
        main = self.files[0].lower()
        names = (f"{main}.aux.xml", f"{main}.hdr", f"{main.rpartition('.')[0]}.hdr")
        return [root / path for path in self.files[1:] if path.lower() in names]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "CubeSource":
        paths = {key: tuple(value[key]) for key in ("files", "data", "missing")}
        nested = {key: cls.from_json(value[key]) for key in ("dark", "white") if value[key]}
        return cls(**{**value, **paths, **nested})
