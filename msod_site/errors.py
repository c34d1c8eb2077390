"""Errors whose message is written for the person, not the programmer."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class UserError(Exception):
    """A refusal that names its cause. Pages, jobs and commands show it without a traceback."""


def describe(error: BaseException) -> str:
    """One line that says what went wrong."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"


def printable(text: str) -> str:
    """With control characters spelled out, so that a file's name can't steer a terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
