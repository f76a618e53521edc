"""Reading namespaces and their history."""

from typing import Literal

from django.db.models import F
from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field

from controller.models import Health, Phase
from nsdash.api import schemas
from nsdash.api.auth import lens_of, record_of
from nsdash.api.schemas import Page, Paging, answers
from nsdash.reading import activity, fleet, namespaces, plan
from nsdash.reading.lens import Row

router = Router(tags=["Namespaces"])


class Filters(Paging):
    phase: Phase | Literal[""] = Field("", description="Removed namespaces are listed only when asked for.")
    health: Health | Literal[""] = ""
    q: str = Field("", description="Part of the name.")
    reason: str = Field("", description="The reason of one of its findings.")
    behind: bool = Field(False, description="Only those whose observed_generation lags.")


class EventFilters(Paging):
    namespace: str = ""
    actor: str = ""
    reason: str = ""
    q: str = Field("", description="Part of the message or the reason.")


@router.get("/summary", response=answers(schemas.Summary))
def summary(request: HttpRequest) -> Row:
    return fleet.summary(lens_of(request))


@router.get("/namespaces", response=answers(Page[schemas.NamespaceRow]))
def list_namespaces(request: HttpRequest, filters: Query[Filters]) -> Row:
    lens = lens_of(request)
    selected = namespaces.select(lens, phase=filters.phase, health=filters.health, q=filters.q, reason=filters.reason)
    if filters.behind:
        selected = selected.filter(observed_generation__lt=F("generation"))
    return filters.page(selected, lambda records: namespaces.rows(lens, records))


@router.get("/namespaces/{name}", response=answers(schemas.NamespaceDetail))
def get_namespace(request: HttpRequest, name: str) -> Row:
    """The newest record of that name."""
    lens = lens_of(request)
    return namespaces.detail(lens, record_of(lens, name))


@router.get("/namespaces/{name}/events", response=answers(Page[schemas.Event]))
def namespace_events(request: HttpRequest, name: str, paging: Query[Paging]) -> Row:
    """Its history, newest first."""
    lens = lens_of(request)
    return paging.page(lens.events.filter(namespace=record_of(lens, name)).values(*schemas.Event.model_fields))


@router.get("/events", response=answers(Page[schemas.ClusterEvent]))
def list_events(request: HttpRequest, filters: Query[EventFilters]) -> Row:
    """The history of the whole cluster, newest first."""
    events = activity.select(lens_of(request), **filters.model_dump(exclude={"limit", "offset"}))
    rows = events.values(*schemas.Event.model_fields, "namespace__name")
    return filters.page(rows, lambda found: [row | {"namespace": row["namespace__name"]} for row in found])


@router.get("/notices", response=answers(Page[schemas.Notice]))
def list_notices(request: HttpRequest, paging: Query[Paging]) -> Row:
    """About namespaces that are not managed, such as those with functions but no label."""
    return paging.page(fleet.notices(lens_of(request)), lambda rows: [fleet.notice(row) for row in rows])


@router.get("/plan", response=answers(Page[schemas.Change]))
def get_plan(request: HttpRequest, paging: Query[Paging]) -> Row:
    """What nsdash would create, change and delete."""
    lens = lens_of(request)
    return paging.page(plan.rows(lens, lens.namespaces))
