"""`ScopedQueries`, the starting point of every query that is made for an account or a token."""

from functools import cached_property
from typing import Any, cast

from django.conf import settings
from django.db.models import Case, F, QuerySet, Value, When
from django.http import HttpRequest
from django.utils import timezone

from controller.findings import Finding, Severity
from controller.fission.control_plane import ControlPlane, from_bits
from controller.fission.install import Install
from controller.fission.services import ServiceName
from controller.fission.view import TenantView
from controller.kube.objects import KubeNamespace
from controller.lifecycle.snapshots import load_snapshots
from controller.models import Cluster, ClusterObject, Event, Health, Namespace, StoredFinding
from controller.models.records import Pausable, depending_on
from controller.models.states import MANAGED
from nsdash.access.authentication import principal_of
from nsdash.access.principal import Principal
from nsdash.reading import staleness
from nsdash.schemas.common import Pause
from nsdash.schemas.findings import ShownFinding


class ScopedQueries:
    """The database as one principal may see it. Make one for each request, since it caches the cluster's row."""

    def __init__(self, principal: Principal) -> None:
        self.principal = principal
        self.now = timezone.now()

    @cached_property
    def cluster(self) -> Cluster:
        return Cluster.load()

    @property
    def cluster_name(self) -> str:
        return cluster_name(self.cluster)

    @cached_property
    def stale_reason(self) -> str:
        """Why the stored state cannot be trusted, or "" if it can."""
        return staleness.reason(self.cluster, self.now, limited=self.principal.limited)

    @property
    def is_stale(self) -> bool:
        return bool(self.stale_reason)

    @property
    def traffic_problem(self) -> str:
        """Why the stored counts of requests cannot be trusted, or "" if they can."""
        return self.cluster.traffic_problem or self.stale_reason

    @cached_property
    def install(self) -> Install:
        return Install.from_stored(self.cluster.install)

    @cached_property
    def control_plane(self) -> ControlPlane:
        return ControlPlane.from_stored(self.cluster.control_plane)

    @property
    def namespaces(self) -> QuerySet[Any]:
        """The `Namespace` records that the principal may see, each annotated with `shown_health`."""
        return self.with_health(self.principal.visible(Namespace.objects.all()))

    @property
    def events(self) -> QuerySet[Event]:
        """The history that the principal may see, newest first."""
        return self.principal.visible(Event.objects.order_by("-id"))

    def newest(self, name: str) -> Namespace | None:
        """The record of the namespace that has this name now or, if none does, of the last one that had it."""
        return self.namespaces.filter(name=name).order_by("gone", "-first_seen").first()

    def is_superseded(self, record: Namespace) -> bool:
        """True if the record's namespace was deleted, and one that the principal may see has its name now."""
        if not record.gone or not self.principal.sees(name=record.name):
            return False
        return ClusterObject.objects.filter(namespace=record.name, kind=KubeNamespace.kind.name).exists()

    def view_of(self, name: str) -> TenantView | None:
        """What the judges would see of a namespace, managed or not. None if it is hidden or does not exist."""
        if not self.principal.sees(name=name):
            return None
        [view] = load_snapshots([Namespace(name=name)], self.cluster, settings.CONTROLLER, self.now)
        return view if view.get(KubeNamespace, name) else None

    def show_finding(self, finding: Finding | StoredFinding) -> ShownFinding:
        """The finding for this principal, whose message names another tenant only if the principal may see that."""
        if isinstance(finding, StoredFinding):
            finding = from_stored(finding)
        return ShownFinding.of(finding, redact=bool(finding.other) and not self.principal.sees(name=finding.other))

    def outages_of(self, record: Namespace) -> list[ServiceName]:
        """Those of Fission's services that this tenant depends on, and that are down."""
        if record.phase not in MANAGED:
            return []
        return [name for name in from_bits(record.depends_on) if self.control_plane.is_down(name)]

    def with_health(self, records: QuerySet[Namespace]) -> QuerySet[Any]:
        """Annotate `shown_health`, which is the health that every page, answer and metric shows.

        The column `health` covers only the tenant's own findings. Staleness and outages of Fission are stored once
        for the whole cluster, so they are added here. It is done in SQL so that lists can filter and sort by it.
        """
        if self.is_stale:
            return records.annotate(shown_health=Value(Health.UNKNOWN.value))
        if down := self.control_plane.down:
            affected = When(depending_on(down), then=Value(Health.ERROR.value))
            return records.annotate(shown_health=Case(affected, default=F("health")))
        return records.annotate(shown_health=F("health"))


def queries_for(request: HttpRequest) -> ScopedQueries:
    """The caller must have authenticated the request already."""
    principal = principal_of(request)
    assert principal
    return ScopedQueries(principal)


def from_stored(stored: StoredFinding) -> Finding:
    severity = cast(Severity, stored.severity)
    return Finding(
        severity, stored.reason, stored.object, stored.message, stored.whole_fix, stored.other, stored.redacted
    )


def cluster_name(cluster: Cluster) -> str:
    """The setting, or else the kubeconfig's context. In a pod there is no context, and a cluster has no own name."""
    return settings.CONTROLLER.cluster_name or cluster.context or "this cluster"


def pause_of(paused: Pausable) -> Pause | None:
    if not paused.paused:
        return None
    return Pause(by=paused.paused_by, reason=paused.pause_reason, until=paused.paused_until)
