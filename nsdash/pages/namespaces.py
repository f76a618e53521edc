"""The matrix of namespaces by components."""

from collections import defaultdict

from django.conf import settings
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from controller.findings import HoldReason
from controller.models import ComponentStatus, Health, Phase
from nsdash.access.authentication import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.rendering import choice, page, paginate
from nsdash.reading import ScopedQueries, components, fleet, namespaces, profiles, receipts, search
from nsdash.schemas.namespaces import NamespaceRow

_WORST_FIRST = Case(
    *(When(shown_health=health, then=rank) for rank, health in enumerate(("error", "warning", "unknown", "ok")))
)
SORTS = {"name": None, "phase": "phase", "health": _WORST_FIRST, "since": "phase_since"}
HOLDS = [(search.ANY_HOLD, "Any hold"), *((reason.value, reason.value) for reason in HoldReason)]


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
        owner=request.GET.get("owner", ""),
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
    sort = choice(request, "sort", [*SORTS, *(f"-{name}" for name in SORTS)]) or "name"
    if key := SORTS[sort.lstrip("-")]:
        records = records.order_by(key, "name")
    paged = paginate(request, records.reverse() if sort.startswith("-") else records)
    shown = list(paged)
    rows = namespaces.rows(queries, shown)
    causes = receipts.why(queries, filters.receipt, shown) if filters.receipt else {}
    columns, cells = _cells(queries, rows)
    context = {
        "paged": paged,
        "rows": [(row, cells[row.uid], causes.get(row.uid, "")) for row in rows],
        "columns": columns,
        "filters": filters,
        "filtering": filters != search.Filters(),
        "outcome": receipts.summary(queries, filters.receipt) if filters.receipt else None,
        "may_release": any(row.hold or row.phase == Phase.LEAVING for row in rows),
        "has_owners": bool(settings.CONTROLLER.owner_label),
        "sort": sort,
        "phases": _pairs(Phase.values),
        "healths": _pairs(Health.values),
        "causes": _pairs(sorted({*search.reasons(queries), filters.reason} - {""})),
        "hold_choices": HOLDS,
        "holds": fleet.holds_by_reason(records) if any(row.hold for row in rows) else [],
    }
    return page(request, queries, "namespaces/list.html", context)


def _pairs(words: list[str]) -> list[tuple[str, str]]:
    return [(word, word) for word in words]


def _cells(queries: ScopedQueries, rows: list[NamespaceRow]) -> tuple[list[str], dict[str, list[tuple[str, str]]]]:
    """The components' names and, by each row's UID, a pair of name and verdict for every component."""
    verdicts: defaultdict[str, dict[str, str]] = defaultdict(dict)
    statuses = components.with_verdict(queries, ComponentStatus.objects.filter(namespace__in=[row.uid for row in rows]))
    for uid, component, verdict in statuses.values_list("namespace", "component", "verdict"):
        verdicts[uid][component] = verdict
    columns = sorted({component for named in verdicts.values() for component in named})
    return columns, {row.uid: [(name, verdicts[row.uid].get(name, "")) for name in columns] for row in rows}
