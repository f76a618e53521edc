"""Lists the functions of all tenants, with what each runs on and what its requests got.

The executors' stored details say which functions there are. Objects and traffic are loaded only for the page that is
shown, except that a search by image needs the objects of every function that the other filters leave.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar

from django.db.models import Q

from controller.components.executor import EXECUTORS
from controller.database.db import chunks
from controller.fission.judges.function_verdicts import FunctionState
from controller.fission.objects import Environment, Executor, Function
from controller.fission.services import ServiceName
from controller.fission.traffic.counts import Counts, FunctionKey
from controller.kube.kinds import decode
from controller.models import ClusterObject, ComponentStatus, FunctionTraffic
from controller.models.states import MANAGED
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.functions import FunctionRow, Traffic

Loaded = TypeVar("Loaded", Function, Environment)
NAMESPACES_AT_ONCE = 200  # SQLite limits how deep a condition may be.
_NEED_THE_EXECUTOR = (FunctionState.IDLE, FunctionState.STARTING)


class JudgedFunction(NamedTuple):
    namespace: str
    name: str
    executor: str
    state: str

    @property
    def key(self) -> FunctionKey:
        return self.namespace, self.name


class _Runtime(NamedTuple):
    environment: str = ""
    image: str = ""


def select(
    queries: ScopedQueries, *, namespace: str = "", q: str = "", state: str = "", image: str = ""
) -> list[JudgedFunction]:
    """The functions that the principal may see, by namespace and name."""
    text = q.strip().lower()
    found = sorted(
        each
        for each in _judged(queries, namespace)
        if state in ("", each.state) and text in f"{each.namespace}/{each.name}"
    )
    if image := image.strip().lower():
        runtimes = _runtimes(queries, [each.key for each in found])
        return [each for each in found if image in runtimes[each.key].image.lower()]
    return found


def rows(queries: ScopedQueries, functions: Sequence[JudgedFunction]) -> list[FunctionRow]:
    keys = [each.key for each in functions]
    runtimes, traffic = _runtimes(queries, keys), traffic_of(queries, keys)
    return [
        FunctionRow(**each._asdict(), **runtimes[each.key]._asdict(), traffic=traffic.get(each.key))
        for each in functions
    ]


def traffic_of(queries: ScopedQueries, keys: Collection[FunctionKey]) -> dict[FunctionKey, Traffic]:
    """The last hour of each of these functions, or nothing at all while traffic is unchecked."""
    if queries.traffic_problem:
        return {}
    found = dict.fromkeys(keys, _traffic(Counts(), None))
    stored = FunctionTraffic.objects.filter(namespace__gone=False)
    for condition in _conditions(keys, "namespace__name"):
        columns = stored.filter(condition).values_list("namespace__name", "name", "series", "last_request_at")
        for namespace, name, series, last_request_at in columns:
            counts = FunctionTraffic(series=series).get_series().last_hour(queries.now.timestamp())
            found[namespace, name] = _traffic(counts, last_request_at)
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


def _judged(queries: ScopedQueries, namespace: str) -> Iterator[JudgedFunction]:
    statuses = queries.principal.visible(ComponentStatus.objects.all()).filter(
        component__in=EXECUTORS,
        details__isnull=False,
        namespace__phase__in=MANAGED,
        namespace__gone=False,
    )
    if namespace:
        statuses = statuses.filter(namespace__name=namespace)
    executor_is_down = queries.control_plane.is_down(ServiceName.EXECUTOR)
    for tenant, details in statuses.values_list("namespace__name", "details"):
        for row in (details or {}).get("functions", ()):
            state = row["state"]
            if queries.is_stale:
                state = FunctionState.UNKNOWN
            elif executor_is_down and state in _NEED_THE_EXECUTOR:
                state = FunctionState.BROKEN
            yield JudgedFunction(tenant, row["name"], row["executor"], state)


def _runtimes(queries: ScopedQueries, keys: Collection[FunctionKey]) -> dict[FunctionKey, _Runtime]:
    """What each function runs on. Another tenant's Environment gives its image only to those who may see it."""
    functions = _load(Function, keys)
    used = {(each.environment.namespace, each.environment.name) for each in functions.values()}
    environments = _load(Environment, [key for key in used if queries.principal.sees(name=key[0])])
    found = dict.fromkeys(keys, _Runtime())
    for key, function in functions.items():
        if function.executor == Executor.CONTAINER:
            found[key] = _Runtime(image=next(iter(function.images), ""))
            continue
        home, name = function.environment.namespace, function.environment.name
        environment = environments.get((home, name))
        title = name if home in ("", function.namespace) else f"{home}/{name}"
        found[key] = _Runtime(title, environment.image if environment else "")
    return found


def _load(kind: type[Loaded], keys: Collection[tuple[str, str]]) -> dict[tuple[str, str], Loaded]:
    stored = ClusterObject.objects.filter(kind=kind.kind.name)
    return {
        (namespace, name): decode(kind, data)
        for condition in _conditions(keys, "namespace")
        for namespace, name, data in stored.filter(condition).values_list("namespace", "name", "data")
    }


def _conditions(keys: Collection[tuple[str, str]], namespace_field: str) -> Iterator[Q]:
    """Conditions that together match exactly these namespaces and names. Each is small enough for one query."""
    for chunk in chunks(sorted(keys)):
        names = defaultdict(list)
        for namespace, name in chunk:
            names[namespace].append(name)
        parts = [Q(**{namespace_field: namespace}, name__in=own) for namespace, own in names.items()]
        for start in range(0, len(parts), NAMESPACES_AT_ONCE):
            yield Q(*parts[start : start + NAMESPACES_AT_ONCE], _connector=Q.OR)
