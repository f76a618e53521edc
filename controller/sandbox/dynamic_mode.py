"""Makes the stand-in for Fission look like stock Fission in `dynamic` mode, for the demo."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from controller.kube.errors import ApiError
from controller.kube.paths import collection_path, path_of
from controller.sandbox import fission
from controller.sandbox.cluster import Sandbox

log = logging.getLogger(__name__)

RBAC = "rbac.authorization.k8s.io"
TENANTS = collection_path("fission.io/v1", "FissionTenant")
# The pruner is off, as the manual advises for this mode.
SETTINGS = {"FISSION_TENANCY_MODE": "dynamic", "PRUNE_ENABLED": "false"}


def switch_on(sandbox: Sandbox) -> None:
    """Call it once `fission.control_plane` is installed."""
    definition = fission.schemaless_crd("FissionTenant")
    definition["spec"]["scope"] = "Cluster"
    fission.install_crds(sandbox, [definition])
    sandbox.create(fission.deployment("fission", "tenantcontroller", {"svc": "tenantcontroller"}))
    variables = [{"name": name, "value": value} for name, value in SETTINGS.items()]
    for service in fission.SERVICES:
        deployment = fission.deployment("fission", service, {})
        deployment["spec"]["template"]["spec"]["containers"][0]["env"] = variables
        sandbox.request("PATCH", path_of(deployment), {"spec": deployment["spec"]})
    # Real Fission grants its services their rights tenant by tenant. These accounts have no pod, and get all at once.
    accounts = {"apiGroup": RBAC, "kind": "Group", "name": "system:serviceaccounts:fission"}
    binding = {"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [accounts]}
    sandbox.create(fission.manifest(f"{RBAC}/v1", "ClusterRoleBinding", "fission-samples") | binding)


@contextmanager
def tenant_controller(sandbox: Sandbox) -> Iterator[None]:
    """Mark each new FissionTenant as Ready, as Fission's tenant controller would."""
    stopping = threading.Event()

    def run() -> None:
        while not stopping.wait(0.3):
            try:
                _mark_ready(sandbox)
            except (ApiError, OSError) as error:  # A tenant can go between the list and the patch.
                log.debug("The sample tenant controller will try again: %s", error)

    threading.Thread(target=run, name="sample-tenant-controller", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _mark_ready(sandbox: Sandbox) -> None:
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    ready = {"type": "Ready", "status": "True", "reason": "Onboarded", "message": "", "lastTransitionTime": now}
    for tenant in sandbox.request("GET", TENANTS)["items"]:
        if "status" not in tenant:
            sandbox.request("PATCH", f"{TENANTS}/{tenant['metadata']['name']}", {"status": {"conditions": [ready]}})
