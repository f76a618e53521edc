"""Checks the receivers of notifications, and sends a test if asked."""

from concurrent.futures import ThreadPoolExecutor

from controller.basics.errors import StartupError
from controller.basics.text import pluralize, short_list, utc
from controller.config import Config
from controller.findings import Fix
from controller.models import Cluster, Namespace, Notification, Receiver
from controller.models.states import MANAGED
from controller.notifications import configuration
from controller.notifications.destinations import Destination
from controller.notifications.escaping import escape_markup
from nsdash.doctor.check import Check

NAME = "notifications"
_FIX = Fix("Check the receiver and its URL. Then", "nsdash doctor --test-notification")


def examine(config: Config, stored: Cluster | None, *, send: bool) -> list[Check]:
    """`stored` is None if the database cannot be asked."""
    try:
        configured = configuration.configured(config)
    except StartupError as error:
        return [
            Check(
                NAME,
                "error",
                str(error),
                Fix("Correct that setting. Apprise's documentation has the form of each service's URL."),
            )
        ]
    if not configured:
        fix = Fix("Set NSDASH_NOTIFY_URLS to one or more of Apprise's URLs.")
        return [Check(NAME, "error", "NSDASH_NOTIFY_URLS is not set, so no test was sent.", fix)] if send else []
    if send:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda service: _tested(service, config), configured))
    checks = [
        _as_stored(each, Receiver.objects.filter(key=each.key).first() if stored else None) for each in configured
    ]
    return [*checks, *_unheard(configured)] if stored else checks


def _unheard(configured: list[Destination]) -> list[Check]:
    """A warning if every URL has tags, and some tenant's owner is none of them."""
    if not all(each.owners for each in configured):
        return []
    owners = {owner for each in configured for owner in each.owners}
    tenants = Namespace.objects.filter(phase__in=MANAGED).order_by("name").values_list("name", "owner")
    names = [name for name, owner in tenants if owner.lower() not in owners]
    fix = Fix("Add a URL with no tag to NSDASH_NOTIFY_CONFIG. It hears of every tenant, and when nsdash is stale.")
    return [Check(NAME, "warning", f"No receiver hears of {short_list(names)}.", fix)] if names else []


def _tested(service: Destination, config: Config) -> Check:
    title = escape_markup(f"{config.cluster_name or 'nsdash'}: Test")
    test = Notification(tone="test", title=title, body="This is a test from nsdash doctor. Nothing is wrong.")
    if failure := service.send(test):
        return Check(NAME, "error", f"Receiver {service.name} did not take a test. {failure.problem}", _FIX)
    return Check(NAME, "ok", f"Receiver {service.name} took a test.")


def _as_stored(service: Destination, receiver: Receiver | None) -> Check:
    if receiver and receiver.failing_since:
        waiting = pluralize(receiver.backlog.count(), "message")
        message = f"Receiver {service.name} has failed since {utc(receiver.failing_since)}. {receiver.problem}"
        return Check(NAME, "error", f"{message} It has {waiting} waiting.", _FIX)
    if receiver and receiver.delivered_at:
        return Check(NAME, "ok", f"Receiver {service.name} last took a message at {utc(receiver.delivered_at)}.")
    return Check(NAME, "ok", f"Receiver {service.name} has a valid URL. --test-notification tries it.")
