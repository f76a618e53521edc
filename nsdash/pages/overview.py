"""The first page: what is failing, what needs attention, and whether the picture can be trusted."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from controller.models import Phase
from nsdash.access.authentication import signed_in
from nsdash.access.principal import Principal
from nsdash.pages import charts
from nsdash.pages.rendering import page, span_of
from nsdash.reading import ScopedQueries, fleet, functions, namespaces, tenant_map
from nsdash.reading.series import Span, Timeline

RECENT, WORST = 6, 6
MOST_NAMED, MOST_LARGE = 48, 400  # The map names its tenants up to the first, and has small cells past the second.


@require_safe
@signed_in
def overview(request: HttpRequest, principal: Principal) -> HttpResponse:
    queries, span = ScopedQueries(principal), span_of(request, Span.DAY)
    summary, cells = fleet.summary(queries), tenant_map.cells(queries)
    total, buckets = sum(summary.health.values()), Timeline(queries).of_everything(span)
    context = {
        "summary": summary,
        "total": total,
        "healths": [(health, summary.health[health]) for health in ("error", "warning", "unknown", "ok")],
        "span": span,
        "charts": [charts.draw(measure, buckets) for measure in (charts.REQUESTS, charts.FAILURES)],
        "traffic_problem": queries.traffic_problem,
        "worst": functions.worst(queries, WORST),
        "cells": cells,
        "cell_size": "named" if total <= MOST_NAMED else "large" if total <= MOST_LARGE else "small",
        "not_on_the_map": max(0, total - len(cells)),
        "causes": fleet.causes(queries),
        "holds": fleet.holds_by_reason(fleet.held(queries)) if summary.held else [],
        "recent": namespaces.rows(queries, list(queries.namespaces.order_by("-phase_since")[:RECENT])),
        "server": "" if principal.limited else queries.cluster.server,
        "any_records": any(summary.phases[phase] for phase in Phase.values),
    }
    return page(request, queries, "overview/page.html", context)
