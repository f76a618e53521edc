"""What belongs to one function: the objects of its chain, its triggers and its pods."""

from datetime import UTC, datetime
from typing import NamedTuple

from controller.fission.chains import used_by
from controller.fission.judges.triggers import all_triggers, invoked_refs
from controller.fission.objects import FissionObject, Function, HTTPTrigger
from controller.fission.versions import FunctionAlias
from controller.fission.view import TenantView
from controller.fission.workloads import Pod
from controller.models import Route
from nsdash.reading import routes
from nsdash.reading.scope import ScopedQueries
from nsdash.reading.trigger_states import DisplayState, TriggerStates
from nsdash.schemas import routes as schemas
from nsdash.schemas.namespaces import NamespaceDetail, Trigger

MOST_TRIGGERS, MOST_PODS = 200, 100


class Triggers(NamedTuple):
    routes: list[tuple[schemas.Route, DisplayState]]
    triggers: list[tuple[Trigger, DisplayState]]


class FunctionPod(NamedTuple):
    name: str
    state: str
    cause: str  # Why it is not ready.
    version: str
    address: str
    created_at: datetime


def related_titles(view: TenantView, function: Function) -> list[str]:
    """The function, and the objects of this tenant that lead to it or that it runs on."""
    specs = [function, *(each.function for each in view.pins.versions_of(function))]
    titles = [title for spec in specs for title in used_by(spec)]
    aliases = [each for each in view.all(FunctionAlias) if each.function == function.name]
    return list(dict.fromkeys([*(each.title for each in (*specs, *aliases, *_callers(view, function))), *titles]))


def triggers(queries: ScopedQueries, view: TenantView, tenant: NamespaceDetail, function: Function) -> Triggers:
    callers, states = _callers(view, function), TriggerStates(queries, [view.name])
    names, titles = [each.name for each in callers if isinstance(each, HTTPTrigger)], {each.title for each in callers}
    stored = Route.objects.filter(namespace=view.name, trigger__in=names).order_by("trigger")
    http = [routes.row(queries, route.as_row()) for route in stored]
    others = [each for each in tenant.triggers if f"{each.kind}/{each.name}" in titles]
    return Triggers(
        [(route, states.of_route(route)) for route in http],
        [(trigger, states.of_other(view.name, trigger)) for trigger in others],
    )


def pods(view: TenantView, function: Function) -> list[FunctionPod]:
    """Those that are not ready come first."""
    own = [pod for pod in view.all(Pod, view.function_namespace) if pod.function == function.uid]
    return [
        FunctionPod(
            pod.name, _state(pod), pod.cause, pod.version, pod.address, datetime.fromtimestamp(pod.created, UTC)
        )
        for pod in sorted(own, key=lambda pod: pod.ready)[:MOST_PODS]
    ]


def _state(pod: Pod) -> str:
    if pod.deleting:
        return "terminating"
    return "ready" if pod.ready else "broken" if pod.trouble else "starting"


def _callers(view: TenantView, function: Function) -> list[FissionObject]:
    callers: list[FissionObject] = [each for each in view.all(HTTPTrigger) if function.name in each.functions]
    callers += [
        each for each in all_triggers(view) if any(ref.name == function.name for ref in invoked_refs(view, each))
    ]
    return callers[:MOST_TRIGGERS]
