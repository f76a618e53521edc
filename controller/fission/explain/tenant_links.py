"""The links of the namespace: that nsdash manages it, that Fission serves it, and that Fission has access."""

from collections.abc import Set

from controller.findings import Fix
from controller.fission.explain.facts import Check, TenantState
from controller.fission.install import Served
from controller.fission.judges.tenancy import is_only_guessed, why_not_served
from controller.fission.judges.termination import judge_termination
from controller.fission.objects import FissionTenant
from controller.fission.view import TenantView
from controller.fission.workloads import Deployment
from controller.kube.objects import KubeNamespace


def label(view: TenantView, standing: TenantState | None) -> Check:
    namespace = view.get(KubeNamespace, view.name)
    if namespace and namespace.deleting:
        blocked = judge_termination(namespace)
        fix = Fix.of(blocked.fix) if blocked else Fix("Wait until it is gone, and create it again.")
        return Check("label", False, f"{view.name} is terminating: Kubernetes is deleting it.", fix)
    if standing and standing.only_observed:
        return Check("label", True, f"nsdash observes {view.name}, which needs no label.")
    if standing and not standing.leaving:
        return Check("label", True, f"nsdash manages {view.name}.")
    fix = Fix(command=view.config.selector.label_command(view.name))
    if view.served == Served.YES:
        return Check("label", True, f"{view.name} has no label, but Fission serves it anyway.", fix)
    return Check("label", False, f"{view.name} does not have the label {view.config.selector}.", fix)


def served(view: TenantView) -> Check:
    finding = why_not_served(view, view.all(FissionTenant))
    # A Deployment that Fission made here would prove that it serves the namespace.
    if is_only_guessed(view) and not view.count(Deployment, view.function_namespace):
        message = "Fission serves the namespace only if this Fission is the fork, which nsdash has only guessed."
        return Check("served", True, message, Fix("Set NSDASH_FISSION_MODE."), verified=False)
    if view.served == Served.YES or finding is None:
        return Check("served", True, f"Fission serves the namespace, in {view.install.mode} mode.")
    if view.served == Served.NO:
        return Check.failed("served", finding)
    return Check("served", True, finding.message, Fix.of(finding.fix), verified=False)


def access(standing: TenantState | None, components: Set[str]) -> Check:
    if standing is None:
        return Check("access", True, "Access is reviewed only in managed namespaces.", verified=False)
    on_the_way = {"accounts", "tenancy", "router", *components}
    answers = [each for each in standing.attachments if each.component in on_the_way]
    if troubled := [each for each in answers if not each.in_order]:
        worst = min(troubled, key=lambda each: (not each.broken, each.component))
        message = f"{worst.component}: {worst.message or 'This component has not answered yet.'}"
        return Check("access", not worst.broken, message, worst.fix, verified=worst.broken)
    if standing.pending or not answers:
        return Check("access", True, "nsdash has yet to review its permissions.", verified=False)
    return Check("access", True, "The accounts exist, and their permissions are proved.")
