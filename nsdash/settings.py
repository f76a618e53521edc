"""Django's settings, all from the environment. docs/reference/settings.md describes each variable."""

import os
import re
from pathlib import Path
from typing import Any

from controller.basics.errors import StartupError
from controller.config import Config
from controller.config import environment as parse
from nsdash.config import backends, datadir
from nsdash.config.public_url import PublicUrl
from nsdash.config.sso import SsoConfig

_env = parse.Environment(os.environ)
_package = Path(__file__).parent
_assets = _package if (_package / "templates").is_dir() else _package.parent  # A wheel, or a checkout.

CONTROLLER = Config.read(_env)
PUBLIC_URL = _env.get("NSDASH_PUBLIC_URL", PublicUrl.parse, PublicUrl())
SSO = SsoConfig.read(_env)
METRICS_TOKEN = _env.secret("NSDASH_METRICS_TOKEN").strip()
if 0 < len(METRICS_TOKEN) < 16:
    raise StartupError("NSDASH_METRICS_TOKEN is too easy to guess. Give it at least 16 characters.")

_services = backends.read_services(_env)
PRODUCTION = _services is not None
DATABASES: dict[str, dict[str, Any]]
CHANNEL_LAYERS: dict[str, dict[str, Any]]
if _services:
    SECRET_KEY = _services.secret_key
    DATABASES = {"default": _services.database}
    CHANNEL_LAYERS = {"default": backends.redis_layer(_services.redis_url)}
    BROKER_URL = backends.broker_url(_services.redis_url)
else:
    SECRET_KEY = _env.secret("NSDASH_SECRET_KEY") or datadir.secret_key(datadir.prepare())
    DATABASES = {"default": backends.sqlite(datadir.prepare() / datadir.DATABASE_FILE)}
    CHANNEL_LAYERS = {"default": {"BACKEND": "nsdash.live.layer.InProcessLayer"}}
    BROKER_URL = "memory://localhost/"

DEBUG = False
LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS = [*LOOPBACK_HOSTS, *_env.get("NSDASH_ALLOWED_HOSTS", backends.host_names, backends.host_names(""))]
if PUBLIC_URL.origin:
    ALLOWED_HOSTS.append(PUBLIC_URL.host)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL.origin]  # A proxy may send its own name for nsdash as the Host.
FORCE_SCRIPT_NAME = PUBLIC_URL.path or None
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = f"{PUBLIC_URL.path}/"
if PUBLIC_URL.path:  # Of two cookies with one name, Django would read another application's at the root.
    SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "nsdash_sessionid", "nsdash_csrftoken"
CSRF_FAILURE_VIEW = "nsdash.access.signin.csrf_failure"
RATE_LIMIT = _env.get("NSDASH_RATE_LIMIT", parse.whole_number(0), 100)
TRUSTED_PROXIES = list(parse.words(_env.get("NSDASH_TRUSTED_PROXIES", str, "127.0.0.1, ::1")))

_https = _env.get("NSDASH_HTTPS", parse.switch, PRODUCTION and PUBLIC_URL.scheme != "http")
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _https
SECURE_HSTS_SECONDS = 30 * 86400 if _https else 0
SECURE_SSL_HOST = PUBLIC_URL.netloc if PUBLIC_URL.scheme == "https" else None
SECURE_REDIRECT_EXEMPT = [
    f"^{re.escape(f'{PUBLIC_URL.path}/metrics'[1:])}$"
]  # Prometheus scrapes the pod, not the ingress.
DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024

INSTALLED_APPS = [
    "nsdash.pages",
    "nsdash.access",
    "nsdash.admin.apps.AdminConfig",
    "controller",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
]
MIDDLEWARE = [
    "nsdash.web.errors.ErrorMiddleware",
    "nsdash.web.probes.answer_probes",
    "nsdash.web.limits.refuse_oversized",
    "nsdash.web.security.LoopbackIsSecureMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "nsdash.web.security.content_security_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "nsdash.web.limits.limit_rate",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "nsdash.pages.templatetags.dashboard",
                "nsdash.pages.templatetags.events",
                "django.templatetags.static",
            ],
        },
    }
]
ROOT_URLCONF = "nsdash.urls"
ASGI_APPLICATION = "nsdash.asgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

STATIC_URL = f"{PUBLIC_URL.path}/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True  # So there is no collectstatic step.

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "overview"
LOGOUT_REDIRECT_URL = "login"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

LOG_FORMAT = _env.get("NSDASH_LOG_FORMAT", parse.one_of("text", "json"), "text")
_level = _env.get("NSDASH_LOG_LEVEL", parse.one_of("DEBUG", "INFO", "WARNING", "ERROR"), "INFO")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"chosen": {"()": f"nsdash.config.logs.{LOG_FORMAT.capitalize()}Formatter"}},
    # Django logs each 503 as an error, but here they are deliberate: not ready, or no database.
    "filters": {
        "unplanned": {
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: getattr(record, "status_code", 0) != 503,
        },
        "faults": {"()": "controller.database.faults.DropFaultErrors"},
        "once": {"()": "nsdash.config.logs.OncePerOutage"},
    },
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "chosen", "filters": ["unplanned", "faults", "once"]}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "controller": {"level": _level},
        "nsdash": {"level": _level},
        "django": {"handlers": [], "level": "ERROR"},
        # These can quote NSDASH_NOTIFY_URLS.
        "apprise": {"level": "WARNING", "propagate": False},
        "urllib3": {"level": "CRITICAL"},
    },
}
