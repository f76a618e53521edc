"""The first page: what needs attention, and whether the picture can be trusted."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from controller.models import Phase
from nsdash.access.authentication import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.rendering import page
from nsdash.reading import ScopedQueries, activity, fleet, namespaces
from nsdash.reading.activity import HourlyCount

RECENT = 8
BAR_STEP, CHART_HEIGHT = 14, 80


class Bar(NamedTuple):
    """One hour in SVG coordinates. Its failures are stacked on top of its onboardings."""

    hour: HourlyCount
    x: int
    y: int
    height: int
    failed_y: int
    failed_height: int


class Chart(NamedTuple):
    bars: list[Bar]
    top: int  # The most events in one hour.
    active: int
    failed: int


@require_safe
@signed_in
def overview(request: HttpRequest, principal: Principal) -> HttpResponse:
    queries = ScopedQueries(principal)
    summary = fleet.summary(queries)
    context = {
        "summary": summary,
        "total": sum(summary.health.values()),
        "healths": [(health, summary.health[health]) for health in ("error", "warning", "unknown", "ok")],
        "causes": fleet.causes(queries),
        "holds": fleet.holds_by_reason(fleet.held(queries)) if summary.held else [],
        "recent": namespaces.rows(queries, list(queries.namespaces.order_by("-phase_since")[:RECENT])),
        "chart": _chart(activity.by_hour(queries)),
        "server": "" if principal.limited else queries.cluster.server,
        "any_records": any(summary.phases[phase] for phase in Phase.values),
    }
    return page(request, queries, "overview/page.html", context)


def _chart(hours: list[HourlyCount]) -> Chart:
    top = max(hour.active + hour.failed for hour in hours)
    bars = []
    for index, hour in enumerate(hours):
        active, failed = (max(2, CHART_HEIGHT * count // top) if count else 0 for count in (hour.active, hour.failed))
        if active or failed:
            y = CHART_HEIGHT + 4 - active
            bars.append(Bar(hour, x=index * BAR_STEP, y=y, height=active, failed_y=y - failed, failed_height=failed))
    return Chart(bars, top, active=sum(hour.active for hour in hours), failed=sum(hour.failed for hour in hours))
