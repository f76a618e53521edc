"""What would newly break if Fission were upgraded, or moved to another tenancy mode.

The cluster is judged twice with its workloads hidden, as it is and under the new install. The chart's other values
are taken to stay as they are, as with `helm upgrade --reset-then-reuse-values`. That includes its list of namespaces.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from controller.basics.text import pluralize
from controller.components.judging import judge_tenant
from controller.config import Config, Mode
from controller.findings import Finding, Fix, Reason, Severity, Unchecked
from controller.fission.ignoring import is_ignored
from controller.fission.install import Install, Served
from controller.fission.judges.archives import STOP_PRUNING, has_stored_archives
from controller.fission.judges.connectors import is_a_stock_image
from controller.fission.judges.routes import finding_of_winner
from controller.fission.objects import Executor, FissionTenant, Function, Package
from controller.fission.triggers import Connector, MessageQueueTrigger
from controller.fission.view import TenantView
from controller.kube.objects import KubeNamespace
from controller.scan import survey
from controller.scan.cluster import NamespaceReport, ScannedCluster
from controller.scan.survey import KINDS_WITHOUT_WORKLOADS, Progress, Survey
from controller.scan.verdicts import Report
from controller.specs import admission
from controller.specs.admission.faults import RefusedBy
from controller.specs.overlay import gets_a_tenant
from controller.specs.simulation import without_workloads
from controller.specs.spec import Spec

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

COMPONENT = "preflight"
_ROUTE_LOSSES = (Reason.ROUTE_CONFLICT, Reason.ROUTE_SHADOWED)


class Impossible(Exception):
    """There is no such move from this install."""


@dataclass(frozen=True)
class Target:
    version: str = ""  # Each is empty if it stays as it is.
    mode: Mode = Mode.UNKNOWN

    def from_present(self, present: Install) -> Install:
        if not (present.found and present.version):
            raise Impossible(
                "Fission's Deployments and their version could not be read, so there is nothing to compare."
            )
        future = replace(present, version=self.version or present.version, mode=self.mode or present.mode)
        if not future.is_at_least(*map(int, present.version.split(".")[:2])):
            raise Impossible(f"This is Fission {present.version} already, and nsdash does not judge a downgrade.")
        if future.has_tenants and not future.is_at_least(1, 27):
            raise Impossible(f"Fission {future.version} has no {future.mode} mode. Add --as-fission 1.27.")
        if future.mode == Mode.LABEL and self.version:
            raise Impossible("No release of Fission has label mode. Say with --as-mode which it would run in.")
        return future


async def judge(
    client: "KubeClient", config: Config, own: str, only: str, target: Target, now: float, progress: Progress
) -> Report:
    """The report has only the namespaces in which something would break."""
    found = await survey.of_kinds(
        client, config, Survey(own, specs=[]), (*KINDS_WITHOUT_WORKLOADS, Connector), progress
    )
    cluster = ScannedCluster(found, config, now)
    future, names = target.from_present(cluster.install), cluster.names(only)
    progress("Judging the present")
    present = {name: cluster.view(name) for name in names}
    said = {name: {_identity(each) for each in _judged(view)} for name, view in present.items()}
    was_live = {each.trigger for each in cluster.routes if each.live}
    install = cluster.install

    cluster.assume(future, list(_new_tenants([replace(view, install=future) for view in present.values()])))
    progress(f"Judging under Fission {future.version}")
    specs = defaultdict(list)
    for spec in found.specs or ():
        specs[spec.namespace].append(spec)
    taking = defaultdict(list)
    for route in (each for each in cluster.routes if each.live and each.trigger not in was_live):
        if losers := [row for row in cluster.table.losing_to(route) if row.namespace != route.trigger.namespace]:
            gravest = min(losers, key=lambda row: row.partial)
            taking[route.trigger.namespace].append(finding_of_winner(cluster.table.row(route), gravest, future))

    reports = []
    for name in names:
        before, after = present[name], cluster.view(name)
        findings = [*_refused(specs[name], before, after), *taking[name]]
        findings += _newly_found(
            before, after, said[name], {each.object for each in findings if each.severity == "error"}
        )
        findings += [*_pruned_archives(before, after), *_pods_not_reused(before, after), *_connectors(before, after)]
        ignored = [each for each in findings if is_ignored(after, each)]
        if findings := sorted((each for each in findings if each not in ignored), key=lambda each: each.severity):
            reports.append(
                NamespaceReport(name, after.served, [(COMPONENT, each) for each in findings], [], False, ignored)
            )
    unchecked = [*cluster.unchecked, *future.unchecked(), *_assumptions(install, future)]
    return Report(install, cluster.plane, reports, list(dict.fromkeys(unchecked)), future, len(names))


def _judged(view: TenantView) -> list[Finding]:
    findings = (finding for _, finding in judge_tenant(without_workloads(view)).findings)
    return [each for each in findings if each.reason != Reason.ARCHIVE_AT_RISK]  # See `_pruned_archives`.


def _identity(finding: Finding) -> tuple[str, str, str, str]:
    return finding.severity, finding.reason, finding.object, finding.other


def _new_tenants(views: Sequence[TenantView]) -> Iterator[FissionTenant]:
    for view in views:
        namespace = view.get(KubeNamespace, view.name)
        if view.install.has_tenants and namespace and gets_a_tenant(view, namespace):
            yield FissionTenant.ready_for(view.name)


def _newly_found(
    before: TenantView, after: TenantView, said: set[tuple[str, str, str, str]], refused: set[str]
) -> Iterator[Finding]:
    gains_an_order = after.install.orders_routes and not before.install.orders_routes
    is_ever_served = Served.YES in (before.served, after.served)
    for finding in _judged(after):
        if finding.reason in _ROUTE_LOSSES and _identity(finding) in said:
            if gains_an_order:
                message = f"{finding.message} So far either of the two could win."
                yield replace(finding, reason=Reason.ROUTE_CHANGED, message=message)
        elif _identity(finding) not in said and finding.object not in refused and is_ever_served:
            yield finding


def _refused(specs: Sequence[Spec], before: TenantView, after: TenantView) -> Iterator[Finding]:
    """An object that is stored already stays. But it cannot be applied again, and its pods lose what is forbidden."""
    for spec in specs:
        old = {each.message for each in admission.faults_of(spec, before.install)}
        faults = [each for each in admission.faults_of(spec, after.install) if each.message not in old]
        grave = [each for each in faults if each.refused_by != RefusedBy.KUBECTL]
        if faults:
            severity: Severity = "error" if grave else "warning"
            finding = admission.as_finding(severity, spec.title, grave or faults)
            effect = "The object stays, but cannot be applied again."
            if any(each.is_stripped for each in faults):
                effect = "Fission then starts its pods without that, and the object cannot be applied again."
            elif any(each.reason == Reason.INVALID_REFERENCE for each in faults):
                effect = "It then stops working."
            yield replace(finding, message=f"{finding.message} {effect}")


def _pruned_archives(before: TenantView, after: TenantView) -> Iterator[Finding]:
    def is_exposed(view: TenantView) -> bool:
        return view.install.prunes_tenants and view.served == Served.YES and view.name not in view.install.listed

    at_risk = [each for each in after.all(Package) if each.has_source or has_stored_archives(each)]
    if at_risk and is_exposed(after) and not is_exposed(before):
        message = (
            "Fission's pruner knows only the namespaces in its Helm values. So within an hour it would delete what is "
            f"uploaded or built for {pluralize(len(at_risk), 'Package')} here, and no new pod could load that."
        )
        yield Finding("error", Reason.ARCHIVE_AT_RISK, at_risk[0].title, message, Fix(STOP_PRUNING))


def _pods_not_reused(before: TenantView, after: TenantView) -> Iterator[Finding]:
    def is_affected(view: TenantView) -> bool:
        install = view.install
        return view.served == Served.YES and install.adds_at_run_time(view.name) and not install.is_past_1_27

    pooled = [each for each in after.all(Function) if each.executor == Executor.POOLMGR]
    if pooled and is_affected(after) and not is_affected(before):
        message = (
            "In dynamic mode, Fission's router finds running pods only in namespaces that its Helm values list. So "
            f"each request to {pluralize(len(pooled), 'pooled Function')} here would take a new pod."
        )
        fix = Fix(f"Add {after.name} to additionalFissionNamespaces in Fission's Helm values.")
        yield Finding("warning", Reason.PODS_NOT_REUSED, pooled[0].title, message, fix)


def _connectors(before: TenantView, after: TenantView) -> Iterator[Finding]:
    if before.install.is_at_least(1, 23) or not after.install.is_at_least(1, 23) or before.served != Served.YES:
        return
    for trigger in (each for each in after.all(MessageQueueTrigger) if each.keda):
        connector = after.get(Connector, trigger.name)
        is_stock = connector is None or is_a_stock_image(connector.image)
        message = (
            "From 1.23, Fission's router takes a connector's requests only on its internal port, and by default only "
            f"if they are signed. {'The stock connectors do not sign' if is_stock else 'This connector may not sign'}."
        )
        advice = (
            "Give Fission a connector that signs, in the Helm value mqt_keda.connector_images, or set "
            "internalAuth.enabled=false. After the upgrade, create the trigger again, so that it calls that port."
        )
        yield Finding("error" if is_stock else "warning", Reason.CONNECTOR_REFUSED, trigger.title, message, Fix(advice))


def _assumptions(present: Install, future: Install) -> Iterator[Unchecked]:
    if future.is_at_least(1, 23) and not present.is_at_least(1, 23):
        message = "From 1.23, the router answers /fission-function/… with 404. No object shows who calls such a URL."
        yield Unchecked("Callers", message, Fix("Give those functions an HTTPTrigger, and have their callers use it."))
    if future.has_tenants and not present.has_tenants:
        message = (
            "The preflight assumes that you keep additionalFissionNamespaces as it is, and that nsdash onboards each "
            "labelled namespace. In a tenant that is not on that list, Fission's archive pruner deletes stored code."
        )
        yield Unchecked("Fission's values", message)
