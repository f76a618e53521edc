"""Filters the list of namespaces. The page and the API share these filters."""

import re
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from controller.findings import HoldReason, Reason
from controller.lifecycle import holds
from controller.models import Health, Namespace, Phase, StoredFinding
from controller.models.records import depending_on
from nsdash.reading import profiles, receipts
from nsdash.reading.scope import ScopedQueries

ANY_HOLD = "any"


@dataclass(frozen=True)
class Filters:
    phase: str = ""
    health: str = ""
    name: str = ""  # A part of the name.
    text: str = ""  # Part of its name, owner, reasons, holds or pause; or its whole phase or health.
    reason: str = ""
    severity: str = ""
    paused: bool | None = None
    hold: str = ""
    owner: str = ""
    profile: str = ""
    standing: str = ""  # The tenant's standing under `profile`.
    receipt: receipts.Receipt | None = None
    outcome: str = ""  # The namespace's outcome under `receipt`.


def select(queries: ScopedQueries, filters: Filters) -> QuerySet[Namespace]:
    records = receipts.records(queries, filters.receipt) if filters.receipt else queries.namespaces
    if filters.receipt and filters.outcome:
        records = records.filter(outcome=filters.outcome)
    if filters.phase:
        records = records.filter(phase=filters.phase)
    elif not filters.receipt:
        records = records.exclude(phase=Phase.REMOVED)
    if filters.health:
        records = records.filter(shown_health=filters.health)
    if name := filters.name.strip().lower():
        records = records.filter(name__contains=name)
    if text := filters.text.strip():
        records = records.filter(_printed(queries, text))
    if filters.reason or filters.severity:
        records = records.filter(_with_cause(queries, filters.reason, filters.severity))
    if filters.paused is not None:
        records = records.filter(paused=filters.paused)
    if filters.hold:
        records = records.filter(holds.ANY if filters.hold == ANY_HOLD else holds.having(filters.hold))
    if filters.owner:
        records = records.filter(owner=filters.owner)
    if filters.profile:
        records = records.filter(name__in=profiles.tenants_of(queries, filters.profile, filters.standing), gone=False)
    return records.order_by("name", "first_seen")


def reasons(queries: ScopedQueries) -> list[str]:
    """The reasons of the findings that some visible namespace has now."""
    firsts = queries.principal.visible(StoredFinding.objects.filter(first_of_cause=True))
    found = set(firsts.order_by().values_list("reason", flat=True).distinct())
    return sorted(found | {Reason.FISSION_UNAVAILABLE} if queries.control_plane.down else found)


def _with_cause(queries: ScopedQueries, reason: str, severity: str) -> Q:
    """Namespaces in which a single finding has both this reason and this severity, as the overview groups them."""
    given = {name: value for name, value in {"reason": reason, "severity": severity}.items() if value}
    matching = Q(uid__in=StoredFinding.objects.filter(first_of_cause=True, **given).values("namespace"))
    if reason in ("", Reason.FISSION_UNAVAILABLE) and severity in ("", "error"):
        matching |= depending_on(queries.control_plane.down)
    return matching


def _printed(queries: ScopedQueries, text: str) -> Q:
    """Namespaces whose row in the list would show this text."""
    text = re.sub(r"^(held:|paused by) ", "", text, flags=re.IGNORECASE)
    word = text.replace(" ", "").lower()  # The overview writes RouteConflict as "Route conflict".
    matching = Q(name__contains=text.lower()) | Q(owner__icontains=text)
    matching |= Q(pause_reason__icontains=text) | Q(paused_by__icontains=text)
    for reason in reasons(queries):
        if word in reason.lower():
            matching |= _with_cause(queries, reason, "")
    for hold in HoldReason:
        if word in hold.lower():
            matching |= holds.having(hold)
    if word in Health.values:
        matching |= Q(shown_health=word)
    whole_words = {"paused": Q(paused=True), "held": holds.ANY}
    return matching | whole_words.get(word, Q(phase=word))
