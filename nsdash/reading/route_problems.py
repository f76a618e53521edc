"""Filters for the routes that `trigger_states` shows as a problem. They work on the whole table, before it is paged."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from django.db.models import F, Q, QuerySet, TextField, Value
from django.db.models.expressions import RawSQL
from django.db.models.functions import Concat
from django.db.models.lookups import In

from controller.components.executor import EXECUTORS
from controller.database.db import chunks
from controller.fission.judges.function_verdicts import FunctionState
from controller.fission.services import ServiceName
from controller.models import ComponentStatus, Namespace, Route, State, StoredFinding
from controller.models.records import depending_on
from controller.models.states import MANAGED, WANTED
from nsdash.reading.scope import ScopedQueries
from nsdash.reading.trigger_states import (
    ACCESS_BROKEN,
    NAMESPACE_FAILED,
    REQUIRED_COMPONENTS,
    ROUTER_DOWN,
    access_drift,
)

_NONE = Q(pk__in=[])
_FUNCTION_BROKEN = ("function broken", "broken")


def any_problem(queries: ScopedQueries) -> Q:
    wanted = Namespace.objects.filter(phase__in=WANTED).values("name")
    not_served = Q(live=False, namespace__in=wanted)
    own = ~Q(problem="") | _with_finding(StoredFinding.objects.all()) | not_served
    if _router_is_down(queries):
        return own | Q(live=True)
    return own | _access_broken(queries) | _namespace_failed(queries) | _function_broken(queries)


def named(queries: ScopedQueries, text: str) -> Q:
    """The routes with a problem whose reason contains the text, or whose state the table prints as the text."""
    word, label = text.replace(" ", ""), text.lower()
    found = Q(problem__icontains=word) | _with_finding(StoredFinding.objects.filter(reason__icontains=word))
    if label == ROUTER_DOWN.label and _router_is_down(queries):
        return found | Q(live=True)
    if label == ACCESS_BROKEN.label:
        return found | _access_broken(queries)
    if label == NAMESPACE_FAILED.label:
        return found | _namespace_failed(queries)
    return found | _function_broken(queries) if label in _FUNCTION_BROKEN else found


def among(keys: Collection[int]) -> Q:
    """The routes with these primary keys. They are written into the SQL, since SQLite takes only 32,766 parameters."""
    return Q(pk__in=RawSQL(",".join(f"{key:d}" for key in keys), ())) if keys else _NONE


def _with_finding(findings: QuerySet[StoredFinding]) -> Q:
    on_triggers = findings.filter(namespace__phase__in=MANAGED, object__startswith="HTTPTrigger/")
    titles = on_triggers.values(title=Concat("namespace__name", Value("/"), "object", output_field=TextField()))
    return Q(In(Concat(F("namespace"), Value("/HTTPTrigger/"), F("trigger"), output_field=TextField()), titles))


def _router_is_down(queries: ScopedQueries) -> bool:
    return queries.control_plane.is_down(ServiceName.ROUTER) and not queries.is_stale


def _statuses(queries: ScopedQueries) -> QuerySet[ComponentStatus]:
    """There are none while nsdash is stale, since the table then shows these states as unknown."""
    statuses = ComponentStatus.objects.filter(namespace__phase__in=MANAGED)
    return statuses.none() if queries.is_stale else queries.principal.visible(statuses)


def _live_routes(namespaces: Collection[str]) -> Iterator[tuple[int, str, list[str]]]:
    for names in chunks(namespaces):
        yield from Route.objects.filter(live=True, namespace__in=names).values_list("pk", "namespace", "functions")


def _access_broken(queries: ScopedQueries) -> Q:
    tenants = access_drift().filter(namespace__phase__in=MANAGED).values("namespace__name")
    return _NONE if queries.is_stale else Q(live=True, namespace__in=tenants)


def _namespace_failed(queries: ScopedQueries) -> Q:
    """A failed executor's component lists no function, so it breaks the routes to functions that no other lists."""
    failed = _statuses(queries).filter(state=State.FAILED, component__in=[*REQUIRED_COMPONENTS, *EXECUTORS])
    pairs = list(failed.values_list("namespace__name", "component"))
    wholly = {name for name, component in pairs if component in REQUIRED_COMPONENTS}
    partly = {name for name, _ in pairs} - wholly
    keys = [key for key, _, _ in _live_routes(wholly)]
    for names in chunks(partly):
        executors = _statuses(queries).filter(namespace__name__in=names, component__in=EXECUTORS)
        judged = _functions(executors, list(FunctionState))
        keys += [key for key, name, functions in _live_routes(names) if not judged[name].issuperset(functions)]
    return among(keys)


def _function_broken(queries: ScopedQueries) -> Q:
    executors = _statuses(queries).filter(component__in=EXECUTORS, details__isnull=False)
    broken = _functions(executors.filter(broken__gt=0), [FunctionState.BROKEN])
    if queries.control_plane.is_down(ServiceName.EXECUTOR):  # A function that has no pod cannot get one.
        waiting = executors.filter(depending_on([ServiceName.EXECUTOR], "namespace__"))
        for name, functions in _functions(waiting, [FunctionState.IDLE, FunctionState.STARTING]).items():
            broken[name] |= functions
    return among([key for key, name, functions in _live_routes(broken) if not broken[name].isdisjoint(functions)])


def _functions(statuses: QuerySet[ComponentStatus], states: Collection[str]) -> defaultdict[str, set[str]]:
    """The names of the functions in these states, by their namespace."""
    found: defaultdict[str, set[str]] = defaultdict(set)
    for name, details in statuses.values_list("namespace__name", "details"):
        found[name] |= {each["name"] for each in (details or {}).get("functions", ()) if each["state"] in states}
    return found
