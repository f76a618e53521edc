"""Checks NSDASH_NOTIFY_URLS, and sends a test if asked."""

from concurrent.futures import ThreadPoolExecutor

from controller.basics.errors import StartupError
from controller.basics.text import pluralize, utc
from controller.config import Config
from controller.findings import Fix
from controller.models import Cluster, Receiver
from controller.notifications import services
from controller.notifications.escaping import escape_markup
from controller.notifications.services import Destination
from nsdash.doctor.check import Check

NAME = "notifications"
_FIX = Fix("Check the receiver and its URL in NSDASH_NOTIFY_URLS. Then", "nsdash doctor --test-notification")


def examine(config: Config, stored: Cluster | None, *, send: bool) -> list[Check]:
    """`stored` is None if the database cannot be asked."""
    try:
        configured = services.configured(config)
    except StartupError as error:
        return [
            Check(
                NAME,
                "error",
                str(error),
                Fix("Correct that URL in NSDASH_NOTIFY_URLS. Apprise's documentation has each service's form."),
            )
        ]
    if not configured:
        fix = Fix("Set NSDASH_NOTIFY_URLS to one or more of Apprise's URLs.")
        return [Check(NAME, "error", "NSDASH_NOTIFY_URLS is not set, so no test was sent.", fix)] if send else []
    if send:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda service: _tested(service, config), configured))
    return [_as_stored(each, Receiver.objects.filter(key=each.key).first() if stored else None) for each in configured]


def _tested(service: Destination, config: Config) -> Check:
    title = escape_markup(f"{config.cluster_name or 'nsdash'}: Test")
    if problem := service.send("test", title, "This is a test from nsdash doctor. Nothing is wrong."):
        return Check(NAME, "error", f"Receiver {service.name} did not take a test. {problem}", _FIX)
    return Check(NAME, "ok", f"Receiver {service.name} took a test.")


def _as_stored(service: Destination, receiver: Receiver | None) -> Check:
    if receiver and receiver.failing_since:
        waiting = pluralize(receiver.backlog.count(), "message")
        message = f"Receiver {service.name} has failed since {utc(receiver.failing_since)}. {receiver.problem}"
        return Check(NAME, "error", f"{message} It has {waiting} waiting.", _FIX)
    if receiver and receiver.delivered_at:
        return Check(NAME, "ok", f"Receiver {service.name} last took a message at {utc(receiver.delivered_at)}.")
    return Check(NAME, "ok", f"Receiver {service.name} has a valid URL. --test-notification tries it.")
