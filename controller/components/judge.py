"""What the components that stand for one of Fission's services share."""

import asyncio
from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from controller.config import Mode
from controller.contract.component import Component
from controller.contract.context import Context
from controller.contract.failures import ROLES_COMMAND, Failure
from controller.findings import FailureReason, Fix, Result
from controller.fission.install import Served
from controller.fission.view import TenantView
from controller.kube.deadline import deadline_paused
from controller.kube.reviews import Access

MANY_OBJECTS = 300
_WITH_HELM = "with `helm upgrade`. For one that was edited, Helm 4 also needs --force-conflicts."
_LARGE_TENANTS = ThreadPoolExecutor(64, "judge")  # Many, so that one tenant's judges cannot take them all.


class Judge(Component):
    """Proves the access of one of Fission's accounts where the namespace is served, and then judges the tenant.

    A change to an object runs only the components that list its kind in `reads`. So `reads` must name every kind
    that any method looks at, and every kind that changes what the view shows it. The kinds of the lifecycle, such
    as Namespace and RoleBinding, may be left out, since a change to one of those runs every component.
    """

    account: str = ""
    permissions: tuple[str, ...] = ()  # What `account` must be allowed, each as a verb and a resource.

    @abstractmethod
    def judge(self, view: TenantView) -> Result:
        """One of the functions of `controller.fission.judges`."""

    def is_used_in(self, view: TenantView) -> bool:
        return view.served == Served.YES

    def home(self, view: TenantView) -> str:
        """Where its account runs workloads for this tenant."""
        return view.name

    def review_key(self, view: TenantView) -> list[str]:
        """Access is reviewed again whenever this value changes.

        nsdash does not watch Roles. So a judge returns the UIDs of new work that a lost permission would stall.
        """
        return []

    async def attach(self, context: Context) -> Result:
        view = context.snapshot
        if self.is_used_in(view) and (accesses := self.accesses(view)):
            self._check_account(view)
            await context.prover.prove(accesses, partial(_how_to_grant, view), self.review_key(view))
        # Judging takes time in step with the tenant's size, and the event loop is everyone's.
        if view.objects.size(view.name) > MANY_OBJECTS:
            with deadline_paused():
                return await asyncio.get_running_loop().run_in_executor(_LARGE_TENANTS, self.judge, view)
        return self.judge(view)

    async def detach(self, context: Context) -> None:
        """It creates nothing. Its findings and details go with its status."""

    def _check_account(self, view: TenantView) -> None:
        """Fail if the ServiceAccount is missing, since an access review passes even for one that does not exist."""
        if self.account in view.install.missing_accounts:
            raise Failure(
                FailureReason.ACCESS_DENIED,
                f"Fission's account {self.account} does not exist in {view.config.fission_namespace}.",
                fix=Fix("Restore it with `helm upgrade`."),
                object=f"ServiceAccount/{self.account}",
            )

    def accesses(self, view: TenantView) -> list[Access]:
        accesses = []
        for permission in self.permissions:
            verb, resource = permission.split()
            namespace = view.name if resource.endswith(".fission.io") else self.home(view)
            accesses.append(Access(view.config.fission_namespace, self.account, verb, resource, namespace))
        return accesses


def _how_to_grant(view: TenantView, denied: Sequence[Access]) -> Fix:
    if view.install.mode == Mode.LABEL and view.config.observe:
        return Fix("Bind Fission's services in this namespace, or run nsdash without --observe, which binds them.")
    if view.install.mode == Mode.LABEL:
        return Fix(command=ROLES_COMMAND)
    if view.install.mode == Mode.STATIC or view.name in view.install.listed:
        return Fix(f"Restore Fission's Roles and RoleBindings in this namespace {_WITH_HELM}")
    # The tenant controller grants only workloads, and only in dynamic mode.
    if view.install.mode == Mode.CLUSTER or any(".fission.io" in access.resource for access in denied):
        return Fix(f"Restore Fission's ClusterRoles and ClusterRoleBindings {_WITH_HELM}")
    restart = f"kubectl rollout restart -n {view.config.fission_namespace} deployment/tenantcontroller"
    return Fix("Restart Fission's tenantcontroller, which creates the missing bindings only then", restart)
