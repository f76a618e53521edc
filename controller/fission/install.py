"""How Fission is installed, and so which namespaces it serves.

"The fork" is a build of Fission that serves every namespace labelled `fission.io/managed=true`, with no
restart. Stock Fission does not. nsdash calls that `label` mode, and has not run it.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from controller.basics.text import pluralize, short_list
from controller.config import FORK_SELECTOR, Config, Mode
from controller.findings import Fix, Unchecked
from controller.fission.objects import FissionTenant
from controller.fission.services import CORE
from controller.fission.workloads import FissionService
from controller.kube.objects import KubeNamespace

OLDEST_TESTED, NEWEST_TESTED = (1, 22), (1, 27)
TESTED_COMMIT = "920a4df07"  # Of Fission's main branch.
OPT_OUT = "fission.io/enabled"
_NEVER_SERVED = ("kube-system", "kube-public", "kube-node-lease")


class Served(StrEnum):
    """Whether Fission itself handles a namespace."""

    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Install:
    """What the leader found out about Fission. It is stored as JSON, so it holds only plain values."""

    found: bool = False
    mode: Mode = Mode.UNKNOWN
    version: str = ""
    listed: list[str] = field(default_factory=list)  # The namespaces that all function-handling services list.
    listed_anywhere: list[str] = field(default_factory=list)  # The namespaces that any such service lists.
    pruner_knows: list[str] | None = None  # The namespaces that the archive pruner lists. None if no pruner runs.
    function_namespace: str = ""
    builder_namespace: str = ""
    missing_accounts: list[str] = field(default_factory=list)
    with_podspec: list[str] = field(default_factory=list)  # The services that add a podspec of their own to tenants'.
    cluster_domain: str = ""  # What it takes for the cluster's DNS domain. Only the main branch has this setting.
    unknown_kinds: list[str] = field(default_factory=list)  # The names of its CRDs that nsdash has no type for.

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Install":
        """`stored` is empty until the leader has looked at Fission."""
        return cls(**{**stored, "mode": Mode(stored.get("mode", Mode.UNKNOWN))})

    def adds_at_run_time(self, name: str) -> bool:
        """True if only a FissionTenant, and not the Helm values, would have Fission serve this namespace."""
        return self.mode == Mode.DYNAMIC and name not in self.listed

    def is_at_least(self, major: int, minor: int) -> bool:
        """An unknown version is taken for a recent one."""
        if not self.version:
            return True
        return [int(part) for part in self.version.split(".")[:2]] >= [major, minor]

    @property
    def untested(self) -> str:
        """A warning sentence if nsdash is not tested with this version of Fission, and otherwise ""."""
        (major, oldest), (_, newest) = OLDEST_TESTED, NEWEST_TESTED
        known = f"nsdash is tested with Fission {major}.{oldest} to {major}.{newest}"
        if self.found and not self.version:
            return f"Fission's version cannot be told from its Deployments, and {known}."
        if self.found and (not self.is_at_least(*OLDEST_TESTED) or self.is_at_least(major, newest + 1)):
            return f"This is Fission {self.version}, and {known}."
        return ""

    @property
    def is_past_1_27(self) -> bool:
        """The chart of Fission's main branch still says 1.27.0, so a build of it is known by a setting."""
        return bool(self.cluster_domain) or (bool(self.version) and self.is_at_least(1, 28))

    def unchecked(self) -> list[Unchecked]:
        """What nsdash has not met in this Fission."""
        rows, fix = [], Fix("Confirm a verdict with a real request before you rely on it.")
        if self.untested:
            rows.append(Unchecked("Fission's version", self.untested, fix))
        elif self.is_past_1_27:
            message = (
                f"This Fission says {self.version}, and is a later build. "
                f"Of its main branch, nsdash is tested only with the commit {TESTED_COMMIT}."
            )
            rows.append(Unchecked("Fission's version", message, fix))
        if self.unknown_kinds:
            message = f"nsdash does not read Fission's {short_list(self.unknown_kinds)}."
            command = f"kubectl get {','.join(self.unknown_kinds)} --all-namespaces"
            rows.append(Unchecked("Unknown kinds", message, Fix("See whether there are any", command)))
        return rows

    def router_finds_pods_of(self, name: str) -> bool:
        """From 1.27 the router finds warm pods by itself, but in that version not for a tenant added at run time."""
        return self.is_past_1_27 or (self.is_at_least(1, 27) and not self.adds_at_run_time(name))

    @property
    def orders_routes(self) -> bool:
        """Before 1.26, which of two matching routes wins is undefined."""
        return self.is_at_least(1, 26)

    @property
    def has_tenants(self) -> bool:
        """A FissionTenant decides what is served, and Fission's services watch the whole cluster."""
        return self.mode in (Mode.DYNAMIC, Mode.CLUSTER)

    @property
    def prunes_tenants(self) -> bool:
        """storagesvc never learns of FissionTenants, so its pruner takes their archives for unused ones."""
        return self.has_tenants and self.pruner_knows is not None

    def function_namespace_of(self, config: Config, name: str) -> str:
        """Where Fission runs this tenant's function pods."""
        if name == "default" and self.function_namespace:
            return self.function_namespace
        return config.function_namespace_of(name)

    def builder_namespace_of(self, config: Config, name: str) -> str:
        if name == "default" and self.builder_namespace:
            return self.builder_namespace
        return config.builder_namespace_of(name)

    def homes(self, config: Config, name: str) -> set[str]:
        return config.homes(name) | {self.function_namespace_of(config, name), self.builder_namespace_of(config, name)}

    def serves(self, namespace: KubeNamespace | None, tenants: Sequence[FissionTenant]) -> Served:
        if not self.found:
            return Served.UNKNOWN
        if namespace is None:
            return Served.NO
        if namespace.name in self.listed:
            return Served.YES
        if self.mode == Mode.LABEL and FORK_SELECTOR.matches(namespace.labels):
            return Served.YES
        # Until its tenant is Ready, a namespace lacks the keys without which no function pod starts.
        if self.has_tenants and any(tenant.is_ready for tenant in tenants):
            return Served.YES
        return Served.NO

    def onboards_by_itself(self, config: Config, namespace: KubeNamespace) -> bool:
        """True if Fission's tenant controller creates a FissionTenant for this namespace by itself."""
        excluded = namespace.name in (*_NEVER_SERVED, config.fission_namespace)
        return self.mode == Mode.CLUSTER and not excluded and namespace.labels.get(OPT_OUT) != "false"

    def still_served(
        self, config: Config, namespace: KubeNamespace, tenants: Sequence[FissionTenant], functions: int
    ) -> str:
        """Why deleting this namespace's accounts would break running functions, or ""."""
        if not self.found:
            return ""
        if namespace.name in self.listed_anywhere:
            return "Fission still lists it. Take it out of the Helm value additionalFissionNamespaces."
        if self.mode == Mode.DYNAMIC and functions:
            return (
                f"It still has {pluralize(functions, 'Function')}. Delete them first: after a forced removal Fission "
                "cannot finalize them, their pods run on, and its router keeps their routes."
            )
        if self.onboards_by_itself(config, namespace):
            return f"Fission serves it until the label {OPT_OUT}=false is set."
        if self.has_tenants and any(not tenant.ours for tenant in tenants):
            return "A FissionTenant that nsdash did not create still covers it. Delete that tenant."
        if self.mode == Mode.LABEL and FORK_SELECTOR.matches(namespace.labels):
            return f"Fission serves it until the label {FORK_SELECTOR} is removed."
        return ""


def detect(
    config: Config,
    deployments: Sequence[FissionService],
    accounts: Collection[str],
    is_fork: Callable[[], bool],
    unknown_kinds: Collection[str] = (),
) -> Install:
    """From the Deployments in Fission's own namespace. Every mode ships the FissionTenant CRD, so that is ignored."""
    services = {deployment.service: deployment for deployment in deployments if deployment.service in CORE}
    lead = next((services[name] for name in CORE if name in services), None)
    if lead is None:
        return Install(mode=config.fission_mode)
    # storagesvc handles no function, so its list counts only if it is all that there is.
    serving = [each for each in services.values() if each.service != "storagesvc"] or [lead]
    lists = [_listed_by(each) for each in serving]
    return Install(
        found=True,
        mode=config.fission_mode or _mode(lead, is_fork),
        version=lead.version,
        listed=sorted(set.intersection(*lists)),
        listed_anywhere=sorted(set.union(*lists)),
        pruner_knows=_known_to_pruner(services.get("storagesvc")),
        function_namespace=lead.env.get("FISSION_FUNCTION_NAMESPACE", ""),
        builder_namespace=lead.env.get("FISSION_BUILDER_NAMESPACE", ""),
        missing_accounts=[f"fission-{name}" for name in CORE if f"fission-{name}" not in accounts],
        with_podspec=sorted({each.service for each in deployments if each.has_podspec}),
        cluster_domain=lead.env.get("CLUSTER_DOMAIN", ""),
        unknown_kinds=sorted(unknown_kinds),
    )


def _mode(service: FissionService, is_fork: Callable[[], bool]) -> Mode:
    declared = service.env.get("FISSION_TENANCY_MODE", "").lower()
    if declared in (Mode.DYNAMIC, Mode.CLUSTER):
        return Mode(declared)
    if not declared and is_fork():
        return Mode.LABEL
    return Mode.STATIC


def _known_to_pruner(storagesvc: FissionService | None) -> list[str] | None:
    if storagesvc is None or storagesvc.env.get("PRUNE_ENABLED", "").lower() in ("false", "0", "f"):
        return None
    return sorted(_listed_by(storagesvc))


def _listed_by(service: FissionService) -> set[str]:
    # Fission does not trim spaces, so " team-b" names nothing.
    names = set(service.env.get("FISSION_RESOURCE_NAMESPACES", "").split(","))
    names.add(service.env.get("FISSION_DEFAULT_NAMESPACE", ""))
    names.discard("")
    return names or {"default"}
