"""The cluster-wide history, on a page or as CSV."""

import csv
import io
from collections.abc import Iterator

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.views.decorators.http import require_safe

from controller.basics.text import format_duration, rfc3339
from controller.models import Event
from nsdash.access.authentication import signed_in
from nsdash.access.http import error_response
from nsdash.access.principal import Principal
from nsdash.pages.rendering import page, paginate
from nsdash.reading import ScopedQueries, activity
from nsdash.text.escaping import printable

FILTERS = ("namespace", "uid", "actor", "reason", "q", "since", "until")
PRESETS = {"15m": "15 minutes", "1h": "1 hour", "24h": "24 hours", "7d": "7 days"}
EXPORT_BATCH = 2000


@require_safe
@signed_in
def history(request: HttpRequest, principal: Principal) -> HttpResponse:
    queries, filters = ScopedQueries(principal), _filters(request)
    retention = settings.CONTROLLER.history_retention
    try:
        events, mistake = activity.select(queries, **filters), ""
    except ValueError as error:  # The page refreshes as the person types, so this is no error page.
        events, mistake = queries.events.none(), str(error)
    context = {
        "paged": paginate(request, events.select_related("namespace")),
        "mistake": mistake,
        "filters": filters,
        "presets": PRESETS,
        "suggestions": activity.suggestions(queries, filters["namespace"], filters["actor"]),
        "filtering": any(filters.values()),
        "retention": format_duration(retention) if retention else "",
    }
    return page(request, queries, "activity.html", context)


@require_safe
@signed_in
def export(request: HttpRequest, principal: Principal) -> HttpResponseBase:
    try:
        events = activity.select(ScopedQueries(principal), **_filters(request))
    except ValueError as error:
        return error_response(400, str(error))
    headers = {"Content-Disposition": 'attachment; filename="nsdash-activity.csv"'}
    return StreamingHttpResponse(_csv(events), content_type="text/csv; charset=utf-8", headers=headers)


def csv_safe(text: str) -> str:
    """Make text safe for a CSV cell.

    A spreadsheet runs a cell that starts like a formula, so that gets an apostrophe.
    """
    text = printable(text)
    return (
        f"'{text}" if text.lstrip()[:1] in tuple("=+-@\uff1d\uff0b\uff0d\uff20") or text[:1] in ("\t", "\n") else text
    )


def _filters(request: HttpRequest) -> dict[str, str]:
    return {name: request.GET.get(name, "") for name in FILTERS}


def _csv(events: QuerySet[Event]) -> Iterator[str]:
    yield "\ufeffat,namespace,actor,reason,message,uid\r\n"  # Without the mark, Excel misreads UTF-8.
    rows = remaining = events.values_list("id", "at", "namespace__name", "actor", "reason", "message", "namespace")
    # One query for each batch, so that a slow download keeps no cursor open.
    while batch := list(remaining[:EXPORT_BATCH]):
        out = io.StringIO()
        lines = ([rfc3339(at), *(csv_safe(text or "") for text in texts)] for _, at, *texts in batch)
        csv.writer(out, quoting=csv.QUOTE_ALL).writerows(lines)
        yield out.getvalue()
        remaining = rows.filter(id__lt=batch[-1][0])
