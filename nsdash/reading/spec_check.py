"""Judges specs against the stored cluster, as one principal may see it."""

from django.conf import settings

from controller.fission.routes.rows import RouteRow
from controller.fission.routes.table import OverlapFilter
from controller.fission.view import TenantView
from controller.kube.kinds import decode
from controller.kube.objects import KubeNamespace
from controller.lifecycle import gate
from controller.lifecycle.snapshots import load_snapshots
from controller.models import ClusterObject, Namespace
from controller.models.states import OBSERVED_SERVED, WANTED
from controller.specs.prediction import Change, predict
from nsdash.reading import nearby_routes
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.checks import Checked


def check(queries: ScopedQueries, change: Change) -> Checked:
    """Raises TooMuchWork."""
    return Checked.of(predict(change, _StoredCluster(queries)), queries.show_finding, stale=queries.is_stale)


class _StoredCluster:
    """See `KnownCluster`."""

    def __init__(self, queries: ScopedQueries) -> None:
        self._queries, self.install, self.now = queries, queries.install, queries.now.timestamp()

    def sees(self, name: str) -> bool:
        return self._queries.principal.sees(name=name)

    def view_of(self, name: str) -> TenantView:
        return load_snapshots([Namespace(name=name)], self._queries.cluster, settings.CONTROLLER, self._queries.now)[0]

    def routes_near(self, paths: OverlapFilter) -> list[RouteRow]:
        return [row for row in nearby_routes.live(paths) if row.checked]

    def tenants(self) -> list[KubeNamespace] | None:
        if self._queries.principal.limited:
            return None
        names = Namespace.objects.filter(phase__in=WANTED).exclude(wanted_by=OBSERVED_SERVED).values("name")
        stored = ClusterObject.objects.filter(kind=KubeNamespace.kind.name, name__in=names)
        return [decode(KubeNamespace, data) for data in stored.values_list("data", flat=True)]

    def affected_by_removals(self) -> set[str]:
        uids = gate.affected(settings.CONTROLLER, self._queries.now)
        return {name for uid, name in Namespace.objects.values_list("uid", "name") if uid in uids}
