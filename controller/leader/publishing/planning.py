"""Works out what must be written for each tenant, by comparing the database with the TenantStatus that is there."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from controller.basics.digests import digest
from controller.config import Strategy
from controller.fission.control_plane import ControlPlane
from controller.fission.objects import FissionTenant
from controller.kube.kinds import KubeObject
from controller.kube.objects import KubeNamespace
from controller.kube.paths import Manifest
from controller.leader.cache import Cache
from controller.lifecycle.verdicts import load_verdicts
from controller.models import Namespace, Phase, Published
from controller.models.states import MANAGED, WANTED
from controller.tenant_status.content import MOST_FINDINGS, Verdict, event_for, status_of
from controller.tenant_status.kinds import RESOURCE, TenantStatus, finding_keys

# Each is a verb and a resource. nsdash goes on without any of them.
Right = tuple[str, str]
CREATE: Right = ("create", RESOURCE)
PATCH: Right = ("patch", f"{RESOURCE}/status")
DELETE: Right = ("delete", RESOURCE)
SEND_EVENTS: Right = ("create", "events")


@dataclass
class Plan:
    """The writes that one namespace needs."""

    name: str
    uid: str  # Of its record, or "" if it has none.
    seen: TenantStatus | None
    status: Manifest | None = None  # The object is created first if there is none.
    delete: bool = False
    events: list[Manifest] = field(default_factory=list)
    already_sent: list[str] = field(default_factory=list)  # The names of the Events of its other open findings.

    @property
    def requests(self) -> int:
        for_status = 0 if self.status is None else 1 if self.seen else 2
        return for_status + 2 * self.delete + len(self.events)

    @property
    def news(self) -> Hashable:
        """What has changed, without saying where. Tenants with the same news share a lane of the queue."""
        before = self.seen.findings if self.seen else {}
        after = before if self.status is None else finding_keys(self.status)
        opened = {reason for key, reason in after.items() if key not in before}
        opened.update(event["reason"] for event in self.events)
        ended = {reason for key, reason in before.items() if key not in after}
        return self.status["phase"] if self.status else "", frozenset(opened), frozenset(ended)


class Planner:
    def __init__(self, cache: Cache, watched: Iterable[type[KubeObject]]) -> None:
        self._cache = cache
        # The cache files these two under their tenant, but they are cluster-scoped, so a tenant has no Events of them.
        self._kinds = [each for each in watched if each not in (KubeNamespace, FissionTenant)]

    def plans(
        self,
        names: Collection[str],
        seen: Mapping[str, TenantStatus],
        plane: ControlPlane,
        unavailable: Collection[Right],
        now: datetime,
    ) -> list[Plan]:
        """Return a plan for each namespace. It leaves out the writes that need one of the `unavailable` rights."""
        records = {record.name: record for record in Namespace.objects.filter(name__in=names, gone=False)}
        verdicts = load_verdicts(list(records.values()), plane)
        published = Published.objects.in_bulk(list(verdicts))
        plans = []
        for name in names:
            record = records.get(name)
            plan = Plan(name, record.uid if record else "", seen.get(name))
            plans.append(plan)
            if record is None and PATCH not in unavailable:
                _plan_without_a_tenant(plan, now)
            elif record and not (record.paused or _awaits_its_first_round(record)):
                before = published.get(record.uid) or Published()
                if PATCH not in unavailable:
                    _plan_status(plan, record, verdicts[record.uid], before, unavailable, now)
                if SEND_EVENTS not in unavailable:
                    self._plan_events(plan, record, verdicts[record.uid], before)
        return plans

    def _plan_events(self, plan: Plan, record: Namespace, verdict: Verdict, before: Published) -> None:
        """Only the newest findings get an Event, so a tenant with hundreds of them causes a bounded number."""
        if record.phase not in MANAGED:
            return
        newest = sorted(verdict.findings, key=lambda each: (-each.since.timestamp(), each.severity, each.object))
        for finding in newest[:MOST_FINDINGS]:
            if subject := self._find(record.name, finding.object):
                event = event_for(finding, subject)
                if event["metadata"]["name"] in before.events:
                    plan.already_sent.append(event["metadata"]["name"])
                else:
                    plan.events.append(event)

    def _find(self, namespace: str, title: str) -> KubeObject | None:
        api_kind, _, name = title.partition("/")
        found = (self._cache.get(each, namespace, name) for each in self._kinds if each.kind.api_kind == api_kind)
        return next(filter(None, found), None)


def _awaits_its_first_round(record: Namespace) -> bool:
    """Most new tenants are active a moment later, so writing `pending` first would only add to a burst."""
    return record.phase == Phase.PENDING and not record.judged_generation


def _plan_status(
    plan: Plan, record: Namespace, verdict: Verdict, before: Published, unavailable: Collection[Right], now: datetime
) -> None:
    seen = plan.seen
    if seen is None:
        is_repaired = record.phase in WANTED or (record.phase == Phase.LEAVING and bool(record.holds))
        if is_repaired and CREATE not in unavailable:
            plan.status = status_of(verdict, TenantStatus(), now)
        return
    # An object that is also in Git is not nsdash's to delete, even if nsdash happened to create it first.
    is_ours = (seen.ours or seen.uid == before.status_uid) and not seen.applied
    is_offboarded = record.phase == Phase.REMOVED and record.removed_by == Strategy.DISPATCH_REMOVE
    if is_ours and is_offboarded and not seen.deleting and DELETE not in unavailable:
        plan.delete = True
    elif record.phase == Phase.REMOVED and not record.was_ever_managed:
        _plan_without_a_tenant(plan, now)
    else:
        _set_if_different(plan, status_of(verdict, seen, now), seen)


def _plan_without_a_tenant(plan: Plan, now: datetime) -> None:
    """An empty object is left alone. One that an earlier database wrote must not go on saying Ready."""
    if plan.seen and plan.seen.conditions:
        _set_if_different(plan, status_of(Verdict(), plan.seen, now), plan.seen)


def _set_if_different(plan: Plan, status: Manifest, seen: TenantStatus) -> None:
    if digest(status) != seen.status_hash:
        plan.status = status
