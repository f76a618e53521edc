"""The functions of all tenants, on a page or as CSV."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Case, F, Q, QuerySet, When
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.views.decorators.http import require_safe

from controller.database.db import chunks
from controller.fission.judges.function_verdicts import FunctionState
from nsdash.access.authentication import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.rendering import choice, download, in_order, page, paginate
from nsdash.reading import ScopedQueries, functions, usage
from nsdash.reading.series import Timeline
from nsdash.schemas.functions import FunctionRow
from nsdash.text.styles import sort_rank

UNUSED = {"1d": "Unused for a day", "7d": "Unused for 7 days", "30d": "Unused for 30 days", "90d": "Unused for 90 days"}
SORTS = {
    "name": F("name"),
    "namespace": F("namespace__name"),
    "state": Case(*(When(shown_state=state, then=sort_rank(state)) for state in FunctionState)),
    "image": F("image"),
    "requests": functions.traffic_column("requests"),
    "failed": functions.traffic_column("failed"),
    "used": functions.traffic_column("last_request_at"),
}
COLUMNS = (
    *("namespace", "name", "executor", "environment", "image", "state"),
    *("requests_24h", "failed_24h", "last_request_at"),
)


@require_safe
@signed_in
def listing(request: HttpRequest, principal: Principal) -> HttpResponse:
    queries, filters = ScopedQueries(principal), _filters(request)
    counted_since = Timeline(queries).counted_since
    knows_too_little = filters.unused_for and not (counted_since and counted_since <= queries.now - filters.unused_for)
    context = {
        "filters": filters,
        "filtering": filters != functions.Filters(),
        "unused": choice(request, "unused", UNUSED),
        "unused_choices": UNUSED.items(),
        "states": [(state, state) for state in FunctionState],
        "knows_too_little": knows_too_little,
        "counted_since": counted_since,
    }
    return page(request, queries, "functions/list.html", context | table_context(request, queries, filters))


@require_safe
@signed_in
def export(request: HttpRequest, principal: Principal) -> HttpResponseBase:
    queries = ScopedQueries(principal)
    found, _ = _in_order(request, queries, _filters(request))

    def batches() -> Iterator[list[list[object]]]:
        for batch in chunks(list(found)):
            yield [_cells(row, requests) for row, requests in _with_requests(queries, batch)]

    return download("functions", COLUMNS, batches())


def table_context(request: HttpRequest, queries: ScopedQueries, filters: functions.Filters) -> dict[str, object]:
    """For functions/table.html, which a tenant's page has too."""
    found, sort = _in_order(request, queries, filters)
    paged = paginate(request, found)
    rows = _with_requests(queries, list(paged))
    return {"paged": paged, "rows": rows, "sort": sort, "traffic_problem": queries.traffic_problem}


def _filters(request: HttpRequest) -> functions.Filters:
    unused_for = functions.span_of(choice(request, "unused", UNUSED))
    typed = {name: request.GET.get(name, "") for name in ("namespace", "q", "image")}
    return functions.Filters(**typed, state=choice(request, "state", tuple(FunctionState)), unused_for=unused_for)


def _in_order(request: HttpRequest, queries: ScopedQueries, filters: functions.Filters) -> tuple[QuerySet[Any], str]:
    found, text = functions.select(queries, filters), filters.q.strip().lower()
    if text:
        is_exact = Q(name=text) | Q(title=text)
        found = found.order_by(Case(When(is_exact, then=0), default=1), "namespace__name", "name")
    return in_order(request, found, SORTS, "namespace__name", "name")


def _with_requests(queries: ScopedQueries, found: Sequence[Any]) -> list[tuple[FunctionRow, usage.Requests | None]]:
    stored, timeline = functions.stored_traffic([(each.tenant, each.name) for each in found]), Timeline(queries)
    return [
        (row, usage.requests_of(timeline, stored.get((row.namespace, row.name)), each.first_seen))
        for each, row in zip(found, functions.rows(queries, found), strict=True)
    ]


def _cells(row: FunctionRow, requests: usage.Requests | None) -> list[object]:
    counted = (requests.requests, requests.failed, requests.last_request_at) if requests else (None, None, None)
    return [row.namespace, row.name, row.executor, row.environment, row.image, row.state, *counted]
