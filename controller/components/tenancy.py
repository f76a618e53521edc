"""Whether Fission serves the namespace, and what nsdash can add so that it does."""

from controller.components import roles
from controller.config import Mode
from controller.contract.cache_state import cached_object, filed_under
from controller.contract.component import Component
from controller.contract.context import Context
from controller.contract.failures import Failure
from controller.contract.snapshot import Snapshot
from controller.contract.writes import Address
from controller.findings import FailureReason, Fix, Result
from controller.fission.judges.tenancy import judge_tenancy
from controller.fission.objects import FISSION, FissionTenant
from controller.kube.paths import Manifest


class Tenancy(Component):
    name = "tenancy"
    reads = (FissionTenant,)
    judged_by_review = True

    def objects(self, snapshot: Snapshot) -> list[Manifest]:
        if snapshot.install.mode == Mode.LABEL:
            return [*map(roles.cluster_role, roles.SERVICE_ACCOUNTS), *_bindings(snapshot)]
        ours = Address.of(_tenant(snapshot))
        covered = any(each.name != ours.name or not snapshot.owns(ours, each) for each in snapshot.all(FissionTenant))
        if snapshot.install.mode == Mode.DYNAMIC and not covered:
            return [_tenant(snapshot)]
        return []

    def leftovers(self, snapshot: Snapshot) -> list[Manifest]:
        """Also those from an earlier mode, which are kept until removal in case they are in use."""
        wanted = self.objects(snapshot)
        return [
            manifest
            for manifest in (*_bindings(snapshot), _tenant(snapshot))
            if manifest in wanted or cached_object(snapshot, Address.of(manifest), filed_under(manifest))
        ]

    async def attach(self, context: Context) -> Result:
        name = context.snapshot.name
        await context.ensure()
        tenants = list(context.workspace.all(FissionTenant, name).values())
        if any(tenant.namespace != name for tenant in tenants):
            raise Failure(
                FailureReason.NAME_TAKEN,
                f"FissionTenant {name} exists, and covers another namespace.",
                fix=Fix(f"Create a FissionTenant of any other name with spec.namespace: {name}"),
                object=f"FissionTenant/{name}",
            )
        return judge_tenancy(context.snapshot, tenants)

    async def detach(self, context: Context) -> None:
        await context.remove()


def _bindings(snapshot: Snapshot) -> list[Manifest]:
    fission, homes = snapshot.config.fission_namespace, sorted(snapshot.config.homes(snapshot.name))
    return [roles.binding(account, fission, home) for home in homes for account in roles.SERVICE_ACCOUNTS]


def _tenant(snapshot: Snapshot) -> Manifest:
    name = snapshot.name
    return {"apiVersion": FISSION, "kind": "FissionTenant", "metadata": {"name": name}, "spec": {"namespace": name}}
