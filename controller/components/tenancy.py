"""Whether Fission serves the namespace, and what nsdash can add so that it does."""

from controller.components import roles
from controller.components.changes import existing
from controller.components.context import Context
from controller.components.contract import Component, Failure, Finding, Result
from controller.components.snapshot import Snapshot
from controller.config import FORK_SELECTOR
from controller.fission.install import NO, OPT_OUT, YES, is_ready, readiness
from controller.kube.paths import Manifest
from controller.kube.projection import Projection
from controller.text import span

TENANT_STARTUP = 120


class Tenancy(Component):
    name = "tenancy"

    def objects(self, snapshot: Snapshot) -> list[Manifest]:
        if snapshot.install.mode == "label":
            return [*map(roles.cluster_role, roles.SERVICE_ACCOUNTS), *_bindings(snapshot)]
        covered = any(not tenant.get("ours") for tenant in snapshot.all("FissionTenant"))
        return [_tenant(snapshot)] if snapshot.install.mode == "dynamic" and not covered else []

    def leftovers(self, snapshot: Snapshot) -> list[Manifest]:
        """Also those from an earlier mode, which are kept until removal in case they are in use."""
        wanted = self.objects(snapshot)
        return [m for m in (*_bindings(snapshot), _tenant(snapshot)) if m in wanted or existing(snapshot, m)]

    async def attach(self, context: Context) -> Result:
        snapshot = context.snapshot
        await context.ensure()
        tenants = list(context.workspace.all("FissionTenant", snapshot.name).values())
        if any(tenant["namespace"] != snapshot.name for tenant in tenants):
            message = f"FissionTenant {snapshot.name} exists, and covers another namespace."
            fix = f"Create a FissionTenant of any other name with spec.namespace: {snapshot.name}"
            raise Failure("NameTaken", message, fix=fix, object=f"FissionTenant/{snapshot.name}")
        finding = judge(snapshot, tenants)
        mode = f" in {snapshot.install.mode} mode" if snapshot.install.found else ""
        details = {"tenant": tenants[0]["name"], "conditions": tenants[0]["conditions"]} if tenants else None
        message = (
            f"Served{mode}."
            if snapshot.served == YES
            else f"Prepared, but not{'' if snapshot.served == NO else ' known to be'} served{mode}."
        )
        findings = [each for each in (finding, _remap_finding(snapshot)) if each]
        left = _patience(snapshot, tenants) if tenants and snapshot.served == NO else 0
        return Result(findings, message, details, left + 0.1 if left > 0 else None)

    async def detach(self, context: Context) -> None:
        await context.remove()


def judge(snapshot: Snapshot, tenants: list[Projection]) -> Finding | None:
    name, install, fission = snapshot.name, snapshot.install, snapshot.config.fission_namespace
    here = f"Namespace/{name}"
    if not install.found:
        message = f"Fission's Deployments were not found in the namespace {fission}."
        return Finding(
            "warning", "FissionNotInstalled", here, message, "Install Fission, or set NSDASH_FISSION_NAMESPACE."
        )
    if install.has_tenants and tenants and (finding := _tenant_finding(snapshot, tenants)):
        return finding
    if snapshot.served == YES:
        return None
    if install.has_tenants and tenants:  # The tenant that this round read is Ready; the snapshot is about to be.
        return Finding("warning", "TenantNotReady", here, "nsdash has yet to see it Ready.", _logs(snapshot))
    if (namespace := snapshot.get("Namespace", name)) and install.onboards_by_itself(snapshot.config, namespace):
        message = "Fission's tenant controller has not made a FissionTenant for it."
        return Finding("warning", "TenantNotReady", here, message, _logs(snapshot))
    partly = " Only some of Fission's services list it." if name in install.listed_anywhere else ""
    message, fix = {
        "static": (
            f"Fission serves only the namespaces in its Helm values, so it ignores this one.{partly}",
            f"Add {name} to the Helm value additionalFissionNamespaces, beside the entries that it has, and run "
            "`helm upgrade`. That restarts Fission, and can replace every tenant's function pods.",
        ),
        "label": (f"Fission serves only namespaces labelled {FORK_SELECTOR}.", FORK_SELECTOR.label_command(name)),
        "cluster": (f"It is opted out with {OPT_OUT}=false.", f"kubectl label namespace {name} {OPT_OUT}-"),
        "dynamic": (
            "No FissionTenant covers it.",
            "nsdash creates one while the namespace is labelled and not paused.",
        ),
    }.get(install.mode, (f"Fission does not serve it in {install.mode} mode.", _logs(snapshot)))
    return Finding("error", "NotServed", here, message, fix)


def _remap_finding(snapshot: Snapshot) -> Finding | None:
    install, config = snapshot.install, snapshot.config
    if install.homes(config, snapshot.name) == config.homes(snapshot.name):
        return None
    fix = f"Give nsdash FISSION_FUNCTION_NAMESPACE={install.function_namespace} "
    fix += f"and FISSION_BUILDER_NAMESPACE={install.builder_namespace}"
    return Finding(
        "error", "RemapMismatch", "Namespace/default", "Fission runs its pods where nsdash puts no accounts.", fix
    )


def _tenant_finding(snapshot: Snapshot, tenants: list[Projection]) -> Finding | None:
    tenant = next(filter(is_ready, tenants), tenants[0])
    unmet = "; ".join(
        f"{c['type']} is False ({c['reason']}): {c['message']}" for c in tenant["conditions"] if c["status"] == "False"
    )
    name, fix = f"FissionTenant/{tenant['name']}", _logs(snapshot)
    if snapshot.served == YES or is_ready(tenant):
        return Finding("warning", "TenantNotReady", name, unmet, fix) if unmet else None
    if tenant.get("deleting"):
        return Finding("error", "NotServed", name, "It is being deleted.", fix)
    if readiness(tenant) == NO:
        return Finding("error", "NotServed", name, unmet, fix)
    if _patience(snapshot, tenants) <= 0:
        message = unmet or f"Fission has not marked it Ready in {span(TENANT_STARTUP)}."
        return Finding("error", "NotServed", name, message, fix)
    return Finding("warning", "TenantNotReady", name, unmet or "Fission has not marked it Ready yet.", fix)


def _patience(snapshot: Snapshot, tenants: list[Projection]) -> float:
    """Seconds until a tenant that is still not Ready is an error."""
    return float(max(tenant["created"] for tenant in tenants) + TENANT_STARTUP - snapshot.now)


def _logs(snapshot: Snapshot) -> str:
    return f"kubectl logs -n {snapshot.config.fission_namespace} deployment/tenantcontroller"


def _bindings(snapshot: Snapshot) -> list[Manifest]:
    fission, homes = snapshot.config.fission_namespace, sorted(snapshot.config.homes(snapshot.name))
    return [roles.binding(account, fission, home) for home in homes for account in roles.SERVICE_ACCOUNTS]


def _tenant(snapshot: Snapshot) -> Manifest:
    name = snapshot.name
    return {
        "apiVersion": "fission.io/v1",
        "kind": "FissionTenant",
        "metadata": {"name": name},
        "spec": {"namespace": name},
    }
