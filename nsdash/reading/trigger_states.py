"""Whether a trigger works from end to end. One that leads to a broken function is not shown as in order."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from controller.fission.judges.verdicts import FunctionState
from controller.fission.names import ServiceName
from controller.models import ComponentStatus, Namespace, Route, State, StoredFinding
from controller.models.states import MANAGED
from nsdash.reading import namespaces
from nsdash.reading.lens import Lens
from nsdash.rows import Row


class Look(NamedTuple):
    state: str  # It chooses the colour and the mark.
    label: str
    message: str = ""


MOST_TENANTS, MOST_ROUTES = 2000, 20_000  # Bounds on the search for routes to broken functions.
ON_THE_WAY = ("accounts", "tenancy", "router")
UNKNOWN = Look("unknown", "unknown")


class TriggerStates:
    """For the triggers of some tenants, in four queries."""

    def __init__(self, lens: Lens, names: Collection[str]) -> None:
        self._lens = lens
        self._records = {each.name: each for each in Namespace.objects.filter(name__in=names, phase__in=MANAGED)}
        uids = [record.uid for record in self._records.values()]
        statuses = defaultdict(list)
        for status in ComponentStatus.objects.filter(namespace__in=uids, component__startswith="executor."):
            statuses[status.namespace_id].append(status)
        failed = ComponentStatus.objects.filter(namespace__in=uids, state=State.FAILED, component__in=ON_THE_WAY)
        self._without_access = set(failed.values_list("namespace", flat=True))
        self._functions = {
            (name, function["name"]): function
            for name, record in self._records.items()
            for function in namespaces.functions(statuses[record.uid], lens.outages_of(record))
        }
        on_triggers = StoredFinding.objects.filter(namespace__in=uids, object__startswith="HTTPTrigger/").order_by(
            "-severity"
        )
        self._findings = {(each.namespace_id, each.object): each for each in on_triggers}  # An error wins.

    def of_route(self, route: Row) -> Look:
        name, record = route["namespace"], self._records.get(route["namespace"])
        stored = self._findings.get((record.uid, f"HTTPTrigger/{route['trigger']}")) if record else None
        faults = [each for each in (route["problem"], stored and self._lens.finding(stored)) if each]
        own = min((Look(each["severity"], each["reason"], each["message"]) for each in faults), default=None)
        if own and own.state == "error":
            return own
        if not route["live"]:
            return own or Look("removed", "not served")
        if self._lens.control_plane.is_down(ServiceName.ROUTER) and not self._lens.stale:
            return Look("error", "router down", "Fission's router is down.")
        behind = self._behind(name, route["functions"], Look("ok", "routed"))
        return behind if behind.state == "error" else own or behind

    def of_other(self, namespace: str, trigger: Row) -> Look:
        own = Look(trigger["state"], trigger["state"], trigger["message"])
        if own.state == "ready":
            return self._behind(namespace, [trigger["function"]], own)
        return UNKNOWN if self._lens.stale else own

    def _behind(self, namespace: str, names: Sequence[str], sound: Look) -> Look:
        """The trigger itself is in order, so it is as good as its worst function."""
        record = self._records.get(namespace)
        if self._lens.stale:
            return UNKNOWN
        if record is None:
            return Look("unknown", "not checked", "nsdash does not manage its namespace.")
        if record.uid in self._without_access:
            return Look("error", "namespace failed", "nsdash could not give Fission its access there.")
        unjudged = {"state": FunctionState.UNKNOWN, "message": "nsdash has not judged it yet."}
        functions = {name: self._functions.get((namespace, name), unjudged) for name in names}
        for state, shown in (
            (FunctionState.BROKEN, "error"),
            (FunctionState.STARTING, "starting"),
            (FunctionState.UNKNOWN, "unknown"),
        ):
            for name, function in functions.items():
                if function["state"] == state:
                    return Look(shown, f"function {state}", f"Function {name}: {function['message']}")
        return sound


def to_broken_functions(lens: Lens) -> list[int]:
    """The keys of routes that lead to one."""
    statuses = lens.principal.visible(ComponentStatus.objects.filter(broken__gt=0, component__startswith="executor."))
    broken: defaultdict[str, set[str]] = defaultdict(set)
    for name, details in statuses.order_by("namespace__name").values_list("namespace__name", "details")[:MOST_TENANTS]:
        functions = (details or {}).get("functions", ())
        broken[name] |= {each["name"] for each in functions if each["state"] == FunctionState.BROKEN}
    routes = Route.objects.filter(namespace__in=broken, live=True).values_list("pk", "namespace", "functions")
    return [key for key, name, functions in routes if not broken[name].isdisjoint(functions)][:MOST_ROUTES]
