"""Whether a trigger works from end to end. One that leads to a broken function is not shown as in order."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from controller.findings import Reason
from controller.fission.judges.function_verdicts import FunctionState
from controller.fission.services import ServiceName
from controller.models import ComponentStatus, Namespace, State, StoredFinding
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
REQUIRED_COMPONENTS = ("accounts", "tenancy", "router")
UNKNOWN = DisplayState("unknown", "unknown")
ROUTER_DOWN = DisplayState("error", "router down", "Fission's router is down.")
NAMESPACE_FAILED = DisplayState("error", "namespace failed", "nsdash could not give Fission access to the namespace.")
ACCESS_BROKEN = DisplayState("error", "access broken")
_ACCESS_PENDING = DisplayState("unknown", "not checked", "nsdash has not given Fission access to the namespace yet.")


def access_drift() -> QuerySet[StoredFinding]:
    """Damage to Fission's access that nsdash may not repair, as in a pause. The component still counts as attached."""
    return StoredFinding.objects.filter(reason=Reason.DRIFT, first_of_cause=True, component__in=REQUIRED_COMPONENTS)


class TriggerStates:
    """Works out the display state of any trigger in these namespaces. It makes five queries, whatever their number.

    `route_problems` finds the routes that this shows as a problem, so a new state belongs there too.
    """

    def __init__(self, queries: ScopedQueries, names: Collection[str]) -> None:
        self._queries = queries
        self._records = {each.name: each for each in Namespace.objects.filter(name__in=names, phase__in=MANAGED)}
        uids = [record.uid for record in self._records.values()]
        statuses = defaultdict(list)
        for status in ComponentStatus.objects.filter(namespace__in=uids, component__startswith="executor."):
            statuses[status.namespace_id].append(status)
        self._with_failed_executor = {
            uid for uid, executors in statuses.items() if any(each.state == State.FAILED for each in executors)
        }
        required = ComponentStatus.objects.filter(namespace__in=uids, component__in=REQUIRED_COMPONENTS)
        unattached = list(required.exclude(state=State.READY).values_list("namespace", "state"))
        self._failed = {uid for uid, state in unattached if state == State.FAILED}
        self._pending = {uid for uid, state in unattached if state == State.PENDING}
        self._drift = dict(access_drift().filter(namespace__in=uids).values_list("namespace", "message"))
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
            return ROUTER_DOWN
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
        if record.uid in self._failed:
            return NAMESPACE_FAILED
        if record.uid in self._drift:
            return ACCESS_BROKEN._replace(message=self._drift[record.uid])
        functions = {name: self._functions.get((namespace, name), _NOT_JUDGED) for name in names}
        # An executor's component that has failed lists no function.
        if record.uid in self._with_failed_executor and _NOT_JUDGED in functions.values():
            return NAMESPACE_FAILED
        for state, shown in (
            (FunctionState.BROKEN, "error"),
            (FunctionState.STARTING, "starting"),
            (FunctionState.UNKNOWN, "unknown"),
        ):
            for name, function in functions.items():
                if function.state == state:
                    return DisplayState(shown, f"function {state}", f"Function {name}: {function.message}")
        return _ACCESS_PENDING if record.uid in self._pending else if_working
