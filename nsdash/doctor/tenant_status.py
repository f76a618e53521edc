"""Whether nsdash can tell the cluster how its tenants are."""

from controller.basics.text import short_list
from controller.components import rights
from controller.config import Config
from controller.findings import Fix
from controller.kube.client import KubeClient
from controller.kube.reviews import can_i
from controller.tenant_status.kinds import TenantStatus
from nsdash.doctor.check import APPLY, Check

NAME = "tenant status"


async def examine(client: KubeClient, config: Config) -> Check:
    if config.observe:
        return Check(NAME, "ok", "nsdash only observes, so it writes no TenantStatus and no Event.")
    fix = Fix("Apply the CRDs and RBAC of this version, with `helm upgrade` or", APPLY)
    problems = []
    if not await client.discovery.resource(TenantStatus.kind.api_version, TenantStatus.kind.api_kind):
        problems.append("The CRD of TenantStatus is not installed, so kubectl cannot show how a tenant is.")
    denied = [each for each in rights.to_publish() if not await can_i(client, each.verb, each.resource, each.name)]
    if denied:
        problems.append(
            f"nsdash may not {short_list(map(str, denied), 6)}, so TenantStatuses or Events are missing or out of date."
        )
    if problems:
        return Check(NAME, "warning", " ".join(problems), fix)
    return Check(NAME, "ok", "nsdash may keep a TenantStatus in each tenant, and send Events.")
