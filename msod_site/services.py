"""The database, the broker and the store: in MSOD_HOME, unless a setting names a server."""

import math
import os
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from msod_site.home import home

HOME = home()
STORAGE_OPTIONS = {"endpoint": "endpoint_url", "region": "region_name"}


def _url(name: str, schemes: tuple[str, ...], example: str) -> SplitResult | None:
    """Ignoring a malformed one would put the data somewhere other than where it was meant to go."""
    if not (text := os.environ.get(name, "").strip()):
        return None
    try:
        url = urlsplit(text)
        if url.scheme in schemes and url.port != 0:
            return url
    except ValueError:
        pass
    raise SystemExit(f"{name} must look like {example}")


def _seconds(name: str, default: float) -> float:
    try:
        if 1 <= (seconds := float(os.environ.get(name) or default)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise SystemExit(f"{name} must be a number of seconds, 1 or more.")


def _sqlite() -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(HOME / "msod.sqlite3"),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A deferred transaction that has read can't wait for the write lock; it just fails.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA mmap_size=1073741824;",
        },
    }


def _postgresql(url: SplitResult) -> dict[str, Any]:
    if not url.path.strip("/"):
        raise SystemExit("MSOD_DATABASE_URL must end with the database's name, such as /msod")
    return {
        "ENGINE": "msod_site.postgresql",
        "NAME": unquote(url.path.strip("/")),
        "USER": unquote(url.username or ""),
        "PASSWORD": unquote(url.password or ""),
        "HOST": unquote(url.hostname or ""),
        "PORT": url.port or "",
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        "OPTIONS": {"connect_timeout": 10} | dict(parse_qsl(url.query)),
    }


def _disk() -> dict[str, Any]:
    return {
        "BACKEND": "msod_site.storage.disk.AtomicStorage",
        "OPTIONS": {"location": HOME / "store"},
    }


def _s3(url: SplitResult) -> dict[str, Any]:
    query = dict(parse_qsl(url.query))
    if not url.hostname or query.keys() - STORAGE_OPTIONS.keys():
        raise SystemExit("MSOD_STORAGE_URL takes a bucket, and no option but endpoint and region.")
    keys = {
        "access_key": unquote(url.username or "") or os.environ.get("AWS_ACCESS_KEY_ID"),
        "secret_key": unquote(url.password or "") or os.environ.get("AWS_SECRET_ACCESS_KEY"),
    }
    # Without them, boto3 would go and ask a cloud's metadata service.
    if not all(keys.values()):
        raise SystemExit(
            "MSOD_STORAGE_URL needs keys: s3://KEY:SECRET@BUCKET, or AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY."
        )
    options = {"bucket_name": url.hostname, "location": unquote(url.path.strip("/"))} | keys
    return {
        "BACKEND": "msod_site.storage.s3.BucketStorage",
        "OPTIONS": options | {STORAGE_OPTIONS[name]: value for name, value in query.items()},
    }


_database = _url(
    "MSOD_DATABASE_URL", ("postgres", "postgresql"), "postgresql://USER:PASSWORD@HOST/NAME"
)
_redis = _url("MSOD_REDIS_URL", ("redis", "rediss"), "redis://:PASSWORD@HOST:6379/0")
_storage = _url("MSOD_STORAGE_URL", ("s3",), "s3://KEY:SECRET@BUCKET?endpoint=https://HOST")

DATABASES = {"default": _postgresql(_database) if _database else _sqlite()}
STORE = _s3(_storage) if _storage else _disk()
BROKER_FILE = HOME / "broker.sqlite3"
REDIS_URL = _redis.geturl() if _redis else ""
SILENCE_SECONDS = _seconds("MSOD_SILENCE_SECONDS", 60)
"""After this long without a heartbeat or a claim, the worker or the message counts as lost."""
