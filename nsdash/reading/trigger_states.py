"""Whether a trigger works from end to end. One that leads to a broken function is not shown as in order."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from controller.fission.judges.function_verdicts import FunctionState
from controller.fission.services import ServiceName
from controller.models import ComponentStatus, Namespace, Route, State, StoredFinding
from controller.models.states import MANAGED
from nsdash.reading import namespaces
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas import routes as schemas
from nsdash.schemas.namespaces import Function, Trigger


class DisplayState(NamedTuple):
    """How a page shows the state of a trigger, a function, a package or an environment."""

    state: str  # This chooses the colour and the glyph.
    label: str
    message: str = ""


_NOT_JUDGED = Function(
    name="", executor="", state=FunctionState.UNKNOWN, address="", message="nsdash has not judged it yet."
)
MAX_TENANTS, MAX_ROUTES = 2000, 20_000  # Bounds on the search for routes to broken functions.
REQUIRED_COMPONENTS = ("accounts", "tenancy", "router")
UNKNOWN = DisplayState("unknown", "unknown")


class TriggerStates:
    """Works out the display state of any trigger in these namespaces. It makes four queries, whatever their number."""

    def __init__(self, queries: ScopedQueries, names: Collection[str]) -> None:
        self._queries = queries
        self._records = {each.name: each for each in Namespace.objects.filter(name__in=names, phase__in=MANAGED)}
        uids = [record.uid for record in self._records.values()]
        statuses = defaultdict(list)
        for status in ComponentStatus.objects.filter(namespace__in=uids, component__startswith="executor."):
            statuses[status.namespace_id].append(status)
        failed = ComponentStatus.objects.filter(
            namespace__in=uids, state=State.FAILED, component__in=REQUIRED_COMPONENTS
        )
        self._without_access = set(failed.values_list("namespace", flat=True))
        self._functions = {
            (name, function.name): function
            for name, record in self._records.items()
            for function in namespaces.functions(statuses[record.uid], queries.outages_of(record))
        }
        on_triggers = StoredFinding.objects.filter(namespace__in=uids, object__startswith="HTTPTrigger/").order_by(
            "-severity"
        )
        self._findings = {(each.namespace_id, each.object): each for each in on_triggers}  # An error wins.

    def of_route(self, route: schemas.Route) -> DisplayState:
        name, record = route.namespace, self._records.get(route.namespace)
        stored = self._findings.get((record.uid, f"HTTPTrigger/{route.trigger}")) if record else None
        findings = [each for each in (route.problem, self._queries.show_finding(stored) if stored else None) if each]
        own = min((DisplayState(each.severity, each.reason, each.message) for each in findings), default=None)
        if own and own.state == "error":
            return own
        if not route.live:
            return own or DisplayState("removed", "not served")
        if self._queries.control_plane.is_down(ServiceName.ROUTER) and not self._queries.is_stale:
            return DisplayState("error", "router down", "Fission's router is down.")
        by_functions = self._by_functions(name, route.functions, DisplayState("ok", "routed"))
        return by_functions if by_functions.state == "error" else own or by_functions

    def of_other(self, namespace: str, trigger: Trigger) -> DisplayState:
        own = DisplayState(trigger.state, trigger.state, trigger.message)
        if own.state == "ready":
            return self._by_functions(namespace, [trigger.function], own)
        return UNKNOWN if self._queries.is_stale else own

    def _by_functions(self, namespace: str, names: Sequence[str], if_working: DisplayState) -> DisplayState:
        """The state of a trigger that is valid itself, which is that of its worst function."""
        record = self._records.get(namespace)
        if self._queries.is_stale:
            return UNKNOWN
        if record is None:
            return DisplayState("unknown", "not checked", "nsdash does not manage its namespace.")
        if record.uid in self._without_access:
            return DisplayState("error", "namespace failed", "nsdash could not give Fission access to the namespace.")
        functions = {name: self._functions.get((namespace, name), _NOT_JUDGED) for name in names}
        for state, shown in (
            (FunctionState.BROKEN, "error"),
            (FunctionState.STARTING, "starting"),
            (FunctionState.UNKNOWN, "unknown"),
        ):
            for name, function in functions.items():
                if function.state == state:
                    return DisplayState(shown, f"function {state}", f"Function {name}: {function.message}")
        return if_working


def to_broken_functions(queries: ScopedQueries) -> list[int]:
    """The primary keys of the routes that lead to a broken function."""
    statuses = queries.principal.visible(
        ComponentStatus.objects.filter(broken__gt=0, component__startswith="executor.")
    )
    broken: defaultdict[str, set[str]] = defaultdict(set)
    for name, details in statuses.order_by("namespace__name").values_list("namespace__name", "details")[:MAX_TENANTS]:
        functions = (details or {}).get("functions", ())
        broken[name] |= {each["name"] for each in functions if each["state"] == FunctionState.BROKEN}
    routes = Route.objects.filter(namespace__in=broken, live=True).values_list("pk", "namespace", "functions")
    return [key for key, name, functions in routes if not broken[name].isdisjoint(functions)][:MAX_ROUTES]
