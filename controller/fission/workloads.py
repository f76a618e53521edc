"""What Fission runs: its own services, and the pools, builders, pods and Services of tenants."""

import re
from typing import Self, TypedDict

from controller.fission.objects import Executor
from controller.kube.kinds import Kind, KubeObject
from controller.kube.reader import Reader

SERVICES = ("executor", "router", "buildermgr", "storagesvc")
KEY_SCHEME = "fission.io/auth-key-scheme"

_OF_FUNCTIONS, _OF_BUILDERS = "executorType", "owner=buildermgr"
_HOPELESS = ("CrashLoopBackOff", "ImagePullBackOff", "ErrImagePull", "InvalidImageName", "CreateContainerConfigError")
_SETTINGS = (
    "FISSION_DEFAULT_NAMESPACE",
    "FISSION_RESOURCE_NAMESPACES",
    "FISSION_FUNCTION_NAMESPACE",
    "FISSION_BUILDER_NAMESPACE",
    "FISSION_TENANCY_MODE",
    "PRUNE_ENABLED",
)


class FissionService(KubeObject):
    """One of Fission's own Deployments. Only Fission's namespace is trusted to say how it is installed."""

    kind = Kind(
        "apps/v1", "Deployment", "deployments", alias="FissionService", in_fission_namespace=True, optional=False
    )

    service: str
    version: str
    env: dict[str, str]

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        service = raw.label("svc") or raw.text("metadata.name")
        if service not in SERVICES:
            return None
        containers = raw.each("spec.template.spec.containers")
        variables = {variable.text("name"): variable for each in containers for variable in each.each("env")}
        # Read whole: the list of namespaces can be longer than any text that is shown.
        env = {name: variables[name].value("value", str) or "" for name in _SETTINGS if name in variables}
        tags = [container.text("image").rpartition(":")[2] for container in containers]
        version = re.search(r"\d+\.\d+\.\d+", " ".join([raw.label("chart"), *tags]))
        return cls(service=service, version=version[0] if version else "", env=env)


class _Owners(TypedDict):
    executor: str
    function: str
    environment: str
    tenant: str


class Workload(KubeObject):
    """Something that the executor made. Its owners are known by UID, since names get reused."""

    executor: str
    function: str
    environment: str
    tenant: str

    @staticmethod
    def owners(raw: Reader) -> _Owners:
        # Owner references come first, because a user's labels can override Fission's.
        uids = {owner.text("kind"): owner.text("uid") for owner in raw.each("metadata.ownerReferences")}
        return _Owners(
            executor=raw.label("executorType"),
            function=uids.get("Function") or raw.label("functionUid"),
            environment=uids.get("Environment") or raw.label("environmentUid"),
            tenant=raw.label("functionNamespace") or raw.label("environmentNamespace"),
        )


class _Rollout(TypedDict):
    wanted: int
    available: int
    since: int  # When it last became unavailable, or else was created.
    failure: str  # Why Kubernetes says that it cannot progress.


def _rollout(raw: Reader) -> _Rollout:
    conditions = {condition.text("type"): condition for condition in raw.each("status.conditions")}

    def having(kind: str, status: str) -> Reader | None:
        condition = conditions.get(kind)
        return condition if condition and condition.text("status") == status else None

    since, failure = 0, ""
    if down := having("Available", "False"):
        since = down.time("lastTransitionTime")
    if stalled := having("ReplicaFailure", "True") or having("Progressing", "False"):
        failure = stalled.text("message") or stalled.text("reason") or "it is not progressing"
    return _Rollout(
        wanted=raw.number("spec.replicas"),
        available=raw.number("status.availableReplicas") or raw.number("status.readyReplicas"),
        since=since or raw.time("metadata.creationTimestamp"),
        failure=failure,
    )


class _Running(TypedDict):
    ready: bool
    stuck: str  # The reason of a container that waiting will not help.
    account: str


def _running(raw: Reader) -> _Running:
    containers = raw.each("status.containerStatuses")
    running = bool(raw.text("status.podIP")) and not raw.text("metadata.deletionTimestamp")
    waiting = [container.text("state.waiting.reason") for container in containers]
    return _Running(
        ready=running and all(container.value("ready", bool) for container in containers),
        stuck=next((reason for reason in waiting if reason in _HOPELESS), ""),
        account=raw.text("spec.serviceAccountName"),
    )


class Deployment(Workload):
    """A pool, or the Deployment of one function."""

    kind = Kind("apps/v1", "Deployment", "deployments", selector=_OF_FUNCTIONS)

    wanted: int
    available: int
    since: int
    failure: str
    unkeyed: bool = False

    @classmethod
    def read(cls, raw: Reader) -> Self:
        owners = cls.owners(raw)
        return cls(**owners, **_rollout(raw), unkeyed=owners["executor"] == Executor.POOLMGR and _unkeyed(raw))


def _unkeyed(raw: Reader) -> bool:
    """Its pods take their tenant's key if there is one, and are not marked for the executor to sign with it."""
    if raw.mapping("spec.template.metadata.annotations").get(KEY_SCHEME):
        return False
    variables = (
        variable for container in raw.each("spec.template.spec.containers") for variable in container.each("env")
    )
    return any(variable.text("name") == "FISSION_FETCHER_KEY" for variable in variables)


class Service(Workload):
    kind = Kind("v1", "Service", "services", selector=_OF_FUNCTIONS)

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(**cls.owners(raw))


class Pod(Workload):
    kind = Kind("v1", "Pod", "pods", selector=_OF_FUNCTIONS)

    specialised: bool  # It has left its pool, and runs one function.
    address: str
    ready: bool
    stuck: str
    account: str = ""

    @classmethod
    def read(cls, raw: Reader) -> Self:
        address, ip = raw.text("metadata.annotations.svcHost"), raw.text("status.podIP")
        if ip and not address:
            address = f"{ip}:8888"
        return cls(**cls.owners(raw), **_running(raw), specialised=raw.label("managed") == "false", address=address)


class BuilderWorkload(KubeObject, rename="camel"):
    """Something that buildermgr made, for one version of an Environment."""

    environment: str  # Its name.
    resource_version: str


class Builder(BuilderWorkload):
    kind = Kind("apps/v1", "Deployment", "deployments", selector=_OF_BUILDERS, alias="Builder")

    wanted: int
    available: int
    since: int
    failure: str

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(environment=raw.label("envName"), resource_version=raw.label("envResourceVersion"), **_rollout(raw))


class BuilderPod(BuilderWorkload):
    kind = Kind("v1", "Pod", "pods", selector=_OF_BUILDERS, alias="BuilderPod")

    ready: bool
    stuck: str
    account: str

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(environment=raw.label("envName"), resource_version=raw.label("envResourceVersion"), **_running(raw))
