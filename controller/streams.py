"""Everything that nsdash watches: one list-and-watch each, however many tenants there are."""

from controller.fission import objects, workloads
from controller.kube import projection
from controller.kube.paths import collection_path
from controller.kube.watch import Stream

RBAC = "rbac.authorization.k8s.io/v1"
FISSION = "fission.io/v1"
_WORKLOADS = {"labelSelector": "executorType"}
_BUILDERS = {"labelSelector": "owner=buildermgr"}


def _stream(api_version: str, kind: str, projector: projection.Projector) -> Stream:
    return Stream(kind, collection_path(api_version, kind), projector, custom=api_version == FISSION)


def streams(fission_namespace: str) -> list[Stream]:
    return [
        # No selector: with one, a removed label would look just like a deletion.
        _stream("v1", "Namespace", projection.namespace),
        *OWNED.values(),
        _stream(RBAC, "ClusterRoleBinding", projection.binding),
        _stream(FISSION, "Environment", objects.environment),
        _stream(FISSION, "Function", objects.function),
        _stream(FISSION, "Package", objects.package),
        _stream(FISSION, "HTTPTrigger", objects.trigger),
        # Only Fission's own namespace is trusted to say how Fission is installed.
        Stream("FissionService", collection_path("apps/v1", "Deployment", fission_namespace), workloads.control_plane),
        Stream("Builder", collection_path("apps/v1", "Deployment"), workloads.builder, _BUILDERS),
        Stream("BuilderPod", collection_path("v1", "Pod"), workloads.builder_pod, _BUILDERS),
        Stream("Deployment", collection_path("apps/v1", "Deployment"), workloads.deployment, _WORKLOADS),
        Stream("Service", collection_path("v1", "Service"), workloads.service, _WORKLOADS),
        Stream("Pod", collection_path("v1", "Pod"), workloads.pod, _WORKLOADS),
    ]


# The kinds that nsdash's own components create.
OWNED = {
    stream.kind: stream
    for stream in (
        _stream("v1", "ServiceAccount", projection.service_account),
        _stream(RBAC, "RoleBinding", projection.binding),
        _stream(RBAC, "ClusterRole", projection.cluster_role),
        _stream(FISSION, "FissionTenant", objects.tenant),
    )
}
