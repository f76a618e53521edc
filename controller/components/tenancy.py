"""Whether Fission serves the namespace, and what nsdash can add so that it does."""

from controller.components import roles
from controller.components.changes import existing
from controller.components.context import Context
from controller.components.contract import Component, Failure, Finding, Result
from controller.components.snapshot import Snapshot
from controller.config import FORK_SELECTOR
from controller.fission.install import NO, OPT_OUT, YES, readiness
from controller.kube.paths import Manifest
from controller.kube.projection import Projection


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
        return Result([each for each in (finding, _remap_finding(snapshot)) if each], message, details)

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
    if install.mode == "dynamic" and tenants and (finding := _tenant_finding(snapshot, tenants)):
        return finding
    if snapshot.served == YES:
        return None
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
    }[install.mode]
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
    tenant = next((each for each in tenants if readiness(each) == YES), tenants[0])
    unmet = "; ".join(
        f"{c['type']} is False ({c['reason']}): {c['message']}" for c in tenant["conditions"] if c["status"] == "False"
    )
    name, fix = (
        f"FissionTenant/{tenant['name']}",
        f"kubectl logs -n {snapshot.config.fission_namespace} deployment/tenantcontroller",
    )
    if readiness(tenant) == NO and snapshot.served != YES:
        return Finding("error", "NotServed", name, unmet, fix)
    if unmet or (readiness(tenant) != YES and snapshot.served != YES):
        return Finding("warning", "TenantNotReady", name, unmet or "Fission has not marked it Ready yet.", fix)
    return None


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
