"""Some namespaces with objects laid over them, as the judges would see that.

Their pods and builders are hidden and Fission's services count as up, since files decide neither.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec

from controller.components.judging import JUDGES, Judgement, judge_tenant
from controller.findings import Finding, Fix, Reason
from controller.fission.control_plane import ServiceHealth, ServiceState
from controller.fission.foreign_references import stub_foreign_references
from controller.fission.judges.routes import finding_of_winner, read_routes
from controller.fission.kinds import TENANT_KINDS
from controller.fission.objects import Environment, FissionTenant, Package
from controller.fission.related_objects import ConfigMapName, SecretName
from controller.fission.routes.parsing import ParsedRoute, Routed
from controller.fission.routes.table import Table
from controller.fission.view import Objects, TenantView
from controller.kube.kinds import Availability, KubeObject
from controller.kube.objects import KubeNamespace
from controller.specs.cluster import KnownCluster

ROUTE_CPU_SECONDS = 5  # For comparing routes.
DECIDED_BY_FILES: tuple[type[KubeObject], ...] = (*TENANT_KINDS, ConfigMapName, SecretName)
_HIDDEN = {kind.kind.name for judge in JUDGES for kind in judge.reads if kind not in DECIDED_BY_FILES}


def objects_of(view: TenantView) -> list[KubeObject]:
    """Those that a simulation begins with."""
    kinds: list[type[KubeObject]] = [KubeNamespace, FissionTenant, *DECIDED_BY_FILES]
    return [each for kind in kinds for each in view.all(kind)]


def without_workloads(view: TenantView) -> TenantView:
    services = {name: ServiceHealth(ServiceState.UP, name) for name in view.control_plane.services}
    return replace(
        view,
        kinds={**view.kinds, **dict.fromkeys(_HIDDEN, Availability.UNREADABLE)},
        control_plane=msgspec.structs.replace(view.control_plane, services=services),
        missing_archives=frozenset(),
        archives_problem="",
        symptoms={},  # Past requests say nothing about a change.
        executor_errors={},
    )


class Simulation:
    def __init__(self, cluster: KnownCluster, present: Mapping[str, TenantView], seen: Sequence[KubeObject]) -> None:
        """`seen` is all that those namespaces hold. Of two objects with one name, the later counts."""
        objects = Objects(seen)
        elsewhere = {home for each in seen for home in each.foreign} - present.keys()
        self.known = {*present, *filter(cluster.sees, elsewhere)}
        for view in map(cluster.view_of, self.known - present.keys()):
            for each in (*view.all(Environment), *view.all(Package)):
                objects.put(each)
        self.assumed = [each for name in present for each in stub_foreign_references(objects, name, self.known)]
        self.views = {name: replace(without_workloads(view), objects=objects) for name, view in present.items()}
        # Judge the routes even if Fission does not serve the namespace yet, so that conflicts show before it does.
        self.routes = {name: read_routes(view, Routed.ALL) for name, view in self.views.items()}
        self._table = Table(ROUTE_CPU_SECONDS)

    def add_routes(self, of_others: Iterable[ParsedRoute]) -> None:
        """Call this once, before any method below."""
        self._table.add([*of_others, *(route for routes in self.routes.values() for route in routes)])

    def judge(self, name: str) -> Judgement:
        return judge_tenant(replace(self.views[name], routes=self._table.routes_of(name)))

    def requests_taken(self, name: str, before: "Simulation") -> Iterator[Finding]:
        """Findings for new or changed routes that would take requests from other tenants.

        Requests that a route takes already do not count. Otherwise another tenant could fail this tenant's CI
        just by creating a route that loses.
        """
        there = {each.trigger.name: each for each in before.routes[name] if each.live}
        for route in self.routes[name]:
            old = there.get(route.trigger.name)
            if old and old.trigger == route.trigger:
                continue
            taken = {(row.title, row.partial) for row in before._table.losing_to(old)} if old else set()
            losers = [
                row
                for row in self._table.losing_to(route)
                if row.namespace != name and taken.isdisjoint({(row.title, row.partial), (row.title, False)})
            ]
            if losers:
                gravest = min(losers, key=lambda row: row.partial)
                yield finding_of_winner(self._table.row(route), gravest, self.views[name].install)

    def requests_handed_over(self, name: str, before: "Simulation") -> Iterator[Finding]:
        """Warnings for routes that would go, and whose requests another tenant would then answer."""
        staying = {each.trigger.name for each in self.routes[name]}
        live = {(each.trigger.namespace, each.trigger.name) for routes in self.routes.values() for each in routes}
        for old in (each for each in before.routes[name] if each.trigger.name not in staying):
            rows = before._table.losing_to(old)
            heirs = [row for row in rows if row.namespace not in self.routes or (row.namespace, row.trigger) in live]
            if heir := next((row for row in heirs if row.namespace != name), None):
                fact = f"Once it is deleted, requests to {old.trigger.host}{old.trigger.path[:200]} go to"
                yield Finding(
                    "warning",
                    Reason.ROUTE_CHANGED,
                    f"HTTPTrigger/{old.trigger.name}",
                    f"{fact} {heir.title}.",
                    Fix("Keep the HTTPTrigger for as long as anybody calls it."),
                    other=heir.namespace,
                    redacted=f"{fact} a trigger in another namespace.",
                )
