"""The list of namespaces."""

from collections import defaultdict
from typing import NamedTuple

from django.conf import settings
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from controller.findings import HoldReason
from controller.fission.services import ServiceName
from controller.models import ComponentStatus, Health, Phase
from nsdash.access.authentication import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.rendering import choice, in_order, page, paginate
from nsdash.reading import ScopedQueries, components, fleet, namespaces, profiles, receipts, search, tenant_map, usage
from nsdash.schemas.namespaces import NamespaceRow
from nsdash.text.styles import sort_rank

SORTS = {
    "name": F("name"),
    "owner": F("owner"),
    "phase": F("phase"),
    "health": tenant_map.WORST_FIRST,
    "functions": usage.function_count(),
    "requests": F("recent__requests"),
    "failed": F("recent__failed"),
    "quota": usage.fullest_quota(),
    "used": F("recent__last_request_at"),
    "since": F("phase_since"),
}
HOLDS = [(search.ANY_HOLD, "Any hold"), *((reason.value, reason.value) for reason in HoldReason)]


class ComponentCell(NamedTuple):
    """All of one tenant's components."""

    verdicts: list[tuple[str, str]]  # Each name with its verdict, the worst first.

    @property
    def worst(self) -> str:
        return self.verdicts[0][1]

    @property
    def label(self) -> str:
        """Such as "11 ready", or "2 error"."""
        return f"{sum(verdict == self.worst for _, verdict in self.verdicts)} {self.worst}"


def filters_of(request: HttpRequest) -> search.Filters:
    """The filters in the query string. A filter with an invalid value is ignored."""
    return search.Filters(
        phase=choice(request, "phase", Phase.values),
        health=choice(request, "health", Health.values),
        text=request.GET.get("q", ""),
        reason=request.GET.get("reason", ""),
        severity=choice(request, "severity", ("error", "warning")),
        paused=True if choice(request, "paused", ("true",)) else None,
        hold=choice(request, "hold", dict(HOLDS)),
        owner_like=request.GET.get("owner", ""),
        service=choice(request, "service", tuple(ServiceName)),
        profile=request.GET.get("profile", ""),
        standing=choice(request, "standing", (*profiles.STANDINGS, "held")),
        receipt=receipts.Receipt.parse(request.GET.get("receipt", "")),
        outcome=choice(request, "outcome", receipts.OUTCOMES),
    )


@require_safe
@signed_in
def listing(request: HttpRequest, principal: Principal) -> HttpResponse:
    queries, filters = ScopedQueries(principal), filters_of(request)
    records = search.select(queries, filters)
    ordered, sort = in_order(request, records, SORTS, "name", "first_seen")
    paged = paginate(request, ordered)
    shown = list(paged)
    rows = namespaces.rows(queries, shown)
    causes = receipts.why(queries, filters.receipt, shown) if filters.receipt else {}
    cells, used, counts = _cells(queries, rows), usage.of_tenants(queries, shown), search.counts(queries, filters)
    context = {
        "paged": paged,
        "rows": [(row, cells.get(row.uid), used.get(row.uid), causes.get(row.uid, "")) for row in rows],
        "owners": search.owners(queries),
        "traffic_problem": queries.traffic_problem,
        "filters": filters,
        "filtering": filters != search.Filters(),
        "outcome": receipts.summary(queries, filters.receipt) if filters.receipt else None,
        "may_release": any(row.hold or row.phase == Phase.LEAVING for row in rows),
        "has_owners": bool(settings.CONTROLLER.owner_label),
        "sort": sort or "name",
        "phases": _with_counts(Phase.values, counts["phase"]),
        "healths": _with_counts(Health.values, counts["health"]),
        "causes": _with_counts(sorted({*counts["reason"], filters.reason} - {""}), counts["reason"]),
        "hold_choices": HOLDS,
        "holds": fleet.holds_by_reason(records) if any(row.hold for row in rows) else [],
    }
    return page(request, queries, "namespaces/list.html", context)


def _with_counts(words: list[str], counts: dict[str, int]) -> list[tuple[str, str]]:
    return [(word, f"{word} ({counts.get(word, 0):,})") for word in words]


def _cells(queries: ScopedQueries, rows: list[NamespaceRow]) -> dict[str, ComponentCell]:
    """By UID. A removed tenant has none."""
    verdicts = defaultdict(list)
    statuses = components.with_verdict(queries, ComponentStatus.objects.filter(namespace__in=[row.uid for row in rows]))
    for uid, component, verdict in statuses.values_list("namespace", "component", "verdict"):
        verdicts[uid].append((component, verdict))
    return {
        uid: ComponentCell(sorted(own, key=lambda each: (sort_rank(each[1]), each[0]))) for uid, own in verdicts.items()
    }
