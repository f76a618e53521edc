"""Routes, explanations and archives."""

from django.http import HttpRequest
from ninja import Query, Router, Schema
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from controller.fission.explain.objects import UnknownKind
from nsdash.api.schemas.common import Fault, Page, Paging, Time, WithFix, about, answers
from nsdash.reading import archives, routes
from nsdash.reading.explain import explain, explain_named
from nsdash.reading.lens import lens_of
from nsdash.rows import Row

router = Router(tags=["Fission"])


class RouteFilters(Paging):
    namespace: str = Field("", description="Its exact name.")
    q: str = Field(
        "", description="Part of `host/path`, of `namespace/trigger`, of a function or of a problem's reason."
    )
    problems: bool = Field(False, description="Only triggers with a problem, even those that have no route.")
    unrouted: bool = Field(False, description="Also the triggers that have no route.")


class Route(BaseModel):
    namespace: str = about("Of the trigger.")
    trigger: str = about("The name of the HTTPTrigger.")
    host: str = about("Empty for any host.")
    path: str = about("A path, a template or a prefix.")
    prefix: bool = about("It also takes the paths below that one.")
    methods: list[str] = about("Those that it takes.")
    functions: list[str] = about("Those that it invokes. There are several if it has weights.")
    live: bool = about("Fission's router is taken to have it.")
    problem: Fault | None = about("What is wrong with the trigger itself. /explain also follows its function.")


class Request(Schema):
    path: str | None = Field(None, description="Of the request, such as /checkout. Give this or `object`.")
    method: str = Field("GET", description="Of the request.")
    host: str = Field("", description="Its Host header.")
    object: str = Field("", description="In place of a path: a function or trigger, such as timetrigger/nightly.")
    namespace: str = Field("", description="Of the object.")


class Check(WithFix):
    name: str = about("Of the link, such as route, package or workload.")
    ok: bool = about("False if this link is broken.")
    message: str = about("What nsdash found there.")
    verified: bool = about("False when nsdash cannot tell. Such a link counts as ok.")


class NearMiss(WithFix):
    kind: str = about("method, slash, host, label, served or trigger; or deleted, changed or outranked.")
    namespace: str = about("Of the trigger.")
    trigger: str = about("The one that was probably meant.")
    message: str = about("Why it does not get the request.")
    at: Time | None = about("When it stopped getting it. Null if it never did, or if that is not known.")


class Explanation(BaseModel):
    route: Route | None = about("The one that takes the request, if any.")
    checks: list[Check] = about("The links from the request to a running function, in order.")
    broken: str | None = about("The name of the first check that failed.")
    near_misses: list[NearMiss] = about("Triggers that almost match.")
    stale: bool = about("This is from the last state that nsdash saw.")


class ArchiveFilters(Paging):
    state: str = Field("", description="Only archives in this state.")


class Archive(BaseModel):
    id: str = about("As storagesvc names it.")
    state: str = about("referenced, missing, orphan, new (unreferenced, in its first hour) or unchecked.")
    first_seen: Time = about("When nsdash first knew of it.")
    packages: list[str] = about("Those that refer to it, each as namespace/name.")


class Archives(Page[Archive]):
    checked_at: Time | None = about("When storagesvc last gave its list.")
    problem: str = about("Why it could not be asked. Otherwise empty.")


@router.get("/routes", response=answers(Page[Route]))
def list_routes(request: HttpRequest, filters: Query[RouteFilters]) -> Row:
    """In order of precedence."""
    lens = lens_of(request)
    selected = routes.select(lens, **filters.model_dump(exclude={"limit", "offset"}))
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
    """What storagesvc holds, and who refers to it."""
    lens = lens_of(request)
    checked = {"checked_at": lens.cluster.archives_checked_at, "problem": lens.cluster.archives_problem}
    return filters.page(archives.rows(lens, filters.state)) | checked
