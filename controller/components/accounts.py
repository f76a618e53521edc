"""The two accounts that Fission's function and builder pods run as."""

from collections.abc import Iterator

from controller.components import roles
from controller.contract.component import Component
from controller.contract.context import Context
from controller.contract.failures import ROLES_COMMAND
from controller.contract.snapshot import Snapshot
from controller.findings import Fix, Result
from controller.fission.objects import Package
from controller.kube.paths import Manifest
from controller.kube.reviews import Access

# The eight permissions that Fission's executor checks.
_FETCH = [("get", "configmaps"), ("get", "secrets"), ("get", "packages.fission.io")]
PERMISSIONS = {"fission-fetcher": [*_FETCH, ("get", "pods"), ("create", "events")], "fission-builder": _FETCH}
# Before it pulls an image, the fetcher reads its own account for pull secrets.
FOR_OCI_PACKAGES = ("get", "serviceaccounts")


class Accounts(Component):
    name = "accounts"
    detach_after = ("tenancy",)  # Fission must have let go of the namespace first.
    reads = (Package,)
    judged_by_review = True

    def objects(self, snapshot: Snapshot) -> list[Manifest]:
        manifests = []
        for account, home, bound_in in _placements(snapshot):
            manifests += [
                roles.cluster_role(account),
                {
                    "apiVersion": "v1",
                    "kind": "ServiceAccount",
                    "metadata": {"name": account, "namespace": home},
                },
                *(roles.binding(account, home, namespace) for namespace in bound_in),
            ]
        return manifests

    async def attach(self, context: Context) -> Result:
        await context.ensure()
        accesses = needed_access(context.snapshot)
        await context.prove(accesses, fix=Fix(command=ROLES_COMMAND))
        return Result(message=f"Both accounts exist, and {len(accesses)} permissions are proved.")

    async def detach(self, context: Context) -> None:
        await context.remove()


def needed_access(snapshot: Snapshot) -> list[Access]:
    accesses = [
        Access(home, account, verb, resource, namespace)
        for account, home, bound_in in _placements(snapshot)
        for namespace in bound_in
        for verb, resource in PERMISSIONS[account]
    ]
    if any(package.oci for package in snapshot.all(Package)):
        home = snapshot.config.function_namespace_of(snapshot.name)
        accesses.append(Access(home, "fission-fetcher", *FOR_OCI_PACKAGES, home))
    return accesses


def _placements(snapshot: Snapshot) -> Iterator[tuple[str, str, list[str]]]:
    """Each account, the namespace that it lives in, and those that it is bound in."""
    name, config = snapshot.name, snapshot.config
    for account, home in (
        ("fission-fetcher", config.function_namespace_of(name)),
        ("fission-builder", config.builder_namespace_of(name)),
    ):
        yield account, home, sorted({home, name})
