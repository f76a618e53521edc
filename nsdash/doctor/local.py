"""The checks that need no cluster."""

from django.conf import settings
from django.db import Error
from redis import Redis, RedisError

from controller.basics.errors import StartupError
from controller.basics.text import one_line, pluralize
from controller.components import Component, catalog
from controller.config import Config
from controller.database import faults
from controller.findings import Fix
from controller.models import Cluster
from nsdash.access.sso import provider
from nsdash.config import datadir
from nsdash.doctor.check import Check
from nsdash.startup import schema


def database() -> tuple[Check, Cluster | None]:
    """Check the database. Also returns the cluster's row, if the database is usable and has one."""
    if fault := faults.examine(thorough=schema.has_database()):
        return Check("database", "error", fault.cause, Fix(fault.fix)), None
    if not schema.has_database():
        return Check(
            "database", "ok", f"There is no database in {datadir.locate()} yet. `nsdash up` will make one."
        ), None
    try:
        missing = schema.unapplied_migrations()
        stored = None if missing else Cluster.objects.first()
    except (StartupError, Error) as error:
        fix = Fix("Check that the database server runs, and that DATABASE_URL or NSDASH_DATA_DIR is right.")
        return Check("database", "error", one_line(error), fix), None
    if not missing:
        return Check("database", "ok", f"{'PostgreSQL' if settings.PRODUCTION else 'SQLite'}, migrated."), stored
    if settings.PRODUCTION:
        fix = Fix(command="nsdash migrate")
        return Check("database", "error", f"The database lacks {pluralize(missing, 'migration')}.", fix), None
    return Check("database", "ok", "SQLite. `nsdash up` will migrate it."), None


def broker() -> Check:
    if not settings.PRODUCTION:
        return Check("broker", "ok", "The broker runs inside `nsdash up`.")
    address = settings.CHANNEL_LAYERS["default"]["CONFIG"]["hosts"][0]["address"]
    try:
        Redis.from_url(address, socket_connect_timeout=3, socket_timeout=3).ping()
    except RedisError as error:
        return Check("broker", "error", one_line(error), Fix("Check that Redis or Valkey runs, and REDIS_URL."))
    return Check("broker", "ok", "It answers.")


def single_sign_on() -> list[Check]:
    if (sso := settings.SSO) is None:
        return []
    try:
        scopes = ", ".join(provider.check(sso))
    except provider.SignInFailed as failure:
        return [Check("single sign-on", "error", str(failure), Fix("Check the provider, and NSDASH_OIDC_ISSUER."))]
    if not (sso.admin_groups or sso.operator_groups or sso.viewer_groups or settings.CONTROLLER.owner_label):
        fix = Fix("Set NSDASH_OWNER_LABEL, or the groups of a role, such as NSDASH_OIDC_VIEWER_GROUPS.")
        return [Check("single sign-on", "warning", "No group has access, so every sign-in is refused.", fix)]
    message = f"{sso.issuer} answers. Only a sign-in tries the client's secret, and its scopes: {scopes}."
    return [Check("single sign-on", "ok", message)]


def components(config: Config) -> tuple[Check, list[Component]]:
    """Check that the components load, and return them.

    If the user's own fail to load, only the built-in ones are returned.
    """
    try:
        loaded = list(catalog.load(config.components).values())
    except StartupError as error:
        fix = Fix("Correct NSDASH_COMPONENTS, or put its module on PYTHONPATH.")
        return Check("components", "error", str(error), fix), list(catalog.load(()).values())
    return Check("components", "ok", f"{len(loaded)} registered."), loaded
