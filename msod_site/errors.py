"""Errors whose message is written for the person, not the programmer."""


class UserError(Exception):
    """A refusal that names its cause. Pages, jobs and commands show it without a traceback."""


def describe(error: BaseException) -> str:
    """One line that says what went wrong."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
