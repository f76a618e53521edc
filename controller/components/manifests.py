"""The cluster objects that nsdash needs. `nsdash manifests` prints them, and the Helm chart is made from them."""

import json

import yaml

from controller.components import catalog, roles
from controller.components.rights import OUR_ROLES, RBAC_GROUP, controller_rules, to_bind
from controller.config import Config
from controller.contract.workspace import labelled
from controller.kube.objects import RBAC
from controller.kube.paths import Manifest
from controller.profiles import shipped
from controller.tenant_status.shipped import reader_role


def tenant_roles() -> list[Manifest]:
    return [labelled(roles.cluster_role(account)) for account in roles.RULES]


def controller_access(config: Config, namespace: str, account: str) -> list[Manifest]:
    rules = controller_rules(catalog.load(config.components).values(), config)
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account, "namespace": namespace}},
        *_granted("nsdash-controller", rules, namespace, account),
    ]


def starter_access(namespace: str, account: str) -> list[Manifest]:
    """Lets nsdash bind the starter set's role for developers."""
    return _granted("nsdash-starter-profiles", to_bind([shipped.DEVELOPER_ROLE]), namespace, account)


def executor_log_access(fission_namespace: str, namespace: str, account: str) -> list[Manifest]:
    """Lets nsdash quote the executor's errors. It is a Role, so that it opens no other namespace's logs."""
    name = "nsdash-executor-logs"
    rules = [{"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]}]
    return [
        {
            "apiVersion": RBAC,
            "kind": "Role",
            "metadata": {"name": name, "namespace": fission_namespace},
            "rules": rules,
        },
        {
            "apiVersion": RBAC,
            "kind": "RoleBinding",
            "metadata": {"name": name, "namespace": fission_namespace},
            "roleRef": {"apiGroup": RBAC_GROUP, "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
        },
    ]


def _granted(name: str, rules: list[Manifest], namespace: str, account: str) -> list[Manifest]:
    return [
        {"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules},
        {
            "apiVersion": RBAC,
            "kind": "ClusterRoleBinding",
            "metadata": {"name": name},
            "roleRef": {"apiGroup": RBAC_GROUP, "kind": "ClusterRole", "name": name},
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
        "apiGroups": [RBAC_GROUP],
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
                "expression": f"object.roleRef.kind == 'ClusterRole' && object.roleRef.name in {OUR_ROLES}",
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
    """An nsdash that only observes binds nothing, so it needs neither the tenants' roles nor the policy on them."""
    for_bindings = [] if config.observe else [*tenant_roles(), *admission_policy(config)]
    return [*for_bindings, reader_role(), *controller_access(config, namespace, account)]


def as_yaml(objects: list[Manifest]) -> str:
    # Through JSON, so that shared rules are written out and not as YAML aliases.
    return yaml.safe_dump_all(json.loads(json.dumps(objects)), sort_keys=False, default_flow_style=None, width=1000)
