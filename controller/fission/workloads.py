"""What Fission runs: its own services, and the pools, builders, pods and Services of tenants."""

import re
from typing import Self, TypedDict

from controller.fission.objects import Executor, Function
from controller.fission.pods import Restart, diagnose, runtime_restart
from controller.fission.services import FEATURE_SWITCHES, ServiceName
from controller.kube.kinds import Kind, KubeObject
from controller.kube.reader import Reader

KEY_SCHEME = "fission.io/auth-key-scheme"
DEFAULT_METRICS_PORT = 8080

_OF_FUNCTIONS, _OF_BUILDERS = "executorType", "owner=buildermgr"
_PODSPEC_VOLUMES = ("runtime-podspec-patch-volume", "builder-podspec-patch-volume")
_SETTINGS = (
    "FISSION_DEFAULT_NAMESPACE",
    "FISSION_RESOURCE_NAMESPACES",
    "FISSION_FUNCTION_NAMESPACE",
    "FISSION_BUILDER_NAMESPACE",
    "FISSION_TENANCY_MODE",
    "PRUNE_ENABLED",
    "CLUSTER_DOMAIN",
)


class FissionService(KubeObject):
    """One of Fission's own Deployments. Only Fission's namespace is trusted to say how it is installed."""

    kind = Kind(
        "apps/v1", "Deployment", "deployments", alias="FissionService", in_fission_namespace=True, optional=False
    )

    service: str
    version: str
    env: dict[str, str]
    wanted: int = 1
    available: int = 0
    has_status: bool = False
    unavailable_since: int = 0
    failure: str = ""
    authenticates: bool = False
    wants_signatures: bool = False  # On its internal ports, which the Helm value internalAuth.enabled decides.
    features_off: list[str] = []  # Each a `Feature` of this service.
    is_rolling: bool = False  # Pods with its earlier settings still run, and Kubernetes is replacing them.
    rolls_with_a_gap: bool = False  # A rollout stops its old pod before it starts the new one.
    bucket: str = ""
    has_podspec: bool = False  # It merges the Helm value runtimePodSpec or builderPodSpec into the pods that it makes.

    @classmethod
    def read(cls, raw: Reader) -> Self | None:
        service = _service_of(raw) or raw.text("metadata.name")
        if service == "webhook":
            service = ServiceName.WEBHOOK
        # One that nsdash does not know is kept too, to be listed as unchecked.
        if service not in tuple(ServiceName) and not raw.label("chart").startswith("fission-"):
            return None
        containers = raw.each("spec.template.spec.containers")
        variables = {variable.text("name"): variable for each in containers for variable in each.each("env")}
        # Read whole: the list of namespaces can be longer than any text that is shown.
        env = {name: variables[name].value("value", str) or "" for name in _SETTINGS if name in variables}
        tags = [container.text("image").rpartition(":")[2] for container in containers]
        version = re.search(r"\d+\.\d+\.\d+", " ".join([raw.label("chart"), *tags]))
        state, bucket = rollout(raw), variables.get("STORAGE_S3_BUCKET_NAME")
        return cls(
            service=service,
            version=version[0] if version else "",
            env=env,
            wanted=state["wanted"],
            available=state["available"],
            has_status=bool(raw.number("status.replicas") or raw.each("status.conditions")),
            unavailable_since=_unavailable_since(raw),
            failure=state["failure"],
            authenticates=service == ServiceName.ROUTER and "AUTH_USERNAME" in variables,
            wants_signatures="FISSION_INTERNAL_AUTH_SECRET" in variables,
            features_off=[
                feature
                for feature, (its_service, switch) in FEATURE_SWITCHES.items()
                if service == its_service and _is_off(variables.get(switch))
            ],
            is_rolling=_has_old_pods(raw) and not state["failure"],
            rolls_with_a_gap=service == ServiceName.EXECUTOR and _has_no_surge(raw),
            bucket=bucket.text("value") if bucket else "",
            has_podspec=any(each.text("name") in _PODSPEC_VOLUMES for each in raw.each("spec.template.spec.volumes")),
        )


def _service_of(raw: Reader) -> str:
    service = raw.label("svc")
    if service == ServiceName.KAFKA and (queue := raw.label("messagequeue")) not in ("", "kafka"):
        return f"{service}-{queue}"
    return service


def _has_no_surge(raw: Reader) -> bool:
    surge = raw.mapping("spec.strategy.rollingUpdate").get("maxSurge")
    return surge in (0, "0%") or raw.text("spec.strategy.type") == "Recreate"


def _is_off(variable: Reader | None) -> bool:
    return variable is None or variable.text("value").lower() in ("false", "f", "0")


class FissionPod(KubeObject):
    """A pod of one of Fission's own services."""

    kind = Kind("v1", "Pod", "pods", selector="svc", alias="FissionPod", in_fission_namespace=True)

    service: str
    cause: str
    trouble: str
    ready: bool = False
    address: str = ""  # Its IP address, while it runs.
    metrics_port: int = DEFAULT_METRICS_PORT
    container: str = ""  # The name of its first container, which is Fission's own.

    @classmethod
    def read(cls, raw: Reader) -> Self:
        diagnosis = diagnose(raw)
        ready = bool(raw.each("status.containerStatuses")) and not diagnosis.cause
        containers = raw.each("spec.containers")
        return cls(
            service=_service_of(raw),
            cause=diagnosis.cause,
            trouble=diagnosis.trouble,
            ready=ready,
            # A pod that has ended keeps its address in its status, and another pod may have it by now.
            address="" if raw.text("status.phase") in ("Succeeded", "Failed") else raw.text("status.podIP"),
            metrics_port=_metrics_port(containers),
            container=containers[0].text("name") if containers else "",
        )


def _metrics_port(containers: list[Reader]) -> int:
    ports = (port for container in containers for port in container.each("ports"))
    return next(
        (port.number("containerPort") for port in ports if port.text("name") == "metrics"), DEFAULT_METRICS_PORT
    )


class _Owners(TypedDict):
    executor: str
    function: str
    environment: str
    tenant: str
    version: str


class Workload(KubeObject, kw_only=True):
    """Something that the executor made. Its owners are known by UID, since names get reused."""

    executor: str
    function: str
    environment: str
    tenant: str
    version: str = ""  # The FunctionVersion that it runs, if it does not run its Function's present spec.

    def runs(self, function: Function) -> bool:
        return (self.function, self.version) == (function.uid, function.version)

    @staticmethod
    def owners(raw: Reader) -> _Owners:
        # Owner references come first, because a user's labels can override Fission's.
        uids = {owner.text("kind"): owner.text("uid") for owner in raw.each("metadata.ownerReferences")}
        return _Owners(
            executor=raw.label("executorType"),
            function=uids.get("Function") or raw.label("functionUid"),
            environment=uids.get("Environment") or raw.label("environmentUid"),
            tenant=raw.label("functionNamespace") or raw.label("environmentNamespace"),
            version=raw.label("fission.io/function-version"),
        )


class _Rollout(TypedDict):
    wanted: int
    available: int
    since: int  # When it last became unavailable, or else was created.
    failure: str  # Why Kubernetes says that it cannot progress.


def rollout(raw: Reader) -> _Rollout:
    conditions = {condition.text("type"): condition for condition in raw.each("status.conditions")}

    def having(kind: str, status: str) -> Reader | None:
        condition = conditions.get(kind)
        return condition if condition and condition.text("status") == status else None

    failure = ""
    if stalled := having("ReplicaFailure", "True") or having("Progressing", "False"):
        failure = stalled.text("message") or stalled.text("reason") or "it is not progressing"
    return _Rollout(
        wanted=raw.number("spec.replicas"),
        available=raw.number("status.availableReplicas") or raw.number("status.readyReplicas"),
        since=_unavailable_since(raw) or raw.time("metadata.creationTimestamp"),
        failure=failure,
    )


def _has_old_pods(raw: Reader) -> bool:
    """Until Kubernetes has observed the newest generation, the status still describes the one before it."""
    observed = raw.number("status.observedGeneration")
    is_behind = observed < raw.number("metadata.generation")
    return bool(observed) and (is_behind or raw.number("status.replicas") > raw.number("status.updatedReplicas"))


def _unavailable_since(raw: Reader) -> int:
    for condition in raw.each("status.conditions"):
        if condition.text("type") == "Available" and condition.text("status") == "False":
            return condition.time("lastTransitionTime")
    return 0


def _pool_image(raw: Reader, pod_spec: str) -> str:
    """From 1.26 each OCI package can have a pool of its own, whose pods mount its image."""
    if not raw.label("ociImageHash"):
        return ""
    images = [volume.text("image.reference") for volume in raw.each(f"{pod_spec}.volumes")]
    return next(filter(None, images), "unknown")


class _Running(TypedDict):
    ready: bool
    account: str
    cause: str  # Why it is not ready.
    trouble: str


def _running(raw: Reader) -> _Running:
    containers = raw.each("status.containerStatuses")
    running = bool(raw.text("status.podIP")) and not raw.text("metadata.deletionTimestamp")
    diagnosis = diagnose(raw)
    return _Running(
        cause=diagnosis.cause,
        trouble=diagnosis.trouble,
        ready=running and all(container.value("ready", bool) for container in containers),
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
    image: str = ""
    rolled_out: int = 0  # When all the pods of a newdeploy function's newest rollout had become ready.

    @classmethod
    def read(cls, raw: Reader) -> Self:
        owners = cls.owners(raw)
        unkeyed = owners["executor"] == Executor.POOLMGR and _unkeyed(raw)
        rolled_out = _rolled_out(raw) if owners["executor"] == Executor.NEWDEPLOY else 0
        image = _pool_image(raw, "spec.template.spec")
        return cls(**owners, **rollout(raw), unkeyed=unkeyed, image=image, rolled_out=rolled_out)


def _rolled_out(raw: Reader) -> int:
    for condition in raw.each("status.conditions"):
        if condition.text("type") == "Progressing" and condition.text("reason") == "NewReplicaSetAvailable":
            return condition.time("lastUpdateTime")
    return 0


def _unkeyed(raw: Reader) -> bool:
    """True if the pool's pods expect their tenant's key, but lack the annotation that has the executor sign with it."""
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
    account: str = ""
    cause: str = ""
    trouble: str = ""
    image: str = ""
    restart: Restart | None = None

    @classmethod
    def read(cls, raw: Reader) -> Self:
        address, ip = raw.text("metadata.annotations.svcHost"), raw.text("status.podIP")
        if ip and not address:
            address = f"{ip}:8888"
        specialised, image = raw.label("managed") == "false", _pool_image(raw, "spec")
        return cls(
            **cls.owners(raw),
            **_running(raw),
            specialised=specialised,
            address=address,
            image=image,
            restart=runtime_restart(raw),
        )


class BuilderWorkload(KubeObject, rename="camel"):
    """Something that buildermgr made, for one version of an Environment."""

    environment: str  # The Environment's name.
    resource_version: str


class Builder(BuilderWorkload):
    kind = Kind("apps/v1", "Deployment", "deployments", selector=_OF_BUILDERS, alias="Builder")

    wanted: int
    available: int
    since: int
    failure: str

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(environment=raw.label("envName"), resource_version=raw.label("envResourceVersion"), **rollout(raw))


class BuilderPod(BuilderWorkload):
    kind = Kind("v1", "Pod", "pods", selector=_OF_BUILDERS, alias="BuilderPod")

    ready: bool
    account: str
    cause: str = ""
    trouble: str = ""

    @classmethod
    def read(cls, raw: Reader) -> Self:
        return cls(environment=raw.label("envName"), resource_version=raw.label("envResourceVersion"), **_running(raw))
