"""Lists the functions of all tenants, with what each runs on and what its requests got."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, F, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Concat

from controller.config.environment import positive_duration
from controller.database.db import chunks
from controller.fission.judges.function_verdicts import FunctionState
from controller.fission.objects import Environment
from controller.fission.services import ServiceName
from controller.fission.traffic.counts import Counts, FunctionKey
from controller.kube.kinds import decode
from controller.models import ClusterObject, FunctionStatus, FunctionTraffic
from controller.models.states import MANAGED
from nsdash.reading.scope import ScopedQueries
from nsdash.reading.trigger_states import access_drift
from nsdash.schemas.functions import FunctionRow, Traffic

NAMESPACES_AT_ONCE = 200  # SQLite limits how deep a condition may be.
MOST_RANKED = 200
LONGEST_SPAN = 100 * 365 * 86400
_NEED_THE_EXECUTOR = (FunctionState.IDLE, FunctionState.STARTING)


@dataclass(frozen=True)
class Filters:
    namespace: str = ""
    q: str = ""  # Part of `namespace/name`.
    state: str = ""
    image: str = ""
    unused_for: timedelta | None = None


def span_of(text: str) -> timedelta | None:
    """Reads the filter `unused`. Raises ValueError, with a message for the caller."""
    try:
        return timedelta(seconds=min(positive_duration(text.strip()), LONGEST_SPAN)) if text.strip() else None
    except ValueError:
        raise ValueError(f"`unused` is not a span of time, such as 30d: {text[:40]!r}.") from None


def select(queries: ScopedQueries, filters: Filters) -> QuerySet[Any]:
    """The `FunctionStatus` rows that the principal may see, by namespace and name, with `shown_state`."""
    found = queries.principal.visible(
        FunctionStatus.objects.filter(namespace__phase__in=MANAGED, namespace__gone=False)
    )
    found = found.annotate(tenant=F("namespace__name"), first_seen=F("namespace__first_seen"))
    found = found.annotate(shown_state=_shown_state(queries))
    if filters.namespace:
        found = found.filter(namespace__name=filters.namespace)
    if text := filters.q.strip().lower():
        found = found.alias(title=Concat("namespace__name", Value("/"), "name")).filter(title__contains=text)
    if filters.state:
        found = found.filter(shown_state=filters.state)
    if image := filters.image.strip().lower():
        shared = _images_of(queries, found.filter(environment__contains="/").values_list("environment", flat=True))
        running_it = [environment for environment, its_image in shared.items() if image in its_image.lower()]
        found = found.filter(Q(image__icontains=image) | Q(environment__in=running_it))
    if filters.unused_for:
        since = queries.now - filters.unused_for
        # A function that is younger than that has had no chance.
        found = found.alias(last_use=traffic_column("last_request_at")).filter(created_at__lte=since)
        found = found.filter(Q(last_use__isnull=True) | Q(last_use__lt=since))
    return found.order_by("namespace__name", "name", "executor")


def traffic_column(name: str) -> Subquery:
    """A column of each function's `FunctionTraffic`. It is null for a function that has had no request."""
    own = FunctionTraffic.objects.filter(namespace=OuterRef("namespace"), name=OuterRef("name"))
    return Subquery(own.values(name))


def rows(queries: ScopedQueries, functions: Sequence[Any]) -> list[FunctionRow]:
    """The functions must come from `select`."""
    traffic = traffic_of(queries, [(each.tenant, each.name) for each in functions])
    shared = _images_of(queries, [each.environment for each in functions if "/" in each.environment])
    return [
        FunctionRow(
            namespace=each.tenant,
            name=each.name,
            executor=each.executor,
            environment=each.environment,
            image=each.image or shared.get(each.environment, ""),
            state=each.shown_state,
            traffic=traffic.get((each.tenant, each.name)),
        )
        for each in functions
    ]


def worst(queries: ScopedQueries, most: int) -> list[FunctionRow]:
    """The functions that are broken or whose requests have just failed, by their failures in the last hour."""
    everything = select(queries, Filters())
    troubled = queries.principal.visible(FunctionTraffic.objects.filter(unsettled=True, failed__gt=0))
    keys = list(troubled.order_by("-failed").values_list("namespace__name", "name")[:MOST_RANKED])
    candidates = {each.pk: each for part in _conditions(keys) for each in everything.filter(part)}
    if not queries.is_stale:
        candidates |= {each.pk: each for each in everything.filter(state=FunctionState.BROKEN)[:most]}

    def badness(row: FunctionRow) -> tuple[int, bool]:
        return row.traffic.failed if row.traffic else 0, row.state == FunctionState.BROKEN

    ranked = sorted(rows(queries, list(candidates.values())), key=badness, reverse=True)
    return [row for row in ranked if any(badness(row))][:most]


def stored_traffic(keys: Collection[FunctionKey]) -> dict[FunctionKey, FunctionTraffic]:
    stored = FunctionTraffic.objects.filter(namespace__gone=False).annotate(tenant=F("namespace__name"))
    return {(row.tenant, row.name): row for part in _conditions(keys) for row in stored.filter(part).defer("window")}


def traffic_of(queries: ScopedQueries, keys: Collection[FunctionKey]) -> dict[FunctionKey, Traffic]:
    """The last hour of each of these functions, or nothing at all while traffic is unchecked."""
    if queries.traffic_problem:
        return {}
    found = dict.fromkeys(keys, _traffic(Counts(), None))
    for key, row in stored_traffic(keys).items():
        found[key] = _traffic(row.get_series().last_hour(queries.now.timestamp()), row.last_request_at)
    return found


def _traffic(counts: Counts, last_request_at: datetime | None) -> Traffic:
    return Traffic(
        requests=counts.requests,
        failed=counts.failed,
        refused=counts.refused,
        cold_starts=counts.cold_starts,
        mean_seconds=counts.mean_seconds,
        last_request_at=last_request_at,
    )


def _shown_state(queries: ScopedQueries) -> Case | Value:
    if queries.is_stale:
        return Value(FunctionState.UNKNOWN.value)
    broken = Q(namespace__in=access_drift().values("namespace"))
    if queries.control_plane.is_down(ServiceName.EXECUTOR):
        broken |= Q(state__in=_NEED_THE_EXECUTOR)
    return Case(When(broken, then=Value(FunctionState.BROKEN.value)), default=F("state"))


def _images_of(queries: ScopedQueries, environments: Collection[str] | QuerySet[Any]) -> dict[str, str]:
    """The images of other namespaces' Environments, by NAMESPACE/NAME, for those that the principal may see."""
    keys = {(home, name) for home, _, name in (each.partition("/") for each in environments)}
    stored = ClusterObject.objects.filter(kind=Environment.kind.name)
    return {
        f"{row.namespace}/{row.name}": decode(Environment, row.data).image
        for part in _conditions([key for key in keys if queries.principal.sees(name=key[0])], "namespace")
        for row in stored.filter(part)
    }


def _conditions(keys: Collection[tuple[str, str]], namespace_field: str = "namespace__name") -> Iterator[Q]:
    """Conditions that together match exactly these namespaces and names. Each is small enough for one query."""
    for chunk in chunks(sorted(keys)):
        names = defaultdict(list)
        for namespace, name in chunk:
            names[namespace].append(name)
        parts = [Q(**{namespace_field: namespace}, name__in=own) for namespace, own in names.items()]
        for start in range(0, len(parts), NAMESPACES_AT_ONCE):
            yield Q(*parts[start : start + NAMESPACES_AT_ONCE], _connector=Q.OR)
