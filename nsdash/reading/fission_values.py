"""The list of namespaces that Fission's Helm values should have."""

from controller.config import Mode
from controller.database.db import chunks
from controller.findings import HoldReason
from controller.fission.judges.routes import finding_of_winner
from controller.fission.routes.table import OverlapFilter, Table, as_live
from controller.fission.services import CORE
from controller.fission.workloads import FissionService
from controller.kube.kinds import decode
from controller.kube.objects import KubeNamespace
from controller.lifecycle import holds
from controller.models import ClusterObject, Namespace, Phase, Route
from controller.models.states import OBSERVED, OBSERVED_SERVED, WANTED
from nsdash.reading import nearby_routes
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.previews import FissionValues, TakenRoute


def of(queries: ScopedQueries) -> FissionValues:
    """The list keeps namespaces that Fission lists and nsdash never managed, since dropping them would stop their
    functions.
    """
    install, records = queries.install, Namespace.objects.filter(gone=False)
    existing = set(ClusterObject.objects.filter(kind=KubeNamespace.kind.name).values_list("name", flat=True))
    managed = set(records.filter(phase__in=WANTED).exclude(wanted_by=OBSERVED_SERVED).values_list("name", flat=True))
    # A tenant that is in its grace period, or that waits for a release, may yet come back, so it stays listed.
    still_served = records.filter(holds.having(HoldReason.STILL_SERVED))
    only_waits_for_this = still_served.exclude(holds.MANUAL).exclude(remove_at__gt=queries.now)
    gone_for_good = records.filter(phase__in=(Phase.REMOVING, Phase.REMOVED, Phase.TERMINATING))
    gone_for_good = gone_for_good.exclude(phase=Phase.REMOVED, wanted_by__in=OBSERVED)  # Never managed.
    leaving = {*only_waits_for_this.values_list("name", flat=True), *gone_for_good.values_list("name", flat=True)}
    needs_a_list = install.mode in (Mode.STATIC, Mode.UNKNOWN)
    default = default_namespace(queries)
    listed = set(install.listed_anywhere) - {default}
    wanted = ((listed & existing) - leaving | (managed if needs_a_list else set())) - {default}
    missing = sorted(wanted - set(install.listed))
    return FissionValues(
        found=install.found,
        mode=install.mode,
        namespaces=sorted(wanted),
        missing=missing,
        takes=_taken_routes(queries, missing),
        extra=sorted(listed - wanted),
        unmanaged=sorted(wanted - managed),
        stale=queries.is_stale,
    )


def _taken_routes(queries: ScopedQueries, names: list[str]) -> list[TakenRoute]:
    unserved = Route.objects.filter(live=False, problem="")
    rows = [route.as_row() for chunk in chunks(names) for route in unserved.filter(namespace__in=chunk)]
    if not rows:
        return []
    table, routes, taken = Table(), [as_live(row) for row in rows], []
    table.add([*routes, *map(as_live, nearby_routes.live(OverlapFilter(row.path for row in rows)))])
    for route, row in zip(routes, rows, strict=True):
        if losers := [each for each in table.losing_to(route) if each.namespace != row.namespace]:
            finding = finding_of_winner(row, min(losers, key=lambda each: each.partial), queries.install)
            taken.append(TakenRoute(**dict(queries.show_finding(finding)), namespace=row.namespace))
    return taken


def default_namespace(queries: ScopedQueries) -> str:
    """Fission's defaultNamespace. It must not be in the list too, or Fission's chart would create its Roles twice."""
    stored = ClusterObject.objects.filter(kind=FissionService.kind.name, namespace=queries.control_plane.namespace)
    services = [decode(FissionService, row.data) for row in stored]
    names = (each.env.get("FISSION_DEFAULT_NAMESPACE") for each in services if each.service in CORE)
    return next(filter(None, names), "default")
