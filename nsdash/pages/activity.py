"""The cluster-wide history, on a page or as CSV."""

from collections.abc import Iterator, Sequence

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.views.decorators.http import require_safe

from controller.basics.text import format_duration
from controller.models import Event
from nsdash.access.authentication import signed_in
from nsdash.access.http import error_response
from nsdash.access.principal import Principal
from nsdash.pages.rendering import download, page, paginate
from nsdash.reading import ScopedQueries, activity

FILTERS = ("namespace", "uid", "actor", "reason", "q", "since", "until")
PRESETS = {"15m": "15 minutes", "1h": "1 hour", "24h": "24 hours", "7d": "7 days"}
COLUMNS = ("at", "namespace", "actor", "reason", "message", "uid")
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
    return download("activity", COLUMNS, _batches(events))


def _filters(request: HttpRequest) -> dict[str, str]:
    return {name: request.GET.get(name, "") for name in FILTERS}


def _batches(events: QuerySet[Event]) -> Iterator[list[Sequence[object]]]:
    rows = remaining = events.values_list("id", "at", "namespace__name", "actor", "reason", "message", "namespace")
    while batch := list(remaining[:EXPORT_BATCH]):
        yield [row[1:] for row in batch]
        remaining = rows.filter(id__lt=batch[-1][0])
