"""The least of what Fission's chart installs: four services with their settings, accounts and rights. Nothing runs.

The release and its namespace are both `fission`, and it lists the namespaces `default` and `team-listed`. The rights
are spelled out here, and not taken from nsdash's own roles, because tests compare the two.
"""

from controller.components.roles import rule
from controller.sandbox.fission import SERVICES, deployment, manifest
from tests.support.cluster import RBAC

LISTED = ("default", "team-listed")
READ = "get list watch"
ALL = f"{READ} create update patch delete"

FISSION_RULES = {
    "executor": [rule("fission.io", "environments functions packages", ALL)],
    "buildermgr": [rule("fission.io", "environments functions packages", ALL)],
    "router": [rule("fission.io", "environments functions httptriggers packages", ALL)],
    "storagesvc": [rule("fission.io", "packages", "get list")],
}
STATUSES_IN_1_27 = {
    "executor": "functions/status",
    "buildermgr": "functions/status packages/status",
    "router": "httptriggers/status",
}
WORKLOAD_RULES = {
    "executor": [
        rule("", "pods services replicationcontrollers", f"{READ} create delete patch"),
        rule("", "events", f"{READ} create patch"),
        rule("", "configmaps secrets", READ),
        rule("apps", "deployments deployments/scale replicasets", ALL),
        rule("autoscaling", "horizontalpodautoscalers", ALL),
        rule("metrics.k8s.io", "pods", "get list"),
        # For the executor's own check of the fetcher's and the builder's accounts.
        rule("", "serviceaccounts", "create get"),
        rule("authorization.k8s.io", "localsubjectaccessreviews", "create"),
        rule("rbac.authorization.k8s.io", "roles rolebindings", "create"),
    ],
    "buildermgr": [
        rule("", "pods services", f"{READ} create delete patch"),
        rule("", "configmaps secrets", READ),
        rule("apps", "deployments", "list create delete"),
    ],
    "router": [rule("networking.k8s.io", "ingresses", ALL)],
}


def install(version, mode):
    objects = [manifest("v1", "Namespace", "fission"), manifest("v1", "Namespace", "team-listed")]
    for service in SERVICES:
        objects.append(manifest("v1", "ServiceAccount", f"fission-{service}", "fission"))
        objects.append(service_deployment(service, version, mode))
        for namespace in LISTED:
            objects += grant(service, f"fission-{service}-fission-cr", fission_rules(service, version), namespace)
            if service in WORKLOAD_RULES:
                objects += grant(service, f"fission-{service}", WORKLOAD_RULES[service], namespace)
    if mode == "dynamic":
        objects.append(service_deployment("tenantcontroller", version, mode))
        # storagesvc gets nothing beyond the listed namespaces.
        for service in ("executor", "buildermgr", "router"):
            objects += grant(service, f"fission-{service}-fission-cr-cluster", fission_rules(service, version))
        # The tenant controller binds these in each tenant.
        for service in ("executor", "buildermgr"):
            role = manifest(RBAC, "ClusterRole", f"fission-{service}-tenant-workload")
            objects.append(role | {"rules": WORKLOAD_RULES[service]})
    return objects


def fission_rules(service, version):
    if version == "1.22.0" or service not in STATUSES_IN_1_27:
        return FISSION_RULES[service]
    return [*FISSION_RULES[service], rule("fission.io", STATUSES_IN_1_27[service], "get update patch")]


def service_deployment(service, version, mode):
    settings = {"FISSION_DEFAULT_NAMESPACE": "default", "FISSION_RESOURCE_NAMESPACES": ",".join(LISTED)}
    if version != "1.22.0":
        settings["FISSION_TENANCY_MODE"] = mode
    if service == "storagesvc":
        settings["PRUNE_ENABLED"] = "true"
    made = deployment("fission", service, {"svc": service, "chart": f"fission-all-{version}"})
    [container] = made["spec"]["template"]["spec"]["containers"]
    container["env"] = [{"name": name, "value": value} for name, value in settings.items()]
    return made


def grant(service, name, rules, namespace=""):
    """A role and its binding to the service's account: in one namespace, or else in all."""
    kind = "Role" if namespace else "ClusterRole"
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": f"fission-{service}", "namespace": "fission"}],
    }
    return [
        manifest(RBAC, kind, name, namespace) | {"rules": rules},
        manifest(RBAC, f"{kind}Binding", name, namespace) | binding,
    ]
