"""The two accounts that Fission's function and builder pods run as."""

from collections.abc import Iterator

from controller.components import roles
from controller.contract.component import Component
from controller.contract.context import Context
from controller.contract.failures import ROLES_COMMAND, Failure
from controller.contract.snapshot import Snapshot
from controller.findings import FailureReason, Fix, Result
from controller.fission.install import Served
from controller.fission.objects import Environment, Function, Package
from controller.kube.objects import ServiceAccount
from controller.kube.paths import Manifest
from controller.kube.reviews import Access

# The eight permissions that Fission's executor checks.
_FETCH = [("get", "configmaps"), ("get", "secrets"), ("get", "packages.fission.io")]
PERMISSIONS = {"fission-fetcher": [*_FETCH, ("get", "pods"), ("create", "events")], "fission-builder": _FETCH}
# Before it pulls an image, the fetcher reads its own account for pull secrets.
FOR_OCI_PACKAGES = ("get", "serviceaccounts")
_RESTORE = Fix(
    "Restore Fission's accounts and RoleBindings in this namespace with `helm upgrade`. "
    "Or label the namespace and run nsdash without --observe, which creates them."
)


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
        if context.snapshot.observing:
            return await _judge_as_they_are(context)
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


async def _judge_as_they_are(context: Context) -> Result:
    """Check the accounts whoever made them, and only as far as this tenant's own objects need them."""
    snapshot = context.snapshot
    accesses = _access_in_use(snapshot) if snapshot.served == Served.YES else []
    if not accesses:
        return Result(message="No pod needs an account here.")
    for access in accesses:  # An access review passes even for an account that does not exist.
        if access.account not in context.workspace.all(ServiceAccount, access.account_namespace):
            raise Failure(
                FailureReason.ACCESS_DENIED,
                f"The ServiceAccount {access.account} does not exist in {access.account_namespace}, "
                "so the pods that run as it cannot be created.",
                fix=_RESTORE,
                object=f"ServiceAccount/{access.account}",
            )
    await context.prover.prove(accesses, _RESTORE)
    return Result(message="The accounts that its pods need exist.")


def _access_in_use(snapshot: Snapshot) -> list[Access]:
    name, environments, functions = snapshot.name, snapshot.all(Environment), snapshot.all(Function)
    accesses = []
    if environments:
        resources = ["packages.fission.io"]
        if any(function.secrets for function in functions):
            resources.append("secrets")
        if any(function.config_maps for function in functions):
            resources.append("configmaps")
        accesses += [Access(snapshot.function_namespace, "fission-fetcher", "get", each, name) for each in resources]
    if any(environment.builder for environment in environments):
        accesses.append(Access(snapshot.builder_namespace, "fission-builder", "get", "packages.fission.io", name))
    return accesses


def _placements(snapshot: Snapshot) -> Iterator[tuple[str, str, list[str]]]:
    """Each account, the namespace that it lives in, and those that it is bound in."""
    name, config = snapshot.name, snapshot.config
    for account, home in (
        ("fission-fetcher", config.function_namespace_of(name)),
        ("fission-builder", config.builder_namespace_of(name)),
    ):
        yield account, home, sorted({home, name})
