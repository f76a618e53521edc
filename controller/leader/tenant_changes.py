"""Records what tenants change and delete among Fission's objects, and the URLs that their triggers gave up."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from controller.basics.digests import digest
from controller.basics.text import pluralize
from controller.database.db import upsert
from controller.fission import changes
from controller.fission.objects import HTTPTrigger
from controller.kube.kinds import Availability, KubeObject, decode
from controller.leader.cache import Cache, Delta
from controller.models import FormerRoute, Namespace, Route, history
from controller.models.history import EventReason, NewEvent
from controller.models.states import MANAGED

MOST_AT_ONCE = 25  # Events for one tenant. One more event counts the rest.
MOST_FORMER_ROUTES = 200  # For each tenant.
_UNWATCHED = " nsdash was not watching, so it may have been earlier."


def record(deltas: Sequence[Delta], lists: Mapping[str, Availability], cache: Cache, now: datetime) -> None:
    """Record the changes. Call this in the transaction that stores the deltas, before their routes are stored."""
    by_tenant = defaultdict(list)
    for delta in deltas:
        # The objects of a kind that nsdash may no longer read only look deleted.
        if delta.before and delta.kind in changes.JOURNALED_KINDS and lists.get(delta.kind) != Availability.UNREADABLE:
            by_tenant[delta.namespace].append(delta)
    if not by_tenant:
        return
    events = []
    for name, uid in Namespace.objects.filter(name__in=by_tenant, phase__in=MANAGED).values_list("name", "uid"):
        namespace = cache.namespace(name)
        if namespace and namespace.uid == uid and not namespace.deleting:
            edits = [_Edit(delta, now, late=delta.kind in lists) for delta in by_tenant[name]]
            events += _bounded([event for edit in edits if (event := edit.event(uid, now))])
            _keep_former_routes(uid, name, [edit for edit in edits if edit.gives_up_a_route], now)
    history.record(events)


class _Edit:
    """A change to an existing object, or its deletion."""

    def __init__(self, delta: Delta, now: datetime, *, late: bool) -> None:
        kind = changes.JOURNALED_KINDS[delta.kind]
        self.old = decode(kind, delta.before or "")
        self.new = decode(kind, delta.data) if delta.data else None
        self._late = late
        self._differences: list[changes.Difference] = []
        self.manager = ""
        # After a gap in the watch, an object of the same name may be that of a new namespace, and of another team.
        if self.new and not (late and self.new.uid != self.old.uid):
            if self.old.spec_generation:  # A projection without it has too few fields to compare.
                self._differences = changes.differences(self.old, self.new)
            self.manager = changes.author(self.old, self.new, self._differences, now)

    @property
    def gives_up_a_route(self) -> bool:
        return isinstance(self.old, HTTPTrigger) and _requests(self.old) != _requests(self.new)

    def event(self, uid: str, now: datetime) -> NewEvent | None:
        title, by = self.old.title, f" by {self.manager}" if self.manager else ""
        details = "; ".join(map(str, self._differences))
        if self.new is None:
            reason, message = EventReason.OBJECT_DELETED, f"{title} was deleted"
        elif self.new.uid != self.old.uid:
            reason, message = EventReason.OBJECT_DELETED, f"{title} was deleted, and created again{by}"
        elif details:
            reason, message = EventReason.OBJECT_CHANGED, f"{title} was changed{by}"
        elif self.old.spec_generation and changes.spec_changed(self.old, self.new):
            reason = EventReason.OBJECT_CHANGED
            message = f"{title} was changed{by}, in fields that nsdash does not keep"
        else:
            return None
        message += f": {details}." if details else "."
        return NewEvent(uid, now, reason, message + (_UNWATCHED if self._late else ""), self._data())

    def _data(self) -> dict[str, Any]:
        differences = self._differences
        if self.new is None:
            differences = [
                changes.Difference(field, old, "") for field, old in changes.spec_of(self.old).items() if old
            ]
        return {
            "object": self.old.title,
            "manager": self.manager or None,
            "changes": [each._asdict() for each in differences],
            "late": self._late,
        }


def _requests(trigger: KubeObject | None) -> object:
    return (trigger.host, trigger.path, trigger.prefix, trigger.methods) if isinstance(trigger, HTTPTrigger) else None


def _bounded(events: list[NewEvent]) -> list[NewEvent]:
    kept, rest = events[:MOST_AT_ONCE], events[MOST_AT_ONCE:]
    for reason, verb in ((EventReason.OBJECT_CHANGED, "changed"), (EventReason.OBJECT_DELETED, "deleted")):
        if more := [event for event in rest if event.reason == reason]:
            message = f"Also {verb} at the same time: {pluralize(len(more), 'more object')}."
            kept.append(NewEvent(more[0].uid, more[0].at, reason, message, {"count": len(more)}))
    return kept


def _keep_former_routes(uid: str, namespace: str, edits: list[_Edit], now: datetime) -> None:
    by_name = {edit.old.name: edit for edit in edits[-MOST_FORMER_ROUTES:]}
    if not by_name:
        return
    rows = [
        FormerRoute(
            namespace_id=uid,
            key=digest([route.trigger, route.host, route.path, route.prefix, route.methods]),
            bucket=route.bucket,
            row=asdict(route.as_row()),
            at=now,
            deleted=by_name[route.trigger].new is None,
            manager=by_name[route.trigger].manager,
        )
        for route in Route.objects.filter(namespace=namespace, trigger__in=by_name, live=True)
        if route.partial or not route.winner_trigger  # A fully shadowed route had no requests to give up.
    ]
    upsert(rows, "namespace", "key")
    oldest = FormerRoute.objects.filter(namespace=uid).order_by("-at", "-pk").values("pk")[MOST_FORMER_ROUTES:]
    FormerRoute.objects.filter(pk__in=oldest).delete()
