"""How Fission is installed, and so which namespaces it serves."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from controller.config import FORK_SELECTOR, Config
from controller.fission.workloads import SERVICES
from controller.kube.errors import ApiError
from controller.kube.projection import Projection
from controller.kube.reviews import Access, is_allowed
from controller.text import counted

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

YES, NO, UNKNOWN = "yes", "no", "unknown"
OPT_OUT = "fission.io/enabled"
_NEVER_SERVED = ("kube-system", "kube-public", "kube-node-lease")


@dataclass(frozen=True)
class Install:
    """Stored as JSON, so it holds only plain values.

    The first release raises on a stored key that it does not know, and during a rolling upgrade its
    processes read what ours write. So a new fact about the install needs a column of its own.
    """

    found: bool = False
    mode: str = ""
    version: str = ""
    listed: list[str] = field(default_factory=list)  # By every service that handles functions.
    listed_anywhere: list[str] = field(default_factory=list)
    pruner_knows: list[str] | None = None  # None if no pruner runs.
    function_namespace: str = ""
    builder_namespace: str = ""
    missing_accounts: list[str] = field(default_factory=list)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Install":
        """A later release may have written it, with keys that this one does not know."""
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})

    @property
    def orders_routes(self) -> bool:
        """Before 1.26, which of two matching routes wins is undefined."""
        return not self.version or [int(part) for part in self.version.split(".")[:2]] >= [1, 26]

    @property
    def has_tenants(self) -> bool:
        """A FissionTenant decides what is served, and Fission's services watch the whole cluster."""
        return self.mode in ("dynamic", "cluster")

    @property
    def prunes_tenants(self) -> bool:
        """storagesvc never learns of FissionTenants, so its pruner takes their archives for unused ones."""
        return self.has_tenants and self.pruner_knows is not None

    def function_home(self, config: Config, name: str) -> str:
        return (name == "default" and self.function_namespace) or config.function_home(name)

    def builder_home(self, config: Config, name: str) -> str:
        return (name == "default" and self.builder_namespace) or config.builder_home(name)

    def homes(self, config: Config, name: str) -> set[str]:
        return config.homes(name) | {self.function_home(config, name), self.builder_home(config, name)}

    def serves(self, namespace: Projection | None, tenants: Sequence[Projection]) -> str:
        if not self.found:
            return UNKNOWN
        if namespace is None:
            return NO
        if namespace["name"] in self.listed:
            return YES
        if self.mode == "label":
            return YES if FORK_SELECTOR.matches(namespace["labels"]) else NO
        # Until its tenant is Ready, a namespace lacks the keys without which no function pod starts.
        return YES if self.has_tenants and any(map(is_ready, tenants)) else NO

    def onboards_by_itself(self, config: Config, namespace: Projection) -> bool:
        """Fission's tenant controller gives it a FissionTenant, unasked."""
        excluded = namespace["name"] in (*_NEVER_SERVED, config.fission_namespace)
        return self.mode == "cluster" and not excluded and namespace["labels"].get(OPT_OUT) != "false"

    def still_served(self, config: Config, namespace: Projection, tenants: Sequence[Projection], functions: int) -> str:
        """Why deleting this namespace's accounts would break running functions, or ""."""
        if not self.found:
            return ""
        if namespace["name"] in self.listed_anywhere:
            return "Fission still lists it. Take it out of the Helm value additionalFissionNamespaces."
        if self.mode == "dynamic" and functions:
            return (
                f"It still has {counted(functions, 'Function')}. Delete them first: after a release Fission "
                "cannot finalize them, their pods run on, and its router keeps their routes."
            )
        if self.onboards_by_itself(config, namespace):
            return f"Fission serves it until the label {OPT_OUT}=false is set."
        if self.has_tenants and any(not tenant.get("ours") for tenant in tenants):
            return "A FissionTenant that nsdash did not create still covers it. Delete that tenant."
        if self.mode == "label" and FORK_SELECTOR.matches(namespace["labels"]):
            return f"Fission serves it until the label {FORK_SELECTOR} is removed."
        return ""


def readiness(tenant: Projection) -> str:
    ready = next((condition["status"] for condition in tenant["conditions"] if condition["type"] == "Ready"), "")
    return {"True": YES, "False": NO}.get(ready, UNKNOWN)


def is_ready(tenant: Projection) -> bool:
    return readiness(tenant) == YES and not tenant.get("deleting")


def detect(
    config: Config, deployments: Sequence[Projection], accounts: Collection[str], is_fork: Callable[[], bool]
) -> Install:
    """From the Deployments in Fission's own namespace. Every mode ships the FissionTenant CRD, so that is ignored."""
    chosen = "" if config.fission_mode == "auto" else config.fission_mode
    services = {deployment["service"]: deployment for deployment in deployments}
    lead = next((services[name] for name in SERVICES if name in services), None)
    if lead is None:
        return Install(mode=chosen)
    env = lead["env"]
    declared = env.get("FISSION_TENANCY_MODE", "").lower()
    mode = chosen or (
        declared if declared in ("dynamic", "cluster") else "label" if not declared and is_fork() else "static"
    )
    sets = [_resource_set(each["env"]) for name, each in services.items() if name != "storagesvc" or each is lead]
    storage = services.get("storagesvc")
    prunes = storage and storage["env"].get("PRUNE_ENABLED", "").lower() not in ("false", "0", "f")
    return Install(
        found=True,
        mode=mode,
        version=lead["version"],
        listed=sorted(set.intersection(*sets)),
        listed_anywhere=sorted(set.union(*sets)),
        pruner_knows=sorted(_resource_set(storage["env"])) if storage and prunes else None,
        function_namespace=env.get("FISSION_FUNCTION_NAMESPACE", ""),
        builder_namespace=env.get("FISSION_BUILDER_NAMESPACE", ""),
        missing_accounts=[f"fission-{name}" for name in SERVICES if f"fission-{name}" not in accounts],
    )


async def executor_watches_namespaces(client: "KubeClient", config: Config) -> bool:
    """The hint of the fork: the stock executor may not. Asked a few times, as RBAC takes a moment to apply."""
    accesses = [Access(config.fission_namespace, "fission-executor", verb, "namespaces") for verb in ("list", "watch")]
    try:
        for pause in (0, 0.1, 0.4):
            await asyncio.sleep(pause)
            if all([await is_allowed(client, access) for access in accesses]):
                return True
    except ApiError as error:
        if error.status != 403:
            raise
    return False


def _resource_set(env: dict[str, str]) -> set[str]:
    # Fission does not trim spaces, so " team-b" names nothing.
    names = {env.get("FISSION_DEFAULT_NAMESPACE", ""), *env.get("FISSION_RESOURCE_NAMESPACES", "").split(",")}
    return names - {""} or {"default"}
