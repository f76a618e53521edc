"""Projections of what Fission runs: its control plane, pools, builders, function pods and services."""

import re

from controller.kube.projection import Projection, Reader

SERVICES = ("executor", "router", "buildermgr", "storagesvc")
KEY_SCHEME = "fission.io/auth-key-scheme"
_HOPELESS = ("CrashLoopBackOff", "ImagePullBackOff", "ErrImagePull", "InvalidImageName", "CreateContainerConfigError")
_SETTINGS = (
    "FISSION_DEFAULT_NAMESPACE",
    "FISSION_RESOURCE_NAMESPACES",
    "FISSION_FUNCTION_NAMESPACE",
    "FISSION_BUILDER_NAMESPACE",
    "FISSION_TENANCY_MODE",
    "PRUNE_ENABLED",
)


def control_plane(reader: Reader) -> Projection | None:
    labels = reader.mapping("metadata.labels")
    service = labels.get("svc") or reader.text("metadata.name")
    if service not in SERVICES:
        return None
    containers = reader.each("spec.template.spec.containers")
    # Read whole: the list of namespaces can be longer than any text that is shown.
    variables = {variable.text("name"): variable for container in containers for variable in container.each("env")}
    settings = {name: variables[name].value("value", str) or "" for name in _SETTINGS if name in variables}
    version = re.search(
        r"\d+\.\d+\.\d+",
        f"{labels.get('chart', '')} {' '.join(c.text('image').rpartition(':')[2] for c in containers)}",
    )
    return {"service": service, "version": version[0] if version else "", "env": settings}


def deployment(reader: Reader) -> Projection:
    owners = _owners(reader)
    return (
        owners
        | _readiness(reader)
        | ({"unkeyed": True} if owners["executor"] == "poolmgr" and _unkeyed(reader) else {})
    )


def _unkeyed(reader: Reader) -> bool:
    """Its pods take their tenant's key if there is one, and are not marked for the executor to sign with it."""
    if reader.mapping("spec.template.metadata.annotations").get(KEY_SCHEME):
        return False
    containers = reader.each("spec.template.spec.containers")
    return any(v.text("name") == "FISSION_FETCHER_KEY" for container in containers for v in container.each("env"))


def builder(reader: Reader) -> Projection:
    return _readiness(reader) | _built_for(reader)


def service(reader: Reader) -> Projection:
    return _owners(reader)


def pod(reader: Reader) -> Projection:
    address = reader.text("status.podIP")
    return {
        **_owners(reader),
        **_running(reader),
        "specialised": reader.mapping("metadata.labels").get("managed") == "false",
        "address": reader.text("metadata.annotations.svcHost") or (f"{address}:8888" if address else ""),
    }


def builder_pod(reader: Reader) -> Projection:
    return _running(reader) | _built_for(reader)


def _running(reader: Reader) -> Projection:
    containers = reader.each("status.containerStatuses")
    running = bool(reader.text("status.podIP")) and not reader.text("metadata.deletionTimestamp")
    waiting = [container.text("state.waiting.reason") for container in containers]
    return {
        "ready": running and all(container.value("ready", bool) for container in containers),
        "stuck": next((reason for reason in waiting if reason in _HOPELESS), ""),
        "account": reader.text("spec.serviceAccountName"),
    }


def _built_for(reader: Reader) -> Projection:
    labels = reader.mapping("metadata.labels")
    return {"environment": labels.get("envName", ""), "resourceVersion": labels.get("envResourceVersion", "")}


def _owners(reader: Reader) -> Projection:
    """By UID. Owner references come first, because a user's labels can override Fission's."""
    labels = reader.mapping("metadata.labels")
    owners = {owner.text("kind"): owner.text("uid") for owner in reader.each("metadata.ownerReferences")}
    return {
        "executor": labels.get("executorType", ""),
        "function": owners.get("Function") or labels.get("functionUid", ""),
        "environment": owners.get("Environment") or labels.get("environmentUid", ""),
        "tenant": labels.get("functionNamespace") or labels.get("environmentNamespace", ""),
    }


def _readiness(reader: Reader) -> Projection:
    conditions = {condition.text("type"): condition for condition in reader.each("status.conditions")}

    def having(kind: str, status: str) -> Reader | None:
        return conditions[kind] if kind in conditions and conditions[kind].text("status") == status else None

    down, failure = having("Available", "False"), having("ReplicaFailure", "True") or having("Progressing", "False")
    return {
        "wanted": reader.number("spec.replicas"),
        "available": reader.number("status.availableReplicas") or reader.number("status.readyReplicas"),
        "since": (down and down.time("lastTransitionTime")) or reader.time("metadata.creationTimestamp"),
        "failure": (failure.text("message") or failure.text("reason") or "it is not progressing") if failure else "",
    }
