from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from controller import findings
from controller.fission.install import Install
from controller.models import Cluster, Event, Finding, Health, Namespace
from controller.models.records import Pausable
from nsdash.access.principal import Principal
from nsdash.reading import staleness

Row = dict[str, Any]


class Lens:
    """The fleet as one principal sees it at one moment."""

    def __init__(self, principal: Principal) -> None:
        self.principal = principal
        self.now = timezone.now()

    @cached_property
    def cluster(self) -> Cluster:
        return Cluster.load()

    @cached_property
    def stale(self) -> str:
        return staleness.reason(self.cluster, self.now, limited=self.principal.limited)

    @cached_property
    def install(self) -> Install:
        return Install.from_stored(self.cluster.install)

    @property
    def namespaces(self) -> QuerySet[Namespace]:
        return self.principal.visible(Namespace.objects.all())

    @property
    def events(self) -> QuerySet[Event]:
        return self.principal.visible(Event.objects.order_by("-id"))

    def newest(self, name: str) -> Namespace | None:
        return self.namespaces.filter(name=name).order_by("gone", "-first_seen").first()

    def finding(self, finding: Finding | findings.Finding) -> Row:
        hidden = finding.other and not self.principal.sees(name=finding.other)
        message = finding.redacted if hidden else finding.message
        fix = finding.whole_fix if isinstance(finding, Finding) else findings.Fix.of(finding.fix)
        return fields(finding, ("severity", "reason", "object")) | {"message": message} | fix_fields(fix)

    def health(self, stored: str) -> str:
        return Health.UNKNOWN if self.stale else stored


def pause_of(holder: Pausable) -> Row | None:
    if not holder.paused:
        return None
    return {"by": holder.paused_by, "reason": holder.pause_reason, "until": holder.paused_until}


def fix_fields(fix: findings.Fix) -> Row:
    return {"fix": str(fix), "advice": fix.advice, "command": fix.command}


def fields(source: object, names: Iterable[str]) -> Row:
    return {name: getattr(source, name) for name in names}
