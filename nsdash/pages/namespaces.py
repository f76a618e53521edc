"""The matrix of namespaces by components, and the page of one namespace."""

from collections import defaultdict

from django.db.models import Case, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from controller.models import ComponentStatus, Health, Namespace, Phase, Route, State
from controller.models.states import MANAGED
from nsdash.access.guard import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.rendering import choice, page, paginate
from nsdash.reading import Lens, namespaces, plan, routes
from nsdash.reading.lens import Row

TIMELINE, MOST_ROUTES = 20, 200
_WORST_FIRST = Case(
    *(When(shown_health=health, then=rank) for rank, health in enumerate(("error", "warning", "unknown", "ok")))
)
SORTS = {"name": None, "phase": "phase", "health": _WORST_FIRST, "since": "phase_since"}


def filtered(request: HttpRequest, lens: Lens) -> tuple[QuerySet[Namespace], dict[str, str]]:
    filters = {
        "phase": choice(request, "phase", Phase.values),
        "health": choice(request, "health", Health.values),
        "q": request.GET.get("q", ""),
        "reason": request.GET.get("reason", ""),
    }
    return namespaces.select(lens, **filters), filters


@require_safe
@signed_in
def listing(request: HttpRequest, principal: Principal) -> HttpResponse:
    lens = Lens(principal)
    records, filters = filtered(request, lens)
    sort = choice(request, "sort", [*SORTS, *(f"-{name}" for name in SORTS)]) or "name"
    if key := SORTS[sort.lstrip("-")]:
        records = lens.with_health(records).order_by(key, "name")
    paged = paginate(request, records.reverse() if sort.startswith("-") else records)
    rows = namespaces.rows(lens, list(paged))
    context = {
        "paged": paged,
        "rows": rows,
        "columns": _add_cells(lens, rows),
        "filters": filters,
        "filtering": any(filters.values()),
        "sort": sort,
        "phases": Phase.values,
        "healths": Health.values,
    }
    return page(request, lens, "namespaces/list.html", context)


@require_safe
@signed_in
def detail(request: HttpRequest, principal: Principal, name: str) -> HttpResponse:
    lens = Lens(principal)
    record = lens.newest(name)
    if record is None:
        return page(request, lens, "namespaces/missing.html", {"name": name}, status=404)
    shown = namespaces.detail(lens, record)
    for component in shown["components"]:
        component["verdict"] = _verdict(lens, component["state"], component["severity"])
    triggers = Route.objects.filter(namespace=name).order_by("trigger")[:MOST_ROUTES] if record.phase in MANAGED else ()
    changes = plan.rows(lens, lens.namespaces.filter(uid=record.uid)) if record.phase == Phase.LEAVING else []
    context = {
        "ns": shown,
        "events": lens.events.filter(namespace=record)[:TIMELINE],
        "routes": [routes.row(lens, route.as_row()) for route in triggers],
        "going": [change for change in changes if change["action"] == "delete"],
        "staying": [change for change in changes if change["action"] == "keep"],
    }
    return page(request, lens, "namespaces/detail.html", context)


def _add_cells(lens: Lens, rows: list[Row]) -> list[str]:
    """Give each row one cell for each component, and return the components' names."""
    cells: defaultdict[str, dict[str, str]] = defaultdict(dict)
    statuses = ComponentStatus.objects.filter(namespace__in=[row["uid"] for row in rows])
    for uid, component, state, severity in statuses.values_list("namespace", "component", "state", "severity"):
        cells[uid][component] = _verdict(lens, state, severity)
    columns = sorted({component for named in cells.values() for component in named})
    for row in rows:
        row["cells"] = [(component, cells[row["uid"]].get(component, "")) for component in columns]
    return columns


def _verdict(lens: Lens, state: str, severity: str) -> str:
    if state != State.READY:
        return state
    return severity or (Health.UNKNOWN if lens.stale else state)
