"""TenantProfiles and their objects, as people write them."""


def profile(name, *objects, on_remove="delete", **selecting):
    spec = {"namespaceSelector": {"matchLabels": selecting}, "onRemove": on_remove, "objects": list(objects)}
    return {"apiVersion": "nsdash.io/v1alpha1", "kind": "TenantProfile", "metadata": {"name": name}, "spec": spec}


def thing(kind, name, api_version="v1", labels=None, **fields):
    metadata = {"name": name} | ({"labels": labels} if labels else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def quota(pods="50", name="tenant", labels=None, **hard):
    return thing("ResourceQuota", name, labels=labels, spec={"hard": {"pods": pods, **hard}})


def limits(memory="2048Mi"):
    """The server rewrites the quantity, and fills in defaults."""
    return thing("LimitRange", "tenant", spec={"limits": [{"type": "Container", "max": {"memory": memory}}]})


def deny_all():
    return thing("NetworkPolicy", "deny", "networking.k8s.io/v1", spec={"podSelector": {}})


def binding(role="view", group="${labels.team}", name="developers"):
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
    subjects = [{"kind": "Group", "name": group}]
    return thing("RoleBinding", name, "rbac.authorization.k8s.io/v1", roleRef=reference, subjects=subjects)
