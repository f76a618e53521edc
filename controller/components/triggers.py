"""Triggers other than HTTP ones, canaries and workflows, and in `label` mode the bindings of their services."""

from dataclasses import replace

from controller.components import roles
from controller.components.judge import Judge
from controller.config import Mode
from controller.contract.cache_state import cached_object
from controller.contract.context import Context
from controller.contract.failures import Failure
from controller.contract.proof import Denied
from controller.contract.snapshot import Snapshot
from controller.contract.writes import Address
from controller.findings import FailureReason, Fix, Result, Unchecked, soonest
from controller.fission.judges.triggers import all_triggers, judge_triggers, watched_resource
from controller.fission.kinds import TRIGGER_KINDS
from controller.fission.objects import Function, HTTPTrigger
from controller.fission.services import SERVICES, ServiceName
from controller.fission.triggers import Connector, KubernetesWatchTrigger, ScaledObject
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.fission.view import TenantView
from controller.kube.errors import ApiError
from controller.kube.paths import Manifest
from controller.kube.reviews import Access

ACCOUNTS = {name: service.trigger_account for name, service in SERVICES.items() if service.trigger_account}
# The fork has none of the later services.
_BOUND = {name: account for name, account in ACCOUNTS.items() if account in roles.TRIGGER_ACCOUNTS}
_MAY_NOT_BIND = Unchecked(
    "RoleBinding",
    "nsdash may not yet bind Fission's trigger services here, so they may be unable to see this namespace.",
    Fix("Apply the RBAC of this version, with `helm upgrade` or", "nsdash manifests | kubectl apply -f -"),
)


class Triggers(Judge):
    name = "fission.triggers"
    # HTTPTriggers are read only for the canaries that name them. `router.py` reports on them.
    reads = (*TRIGGER_KINDS, Connector, ScaledObject, Function, FunctionAlias, FunctionVersion, HTTPTrigger)
    judged_by_review = True

    def objects(self, snapshot: Snapshot) -> list[Manifest]:
        """Only for the services that are installed."""
        if snapshot.install.mode != Mode.LABEL:
            return []
        accounts = [account for service, account in _BOUND.items() if snapshot.control_plane.state(service)]
        return [*map(roles.cluster_role, accounts), *(_binding(snapshot, account) for account in accounts)]

    def leftovers(self, snapshot: Snapshot) -> list[Manifest]:
        """Also those of a service that has since been taken out."""
        wanted, bindings = self.objects(snapshot), [_binding(snapshot, account) for account in _BOUND.values()]
        return [each for each in bindings if each in wanted or cached_object(snapshot, Address.of(each), snapshot.name)]

    async def attach(self, context: Context) -> Result:
        try:
            await context.ensure()
        except (Failure, ApiError) as error:
            # The cluster may lack these ClusterRoles or the right to bind them. Only triggers need them, so that is
            # listed as unchecked and does not fail the tenant.
            if error.reason not in (FailureReason.CLUSTER_ROLE_MISSING, "Forbidden"):
                raise
            result = self.judge(context.snapshot)
            return replace(result, unchecked=[*result.unchecked, _MAY_NOT_BIND])
        try:
            return await super().attach(context)
        except Denied as denied:
            if not set(denied.accesses) <= set(_watches(context.snapshot)):
                raise
            # What a tenant's trigger wants to watch is not nsdash's job to grant, so this is only a finding.
            result = judge_triggers(context.snapshot, {access.resource for access in denied.accesses})
            again = context.snapshot.config.reconcile_interval  # nsdash does not watch the Roles that would grant it.
            return replace(result, recheck_in=soonest([result.recheck_in, again]))

    async def detach(self, context: Context) -> None:
        await context.remove()

    def accesses(self, view: TenantView) -> list[Access]:
        """Only of those services that this tenant has a trigger for."""
        used = {(trigger.service, trigger.kind.resource) for trigger in all_triggers(view)}
        own = [
            Access(view.config.fission_namespace, ACCOUNTS[service], "watch", resource, view.name)
            for service, resource in sorted(used)
            if view.control_plane.state(service)
        ]
        return [*own, *_watches(view)]

    def judge(self, view: TenantView) -> Result:
        return judge_triggers(view)


def _watches(view: TenantView) -> list[Access]:
    """The rights that the kubewatcher needs for triggers with no condition yet. It is slow to report a refusal."""
    if not view.control_plane.state(ServiceName.KUBEWATCHER):
        return []
    resources = {watched_resource(each) for each in view.all(KubernetesWatchTrigger) if not each.mark}
    account = ACCOUNTS[ServiceName.KUBEWATCHER]
    return [
        Access(view.config.fission_namespace, account, "watch", each, view.name) for each in sorted(resources) if each
    ]


def _binding(snapshot: Snapshot, account: str) -> Manifest:
    return roles.binding(account, snapshot.config.fission_namespace, snapshot.name)
