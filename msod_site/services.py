"""The database, the broker and the store: in MSOD_HOME, unless a setting names a server."""

from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from msod_site import environment
from msod_site.home import home

HOME = home()
STORAGE_OPTIONS = {"endpoint": "endpoint_url", "region": "region_name"}


def url_setting(name: str, schemes: tuple[str, ...], example: str) -> SplitResult | None:
    """Ignoring a malformed one would put the data somewhere other than where it was meant to go."""
    if not (text := environment.text(name)):
        return None
    try:
        url = urlsplit(text)
        if url.scheme in schemes and url.port != 0:
            return url._replace(path=url.path.rstrip("/"))
    except ValueError:
        pass
    raise SystemExit(f"{name} must look like {example}")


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
        "access_key": unquote(url.username or "") or environment.text("AWS_ACCESS_KEY_ID"),
        "secret_key": unquote(url.password or "") or environment.text("AWS_SECRET_ACCESS_KEY"),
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


_database = url_setting(
    "MSOD_DATABASE_URL", ("postgres", "postgresql"), "postgresql://USER:PASSWORD@HOST/NAME"
)
_redis = url_setting("MSOD_REDIS_URL", ("redis", "rediss"), "redis://:PASSWORD@HOST:6379/0")
_storage = url_setting("MSOD_STORAGE_URL", ("s3",), "s3://KEY:SECRET@BUCKET?endpoint=https://HOST")

DATABASES = {"default": _postgresql(_database) if _database else _sqlite()}
STORE = _s3(_storage) if _storage else _disk()
BROKER_FILE = HOME / "broker.sqlite3"
REDIS_URL = _redis.geturl() if _redis else ""
SILENCE_SECONDS = environment.number("MSOD_SILENCE_SECONDS", 60, "seconds", 1)
"""After this long without a heartbeat or a claim, the worker or the message counts as lost."""
