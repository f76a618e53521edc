"""Links each of a tenant's functions to its triggers, its package and its environment, with the state of each."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from controller.basics.text import pluralize
from controller.fission.install import Served
from controller.fission.objects import BuildStatus, Environment, Executor, Function, Package, Reference
from controller.kube.kinds import Availability, decode
from controller.models import ClusterObject
from nsdash.reading.scope import ScopedQueries
from nsdash.reading.trigger_states import ACCESS_BROKEN, UNKNOWN, DisplayState, access_drift
from nsdash.schemas.functions import Traffic
from nsdash.schemas.namespaces import NamespaceDetail, Trigger
from nsdash.schemas.routes import Route
from nsdash.text.styles import sort_rank

_NOT_SERVED = DisplayState("removed", "not served", "Fission does not serve this namespace.")


@dataclass(frozen=True)
class Node:
    kind: str
    name: str
    display: DisplayState
    note: str = ""  # Such as its schedule or its executor.
    label: str = ""  # What people know it by, if that is not its name. For a route, its methods and its URL.
    traffic: str = ""


@dataclass(frozen=True)
class Chain:
    """One function, with what invokes it and what it runs on."""

    function: Node
    triggers: list[Node] = field(default_factory=list)
    package: Node | None = None
    environment: Node | None = None

    @property
    def nodes(self) -> list[Node]:
        return [each for each in (*self.triggers, self.function, self.package, self.environment) if each]

    @property
    def rank(self) -> int:
        return min(sort_rank(node.display.state) for node in self.nodes)

    def with_traffic(self, traffic: Traffic | None) -> "Chain":
        if traffic is None or self.function.display.state == "missing":
            return self
        failed = f", {traffic.failed:,} failed" if traffic.failed else ""
        return replace(
            self, function=replace(self.function, traffic=f"{pluralize(traffic.requests, 'request')}{failed}")
        )

    def mentions(self, text: str) -> bool:
        return any(
            text in f"{node.kind}/{node.name} {node.label} {node.note} {node.display.label}".lower()
            for node in self.nodes
        )


def chains(
    queries: ScopedQueries,
    tenant: NamespaceDetail,
    routes: list[tuple[Route, DisplayState]],
    triggers: list[tuple[Trigger, DisplayState]],
) -> list[Chain]:
    """One chain for each function that exists or that a trigger names, the worst first."""
    builder = _ChainBuilder(queries, tenant)
    invoking: defaultdict[str, list[Node]] = defaultdict(list)
    for route, display in routes:
        for name in route.functions or [""]:
            label = f"{' '.join(route.methods)} {route.host}{route.path}{'…' if route.prefix else ''}".strip()
            invoking[name].append(Node("HTTPTrigger", route.trigger, display, label=label))
    for trigger, display in triggers:
        invoking[trigger.function].append(Node(trigger.kind, trigger.name, display, trigger.source))
    found = [builder.chain(name, invoking.get(name, [])) for name in sorted({*builder.functions, *invoking})]
    return sorted(found, key=lambda chain: chain.rank)


class _ChainBuilder:
    def __init__(self, queries: ScopedQueries, tenant: NamespaceDetail) -> None:
        self._queries, self._namespace = queries, tenant.name
        self._of_tenant = _NOT_SERVED if tenant.served == Served.NO else None
        if drift := access_drift().filter(namespace=tenant.uid).first():
            self._of_tenant = ACCESS_BROKEN._replace(message=drift.message)
        kinds = [each.kind.name for each in (Function, Package, Environment)]
        stored: defaultdict[str, dict[str, str]] = defaultdict(dict)
        rows = ClusterObject.objects.filter(namespace=self._namespace, kind__in=kinds)
        for kind, name, data in rows.values_list("kind", "name", "data"):
            stored[kind][name] = data
        self._stored, self.functions = stored, stored[Function.kind.name]
        self._verdicts = {each.name: each for each in tenant.functions}
        self._findings = {each.object: each for each in reversed(tenant.findings)}  # Errors come first.

    def chain(self, name: str, triggers: list[Node]) -> Chain:
        triggers = sorted(triggers, key=lambda node: sort_rank(node.display.state))
        if name not in self.functions:
            return Chain(Node("Function", name, self._absent(Function)), triggers)
        function = decode(Function, self.functions[name])
        display = UNKNOWN
        if (verdict := self._verdicts.get(name)) and not self._queries.is_stale:
            display = DisplayState(verdict.state, verdict.state, verdict.message)
            if verdict.state != "broken":
                display = self._at_fault(function.title) or self._of_tenant or display
        node = Node("Function", name, display, function.executor)
        if function.executor == Executor.CONTAINER:
            return Chain(node, triggers)
        return Chain(
            node, triggers, self._used(Package, function.package), self._used(Environment, function.environment)
        )

    def _used(self, kind: type[Package] | type[Environment], reference: Reference) -> Node:
        word, name = kind.kind.api_kind, reference.name
        if reference.namespace != self._namespace:
            return Node(word, f"{reference.namespace}/{name}", DisplayState("unknown", "elsewhere"))
        if name not in self._stored[kind.kind.name]:
            return Node(word, name, self._absent(kind))
        display = DisplayState("ok", "found")
        if kind is Package:
            status = decode(Package, self._stored[word][name]).status
            display = (
                display if status == BuildStatus.NOT_NEEDED else DisplayState(status, f"build {status or 'unknown'}")
            )
        return Node(word, name, UNKNOWN if self._queries.is_stale else self._at_fault(f"{word}/{name}") or display)

    def _at_fault(self, title: str) -> DisplayState | None:
        finding = self._findings.get(title)
        return DisplayState(finding.severity, finding.reason, finding.message) if finding else None

    def _absent(self, kind: type[Function] | type[Package] | type[Environment]) -> DisplayState:
        unreadable = self._queries.cluster.availability.get(kind.kind.name) == Availability.UNREADABLE
        return (
            UNKNOWN
            if unreadable or self._queries.is_stale
            else DisplayState("missing", "missing", f"This {kind.kind.api_kind} does not exist.")
        )
