"""What the components that judge Fission's objects share."""

import asyncio
from abc import abstractmethod
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from controller.components.context import Context
from controller.components.contract import Component, Failure, Finding, Result
from controller.components.snapshot import Snapshot
from controller.components.workspace import ROLES_COMMAND
from controller.fission.install import YES
from controller.kube.deadline import clock_stopped
from controller.kube.projection import Projection
from controller.kube.reviews import Access
from controller.text import some

MANY_OBJECTS = 300
FIRST_MOMENT = 4  # Fission takes about a tenth of a second, but creation times are in whole seconds.
_LARGE_TENANTS = ThreadPoolExecutor(64, "judge")  # Many, so that one tenant's judges cannot take them all.
_FIXES = {
    "label": ROLES_COMMAND,
    "static": "Restore Fission's Roles and RoleBindings in this namespace with `helm upgrade`.",
    "dynamic": "Restart Fission's tenantcontroller, which creates the missing bindings only then.",
}


class Judge(Component):
    """Proves its own Fission account's access where the namespace is served, and then only judges."""

    account: str
    needs: tuple[str, ...]  # Each a verb and a resource.

    @abstractmethod
    def judge(self, snapshot: Snapshot) -> Result:
        """A pure function of the snapshot."""

    def is_used_in(self, snapshot: Snapshot) -> bool:
        return snapshot.served == YES

    def home(self, snapshot: Snapshot) -> str:
        """Where its account runs workloads for this tenant."""
        return snapshot.name

    async def attach(self, context: Context) -> Result:
        snapshot = context.snapshot
        if self.is_used_in(snapshot):
            fission = snapshot.config.fission_namespace
            if self.account in snapshot.install.missing_accounts:  # A review would pass all the same.
                message = f"Fission's account {self.account} does not exist in {fission}."
                raise Failure(
                    "AccessDenied",
                    message,
                    fix="Restore it with `helm upgrade`.",
                    object=f"ServiceAccount/{self.account}",
                )
            accesses = [
                Access(
                    fission,
                    self.account,
                    verb,
                    resource,
                    snapshot.name if resource.endswith(".fission.io") else self.home(snapshot),
                )
                for verb, resource in map(str.split, self.needs)
            ]
            await context.prove(accesses, fix=_FIXES.get(snapshot.install.mode, _FIXES["dynamic"]))
        # Judging takes time in step with the tenant's size, and the event loop is everyone's.
        if sum(map(len, snapshot.objects.get(snapshot.name, {}).values())) > MANY_OBJECTS:
            with clock_stopped():
                return await asyncio.get_running_loop().run_in_executor(_LARGE_TENANTS, self.judge, snapshot)
        return self.judge(snapshot)

    async def detach(self, context: Context) -> None:
        """It creates nothing. Its findings and details go with its status."""


def name_of(each: Projection) -> str:
    return f"{'Deployment' if each['kind'] == 'Builder' else each['kind']}/{each['name']}"


def kubectl(verb: str, each: Projection) -> str:
    return f"kubectl {verb} -n {each['namespace']} {name_of(each).lower()}"


def invalid(each: Projection, what: str = "") -> Finding:
    cause = what or f"{some(each['invalid'])} has the wrong type"
    return Finding("error", "InvalidObject", name_of(each), f"It cannot be understood: {cause}.", kubectl("edit", each))


def not_found(kind: str, each: Projection) -> Finding:
    """The Environment or Package that an object refers to does not exist."""
    namespace, name = each[kind.lower()]
    where = "" if namespace == each["namespace"] else f" in {namespace}"
    message = f"Its {kind} {name} does not exist{where}." if name else f"It names no {kind}."
    return Finding(
        "error",
        f"{kind}NotFound",
        name_of(each),
        message,
        f"Create the {kind}, or correct the reference: {kubectl('edit', each)}",
    )


def referred(snapshot: Snapshot, kind: str, each: Projection) -> Projection | None:
    namespace, name = each[kind.lower()]
    return snapshot.get(kind, name, namespace)


@dataclass(frozen=True)
class Readiness:
    state: Literal["ready", "starting", "broken", "unknown"]
    cause: str = ""
    recheck_in: float | None = None
    fix: str = ""


def readiness(
    snapshot: Snapshot,
    subject: Projection,
    deployments: list[Projection],
    pods: Iterable[Projection],
    startup: float,
    owner: str,
) -> Readiness:
    """Of the Deployments that Fission's service `owner` should be running for the subject."""
    if any(each["available"] for each in deployments):
        return Readiness("ready")
    if not deployments:
        if snapshot.served != YES:  # Then nothing would create one, and the tenant is not to blame.
            return Readiness("unknown", "Fission is not known to serve this namespace")
        if (left := subject["created"] + FIRST_MOMENT - snapshot.now) > 0:
            return Readiness("starting", "Fission has yet to create its Deployment", left + 0.1)
        return Readiness(
            "broken",
            "it has no Deployment",
            fix=f"kubectl logs -n {snapshot.config.fission_namespace} deployment/{owner}",
        )
    newest = max(deployments, key=lambda each: each["since"])
    stuck = next((f"pod {pod['name']} is in {pod['stuck']}" for pod in pods if pod["stuck"]), "")
    left = newest["since"] + startup - snapshot.now
    if left > 0 and not stuck and not newest["failure"]:
        return Readiness("starting", f"{name_of(newest)} is starting", left + 0.1)
    cause = stuck or newest["failure"].rstrip(".") or "its start-up time has passed"
    return Readiness("broken", f"{name_of(newest)} has no ready pod: {cause}", fix=kubectl("describe", newest))


def soonest(waits: Iterable[float | None]) -> float | None:
    return min((wait for wait in waits if wait is not None), default=None)
