"""Small stand-ins for Fission's CRDs, objects and workloads, for the demo, the tests and the benchmark."""

import time
from typing import Any

from controller.kube.errors import ApiError
from controller.kube.paths import Manifest, collection_path
from controller.sandbox.cluster import Sandbox

KINDS = ("Environment", "Function", "Package", "HTTPTrigger")
SERVICES = ("executor", "router", "buildermgr", "storagesvc")


def install_crds(sandbox: Sandbox, definitions: list[Manifest] | None = None) -> None:
    """Create the CRDs and wait until they are served. The default is schemaless CRDs, which accept any object."""
    definitions = definitions or [schemaless_crd(kind) for kind in KINDS]
    for definition in definitions:
        sandbox.create({field: value for field, value in definition.items() if field != "status"})
    deadline = time.monotonic() + 30
    for definition in definitions:
        while True:
            try:
                sandbox.request("GET", collection_path(_api_version(definition), definition["spec"]["names"]["kind"]))
                break
            except ApiError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)


def _api_version(definition: Manifest) -> str:
    return f"{definition['spec']['group']}/{definition['spec']['versions'][0]['name']}"


def control_plane(version: str = "1.27.0") -> list[Manifest]:
    """The objects that make nsdash detect Fission in `label` mode. No pod runs."""
    manifests = [manifest("v1", "Namespace", "fission")]
    for name in SERVICES:
        labels = {"svc": name, "chart": f"fission-all-{version}"}
        manifests += [
            manifest("v1", "ServiceAccount", f"fission-{name}", "fission"),
            deployment("fission", name, labels),
        ]
    rbac = "rbac.authorization.k8s.io"
    rules = [{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["list", "watch"]}]
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "fission-namespaces"},
        "subjects": [{"kind": "ServiceAccount", "name": "fission-executor", "namespace": "fission"}],
    }
    return [
        *manifests,
        manifest(f"{rbac}/v1", "ClusterRole", "fission-namespaces") | {"rules": rules},
        manifest(f"{rbac}/v1", "ClusterRoleBinding", "fission-namespaces") | binding,
    ]


def manifest(
    api_version: str, kind: str, name: str, namespace: str = "", labels: dict[str, str] | None = None
) -> Manifest:
    metadata = {"name": name, "labels": labels or {}} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def environment(namespace: str, name: str, **spec: Any) -> Manifest:
    return _object("Environment", namespace, name, {"version": 3, "poolsize": 1, "runtime": {"image": "sample"}} | spec)


def package(
    namespace: str, name: str, environment: str, status: str = "none", log: str = "", url: str = ""
) -> Manifest:
    archive = {"type": "url", "url": url} if url else {"type": "literal", "literal": "c2FtcGxl"}
    spec = {
        "environment": {"name": environment, "namespace": namespace},
        "deployment" if status == "none" else "source": archive,
    }
    return _object("Package", namespace, name, spec) | {"status": {"buildstatus": status, "buildlog": log}}


def function(
    namespace: str, name: str, environment: str, package: str, executor: str = "poolmgr", min_scale: int = 0
) -> Manifest:
    strategy = {"ExecutorType": executor, "MinScale": min_scale, "MaxScale": 3}
    spec = {
        "InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": strategy},
        "environment": {"name": environment, "namespace": namespace},
        "package": {"packageref": {"name": package, "namespace": namespace}},
    }
    return _object("Function", namespace, name, spec)


def trigger(namespace: str, name: str, path: str, function: str, **spec: Any) -> Manifest:
    usual = {"relativeurl": path, "methods": ["GET"], "functionref": {"type": "name", "name": function}}
    return _object("HTTPTrigger", namespace, name, usual | spec)


def time_trigger(namespace: str, name: str, cron: str, function: str) -> Manifest:
    spec = {"cron": cron, "functionref": {"type": "name", "name": function}}
    return _object("TimeTrigger", namespace, name, spec) | {
        "status": {"conditions": [{"type": "Ready", "status": "True"}]}
    }


def deployment(namespace: str, name: str, labels: dict[str, str], wanted: int = 1, ready: int = 1) -> Manifest:
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "sample"}]}}
    return manifest("apps/v1", "Deployment", name, namespace, labels) | {
        "spec": {"replicas": wanted, "selector": {"matchLabels": {"app": name}}, "template": template},
        "status": {"replicas": wanted, "readyReplicas": ready, "availableReplicas": ready},
    }


def service(namespace: str, name: str, labels: dict[str, str]) -> Manifest:
    return manifest("v1", "Service", name, namespace, labels) | {"spec": {"ports": [{"port": 80, "targetPort": 8888}]}}


def specialised_pod(namespace: str, name: str, labels: dict[str, str], address: str) -> Manifest:
    pod = manifest("v1", "Pod", name, namespace, labels | {"managed": "false"})
    return pod | {
        "spec": {"containers": [{"name": "main", "image": "sample"}]},
        "status": {"phase": "Running", "podIP": address},
    }


def workload_labels(executor: str, *owners: Manifest) -> dict[str, str]:
    """The labels that tie a workload to a created Environment or Function."""
    labels = {"executorType": executor}
    for owner in owners:
        for field in ("name", "namespace", "uid"):
            labels[f"{owner['kind'].lower()}{field.capitalize()}"] = owner["metadata"][field]
    return labels


def _object(kind: str, namespace: str, name: str, spec: dict[str, Any]) -> Manifest:
    return manifest("fission.io/v1", kind, name, namespace) | {"spec": spec}


def schemaless_crd(kind: str) -> Manifest:
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "fission.io",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.fission.io") | {"spec": spec}
