"""Reading namespaces and their history."""

from typing import Literal

from django.db.models import F, QuerySet
from django.http import HttpRequest
from ninja import Query, Router
from ninja.errors import HttpError
from pydantic import Field

from controller.findings import HoldReason
from controller.models import Event, Health, Phase
from nsdash.api.auth import NameInPath, record_of
from nsdash.api.responses import Paging, responses
from nsdash.reading import activity, fleet, namespaces, plan, profiles, receipts, search
from nsdash.reading.scope import ScopedQueries, queries_for
from nsdash.reading.search import Filters as SearchFilters
from nsdash.schemas import history
from nsdash.schemas import namespaces as schemas
from nsdash.schemas.common import Page
from nsdash.schemas.fleet import Notice, Summary, TenantProfile
from nsdash.text.periods import TIME_FORMATS

router = Router(tags=["Namespaces"])


class Filters(Paging):
    phase: Phase | Literal[""] = Field("", description="Removed namespaces are listed only when asked for.")
    health: Health | Literal[""] = Field("", description="While nsdash is stale, all are unknown.")
    q: str = Field("", description="Part of the name.")
    search: str = Field("", description="Part of the name, the owner, a finding's or a hold's reason, or a pause.")
    reason: str = Field("", description="The reason of one of its findings.")
    severity: Literal["", "error", "warning"] = Field(
        "", description="The severity of that finding or, with no `reason`, of any finding."
    )
    paused: bool | None = Field(None, description="Whether it has a pause of its own.")
    hold: HoldReason | Literal["", "any"] = Field("", description="The reason of one of its holds, or any.")
    owner: str = Field("", description="The value of its owner label.")
    profile: str = Field("", description="Only those that this TenantProfile selects.")
    standing: Literal["", "in-order", "failed", "waiting", "held"] = Field(
        "", description="The tenant's standing under `profile`."
    )
    behind: bool = Field(False, description="Only those whose observed_generation lags.")
    receipt: str = Field("", pattern=f"^({receipts.FORM})?$", description="Only those that this action acted on.")
    outcome: Literal["", "succeeded", "failed", "blocked", "waiting"] = Field(
        "", description="The outcome under `receipt`."
    )

    def for_search(self) -> SearchFilters:
        same = self.model_dump(exclude={"limit", "offset", "behind", "q", "search", "receipt"})
        if self.outcome and not self.receipt:
            raise HttpError(422, "`outcome` needs a `receipt`.")
        if self.standing and not self.profile:
            raise HttpError(422, "`standing` needs a `profile`.")
        return SearchFilters(name=self.q, text=self.search, receipt=receipts.Receipt.parse(self.receipt), **same)


class HistoryFilters(Paging):
    since: str = Field("", description=f"Only from then on. {TIME_FORMATS}")
    until: str = Field("", description="Only up to then, in the same forms.")
    before: int | None = Field(None, ge=0, lt=2**63, description="Only lower ids. Unlike `offset`, it does not shift.")
    actor: str = Field("", description="The exact name of an account, or token:NAME.")
    reason: str = Field("", description="Exact, such as Repaired.")
    q: str = Field("", description="Part of the message or the reason.")

    def events(self, queries: ScopedQueries) -> QuerySet[Event]:
        try:
            events = activity.select(queries, **self.model_dump(exclude={"limit", "offset", "before"}))
        except ValueError as error:
            raise HttpError(422, str(error)) from None
        return events if self.before is None else events.filter(pk__lt=self.before)


class EventFilters(HistoryFilters):
    namespace: str = Field("", description="Its exact name, which several namespaces may have had.")
    uid: str = Field("", description="The UID of one namespace.")


@router.get("/summary", response=responses(Summary))
def summary(request: HttpRequest) -> Summary:
    """Counts, Fission's state, and whether nsdash is stale."""
    return fleet.summary(queries_for(request))


@router.get("/namespaces", response=responses(Page[schemas.NamespaceRow]))
def list_namespaces(request: HttpRequest, filters: Query[Filters]) -> Page[schemas.NamespaceRow]:
    """By name."""
    queries = queries_for(request)
    selected = search.select(queries, filters.for_search())
    if filters.behind:
        selected = selected.filter(observed_generation__lt=F("generation"))
    return filters.page(selected, lambda records: namespaces.rows(queries, records))


@router.get("/namespaces/{name}", response=responses(schemas.NamespaceDetail))
def get_namespace(request: HttpRequest, name: NameInPath) -> schemas.NamespaceDetail:
    """The newest record of that name. A new namespace that is not managed has none, whoever had its name before."""
    queries = queries_for(request)
    record = record_of(queries, name)
    if queries.is_superseded(record):
        raise HttpError(
            404,
            f"{name} exists, and nsdash does not manage it. Does it have the label? "
            f"`nsdash history {name}` shows the earlier tenant of that name.",
        )
    return namespaces.detail(queries, record)


@router.get("/namespaces/{name}/events", response=responses(Page[history.Event]))
def namespace_events(request: HttpRequest, name: NameInPath, filters: Query[HistoryFilters]) -> Page[history.Event]:
    """Its history, newest first."""
    queries = queries_for(request)
    events = filters.events(queries).filter(namespace=record_of(queries, name))
    return filters.page(events, lambda found: [activity.show_event(each) for each in found])


@router.get("/events", response=responses(Page[history.ClusterEvent]))
def list_events(request: HttpRequest, filters: Query[EventFilters]) -> Page[history.ClusterEvent]:
    """The history of the whole cluster, newest first."""
    events = filters.events(queries_for(request)).select_related("namespace")
    return filters.page(events, lambda found: [activity.show_cluster_event(each) for each in found])


@router.get("/notices", response=responses(Page[Notice]))
def list_notices(request: HttpRequest, paging: Query[Paging]) -> Page[Notice]:
    """About namespaces that are not managed, such as those with functions but no label."""
    return paging.page(fleet.notices(queries_for(request)), lambda rows: [fleet.notice(row) for row in rows])


@router.get("/profiles", response=responses(Page[TenantProfile]))
def list_profiles(request: HttpRequest, paging: Query[Paging]) -> Page[TenantProfile]:
    """The TenantProfiles, and how their tenants stand."""
    return paging.page(profiles.rows(queries_for(request)))


@router.get("/plan", response=responses(Page[schemas.Change]))
def get_plan(request: HttpRequest, paging: Query[Paging]) -> Page[schemas.Change]:
    """What nsdash would create, change and delete."""
    queries = queries_for(request)
    return paging.page(plan.rows(queries, queries.namespaces))
