"""The one exception whose message is written for the person, not the programmer."""


class UserError(Exception):
    """A refusal that names its cause. Pages, jobs and commands show it without a traceback."""
