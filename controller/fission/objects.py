"""Projections of Fission's own objects. Package literals are never kept."""

from itertools import islice

from controller.kube.projection import Projection, Reader
from controller.text import storable

LOG_LINES, LOG_CHARACTERS = 12, 1500
LEAST_STARTUP = 120
MOST_METHODS = 16  # HTTP has nine, but the CRD of 1.22 takes any words.


def environment(reader: Reader) -> Projection:
    version = reader.number("spec.version")
    poolsize = reader.number("spec.poolsize") if version >= 3 else 3  # Earlier versions ignore the field.
    return {
        "poolsize": 1 if reader.text("spec.allowedFunctionsPerContainer") == "infinite" else poolsize,
        "builder": version != 1 and bool(reader.text("spec.builder.image")),
        "resourceVersion": reader.text("metadata.resourceVersion"),  # It names the builder.
    }


def function(reader: Reader) -> Projection:
    strategy = "spec.InvokeStrategy.ExecutionStrategy"
    references = {
        "environment": _reference(reader, "spec.environment"),
        "package": _reference(reader, "spec.package.packageref"),
    }
    return _with_foreign(reader, references) | {
        "executor": reader.text(f"{strategy}.ExecutorType") or "poolmgr",
        "minScale": reader.number(f"{strategy}.MinScale"),
        "startup": max(LEAST_STARTUP, reader.number(f"{strategy}.SpecializationTimeout")),
        "ports": [len(container.sequence("ports")) for container in reader.each("spec.podspec.containers")],
    }


def package(reader: Reader) -> Projection:
    def given(archive: str) -> bool:
        return any(reader.mapping(f"spec.{archive}").get(field) for field in ("url", "literal", "oci"))

    # Fission's webhook sets the first status; without one, this is what it would be.
    status = reader.text("status.buildstatus") or (
        "none" if given("deployment") else "pending" if given("source") else ""
    )
    log = (reader.value("status.buildlog", str) or "") if status == "failed" else ""
    return _with_foreign(reader, {"environment": _reference(reader, "spec.environment")}) | {
        "status": status,
        "log": storable("\n".join(log.rstrip()[-LOG_CHARACTERS:].split("\n")[-LOG_LINES:])),
        "updated": reader.time("status.lastUpdateTimestamp"),
        "urls": [url for archive in ("source", "deployment") if (url := reader.text(f"spec.{archive}.url"))],
        "oci": bool(reader.text("spec.deployment.oci.image")),
    }


def trigger(reader: Reader) -> Projection:
    listed = dict.fromkeys(
        storable(m, 32).upper() for m in (reader.text("spec.method"), *reader.sequence("spec.methods")) if m
    )
    methods = set(islice(listed, MOST_METHODS))
    if methods and reader.mapping("spec").get("corsConfig") is not None:
        methods.add("OPTIONS")
    weighted = reader.text("spec.functionref.type") == "function-weights"
    functions = (
        reader.mapping("spec.functionref.functionweights") if weighted else [reader.text("spec.functionref.name")]
    )
    prefix = reader.text("spec.prefix")
    return {
        "host": reader.text("spec.host"),
        "path": prefix or reader.text("spec.relativeurl"),
        "prefix": bool(prefix),
        "methods": sorted(methods),
        "functions": sorted(storable(name) for name in functions if name),
        "reference": reader.text("spec.functionref.type"),
        # The router has seen it. Whether it admitted it does not matter: a conflict's loser is routed too.
        "seen": any(each.text("type") == "RouteAdmitted" for each in reader.each("status.conditions")),
    }


def tenant(reader: Reader) -> Projection:
    # It is cluster-scoped, and is filed under the namespace that it covers.
    covered = reader.text("spec.namespace")[:63]
    return {"namespace": covered, "spec": {"namespace": covered}, "conditions": reader.conditions()}


def _reference(reader: Reader, path: str) -> list[str]:
    return [reader.text(f"{path}.namespace") or reader.text("metadata.namespace"), reader.text(f"{path}.name")]


def _with_foreign(reader: Reader, references: dict[str, list[str]]) -> Projection:
    """Notes the other namespaces referred to, whose changes also concern this one."""
    foreign = {namespace for namespace, name in references.values() if name} - {reader.text("metadata.namespace")}
    return {**references, "foreign": sorted(foreign)} if foreign else dict(references)
