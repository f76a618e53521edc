"""The first page: what needs attention, and whether the picture can be trusted."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from controller.models import Phase
from nsdash.access.guard import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.rendering import page
from nsdash.reading import Lens, activity, fleet, namespaces
from nsdash.rows import Row

RECENT = 8
BAR_STEP, CHART_HEIGHT = 14, 80


@require_safe
@signed_in
def overview(request: HttpRequest, principal: Principal) -> HttpResponse:
    lens = Lens(principal)
    summary = fleet.summary(lens)
    context = {
        "summary": summary,
        "total": sum(summary["health"].values()),
        "healths": [(health, summary["health"][health]) for health in ("error", "warning", "unknown", "ok")],
        "causes": fleet.causes(lens),
        "holds": fleet.holds_by_reason(fleet.held(lens)) if summary["held"] else [],
        "recent": namespaces.rows(lens, list(lens.namespaces.order_by("-phase_since")[:RECENT])),
        "chart": _chart(activity.by_hour(lens)),
        "server": "" if principal.limited else lens.cluster.server,
        "any_records": any(summary["phases"][phase] for phase in Phase.values),
    }
    return page(request, lens, "overview/page.html", context)


def _chart(hours: list[Row]) -> Row:
    """Stacked bars, as SVG coordinates: failures stand on onboardings."""
    top = max(hour["active"] + hour["failed"] for hour in hours)
    bars = []
    for index, hour in enumerate(hours):
        active, failed = (max(2, CHART_HEIGHT * hour[k] // top) if hour[k] else 0 for k in ("active", "failed"))
        if active or failed:
            y = CHART_HEIGHT + 4 - active
            bars.append(
                hour
                | {"x": index * BAR_STEP, "y": y, "height": active, "failed_y": y - failed, "failed_height": failed}
            )
    return {"bars": bars, "top": top, **{key: sum(hour[key] for hour in hours) for key in ("active", "failed")}}
