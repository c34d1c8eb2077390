"""Turning a reader's failure into a message about the file."""

from collections.abc import Iterator
from contextlib import contextmanager

from msod_site.errors import UserError


@contextmanager
def refusing_damage(what: str) -> Iterator[None]:
    """Turn whatever a decoder raises on a broken file into a refusal.

    Decoders raise nearly every built-in exception on damaged input, so none can be singled out.
    """
    try:
        yield
    except UserError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise UserError(f"It can't be opened: {str(error.strerror).lower()}.") from error
    except Exception as error:
        raise UserError(f"The {what} is truncated or damaged ({error}).") from error


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Say which file a refusal is about."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{name}: {error}") from error
