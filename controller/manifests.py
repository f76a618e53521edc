"""The cluster objects that nsdash needs. `nsdash manifests` prints them, and the Helm chart is made from them."""

import json

import yaml

from controller.components import roles
from controller.components.proof import role_name
from controller.components.roles import READ, rule
from controller.components.workspace import labelled
from controller.config import Config
from controller.kube.paths import Manifest
from controller.streams import RBAC

_RBAC = "rbac.authorization.k8s.io"
_ROLES = " ".join(map(role_name, roles.RULES))

# docs/operations.md says what each is for.
CONTROLLER_RULES = [
    rule("", "namespaces serviceaccounts", READ),
    rule("", "pods services", "list watch"),
    rule("apps", "deployments", "list watch"),
    rule("fission.io", "environments functions packages httptriggers", "list watch"),
    rule("fission.io", "fissiontenants", f"{READ} create delete"),
    rule(_RBAC, "rolebindings clusterroles", READ),
    rule(_RBAC, "clusterrolebindings", "list watch"),
    # Kubernetes cannot limit `create` by name.
    rule("", "serviceaccounts", "create"),
    rule("", "serviceaccounts", "delete", " ".join(roles.POD_ACCOUNTS)),
    rule(_RBAC, "rolebindings", "create"),
    rule(_RBAC, "rolebindings", "patch delete", _ROLES),
    rule(_RBAC, "clusterroles", "bind", _ROLES),
    rule("authorization.k8s.io", "localsubjectaccessreviews subjectaccessreviews", "create"),
]


def controller_rights() -> list[tuple[str, str, str]]:
    """Each as a verb, a resource with its group, and a name or ""."""
    return [
        (verb, f"{resource}.{each['apiGroups'][0]}".rstrip("."), name)
        for each in CONTROLLER_RULES
        for resource in each["resources"]
        for verb in each["verbs"]
        for name in each.get("resourceNames", [""])
    ]


def tenant_roles() -> list[Manifest]:
    return [labelled(roles.cluster_role(account)) for account in roles.RULES]


def controller_access(namespace: str, account: str) -> list[Manifest]:
    name = "nsdash-controller"
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account, "namespace": namespace}},
        {"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": name}, "rules": CONTROLLER_RULES},
        {
            "apiVersion": RBAC,
            "kind": "ClusterRoleBinding",
            "metadata": {"name": name},
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
        },
    ]


def admission_policy(config: Config) -> list[Manifest]:
    """Without this, `bind` would let nsdash's account give itself the Secrets of any namespace."""
    api, name = "admissionregistration.k8s.io/v1", "nsdash-bindings"
    remapped = (
        f"(object.roleRef.name == 'nsdash-fetcher' ? '{config.function_namespace}' : '{config.builder_namespace}')"
    )
    variables = {
        "account": "object.roleRef.name.replace('nsdash-', 'fission-')",
        "homes": (
            f"!(variables.account in {list(roles.POD_ACCOUNTS)}) ? ['{config.fission_namespace}'] : "
            f"request.namespace == 'default' ? ['default', {remapped}] : [request.namespace]"
        ),
    }
    pinned = (
        "s.kind == 'ServiceAccount' && s.name == variables.account "
        "&& has(s.namespace) && s.namespace in variables.homes"
    )
    resources = {
        "apiGroups": [_RBAC],
        "apiVersions": ["v1"],
        "operations": ["CREATE", "UPDATE"],
        "resources": ["rolebindings"],
    }
    spec = {
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [resources]},
        "matchConditions": [
            {
                "name": "our-roles",
                "expression": f"object.roleRef.kind == 'ClusterRole' && object.roleRef.name in {_ROLES.split()}",
            }
        ],
        "variables": [{"name": variable, "expression": expression} for variable, expression in variables.items()],
        "validations": [
            {
                "expression": f"!has(object.subjects) || object.subjects.all(s, {pinned})",
                "reason": "Forbidden",
                "message": "an nsdash ClusterRole may be bound only to the Fission account that it is named after",
            }
        ],
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    return [
        {"apiVersion": api, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name}, "spec": spec},
        {"apiVersion": api, "kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": name}, "spec": binding},
    ]


def everything(config: Config, namespace: str, account: str) -> list[Manifest]:
    return [*tenant_roles(), *admission_policy(config), *controller_access(namespace, account)]


def as_yaml(objects: list[Manifest]) -> str:
    # Through JSON, so that shared rules are written out and not as YAML aliases.
    return yaml.safe_dump_all(json.loads(json.dumps(objects)), sort_keys=False, default_flow_style=None, width=1000)
