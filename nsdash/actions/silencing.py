"""Begins and ends silences, and describes the result in words. A ValueError has a message for the person."""

from datetime import timedelta

from django.db.models import QuerySet

from controller.basics.text import pluralize, short_list, utc
from controller.findings import FailureReason, HoldReason, Reason, WaitReason
from controller.lifecycle import silences
from controller.models import Namespace, Silence, StoredFinding
from controller.notifications.problems import STALE
from controller.notifications.taken_routes import REASON as ROUTE_TAKEN
from nsdash.actions.perform import ActionResult
from nsdash.reading import ScopedQueries

LONGEST = timedelta(days=90)


def silence(
    queries: ScopedQueries, records: QuerySet[Namespace] | None, finding: str, reason: str, seconds: float
) -> ActionResult:
    """With no `records`, all namespaces are silenced, later ones too."""
    if not any(character.isalnum() for character in reason):
        raise ValueError("Give a reason, so that the next person knows whether it is safe to end the silence.")
    if not 0 < seconds <= LONGEST.total_seconds():
        raise ValueError(f"A silence lasts for at most {LONGEST.days} days. To accept a finding for good, ignore it.")
    finding, until = known_reason(queries, finding), queries.now + timedelta(seconds=seconds)
    if records is not None and finding in (Reason.FISSION_UNAVAILABLE, STALE.cause.name):
        raise ValueError(f"{finding} is no one tenant's, so it can be silenced only in all namespaces.")
    chosen = [] if records is None else list(records.order_by("name"))
    if records is not None and not chosen:
        return ActionResult("Nothing was silenced. No namespace matches.", False, refused=True)
    silences.begin([None] if records is None else chosen, finding, queries.principal.name, reason, queries.now, until)
    where = "all namespaces" if records is None else short_list(record.name for record in chosen)
    generations = {record.name: record.generation for record in chosen}
    return ActionResult(f"Silenced {f'{finding} in ' if finding else ''}{where} until {utc(until)}.", True, generations)


def unsilence(queries: ScopedQueries, chosen: QuerySet[Silence]) -> ActionResult:
    generations = dict(chosen.exclude(namespace=None).values_list("namespace__name", "namespace__generation"))
    count = silences.end(chosen, queries.principal.name, queries.now)
    message = f"Ended {pluralize(count, 'silence')}." if count else "There was no such silence."
    if general := silences.current(queries.now).filter(namespace=None).order_by("-until").first():
        message += f" A silence of {general.finding or 'everything'} in all namespaces, by {general.by}, goes on."
    return ActionResult(message, bool(count) and not general, generations)


def known_reason(queries: ScopedQueries, given: str) -> str:
    """The reason as nsdash spells it. A misspelt one would silence nothing, so it is refused."""
    if not given.strip():
        return ""
    of_components = queries.principal.visible(StoredFinding.objects.filter(first_of_cause=True))
    known = [*Reason, *FailureReason, *WaitReason, *HoldReason, ROUTE_TAKEN, STALE.cause.name]
    known += of_components.values_list("reason", flat=True).distinct()
    if found := next((str(each) for each in known if each.lower() == given.strip().lower()), None):
        return found
    raise ValueError(f"No finding has the reason {given.strip()[:100]!r}. `nsdash status` shows the present ones.")
