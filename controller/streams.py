"""Everything that nsdash watches: one list-and-watch each, however many tenants there are."""

from controller.kube import projection
from controller.kube.paths import collection_path
from controller.kube.watch import Stream

RBAC = "rbac.authorization.k8s.io/v1"


def _stream(api_version: str, kind: str, projector: projection.Projector) -> Stream:
    return Stream(kind, collection_path(api_version, kind), projector, custom=api_version.startswith("fission.io/"))


def streams(fission_namespace: str) -> list[Stream]:
    return [
        # No selector: with one, a removed label would look just like a deletion.
        _stream("v1", "Namespace", projection.namespace),
        *OWNED.values(),
    ]


# The kinds that nsdash's own components create.
OWNED = {
    stream.kind: stream
    for stream in (
        _stream("v1", "ServiceAccount", projection.service_account),
        _stream(RBAC, "RoleBinding", projection.binding),
        _stream(RBAC, "ClusterRole", projection.cluster_role),
    )
}
