"""Django's settings. People change them through the MSOD_* environment variables."""

import re
import zlib
from importlib.metadata import distribution
from pathlib import Path

from django.utils.csp import CSP

from msod_site import environment, services
from msod_site.home import home, secret_key

PACKAGE = Path(__file__).parent

HOME = home()
try:
    SECRET_KEY = secret_key(HOME)
except OSError as error:
    raise SystemExit(f"MSOD_HOME can't be used: {HOME}: {error.strerror}") from None
SECRET_KEY = environment.text("MSOD_SECRET_KEY") or SECRET_KEY
if len(SECRET_KEY) < 50:
    raise SystemExit("MSOD_SECRET_KEY must have at least 50 random characters.")
CACHE_BYTES = int(environment.number("MSOD_CACHE_GB", 10, "gigabytes", 0) * 1e9)
IMPORT_ROOTS = environment.folders("MSOD_IMPORT_ROOTS")


def _public_url() -> str:
    """Spelled as a browser spells an origin."""
    example = "https://msod.example.org"
    if (url := services.url_setting("MSOD_URL", ("http", "https"), example)) is None:
        return ""
    if not url.hostname or url.path or url.query or url.username:
        raise SystemExit(f"MSOD_URL must look like {example}, with nothing after the host or port.")
    usual_port = ":443" if url.scheme == "https" else ":80"
    return f"{url.scheme}://{url.netloc.lower().removesuffix(usual_port)}"


def _host(address: str) -> str:
    """People also write a name as its URL, or with its port."""
    return re.sub(r"^\w+://|(:\d+)?/*$", "", address.lower())


DEBUG = False
URL = _public_url()
_hosts = " ".join([*environment.items("MSOD_ALLOWED_HOSTS"), URL]).split()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *map(_host, _hosts)]
CSRF_TRUSTED_ORIGINS = [URL] if URL else []
if URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = URL.removeprefix("https://")
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    # Under the year that browsers' preload lists ask for, so that a lab can still go back.
    SECURE_HSTS_SECONDS = 30 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# A page may load and run only MSOD's own files, and nothing inline.
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:", "blob:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

INSTALLED_APPS = [
    "msod_site",  # First, so that its `changepassword` stands in front of Django's.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "msod_site.accounts",
    "msod_site.jobs",
    "datasets",
    "annotation",
    "modeling",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "msod_site.accounts.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "msod_site.middleware.ShowRefusals",
]

ROOT_URLCONF = "msod_site.urls"
FORM_RENDERER = "msod_site.forms.Renderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "msod_site.template_filters",
            ],
        },
    }
]

DATABASES = services.DATABASES

STORAGES = {
    "default": services.STORE,
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}


def _static_stamp() -> str:
    """Changes whenever a static file does.

    It prefixes every static URL, so that ES modules, which import each other by relative path,
    can be cached for good and still never go stale after an upgrade.
    """
    apps = ("msod_site", "datasets", "annotation", "modeling")
    files = sorted(path for app in apps for path in (PACKAGE.parent / app / "static").rglob("*.*"))
    return f"{zlib.crc32(repr([path.stat().st_mtime_ns for path in files]).encode()):08x}"


STATIC_URL = f"/static/{_static_stamp()}/"
# The API's reference uses django-ninja's files. As an installed app it would slow every command.
STATICFILES_DIRS = [Path(str(distribution("django-ninja").locate_file("ninja/static")))]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 365 * 24 * 3600

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["msod_site.accounts.sessions.Backend"]
SESSION_ENGINE = "msod_site.accounts.sessions"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:login"
LOGIN_REDIRECT_URL = "/"
PASSWORD_RESET_TIMEOUT = 24 * 3600
# Browsers share cookies between ports, so Django's names would clash with other local sites.
SESSION_COOKIE_NAME = "msod_session"
CSRF_COOKIE_NAME = "msod_csrf"
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"class": "msod_site.logs.LogFormatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
