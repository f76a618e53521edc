"""Routes, explanations and archives."""

from django.http import HttpRequest
from ninja import Query, Router, Schema
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from controller.fission.explain.objects import UnknownKind
from nsdash.api.auth import lens_of
from nsdash.api.schemas import Fault, Page, Paging, Time, WithFix, answers
from nsdash.reading import archives, routes
from nsdash.reading.explain import explain, explain_named
from nsdash.reading.lens import Row

router = Router(tags=["Fission"])


class RouteFilters(Paging):
    namespace: str = ""
    q: str = Field("", description="Part of the path, host, namespace or trigger.")
    problems: bool = Field(False, description="Only triggers with a problem, even those that have no route.")


class Route(BaseModel):
    namespace: str
    trigger: str
    host: str
    path: str
    prefix: bool
    methods: list[str]
    functions: list[str]
    live: bool = Field(description="Fission's router is taken to have it.")
    problem: Fault | None


class Request(Schema):
    path: str | None = None
    method: str = "GET"
    host: str = ""
    object: str = Field("", description="In place of a path: a function or trigger, such as timetrigger/nightly.")
    namespace: str = Field("", description="Of the object.")


class Check(WithFix):
    name: str
    ok: bool
    message: str
    verified: bool = Field(description="False when nsdash cannot tell. Such a link counts as ok.")


class NearMiss(WithFix):
    kind: str = Field(description="method, slash, host, label, served or trigger.")
    namespace: str
    trigger: str
    message: str


class Explanation(BaseModel):
    route: Route | None
    checks: list[Check]
    broken: str | None = Field(description="The name of the first check that failed.")
    near_misses: list[NearMiss]
    stale: bool


class ArchiveFilters(Paging):
    state: str = ""


class Archive(BaseModel):
    id: str
    state: str = Field(description="referenced, missing, orphan, new (unreferenced, in its first hour) or unchecked.")
    first_seen: Time
    packages: list[str]


class Archives(Page[Archive]):
    checked_at: Time | None
    problem: str


@router.get("/routes", response=answers(Page[Route]))
def list_routes(request: HttpRequest, filters: Query[RouteFilters]) -> Row:
    """In order of precedence."""
    lens = lens_of(request)
    selected = routes.select(lens, namespace=filters.namespace, q=filters.q, problems=filters.problems)
    return filters.page(selected, lambda found: [routes.row(lens, route.as_row()) for route in found])


@router.get("/explain", response=answers(Explanation))
def explain_request(request: HttpRequest, asked: Query[Request]) -> Row:
    """Why a request to Fission's router, or a function or trigger, would fail."""
    if asked.path is not None and not asked.object:
        return explain(lens_of(request), asked.method, asked.host, asked.path)
    if asked.path is not None or not (asked.object and asked.namespace):
        raise HttpError(422, "Give either path, or object and namespace.")
    try:
        explanation = explain_named(lens_of(request), asked.namespace, asked.object)
    except UnknownKind as error:
        raise HttpError(422, str(error)) from None
    if explanation is None:
        raise HttpError(404, "nsdash knows no such namespace.")
    return explanation


@router.get("/archives", response=answers(Archives))
def list_archives(request: HttpRequest, filters: Query[ArchiveFilters]) -> Row:
    lens = lens_of(request)
    checked = {"checked_at": lens.cluster.archives_checked_at, "problem": lens.cluster.archives_problem}
    return filters.page(archives.rows(lens, filters.state)) | checked
