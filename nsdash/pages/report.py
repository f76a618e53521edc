"""The report over all tenants, on a page or as CSV."""

from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.views.decorators.http import require_safe

from controller.database.db import chunks
from nsdash.access.authentication import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.rendering import choice, download, in_order, page, paginate
from nsdash.reading import ScopedQueries, report, usage
from nsdash.reading.series import Timeline
from nsdash.schemas.report import ReportRow

PERIODS = {"now": "Today", "7d": "7 days", "30d": "30 days"}


@require_safe
@signed_in
def listing(request: HttpRequest, principal: Principal) -> HttpResponse:
    queries = ScopedQueries(principal)
    since, start = _period(request, queries)
    records, sort = _in_order(request, queries, start)
    paged = paginate(request, records)
    shown = list(paged)
    context = {
        "paged": paged,
        "rows": list(zip(shown, report.rows(queries, shown, start), strict=True)),
        "sort": sort or "name",
        "since": since,
        "periods": PERIODS.items(),
        "start": start,
        "counted_since": Timeline(queries).counted_since,
    }
    return page(request, queries, "report.html", context)


@require_safe
@signed_in
def export(request: HttpRequest, principal: Principal) -> HttpResponseBase:
    queries = ScopedQueries(principal)
    _, start = _period(request, queries)
    records, _ = _in_order(request, queries, start)
    batches = ([dict(row).values() for row in report.rows(queries, batch, start)] for batch in chunks(list(records)))
    return download("report", list(ReportRow.model_fields), batches)


def _period(request: HttpRequest, queries: ScopedQueries) -> tuple[str, datetime]:
    since = choice(request, "since", PERIODS) or report.DEFAULT_SINCE
    return since, report.start_of(queries, since)


def _in_order(request: HttpRequest, queries: ScopedQueries, start: datetime) -> tuple[QuerySet[Any], str]:
    sorts = {
        "name": F("name"),
        "owner": F("owner"),
        "functions": usage.function_count(),
        "requests": report.total_of("requests", start),
        "failed": report.total_of("failed", start),
        "used": F("recent__last_request_at"),
    }
    return in_order(request, report.select(queries, start), sorts, "name", "first_seen")
