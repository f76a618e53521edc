"""The sandbox, with the verbs that tests speak in, and an audit log of what nsdash asked of it."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException

from controller.kube import leases
from controller.kube.errors import ApiError
from controller.kube.paths import collection_path
from controller.sandbox import programs
from controller.sandbox.cluster import Sandbox
from tests.support.product import RUNNING, session
from tests.support.waiting import until

LABEL = "fission.io/managed"
RBAC = "rbac.authorization.k8s.io/v1"
VERSIONS = {
    **dict.fromkeys(("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"), RBAC),
    **dict.fromkeys(("Environment", "Function", "Package", "HTTPTrigger", "FissionTenant"), "fission.io/v1"),
    **dict.fromkeys(("TimeTrigger", "KubernetesWatchTrigger", "MessageQueueTrigger", "CanaryConfig"), "fission.io/v1"),
    **dict.fromkeys(("FunctionAlias", "FunctionVersion"), "fission.io/v1"),
    "ScaledObject": "keda.sh/v1alpha1",
    **dict.fromkeys(("TenantProfile", "TenantStatus"), "nsdash.io/v1alpha1"),
    "PodDisruptionBudget": "policy/v1",
    "Lease": "coordination.k8s.io/v1",
    "Ingress": "networking.k8s.io/v1",
    "Deployment": "apps/v1",
    "NetworkPolicy": "networking.k8s.io/v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
}
PROVISIONED = {
    "ServiceAccount/fission-fetcher",
    "ServiceAccount/fission-builder",
    "RoleBinding/nsdash-fetcher",
    "RoleBinding/nsdash-builder",
}
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "users": ["system:apiserver"]},
        {"level": "Metadata", "verbs": ["create", "update", "patch", "delete"]},
    ],
}


def in_parallel(function, items):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(function, items))


class Cluster(Sandbox):
    # Several of these share the cores. So they spend memory for time, and have no threads that spin.
    variables = {"GOGC": "800", "GOMEMLIMIT": "900MiB", "GOMAXPROCS": "1"}
    # What neither nsdash nor a test asks for, and is a sixth of a start.
    left_out = (
        "--runtime-config=resource.k8s.io/v1=false,storage.k8s.io/v1=false,node.k8s.io/v1=false,"
        "certificates.k8s.io/v1=false,events.k8s.io/v1=false",
        "--disable-admission-plugins=DefaultStorageClass,PersistentVolumeClaimResize,RuntimeClass",
    )

    def __init__(self, folder):
        flags = (f"--audit-policy-file={folder / 'audit.json'}", f"--audit-log-path={folder / 'audit.log'}")
        super().__init__(folder, server_flags=(*flags, *self.left_out))
        (folder / "audit.json").write_text(json.dumps(AUDIT_POLICY))

    def __enter__(self):
        RUNNING.append(super().__enter__())
        return self

    def __exit__(self, *details):
        RUNNING.remove(self)
        return super().__exit__(*details)

    def lease(self):
        return self.get("Lease", "nsdash", "kube-system")

    def forget_lease(self):
        """So that the next nsdash need not wait for the Lease of one that was killed to expire."""
        with suppress(ApiError, OSError, HTTPException):
            self.delete("Lease", "nsdash", "kube-system")

    def path(self, kind, name="", namespace=""):
        return f"{collection_path(VERSIONS.get(kind, 'v1'), kind, namespace)}/{name}".rstrip("/")

    def get(self, kind, name, namespace=""):
        try:
            return self.request("GET", self.path(kind, name, namespace))
        except ApiError as error:
            if error.status != 404:
                raise

    def make(self, kind, name, namespace="", labels=None, **fields):
        metadata = {"name": name, "labels": labels or {}} | ({"namespace": namespace} if namespace else {})
        return self.create({"apiVersion": VERSIONS.get(kind, "v1"), "kind": kind, "metadata": metadata, **fields})

    def patch(self, kind, name, namespace="", **fields):
        return self.request("PATCH", self.path(kind, name, namespace), fields)

    def set_status(self, kind, name, namespace="", **status):
        return self.request("PATCH", f"{self.path(kind, name, namespace)}/status", {"status": status})

    def delete(self, kind, name, namespace=""):
        return self.request("DELETE", self.path(kind, name, namespace))

    def namespace(self, name, labelled=True, **labels):
        return self.make("Namespace", name, labels=labels | ({LABEL: "true"} if labelled else {}))["metadata"]["uid"]

    def label(self, name, value="true", key=LABEL):
        self.patch("Namespace", name, metadata={"labels": {key: value}})

    def unlabel(self, name):
        self.label(name, None)

    def destroy(self, *names):
        """Delete namespaces and wait until they are gone."""
        for name in names:
            self.delete("Namespace", name)
        until(lambda: not any(self.get("Namespace", name) for name in names), 90, f"{names} to go")

    def bind(self, name, namespace, role, account, account_namespace=None, **more):
        subject = {"kind": "ServiceAccount", "name": account, "namespace": account_namespace or namespace}
        reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
        return self.make(
            "RoleBinding" if namespace else "ClusterRoleBinding",
            name,
            namespace,
            roleRef=reference,
            subjects=[subject],
            **more,
        )

    def ours(self, namespace=""):
        """nsdash's accounts and bindings, in one namespace or in all."""
        return [
            item | {"kind": kind}
            for kind in ("ServiceAccount", "RoleBinding")
            for item in self.request(
                "GET", f"{self.path(kind, '', namespace)}?labelSelector=app.kubernetes.io/managed-by%3Dnsdash"
            )["items"]
        ]

    def our_names(self, namespace):
        return {f"{item['kind']}/{item['metadata']['name']}" for item in self.ours(namespace)}

    def our_uids(self, namespace=""):
        return {item["metadata"]["uid"] for item in self.ours(namespace)}

    def allowed(self, user, verb, resource, namespace, group=""):
        resource, _, subresource = resource.partition("/")
        attributes = {
            "verb": verb,
            "resource": resource,
            "subresource": subresource,
            "namespace": namespace,
            "group": group,
        }
        spec = {"user": f"system:serviceaccount:{user}", "resourceAttributes": attributes}
        return self.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})["status"][
            "allowed"
        ]

    def account_token(self, name, namespace):
        return self.request("POST", f"{self.path('ServiceAccount', name, namespace)}/token", {"spec": {}})["status"][
            "token"
        ]

    def nsdash_writes(self):
        """Every create, update, patch and delete that nsdash has sent, with access reviews and without its Lease."""
        lines = (self.folder / "audit.log").read_text().split("\n")[:-1]
        entries = (json.loads(line) for line in lines if '"userAgent":"nsdash"' in line)
        return [(entry["verb"], entry["requestURI"]) for entry in entries if entry["requestURI"] != leases.PATH]

    def kubectl(self, *arguments, stdin=None):
        command = [
            programs.find("kubectl"),
            "--kubeconfig",
            self.kubeconfig,
            "--cache-dir",
            self.folder / "cache",
            *arguments,
        ]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def compact(self):
        """Drop etcd's history, so that watches cannot resume from before now."""
        revision = self.make(
            "ConfigMap",
            f"compact-{len(self.request('GET', self.path('ConfigMap', '', 'default'))['items'])}",
            "default",
        )
        body = {"revision": revision["metadata"]["resourceVersion"], "physical": True}
        session().post(f"{self.etcd_url}/v3/kv/compaction", json=body).raise_for_status()
