"""What the leader would work out from a survey: Fission's install and health, the routes, and each tenant's view."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from controller.basics.errors import StartupError
from controller.basics.text import listed
from controller.components.judging import Judgement, judge_tenant
from controller.components.tenancy import Tenancy
from controller.config import Config, Mode
from controller.contract.snapshot import Snapshot
from controller.findings import Finding, Fix, Result, Unchecked, health_of
from controller.fission.control_plane import FISSION_ITSELF
from controller.fission.foreign_references import stub_foreign_references
from controller.fission.install import Install, Served, detect
from controller.fission.judges import dependencies
from controller.fission.judges.routes import read_routes
from controller.fission.judges.services import judge_services_once
from controller.fission.judges.termination import judge_termination
from controller.fission.kinds import TENANT_KINDS, UnknownDefinition
from controller.fission.objects import FissionTenant, Function, HTTPTrigger, Package
from controller.fission.related_objects import RouterPolicy
from controller.fission.routes.parsing import Routed
from controller.fission.routes.table import Table
from controller.fission.services import CORE, ServiceName
from controller.fission.workloads import Deployment, FissionPod, FissionService, Pod, Service
from controller.kube.kinds import Availability
from controller.kube.objects import KubeNamespace, ServiceAccount
from controller.scan.survey import KINDS, Survey


@dataclass(frozen=True)
class NamespaceReport:
    """What the scan found in one namespace."""

    name: str
    served: Served
    findings: list[tuple[str, Finding]]  # Each with its component, errors first.
    unchecked: list[Unchecked]
    in_doubt: bool = False  # Too little could be read to call it healthy.
    ignored: Sequence[Finding] = ()

    @property
    def health(self) -> str:
        severities = (finding.severity for _, finding in self.findings)
        return health_of(severities, without_any="unknown" if self.in_doubt else "ok")


class ScannedCluster:
    def __init__(self, survey: Survey, config: Config, now: float) -> None:
        self._survey, self._objects, self._now = survey, survey.objects, now
        self._kinds_elsewhere = survey.kinds | dict.fromkeys(survey.only_own, Availability.UNREADABLE)
        home = config.fission_namespace
        services = list(self._objects.typed(FissionService, home).values())
        pods = list(self._objects.typed(FissionPod, home).values()) if survey.may_read(FissionPod) else None
        accounts = self._objects.stored(ServiceAccount.kind.name, home).keys()
        if not survey.sees_all(ServiceAccount):
            accounts = dict.fromkeys(f"fission-{name}" for name in CORE).keys()
        unknown_kinds = self._objects.stored(UnknownDefinition.kind.name, "")
        self.install = detect(config, services, accounts, lambda: survey.is_fork, unknown_kinds)
        self.plane = judge_services_once(services, pods, now, list(self._objects.typed(RouterPolicy, home).values()))
        # nsdash puts no accounts anywhere, so its own idea of where they belong cannot be at odds with Fission's.
        self._config = replace(
            config, function_namespace=self.install.function_namespace, builder_namespace=self.install.builder_namespace
        )
        self.unchecked = list(self._unchecked())
        if not survey.sees_all(KubeNamespace):
            unseen = self._with_objects() | (set() if survey.may_read(KubeNamespace) else {survey.own})
            for name in unseen - {"", *self._objects.namespaces(KubeNamespace)}:
                self._objects.put(KubeNamespace(namespace=name, name=name, labels={}, blockers=[]))
        assumed = [] if survey.sees_all(Function) else stub_foreign_references(self._objects, survey.own)
        self.unchecked += assumed
        self._knows_who_is_served = self._can_tell_who_is_served() and not assumed
        self._build_table(lambda view: Routed.of(view.install, view.served, if_unknown=True))

    def assume(self, install: Install, tenants: Iterable[FissionTenant]) -> None:
        """From now on, answer as if Fission were installed like this, and had had time to settle."""
        self.install = install
        for tenant in tenants:
            self._objects.put(tenant)
        self._build_table(lambda view: Routed.ALL if install.has_tenants or view.served == Served.YES else Routed.NONE)

    def _build_table(self, routed: Callable[[Snapshot], Routed]) -> None:
        self._views: dict[str, Snapshot] = {}
        views = map(self._bare_view, self._objects.namespaces(HTTPTrigger))
        self.routes = [route for view in views for route in read_routes(view, routed(view))]
        self.table = Table()
        self.table.add(self.routes)

    def names(self, only: str) -> list[str]:
        if only:
            if not self._objects.typed(KubeNamespace, only):
                raise StartupError(f"The cluster has no namespace {only}.")
            return [only]
        names = {name for name in self._with_objects() if not self._has_only_idle_packages(name)}
        for kind in (Deployment, Service, Pod):
            names.update(self._objects.namespaces(kind))
        for name in self._objects.namespaces(KubeNamespace):
            if self._config.wanted_by(name, self._objects.typed(KubeNamespace, name)[name].labels):
                names.add(name)
        if not self._survey.sees_all(Function):
            names &= {self._survey.own}
        return sorted(names - (self.install.homes(self._config, "default") - {"default"} - self._with_objects()))

    def has_objects(self, name: str) -> bool:
        return any(self._objects.stored(kind.kind.name, name) for kind in TENANT_KINDS)

    def is_terminating(self, name: str) -> bool:
        namespace = self.view(name).get(KubeNamespace, name)
        return namespace is not None and bool(namespace.deleting)

    def view(self, name: str) -> Snapshot:
        if name not in self._views:
            view, traffic = self._bare_view(name), self._survey.traffic
            self._views[name] = replace(
                view,
                routes=self.table.routes_of(name),
                symptoms=traffic.symptoms(view),
                executor_errors=traffic.executor_errors.get(name, {}),
            )
        return self._views[name]

    def judge(self, name: str) -> Judgement:
        view = self.view(name)
        if self.is_terminating(name):
            blocked = judge_termination(view.objects.typed(KubeNamespace, name)[name])
            return Judgement({"lifecycle": Result([blocked] if blocked else [])})
        judgement = judge_tenant(view)
        if not self._knows_who_is_served:
            return Judgement({**judgement.results, Tenancy.name: Result()})
        return judgement

    def verdict(self, name: str, judgement: Judgement) -> NamespaceReport:
        view, terminating = self.view(name), self.is_terminating(name)
        needed = dependencies.of_tenant(view) if self.plane.down and not terminating else set()
        findings = [*self._outages(needed), *judgement.findings]
        in_doubt = terminating or not self._knows_who_is_served
        unchecked = [*self.unchecked, *judgement.unchecked]
        return NamespaceReport(name, view.served, findings, unchecked, in_doubt, judgement.ignored)

    def with_all_outages(self, as_a_tenant: NamespaceReport | None) -> NamespaceReport:
        """The report for Fission's own namespace. It lists every outage, even of a service that no tenant needs."""
        verdict = as_a_tenant or NamespaceReport(self._config.fission_namespace, Served.NO, [], list(self.unchecked))
        return replace(verdict, findings=list(dict.fromkeys([*self._outages(set(ServiceName)), *verdict.findings])))

    def _outages(self, needed: set[ServiceName]) -> list[tuple[str, Finding]]:
        return [(FISSION_ITSELF, outage) for outage in self.plane.outages(needed)]

    def _bare_view(self, name: str) -> Snapshot:
        survey = self._survey
        return Snapshot(
            name,
            "",
            self._config,
            self._now,
            self._objects,
            # An install that was not found makes no claim on who is served.
            install=self.install if self._knows_who_is_served else replace(self.install, found=False),
            kinds=survey.kinds if name == survey.own else self._kinds_elsewhere,
            missing_archives=survey.missing_archives,
            archives_problem=survey.archives_problem,
            control_plane=self.plane,
        )

    def _has_only_idle_packages(self, name: str) -> bool:
        """An offboarding leaves just those. Nothing there needs Fission, so it is no fault that Fission ignores it."""
        has_more = any(self._objects.stored(kind.kind.name, name) for kind in TENANT_KINDS if kind is not Package)
        view = self._bare_view(name)
        return not has_more and view.served == Served.NO and not any(each.is_building for each in view.all(Package))

    def _with_objects(self) -> set[str]:
        return {name for kind in TENANT_KINDS for name in self._objects.namespaces(kind)}

    def _can_tell_who_is_served(self) -> bool:
        survey = self._survey
        if self.install.has_tenants and not survey.may_read(FissionTenant):
            return False
        sees_labels = survey.sees_all(KubeNamespace) if survey.sees_all(Function) else survey.may_read(KubeNamespace)
        if self.install.mode in (Mode.LABEL, Mode.CLUSTER) and not sees_labels:
            return False
        return survey.may_read(FissionService)

    def _unchecked(self) -> Iterator[Unchecked]:
        survey, fix = self._survey, Fix("Scan with a kubeconfig that may list those objects.")
        if not survey.may_read(FissionService):
            message = (
                f"This kubeconfig may not list the Deployments in {self._config.fission_namespace}. So Fission's "
                "health, its version and whom it serves are unknown."
            )
            yield Unchecked("Fission", message, fix)
        elif not self._can_tell_who_is_served():
            message = "This kubeconfig may not read FissionTenants or the namespace, so whom Fission serves is unknown."
            yield Unchecked("Fission", message, fix)
        yield from (*self.install.unchecked(), *self.plane.unknown_services())
        if survey.traffic.problem and (self.install.found or not survey.may_read(FissionService)):
            yield Unchecked("Traffic", survey.traffic.problem)
        is_narrow = not survey.sees_all(Function)
        if is_narrow:
            message = f"Only {survey.own} could be read, so a route of another namespace may take its requests."
            yield Unchecked("Other namespaces", message, fix)
        told_above = (FissionService, FissionTenant, KubeNamespace)
        is_seen = survey.may_read if is_narrow else survey.sees_all
        forbidden = {each.kind.api_kind for each in KINDS if each not in told_above and not is_seen(each)}
        if forbidden:
            yield Unchecked("Objects", f"This kubeconfig may not list some {listed(sorted(forbidden))} objects.", fix)
