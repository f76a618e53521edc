"""Functions, routes, explanations and archives."""

from django.http import HttpRequest
from ninja import Query, Router, Schema
from ninja.errors import HttpError
from pydantic import Field

from controller.fission.explain.objects import UnknownKind
from nsdash.api.responses import Paging, responses
from nsdash.reading import archives, functions, routes
from nsdash.reading.explain import explain, explain_named
from nsdash.reading.scope import queries_for
from nsdash.schemas.archives import Archive, Archives
from nsdash.schemas.common import Page
from nsdash.schemas.functions import FunctionRow
from nsdash.schemas.routes import Explanation, Route

router = Router(tags=["Fission"])


class FunctionFilters(Paging):
    namespace: str = Field("", description="Its exact name.")
    q: str = Field("", description="Part of `namespace/name`.")
    state: str = Field("", description="Only functions in this state.")
    image: str = Field("", description="Part of the image that the function runs.")
    unused: str = Field("", description="Only functions that are this old, and have had no request since. Such as 30d.")


class RouteFilters(Paging):
    namespace: str = Field("", description="Its exact name.")
    q: str = Field("", description="Part of an address, trigger, function or reason; or a whole URL or curl line.")
    problems: bool = Field(False, description="Only triggers with a problem, even those that have no route.")
    unrouted: bool = Field(False, description="Also the triggers that have no route.")


class Request(Schema):
    path: str | None = Field(None, description="The request's path, such as /checkout. Give this or `object`.")
    method: str = Field("GET", description="The request's HTTP method.")
    host: str = Field("", description="Its Host header.")
    object: str = Field("", description="In place of a path: a function or trigger, such as timetrigger/nightly.")
    namespace: str = Field("", description="The namespace of `object`.")


class ArchiveFilters(Paging):
    state: str = Field("", description="Only archives in this state.")


@router.get("/functions", response=responses(Page[FunctionRow]))
def list_functions(request: HttpRequest, filters: Query[FunctionFilters]) -> Page[FunctionRow]:
    """By namespace and name, each with what its requests got in the last hour."""
    queries = queries_for(request)
    try:
        unused_for = functions.span_of(filters.unused)
    except ValueError as error:
        raise HttpError(400, str(error)) from None
    same = filters.model_dump(exclude={"limit", "offset", "unused"})
    selected = functions.select(queries, functions.Filters(**same, unused_for=unused_for))
    return filters.page(selected, lambda found: functions.rows(queries, found))


@router.get("/routes", response=responses(Page[Route]))
def list_routes(request: HttpRequest, filters: Query[RouteFilters]) -> Page[Route]:
    """In order of precedence. With `q`, exact names come first."""
    queries = queries_for(request)
    selected = routes.select(queries, **filters.model_dump(exclude={"limit", "offset"}))
    return filters.page(selected, lambda found: [routes.row(queries, route.as_row()) for route in found])


@router.get("/explain", response=responses(Explanation))
def explain_request(request: HttpRequest, asked: Query[Request]) -> Explanation:
    """Why a request to Fission's router, or a function or trigger, would fail."""
    if asked.path is not None and not asked.object:
        return explain(queries_for(request), asked.method, asked.host, asked.path)
    if asked.path is not None or not (asked.object and asked.namespace):
        raise HttpError(422, "Give either path, or object and namespace.")
    try:
        explanation = explain_named(queries_for(request), asked.namespace, asked.object)
    except UnknownKind as error:
        raise HttpError(422, str(error)) from None
    if explanation is None:
        raise HttpError(404, "nsdash knows no such namespace.")
    return explanation


@router.get("/archives", response=responses(Archives))
def list_archives(request: HttpRequest, filters: Query[ArchiveFilters]) -> Archives:
    """What storagesvc holds, and who refers to it."""
    queries = queries_for(request)
    page: Page[Archive] = filters.page(archives.rows(queries, filters.state))
    cluster = queries.cluster
    return Archives(
        count=page.count, items=page.items, checked_at=cluster.archives_checked_at, problem=cluster.archives_problem
    )
