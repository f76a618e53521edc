"""The cluster objects that nsdash needs. `nsdash manifests` prints them."""

from controller.components import roles
from controller.components.workspace import labelled
from controller.kube.paths import Manifest


def tenant_roles() -> list[Manifest]:
    return [labelled(roles.cluster_role(account)) for account in roles.RULES]
