"""Whether Fission serves the namespace, and if not, why."""

from collections.abc import Sequence

import msgspec

from controller.basics.text import format_duration
from controller.config import FORK_SELECTOR, Mode
from controller.findings import Finding, Fix, Reason, Result, Unchecked
from controller.fission.install import OPT_OUT, Served
from controller.fission.judges.common_findings import logs_of
from controller.fission.judges.pools import KEY_PATCH
from controller.fission.judges.readiness import RECHECK_MARGIN_SECONDS
from controller.fission.objects import FissionTenant
from controller.fission.view import TenantView
from controller.kube.objects import KubeNamespace

TENANT_STARTUP = 120
_CONTROLLER = "tenantcontroller"
_SUMMARIES = {
    Served.YES: "Served",
    Served.NO: "Prepared, but not served",
    Served.UNKNOWN: "Prepared, but not known to be served",
}
_OBSERVED_SUMMARIES = {Served.YES: "Served", Served.NO: "Not served", Served.UNKNOWN: "Not known to be served"}
_GUESSED = Unchecked(
    "Fission's mode",
    "nsdash takes this Fission for the fork that follows the label, since its executor may watch namespaces. "
    "Stock Fission ignores the label.",
    Fix("Set NSDASH_FISSION_MODE to `label` for the fork, or to `static`."),
)


def judge_tenancy(view: TenantView, tenants: Sequence[FissionTenant]) -> Result:
    """`tenants` may be newer than the view's, since the round that calls this may just have made one."""
    findings = [finding for finding in (why_not_served(view, tenants), _remapped(view)) if finding]
    mode = f" in {view.install.mode} mode" if view.install.found else ""
    details, recheck_in = None, None
    if tenants:
        details = {"tenant": tenants[0].name, "conditions": msgspec.to_builtins(tenants[0].conditions)}
        if view.served == Served.NO and (left := _startup_seconds_left(view, tenants)) > 0:
            recheck_in = left + RECHECK_MARGIN_SECONDS
    unchecked = [_GUESSED] if is_only_guessed(view) else []
    summaries = _OBSERVED_SUMMARIES if view.config.observe else _SUMMARIES
    return Result(findings, f"{summaries[view.served]}{mode}.", details, recheck_in, unchecked)


def is_only_guessed(view: TenantView) -> bool:
    """True if the namespace counts as served only because Fission has the fork's rights, as stock Fission may too."""
    guessed = view.install.mode == Mode.LABEL and view.config.fission_mode != Mode.LABEL
    return guessed and view.served == Served.YES and view.name not in view.install.listed


def why_not_served(view: TenantView, tenants: Sequence[FissionTenant]) -> Finding | None:
    install = view.install
    if not install.found:
        message = f"Fission's Deployments were not found in the namespace {view.config.fission_namespace}."
        fix = Fix("Install Fission, or set NSDASH_FISSION_NAMESPACE.")
        return Finding("warning", Reason.FISSION_NOT_INSTALLED, view.title, message, fix)
    has_a_tenant = install.has_tenants and bool(tenants)
    if has_a_tenant and (finding := _tenant_finding(view, tenants)):
        return finding
    if view.served == Served.YES:
        return None
    logs = logs_of(view, _CONTROLLER)
    if has_a_tenant:  # The tenant that this round read is Ready; the view is about to be.
        return Finding(
            "warning",
            Reason.TENANT_NOT_READY,
            view.title,
            "nsdash has not yet seen the FissionTenant become Ready.",
            logs,
        )
    namespace = view.get(KubeNamespace, view.name)
    if namespace and install.onboards_by_itself(view.config, namespace):
        message = "Fission's tenant controller has not made a FissionTenant for this namespace."
        return Finding("warning", Reason.TENANT_NOT_READY, view.title, message, logs)
    message, fix = _why_ignored(view)
    return Finding("error", Reason.NOT_SERVED, view.title, message, fix)


def _why_ignored(view: TenantView) -> tuple[str, Fix]:
    """The message and the fix for a namespace that Fission ignores, which depend on Fission's mode."""
    name = view.name
    match view.install.mode:
        case Mode.STATIC:
            partly = (
                " Only some of Fission's services list this namespace." if name in view.install.listed_anywhere else ""
            )
            advice = (
                f"Add {name} to the Helm value additionalFissionNamespaces, and run `helm upgrade`. That restarts "
                "Fission, and can replace every tenant's function pods. A running nsdash prints the whole list, "
                "with every labelled namespace, for `--reuse-values --values FILE`"
            )
            message = f"Fission serves only the namespaces in its Helm values, so it ignores this one.{partly}"
            return message, Fix(advice, "nsdash fission-values")
        case Mode.LABEL:
            fix = Fix(command=FORK_SELECTOR.label_command(name))
            return f"Fission serves only namespaces labelled {FORK_SELECTOR}.", fix
        case Mode.CLUSTER:
            return f"The namespace is opted out with the label {OPT_OUT}=false.", _opt_in(name)
        case _:  # Dynamic mode. An install that was found always has a mode.
            fix = Fix("Label the namespace for nsdash, and end any pause. nsdash then creates the FissionTenant.")
            if view.config.observe:
                fix = Fix("Create a FissionTenant for it, or run nsdash without --observe, which creates one.")
            return f"No FissionTenant has spec.namespace: {name}, so Fission ignores this namespace.", fix


def _opt_in(name: str) -> Fix:
    """Any request starts a pool, even now. Such a pool refuses every function once the namespace has a key."""
    steps = (
        f"kubectl label namespace {name} {OPT_OUT}-",
        f"kubectl wait fissiontenant/{name} --for=create",
        f"kubectl wait fissiontenant/{name} --for=condition=Ready",
        f"kubectl get deployments -n {name} -l executorType=poolmgr -o name "
        f"| xargs -r kubectl patch -n {name} -p '{KEY_PATCH}'",
    )
    return Fix("Remove that label, and then patch any pool that a request has started meanwhile", " && ".join(steps))


def _remapped(view: TenantView) -> Finding | None:
    install, config = view.install, view.config
    if config.observe or install.homes(config, view.name) == config.homes(view.name):
        return None
    fix = Fix(
        f"Give nsdash FISSION_FUNCTION_NAMESPACE={install.function_namespace} "
        f"and FISSION_BUILDER_NAMESPACE={install.builder_namespace}"
    )
    message = "Fission runs this tenant's pods in a namespace where nsdash creates no ServiceAccounts."
    return Finding("error", Reason.REMAP_MISMATCH, view.title, message, fix)


def _tenant_finding(view: TenantView, tenants: Sequence[FissionTenant]) -> Finding | None:
    tenant = next((each for each in tenants if each.is_ready), tenants[0])
    unmet = "; ".join(
        f"{each.type} is False ({each.reason}): {each.message}" for each in tenant.conditions if each.status == "False"
    )
    logs = logs_of(view, _CONTROLLER)
    if view.served == Served.YES or tenant.is_ready:
        return Finding("warning", Reason.TENANT_NOT_READY, tenant.title, unmet, logs) if unmet else None
    if tenant.deleting:
        return Finding("error", Reason.NOT_SERVED, tenant.title, "The FissionTenant is being deleted.", logs)
    if tenant.status_of("Ready") == "False" or _startup_seconds_left(view, tenants) <= 0:
        message = unmet or f"Fission has not marked the FissionTenant Ready in {format_duration(TENANT_STARTUP)}."
        return Finding("error", Reason.NOT_SERVED, tenant.title, message, logs)
    message = unmet or "Fission has not marked the FissionTenant Ready yet."
    return Finding("warning", Reason.TENANT_NOT_READY, tenant.title, message, logs)


def _startup_seconds_left(view: TenantView, tenants: Sequence[FissionTenant]) -> float:
    """Seconds until a tenant that is still not Ready is an error."""
    return max(tenant.created for tenant in tenants) + TENANT_STARTUP - view.now
