"""Keeping users' text and secret links from misleading or leaking through the log."""

import logging
import re

from msod_site.errors import printable

SECRET_IN_LINK = re.compile(r"(/(?:join|setup|reset/\w+)/)[^/\s]{20,}")


class LogFormatter(logging.Formatter):
    """Only a record's first line starts at the margin, and no link in it can be followed."""

    def format(self, record: logging.LogRecord) -> str:
        if record.name == "django.security.DisallowedHost":  # No fault of ours, so no traceback.
            text = record.getMessage().replace(" ALLOWED_HOSTS", " MSOD_ALLOWED_HOSTS")
        else:
            text = SECRET_IN_LINK.sub(r"\1(hidden)", super().format(record))
        return printable(text).replace("\n", "\n  ")
