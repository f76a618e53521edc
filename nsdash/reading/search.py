"""Filters the list of namespaces. The page and the API share these filters."""

import re
from dataclasses import dataclass, replace

from django.db.models import Case, Count, Q, QuerySet, When

from controller.findings import HoldReason, Reason
from controller.fission.services import ServiceName
from controller.lifecycle import holds
from controller.models import Health, Namespace, Phase, StoredFinding
from controller.models.records import depending_on
from nsdash.reading import profiles, receipts
from nsdash.reading.scope import ScopedQueries

ANY_HOLD = "any"
MOST_OWNERS = 500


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
    owner_like: str = ""  # An owner in any case or, if there is none such, a part of one.
    service: str = ""  # One of Fission's, on which the tenant depends.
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
    if owner := filters.owner_like.strip():
        is_whole = queries.namespaces.filter(owner__iexact=owner).exclude(phase=Phase.REMOVED).exists()
        records = records.filter(owner__iexact=owner) if is_whole else records.filter(owner__icontains=owner)
    if filters.service:
        records = records.filter(depending_on([ServiceName(filters.service)]))
    if filters.profile:
        records = records.filter(name__in=profiles.tenants_of(queries, filters.profile, filters.standing), gone=False)
    if text := filters.text.strip().lower():
        return records.order_by(Case(When(name=text, then=0), default=1), "name", "first_seen")
    return records.order_by("name", "first_seen")


def owners(queries: ScopedQueries) -> list[tuple[str, int]]:
    """The owners that have the most tenants, each with its count."""
    owned = queries.namespaces.exclude(owner="").exclude(phase=Phase.REMOVED).values_list("owner")
    return sorted(owned.annotate(count=Count("*")).order_by("-count", "owner")[:MOST_OWNERS])


def counts(queries: ScopedQueries, filters: Filters) -> dict[str, dict[str, int]]:
    """For the filters by phase, health and cause, how many tenants each choice would leave with the other filters."""

    def by(column: str, among: Filters) -> dict[str, int]:
        return dict(select(queries, among).order_by().values_list(column).annotate(count=Count("*")))

    phases = by("phase", replace(filters, phase=""))
    if not filters.receipt:
        phases |= by("phase", replace(filters, phase=Phase.REMOVED))
    tenants = select(queries, replace(filters, reason="", severity="", service="")).order_by()
    firsts = StoredFinding.objects.filter(first_of_cause=True, namespace__in=tenants.values("uid"))
    if filters.severity:
        firsts = firsts.filter(severity=filters.severity)
    causes = dict(firsts.values_list("reason").annotate(count=Count("namespace", distinct=True)).order_by())
    if (down := queries.control_plane.down) and filters.severity != "warning":
        causes[Reason.FISSION_UNAVAILABLE] = tenants.filter(depending_on(down)).count()
    return {"phase": phases, "health": by("shown_health", replace(filters, health="")), "reason": causes}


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
