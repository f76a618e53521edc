from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db.models import Case, F, QuerySet, Value, When
from django.http import HttpRequest
from django.utils import timezone

from controller import findings
from controller.fission.control_plane import ControlPlane, from_bits
from controller.fission.install import Install
from controller.fission.names import ServiceName
from controller.fission.view import TenantView
from controller.kube.objects import KubeNamespace
from controller.lifecycle.snapshots import load_snapshots
from controller.models import Cluster, Event, Health, Namespace, StoredFinding
from controller.models.records import Pausable, depending_on
from controller.models.states import MANAGED
from nsdash.access.guard import principal_of
from nsdash.access.principal import Principal
from nsdash.reading import staleness
from nsdash.rows import Row, fix_fields


class Lens:
    """The fleet as one principal sees it at one moment."""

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
    def stale(self) -> str:
        return staleness.reason(self.cluster, self.now, limited=self.principal.limited)

    @cached_property
    def install(self) -> Install:
        return Install.from_stored(self.cluster.install)

    @cached_property
    def control_plane(self) -> ControlPlane:
        return ControlPlane.from_stored(self.cluster.control_plane)

    @property
    def namespaces(self) -> QuerySet[Namespace]:
        return self.principal.visible(Namespace.objects.all())

    @property
    def events(self) -> QuerySet[Event]:
        return self.principal.visible(Event.objects.order_by("-id"))

    def newest(self, name: str) -> Namespace | None:
        return self.namespaces.filter(name=name).order_by("gone", "-first_seen").first()

    def view_of(self, name: str) -> TenantView | None:
        """What the judges would see of a namespace, managed or not. None if it is hidden or does not exist."""
        if not self.principal.sees(name=name):
            return None
        [view] = load_snapshots([Namespace(name=name)], self.cluster, settings.CONTROLLER, self.now)
        return view if view.get(KubeNamespace, name) else None

    def finding(self, finding: StoredFinding | findings.Finding) -> Row:
        hidden = finding.other and not self.principal.sees(name=finding.other)
        message = finding.redacted if hidden else finding.message
        fix = finding.whole_fix if isinstance(finding, StoredFinding) else findings.Fix.of(finding.fix)
        return fields(finding, ("severity", "reason", "object")) | {"message": message} | fix_fields(fix)

    # An outage of Fission is stored once, and not with each tenant. So it enters their health here.

    def outage(self, service: ServiceName) -> Row:
        return self.finding(self.control_plane.outage(service)) | {"since": self.control_plane.down_since(service)}

    def outages_of(self, record: Namespace) -> list[ServiceName]:
        if record.phase not in MANAGED:
            return []
        return [name for name in from_bits(record.depends_on) if self.control_plane.is_down(name)]

    def health(self, record: Namespace) -> str:
        if self.stale:
            return Health.UNKNOWN
        return Health.ERROR if self.outages_of(record) else record.health

    def with_health(self, records: QuerySet[Namespace]) -> QuerySet[Any]:
        """`health` in SQL, as `shown_health`."""
        if self.stale:
            return records.annotate(shown_health=Value(Health.UNKNOWN.value))
        if down := self.control_plane.down:
            hit = When(depending_on(down), then=Value(Health.ERROR.value))
            return records.annotate(shown_health=Case(hit, default=F("health")))
        return records.annotate(shown_health=F("health"))


def cluster_name(cluster: Cluster) -> str:
    """A pod has no context, and nothing in a cluster says what people call it."""
    return settings.CONTROLLER.cluster_name or cluster.context or "this cluster"


def pause_of(holder: Pausable) -> Row | None:
    if not holder.paused:
        return None
    return {"by": holder.paused_by, "reason": holder.pause_reason, "until": holder.paused_until}


def fields(source: object, names: Iterable[str]) -> Row:
    return {name: getattr(source, name) for name in names}


def lens_of(request: HttpRequest) -> Lens:
    """For a request that is known to be signed in."""
    principal = principal_of(request)
    assert principal
    return Lens(principal)
