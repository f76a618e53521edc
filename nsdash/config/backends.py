"""Chooses the database, the broker and the channel layer: all in the process, or all outside it."""

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import environ

from controller.basics.errors import StartupError
from controller.config.environment import Environment, words

# The options that Celery and redis-py can both take from a URL.
TLS_PATHS = ("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile")
TLS_OPTIONS = (*TLS_PATHS, "ssl_ca_data", "ssl_cert_reqs", "ssl_check_hostname", "ssl_ciphers", "ssl_password")


@dataclass(frozen=True)
class Services:
    database: dict[str, Any]
    redis_url: str
    secret_key: str


def read_services(env: Environment) -> Services | None:
    """PostgreSQL and Redis for production, or None for `nsdash up`.

    Errors never quote the values, which hold passwords.
    """
    values = {name: env.secret(name).strip() for name in ("DATABASE_URL", "REDIS_URL", "NSDASH_SECRET_KEY")}
    database_url, redis_url, key = values.values()
    if not database_url and not redis_url:
        return None
    if missing := [name for name, value in values.items() if not value]:
        raise StartupError(
            f"{' and '.join(missing)} must be set too: production needs a database, a broker and a secret key."
        )
    _check_url("DATABASE_URL", database_url, ("postgres", "postgresql"))
    _check_url("REDIS_URL", redis_url, ("redis", "rediss", "valkey", "valkeys", "unix"))
    if not find_spec("psycopg"):
        raise StartupError("DATABASE_URL needs the PostgreSQL driver: install nsdash with its `postgres` extra.")
    return Services(_postgres(database_url), _redis(redis_url), key)


def sqlite(path: Path) -> dict[str, Any]:
    # With WAL, NORMAL can lose the last commits to a power cut, but never corrupts the file.
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": pragmas},
    }


def redis_layer(url: str) -> dict[str, Any]:
    # Pub/sub ignores the database number, so the prefix keeps two installs on one server apart.
    prefix = f"nsdash{urlsplit(url).path.replace('/', '.')}"
    host = {"address": url, "socket_connect_timeout": 3}
    return {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [host], "prefix": prefix},
    }


def broker_url(url: str) -> str:
    if url.startswith("unix:"):
        return re.sub(r"([?&])db=", r"\1virtual_host=", url.replace("unix:", "redis+socket:", 1))
    return url


def host_names(text: str) -> tuple[str, ...]:
    """Host names, from names or from the addresses that people paste."""
    names = [
        re.sub(r"^\*\.", ".", re.sub(r"^https?://|(:\d+)?/?$", "", word.lower()))
        for word in map(_bracketed, words(text))
    ]
    if not all(re.fullmatch(r"\*|[a-z0-9._-]+|\[[0-9a-f:]+\]", name) for name in names):
        raise ValueError("expected host names such as nsdash.example.com")
    return tuple(names)


def _bracketed(word: str) -> str:
    """Put a bare IPv6 address, such as a pod's, in brackets, as a Host header has it."""
    return f"[{word}]" if re.fullmatch(r"[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*", word) else word


def _check_url(name: str, url: str, schemes: tuple[str, ...]) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in schemes and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise StartupError(f"{name} is not valid: expected an address such as {schemes[0]}://user:password@host:port/…")


def _redis(url: str) -> str:
    """Rewrite the URL so that it means the same to Celery and to redis-py.

    Each accepts spellings of the TLS options that the other does not. Celery trusts any server if `ssl_cert_reqs` is
    missing, or is spelt in a way that it cannot read.
    """
    scheme, _, rest = url.partition(":")
    scheme = scheme.lower().replace("valkey", "redis")
    place, _, query = rest.partition("?")
    options = dict(parse_qsl(query))
    for name in options:
        if name.startswith("ssl_") and name not in TLS_OPTIONS:
            raise StartupError(f"REDIS_URL has the option {name!r}, which nsdash does not support.")
        if name in TLS_OPTIONS and scheme != "rediss":
            raise StartupError(f"REDIS_URL has {name}, so it must start with rediss://.")
        if name in TLS_PATHS and not os.access(options[name], os.R_OK):
            raise StartupError(f"REDIS_URL has {name}={options[name]!r}, which cannot be read.")
    if scheme != "rediss":
        return f"{scheme}:{rest}"

    demand = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        raise StartupError("REDIS_URL is not valid: ssl_cert_reqs is required, optional or none.")
    check = options.get("ssl_check_hostname", "true").lower()
    unchecked = demand == "none" or check in ("0", "f", "false", "n", "no")
    options |= {"ssl_cert_reqs": demand, "ssl_check_hostname": "false" if unchecked else "true"}
    return f"{scheme}:{place}?{urlencode(options)}"


def _postgres(url: str) -> dict[str, Any]:
    database: dict[str, Any] = environ.Env.db_url_config(url)
    if not database.get("NAME"):
        raise StartupError("DATABASE_URL is not valid: it names no database.")
    options = {
        "connect_timeout": 5,
        "tcp_user_timeout": 10_000,
        "keepalives_idle": 10,
        **database.get("OPTIONS", {}),
    }
    return database | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True, "OPTIONS": options}
