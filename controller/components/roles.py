"""The ClusterRoles that nsdash binds in tenants, and the bindings to them."""

from controller.contract.proof import role_name
from controller.kube.objects import RBAC
from controller.kube.paths import Manifest

READ = "get list watch"
WRITE = f"{READ} create update patch delete"


def rule(group: str, resources: str, verbs: str, names: str = "") -> Manifest:
    limited = {"resourceNames": names.split()} if names else {}
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split(), **limited}


_FETCH = [rule("", "configmaps secrets", "get"), rule("fission.io", "packages", "get")]

POD_ACCOUNTS = {
    "fission-fetcher": [
        *_FETCH,
        rule("", "serviceaccounts", "get"),  # From Fission 1.26, for the pull secrets of OCI packages.
        rule("", "events", f"{READ} create update patch"),  # These two keep WebSocket pods alive.
        rule("", "pods", "get"),
    ],
    "fission-builder": _FETCH,
}

_OBJECTS = "environments functions packages"
_CORE = [rule("", "configmaps secrets", READ), rule("apiextensions.k8s.io", "customresourcedefinitions", READ)]

# What Fission's chart gives its services in a listed namespace, less the creation of accounts and
# RBAC: nsdash does that, and it would let the executor grant itself more.
SERVICE_ACCOUNTS = {
    "fission-executor": [
        *_CORE,
        rule("fission.io", _OBJECTS, WRITE),
        rule("", "pods services replicationcontrollers", f"{READ} create delete patch"),
        rule("", "events", f"{READ} create patch"),
        rule("", "serviceaccounts", "get"),
        rule("authorization.k8s.io", "localsubjectaccessreviews", "create"),
        rule("apps", "deployments deployments/scale replicasets", WRITE),
        rule("autoscaling", "horizontalpodautoscalers", WRITE),
        rule("metrics.k8s.io", "pods", "get list"),
    ],
    "fission-buildermgr": [
        *_CORE,
        rule("fission.io", _OBJECTS, WRITE),
        rule("", "pods services", f"{READ} create delete patch"),
        rule("apps", "deployments", "list create delete"),
    ],
    "fission-router": [
        rule("fission.io", f"{_OBJECTS} httptriggers", WRITE),
        rule("networking.k8s.io", "ingresses", WRITE),
        rule("apiextensions.k8s.io", "customresourcedefinitions", READ),
    ],
    "fission-storagesvc": [rule("fission.io", "packages", "get list")],
}
_RUNNING = [
    rule("", "pods services replicationcontrollers", f"{READ} create delete patch"),
    rule("", "events", f"{READ} create patch"),
    rule("apps", "deployments deployments/scale replicasets", WRITE),
]
TRIGGER_ACCOUNTS = {
    "fission-timer": [rule("fission.io", f"{_OBJECTS} timetriggers", WRITE)],
    "fission-kubewatcher": [
        rule("fission.io", f"{_OBJECTS} kuberneteswatchtriggers", WRITE),
        rule("", "configmaps pods secrets services replicationcontrollers events", READ),
        rule("batch", "jobs", READ),
    ],
    "fission-kafka": [
        rule("fission.io", f"{_OBJECTS} messagequeuetriggers", WRITE),
        rule("", "configmaps secrets", READ),
        *_RUNNING,
    ],
    "fission-keda": [
        rule("fission.io", f"{_OBJECTS} messagequeuetriggers", WRITE),
        rule("", "configmaps secrets", "get"),
        rule("keda.sh", "scaledjobs scaledobjects triggerauthentications", WRITE),
        *_RUNNING,
    ],
    "fission-canaryconfig": [
        rule("fission.io", "canaryconfigs httptriggers", f"{READ} update"),
        rule("", "pods", READ),
        rule("", "services", "list"),
    ],
}
RULES = POD_ACCOUNTS | SERVICE_ACCOUNTS | TRIGGER_ACCOUNTS


def cluster_role(account: str) -> Manifest:
    return {
        "apiVersion": RBAC,
        "kind": "ClusterRole",
        "metadata": {"name": role_name(account)},
        "rules": RULES[account],
    }


def binding(account: str, account_namespace: str, namespace: str) -> Manifest:
    return {
        "apiVersion": RBAC,
        "kind": "RoleBinding",
        "metadata": {"name": role_name(account), "namespace": namespace},
        "roleRef": {
            "apiGroup": "rbac.authorization.k8s.io",
            "kind": "ClusterRole",
            "name": role_name(account),
        },
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": account_namespace}],
    }
