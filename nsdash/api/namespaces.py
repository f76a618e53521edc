"""Reading namespaces and their history."""

from typing import Literal

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field

from controller.models import Health, Phase
from nsdash.api import schemas
from nsdash.api.auth import lens_of, record_of
from nsdash.api.schemas import Page, Paging, answers
from nsdash.reading import fleet, namespaces
from nsdash.reading.lens import Row

router = Router(tags=["Namespaces"])


class Filters(Paging):
    phase: Phase | Literal[""] = Field("", description="Removed namespaces are listed only when asked for.")
    health: Health | Literal[""] = ""
    q: str = Field("", description="Part of the name.")
    reason: str = Field("", description="The reason of one of its findings.")


@router.get("/summary", response=answers(schemas.Summary))
def summary(request: HttpRequest) -> Row:
    return fleet.summary(lens_of(request))


@router.get("/namespaces", response=answers(Page[schemas.NamespaceRow]))
def list_namespaces(request: HttpRequest, filters: Query[Filters]) -> Row:
    lens = lens_of(request)
    selected = namespaces.select(lens, phase=filters.phase, health=filters.health, q=filters.q, reason=filters.reason)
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
