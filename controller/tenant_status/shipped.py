"""The CRD and Argo CD's health check, which are kept beside this file, and the role that reads TenantStatuses."""

from importlib.resources import files

import yaml

from controller.kube.objects import RBAC
from controller.kube.paths import Manifest
from controller.tenant_status.kinds import GROUP, PLURAL, TenantStatus


def definition_text() -> str:
    return (files(__package__) / "definition.yaml").read_text()


def definition() -> Manifest:
    found: Manifest = yaml.safe_load(definition_text())
    return found


def reader_role() -> Manifest:
    """Kubernetes adds this role's rule to the built-in roles `view`, `edit` and `admin`."""
    labels = {f"rbac.authorization.k8s.io/aggregate-to-{role}": "true" for role in ("view", "edit", "admin")}
    return {
        "apiVersion": RBAC,
        "kind": "ClusterRole",
        "metadata": {"name": "nsdash-status-reader", "labels": labels},
        "rules": [{"apiGroups": [GROUP], "resources": [PLURAL], "verbs": ["get", "list", "watch"]}],
    }


def argocd_patch() -> str:
    """A merge patch for the ConfigMap argocd-cm, as YAML."""
    lines = (files(__package__) / "health.lua").read_text().splitlines()
    script = "".join(f"    {line}".rstrip() + "\n" for line in lines)
    return f"data:\n  resource.customizations.health.{GROUP}_{TenantStatus.kind.api_kind}: |\n{script}"
