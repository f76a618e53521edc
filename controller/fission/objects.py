"""Fission's own kinds. A Package's literals are never kept, and of its URLs only what `safe_url` leaves."""

from enum import StrEnum
from itertools import islice
from typing import ClassVar, NamedTuple, Self

import msgspec

from controller.basics.digests import digest
from controller.basics.text import storable
from controller.fission.archives import archive_id, possible_keys, private_parts, safe_url
from controller.fission.conditions import FissionCondition, read_false_condition, read_unknown_conditions
from controller.fission.function_refs import FunctionRef, read_function_refs
from controller.fission.podspecs import (
    ImagelessContainer,
    imageless_in_builder,
    imageless_in_function,
    imageless_in_runtime,
)
from controller.kube.kinds import Kind, KubeObject
from controller.kube.objects import READ, Condition, conditions_of
from controller.kube.paths import Manifest
from controller.kube.reader import Reader

FISSION = "fission.io/v1"

LOG_LINES, LOG_CHARACTERS = 12, 1500
LEAST_STARTUP = 120
DEFAULT_TIMEOUT, DEFAULT_IDLE_TIMEOUT, DEFAULT_CONCURRENCY = 60, 120, 500  # Fission's own, for a Function.
MOST_REFERENCES = 100
MOST_METHODS = 16  # HTTP has nine, but the CRD of 1.22 takes any words.


# A tenant may write any word in these fields, so the projections hold plain text to compare with them.
class Executor(StrEnum):
    POOLMGR = "poolmgr"
    NEWDEPLOY = "newdeploy"
    CONTAINER = "container"


class BuildStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    NOT_NEEDED = "none"


class Reference(NamedTuple):
    namespace: str
    name: str

    @classmethod
    def read(cls, raw: Reader, path: str) -> Self:
        return cls(raw.text(f"{path}.namespace") or raw.text("metadata.namespace"), raw.text(f"{path}.name"))


def _without_namespace(raw: Reader, *paths: str) -> list[str]:
    """Only Fission's command line fills a reference's namespace in. Its services look an empty one up as it is."""
    return [path for path in paths if raw.text(f"{path}.name") and not raw.text(f"{path}.namespace")]


def _named(raw: Reader, path: str) -> list[Reference]:
    return [Reference(each.text("namespace"), each.text("name")) for each in raw.each(path)[:MOST_REFERENCES]]


def _foreign(raw: Reader, *references: Reference) -> list[str]:
    return sorted({each.namespace for each in references if each.name} - {raw.text("metadata.namespace")})


def _resources_hash(*holders: tuple[Reader, str]) -> str:
    """A short hash of the requests and limits at these paths."""
    amounts = (raw.mapping(f"{path}.{part}") for raw, path in holders for part in ("requests", "limits"))
    return digest([(place, each) for place, each in enumerate(amounts) if each], 4)


class VariableSource(NamedTuple):
    """A ConfigMap or a Secret that spec.env or spec.envFrom cannot do without."""

    kind: str
    name: str
    field: str


def _variable_sources(raw: Reader, spec: str) -> list[VariableSource]:
    """Only the references are read, and never a variable's value."""
    places = (
        ("env", "valueFrom.configMapKeyRef", "ConfigMap"),
        ("env", "valueFrom.secretKeyRef", "Secret"),
        ("envFrom", "configMapRef", "ConfigMap"),
        ("envFrom", "secretRef", "Secret"),
    )
    sources = [
        VariableSource(kind, name, f"spec.{field}[{index}].{path}")
        for field, path, kind in places
        for index, each in enumerate(raw.each(f"{spec}.{field}"))
        if (name := each.text(f"{path}.name")) and not each.value(f"{path}.optional", bool)
    ]
    return list({(each.kind, each.name): each for each in reversed(sources)}.values())[::-1]  # The first of each.


class FissionObject(KubeObject, kw_only=True):
    """An object of Fission that a tenant writes."""

    short_name: ClassVar[str] = ""  # What Fission's command line calls the kind. `nsdash explain` accepts it too.
    known_conditions: ClassVar[tuple[str, ...]] = ()  # The types that its judge reads, or knows to be harmless.

    unknown_conditions: dict[str, FissionCondition] = {}  # The False ones of any other type.

    @classmethod
    def read(cls, raw: Reader) -> Self:
        seen = cls.read_fields(raw)
        seen.unknown_conditions = read_unknown_conditions(raw, cls.known_conditions)
        return seen

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        raise NotImplementedError

    def function_refs(self) -> list[FunctionRef]:
        """The functions that this object has Fission invoke."""
        return []

    def history_fields(self) -> dict[str, object]:
        """The fields whose old and new values go into the history, by the names that people see there."""
        return {}

    def history_markers(self) -> dict[str, object]:
        """The parts of which the history says only that they changed, each with a value that changes when it does.

        A value is None in a projection that an earlier release stored.
        """
        return {}

    def _show_references(self, *references: Reference) -> str:
        """The names of these references, each with its namespace if that is not this object's own."""
        return ", ".join(
            each.name if each.namespace in ("", self.namespace) else f"{each.namespace}/{each.name}"
            for each in references
        )


class Environment(FissionObject, rename="camel"):
    kind = Kind(FISSION, "Environment", "environments", crd=True, journaled=True)

    poolsize: int
    builder: bool
    resource_version: str  # buildermgr labels the builder with it.
    image: str = ""
    builder_image: str = ""
    imageless: ImagelessContainer | None = None  # In spec.runtime.podspec.
    builder_imageless: ImagelessContainer | None = None
    resources_hash: str | None = None
    version: int = 0

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        version = raw.number("spec.version")
        poolsize = raw.number("spec.poolsize") if version >= 3 else 3  # Earlier versions ignore the field.
        if raw.text("spec.allowedFunctionsPerContainer") == "infinite":
            poolsize = 1
        return cls(
            poolsize=poolsize,
            builder=version != 1 and bool(raw.text("spec.builder.image")),
            resource_version=raw.text("metadata.resourceVersion"),
            image=raw.text("spec.runtime.image"),
            builder_image=raw.text("spec.builder.image"),
            imageless=imageless_in_runtime(raw),
            builder_imageless=imageless_in_builder(raw),
            resources_hash=_resources_hash((raw, "spec.resources")),
            version=version,
        )

    def history_fields(self) -> dict[str, object]:
        return {"image": self.image, "builder": self.builder_image, "poolsize": self.poolsize}

    def history_markers(self) -> dict[str, object]:
        return {"resources": self.resources_hash}


class Function(FissionObject, rename="camel"):
    # Not optional: in `dynamic` mode, whether any is left decides whether a removal is held.
    kind = Kind(FISSION, "Function", "functions", crd=True, optional=False, journaled=True)
    short_name = "fn"
    known_conditions = ("Ready", "PackageReady", "ToolExposed", "Provisioned")

    environment: Reference
    package: Reference
    executor: str
    min_scale: int
    startup: int  # Seconds that its own pods may take.
    ports: list[int]  # The number of ports of each container in spec.podspec.
    timeout: int = DEFAULT_TIMEOUT
    idle_timeout: int = DEFAULT_IDLE_TIMEOUT
    concurrency: int = DEFAULT_CONCURRENCY
    once_only: bool = False
    without_namespace: list[str] = []
    config_maps: list[Reference] = []
    secrets: list[Reference] = []
    images: list[str] = []  # Of the containers in spec.podspec.
    refusal: FissionCondition | None = None
    imageless: ImagelessContainer | None = None  # In spec.podspec, which only the container executor uses.
    is_tool: bool = False
    tool_alias: str = ""
    tool_refusal: FissionCondition | None = None
    variable_sources: list[VariableSource] = []
    destinations: list[FunctionRef] = []  # They get the outcome of an asynchronous invocation.
    has_state: bool = False
    warm_pods: int = 0  # spec.provisionedConcurrency.target.
    warm_pods_short: FissionCondition | None = None
    version: str = ""  # Set only in what `FunctionVersion.as_function` returns.
    entry_point: str | None = None
    resources_hash: str | None = None
    package_revision: str | None = None  # Fission sets it anew to roll out a Package's new code.

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        function = cls.read_spec(raw, "spec")
        function.refusal = read_false_condition(raw, "PackageReady", "Ready")
        function.imageless = imageless_in_function(raw)
        function.is_tool = raw.value("spec.tool", dict) is not None
        function.tool_alias = raw.text("spec.tool.alias")
        function.tool_refusal = read_false_condition(raw, "ToolExposed")
        function.warm_pods = raw.number("spec.provisionedConcurrency.target")
        if (short := read_false_condition(raw, "Provisioned")) and short.reason != "ProvisionedDisabled":
            function.warm_pods_short = short
        function.entry_point = raw.text("spec.package.functionName")
        containers = [(each, "resources") for each in raw.each("spec.podspec.containers")[:MOST_REFERENCES]]
        function.resources_hash = _resources_hash((raw, "spec.resources"), *containers)
        function.package_revision = raw.text("spec.package.packageref.resourceversion")
        return function

    @classmethod
    def read_spec(cls, raw: Reader, spec: str) -> Self:
        """The fields that decide what runs. `spec` is their path, which is another one in a FunctionVersion."""
        strategy = f"{spec}.InvokeStrategy.ExecutionStrategy"
        environment = Reference.read(raw, f"{spec}.environment")
        package = Reference.read(raw, f"{spec}.package.packageref")
        containers = raw.each(f"{spec}.podspec.containers")
        return cls(
            environment=environment,
            package=package,
            executor=raw.text(f"{strategy}.ExecutorType") or Executor.POOLMGR,
            min_scale=raw.number(f"{strategy}.MinScale"),
            startup=max(LEAST_STARTUP, raw.number(f"{strategy}.SpecializationTimeout")),
            ports=[len(container.sequence("ports")) for container in containers],
            timeout=raw.number(f"{spec}.functionTimeout") or DEFAULT_TIMEOUT,
            idle_timeout=raw.number(f"{spec}.idletimeout") or DEFAULT_IDLE_TIMEOUT,
            concurrency=raw.number(f"{spec}.concurrency") or DEFAULT_CONCURRENCY,
            once_only=bool(raw.value(f"{spec}.onceOnly", bool)),
            foreign=_foreign(raw, environment, package),
            without_namespace=_without_namespace(raw, f"{spec}.environment", f"{spec}.package.packageref"),
            config_maps=_named(raw, f"{spec}.configmaps"),
            secrets=_named(raw, f"{spec}.secrets"),
            images=[image for each in containers[:MOST_REFERENCES] if (image := each.text("image"))],
            variable_sources=_variable_sources(raw, spec),
            destinations=[
                each
                for outcome in ("onSuccess", "onFailure")
                for each in read_function_refs(raw, f"{spec}.invocation.{outcome}.function")[:MOST_REFERENCES]
            ],
            has_state=raw.value(f"{spec}.state", dict) is not None,
        )

    @property
    def title(self) -> str:
        return f"FunctionVersion/{self.version}" if self.version else f"Function/{self.name}"

    def function_refs(self) -> list[FunctionRef]:
        as_a_tool = [FunctionRef(self.name, self.tool_alias, field="spec.tool")] if self.is_tool else []
        return [*self.destinations, *as_a_tool]

    def history_fields(self) -> dict[str, object]:
        return {
            "environment": self._show_references(self.environment),
            "package": self._show_references(self.package),
            "executor": self.executor,
            "minScale": self.min_scale,
            "specializationTimeout": self.startup,
            "images": ", ".join(self.images),
            "configmaps": self._show_references(*self.config_maps),
            "secrets": self._show_references(*self.secrets),
            "variables from": ", ".join(sorted({f"{each.kind}/{each.name}" for each in self.variable_sources})),
        }

    def history_markers(self) -> dict[str, object]:
        return {
            "entry point": self.entry_point,
            "resources": self.resources_hash,
            "package revision": self.package_revision,
        }


class Package(FissionObject):
    kind = Kind(FISSION, "Package", "packages", crd=True, journaled=True)
    known_conditions = ("Ready", "BuildSucceeded")  # They repeat status.buildstatus.

    environment: Reference
    status: str
    log: str  # The end of the build log, if the build failed.
    updated: int
    urls: list[str]
    oci: bool = False
    image: str = ""
    source_url: str = ""  # The one of `urls` that only a build needs.
    unmarked: bool = False  # It has no status of its own, so `status` is what Fission would set.
    without_namespace: list[str] = []
    contents: str = ""  # A short hash of its literals, which only tells that they changed.
    archive_keys: list[str] = []  # See `possible_keys`.
    has_source: bool = True
    has_deployment: bool = True
    checksums_hash: str | None = None  # It tells of new code at an unchanged URL.

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        environment = Reference.read(raw, "spec.environment")
        status = raw.text("status.buildstatus") or _first_status(raw)
        urls = [storable(raw.value(f"spec.{archive}.url", str) or "") for archive in ("source", "deployment")]
        return cls(
            environment=environment,
            status=status,
            log=_end_of_log(raw, urls) if status == BuildStatus.FAILED else "",
            updated=raw.time("status.lastUpdateTimestamp"),
            urls=[safe_url(url) for url in urls if url],
            oci=bool(raw.text("spec.deployment.oci.image")),
            image=raw.text("spec.deployment.oci.image"),
            source_url=safe_url(urls[0]) if urls[0] != urls[1] else "",
            unmarked=not raw.text("status.buildstatus"),
            foreign=_foreign(raw, environment),
            without_namespace=_without_namespace(raw, "spec.environment"),
            contents=digest([raw.mapping(f"spec.{each}").get("literal") for each in ("source", "deployment")], 4),
            archive_keys=possible_keys(urls),
            has_source=_has_archive(raw, "source"),
            has_deployment=_has_archive(raw, "deployment"),
            checksums_hash=digest([_checksum_at_url(raw, each) for each in ("source", "deployment")], 4),
        )

    def history_fields(self) -> dict[str, object]:
        return {
            "environment": self._show_references(self.environment),
            "archives": ", ".join(archive_id(url) or safe_url(url) for url in self.urls),
            "image": self.image,
        }

    def history_markers(self) -> dict[str, object]:
        return {"code": (self.contents, self.archive_keys) if self.contents else None, "checksum": self.checksums_hash}

    @property
    def is_building(self) -> bool:
        return self.status in (BuildStatus.PENDING, BuildStatus.RUNNING)

    @property
    def needs_buildermgr(self) -> bool:
        """True if the Package waits for buildermgr to build it, or to give it its first status."""
        return self.is_building or self.unmarked

    @property
    def since(self) -> int:
        """When the Package got its build status."""
        return self.updated or self.created


def _has_archive(raw: Reader, archive: str) -> bool:
    fields = raw.mapping(f"spec.{archive}")
    return bool(fields.get("url") or fields.get("literal") or raw.text(f"spec.{archive}.oci.image"))


def _checksum_at_url(raw: Reader, archive: str) -> str:
    if not raw.mapping(f"spec.{archive}").get("url"):
        return ""
    return storable(raw.value(f"spec.{archive}.checksum.sum", str) or "")


def _first_status(raw: Reader) -> str:
    """What Fission would set on a Package that has no status."""

    def given(archive: str) -> bool:
        return any(raw.mapping(f"spec.{archive}").get(field) for field in ("url", "literal", "oci"))

    if given("deployment"):
        return BuildStatus.NOT_NEEDED
    return BuildStatus.PENDING if given("source") else ""


def _end_of_log(raw: Reader, urls: list[str]) -> str:
    """A download that fails puts the Package's own URL in the log."""
    log = raw.log("status.buildlog", hidden=[part for url in urls for part in private_parts(url)])
    lines = log[-LOG_CHARACTERS:].split("\n")
    return storable("\n".join(lines[-LOG_LINES:]))


class GatewayRule(NamedTuple):
    hosts: list[str]
    path: str

    def __str__(self) -> str:
        return f"{' or '.join(self.hosts)}{self.path}"[:200]


class HTTPTrigger(FissionObject):
    kind = Kind(FISSION, "HTTPTrigger", "httptriggers", crd=True, journaled=True)
    short_name = "route"
    known_conditions = ("Ready", "RouteAdmitted")

    host: str
    path: str
    prefix: bool
    methods: list[str]
    functions: list[str]
    reference: str  # spec.functionref.type: it names its functions by `name`, or by `function-weights`.
    # The router has written RouteAdmitted on it. True or False does not matter: a conflict's loser is routed too.
    seen: bool = False
    refusal: FissionCondition | None = None  # Why the router gave it no route.
    ingress: tuple[str, str] | None = None  # The host and path of the Ingress that it asks for.
    alias: str = ""
    version: str = ""
    http_route: GatewayRule | None = None  # The HTTPRoute of the Gateway API that it asks for.
    is_async: bool = False  # The router queues its requests, and answers 202.

    @classmethod
    def read_fields(cls, raw: Reader) -> Self:
        reference, prefix = raw.text("spec.functionref.type"), raw.text("spec.prefix")
        if reference == "function-weights":
            functions = list(raw.mapping("spec.functionref.functionweights"))
        else:
            functions = [raw.text("spec.functionref.name")]
        return cls(
            host=raw.text("spec.host"),
            path=prefix or raw.text("spec.relativeurl"),
            prefix=bool(prefix),
            methods=_methods(raw),
            functions=sorted(storable(name) for name in functions if name),
            reference=reference,
            seen=any(each.text("type") == "RouteAdmitted" for each in raw.each("status.conditions")),
            refusal=_route_refusal(raw),
            ingress=_ingress(raw, prefix or raw.text("spec.relativeurl")),
            alias=raw.text("spec.functionref.alias"),
            version=raw.text("spec.functionref.version"),
            http_route=_gateway(raw),
            is_async=raw.text("spec.invocationMode") == "async",
        )

    def function_refs(self) -> list[FunctionRef]:
        return [FunctionRef(name, self.alias, self.version) for name in self.functions]

    def history_fields(self) -> dict[str, object]:
        return {
            "host": self.host,
            "relativeurl": "" if self.prefix else self.path,
            "prefix": self.path if self.prefix else "",
            "methods": ", ".join(self.methods),
            "function": ", ".join(self.functions),
            "alias": self.alias,
            "version": self.version,
            "ingress": "".join(self.ingress or ()),
        }


def _route_refusal(raw: Reader) -> FissionCondition | None:
    """The loser of a conflict is still routed, and nsdash sees a missing function sooner than the router says so."""
    said = read_false_condition(raw, "RouteAdmitted")
    return said if said and said.reason not in ("RouteConflict", "FunctionNotFound") else None


def _ingress(raw: Reader, path: str) -> tuple[str, str] | None:
    provider = raw.text("spec.routeConfig.provider")
    if provider != "ingress" and (provider or not raw.value("spec.createingress", bool)):
        return None
    host = raw.text("spec.host")
    given = (raw.text("spec.ingressconfig.host"), raw.text("spec.ingressconfig.path"))
    if all(given):  # Fission ignores ingressconfig unless it has both a host and a path.
        host, path = given
    if provider:
        host = storable(next(iter(raw.sequence("spec.routeConfig.hostnames")), host))
        path = raw.text("spec.routeConfig.path") or path
    return "" if host == "*" else host, path


def _gateway(raw: Reader) -> GatewayRule | None:
    if raw.text("spec.routeConfig.provider") != "gateway":
        return None
    hosts = [storable(host) for host in raw.sequence("spec.routeConfig.hostnames") if host not in ("", "*")]
    return GatewayRule(hosts[:MOST_REFERENCES], raw.text("spec.routeConfig.path") or "/")


def _methods(raw: Reader) -> list[str]:
    given = (raw.text("spec.method"), *raw.sequence("spec.methods"))
    distinct = dict.fromkeys(storable(method, 32).upper() for method in given if method)
    methods = set(islice(distinct, MOST_METHODS))
    if raw.mapping("spec").get("corsConfig") is not None:
        methods.add("OPTIONS")
    return sorted(methods)


class TenantSpec(msgspec.Struct):
    namespace: str


class FissionTenant(KubeObject):
    """A FissionTenant is cluster-scoped. nsdash files it under the namespace that it covers."""

    kind = Kind(FISSION, "FissionTenant", "fissiontenants", verbs=READ, crd=True, optional=False)

    spec: TenantSpec
    conditions: list[Condition]

    @classmethod
    def read(cls, raw: Reader) -> Self:
        covered = raw.text("spec.namespace")[:63]
        return cls(namespace=covered, spec=TenantSpec(covered), conditions=conditions_of(raw))

    @classmethod
    def ready_for(cls, name: str) -> Self:
        """For a preview of a namespace that would become a tenant."""
        ready = {"spec": {"namespace": name}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}
        return msgspec.structs.replace(cls.read(Reader(ready)), name=name)

    def status_of(self, condition: str) -> str:
        """`True`, `False`, `Unknown`, or "" if Fission has not written it."""
        return next((each.status for each in self.conditions if each.type == condition), "")

    @property
    def is_ready(self) -> bool:
        return self.status_of("Ready") == "True" and not self.deleting

    def whole_fields(self) -> Manifest:
        return {"spec": {"namespace": self.spec.namespace}}
