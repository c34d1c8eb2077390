"""Reading the MSOD_* variables, as shells, `.env` files and service managers leave them."""

import math
import os
import re
from pathlib import Path

NAMES = (
    *("HOME", "CACHE_GB", "IMPORT_ROOTS", "ALLOWED_HOSTS", "URL", "SECRET_KEY", "WEIGHTS"),
    *("DATABASE_URL", "REDIS_URL", "STORAGE_URL", "SILENCE_SECONDS"),
)


def text(name: str) -> str:
    """Without the quotes, spaces and carriage return that a file may leave around it."""
    value = os.environ.get(name, "").strip()
    quoted = re.fullmatch(r"""(["'])((?:(?!\1).)*)\1""", value)
    return quoted[2].strip() if quoted else value


def items(name: str) -> list[str]:
    """A list with commas or semicolons."""
    parts = (part.strip().strip("\"'") for part in re.split("[,;]", text(name)))
    return [part for part in parts if part]


def number(name: str, default: float, unit: str, least: float) -> float:
    try:
        if least <= (value := float(text(name) or default)) < math.inf:
            return value
    except ValueError:
        pass
    raise SystemExit(f"{name} must be a number of {unit}, {least:g} or more, not {text(name)}.")


def folder(name: str) -> Path | None:
    return _path(name, value) if (value := text(name)) else None


def folders(name: str) -> list[Path]:
    return [_path(name, value) for value in items(name)]


def refuse_misspellings() -> None:
    """An ignored setting would put the data somewhere other than where it was meant to go."""
    for name in os.environ:
        ours = re.fullmatch(r"\W*MSOD_(.+)", name.upper())
        if not ours or name.removeprefix("MSOD_") in NAMES:
            continue
        from difflib import get_close_matches

        if close := get_close_matches(ours[1], NAMES, 1, 0.75):
            raise SystemExit(f"{name!a} is not a setting. Did you mean MSOD_{close[0]}?")


def _path(name: str, value: str) -> Path:
    # Here it would be the name of a new folder inside the working one.
    if os.name != "nt" and re.match(r"[A-Za-z]:[\\/]|\\\\|%\w+%", value):
        raise SystemExit(f"{name} is a Windows path: {value}. In WSL, C:\\data is /mnt/c/data.")
    return Path(os.path.expandvars(value)).expanduser().resolve()
