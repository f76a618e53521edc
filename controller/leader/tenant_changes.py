"""Records what tenants change and delete among Fission's objects, and among the ConfigMaps and Secrets those name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from controller.database import signals
from controller.fission import changes
from controller.fission.chains import used_by
from controller.fission.objects import Function, HTTPTrigger
from controller.fission.related_objects import ConfigMapName, SecretName
from controller.fission.versions import FunctionVersion
from controller.kube.kinds import Availability, KubeObject, decode
from controller.leader import former_routes
from controller.leader.cache import Cache, Delta
from controller.models import Namespace, history
from controller.models.history import EventReason, NewEvent
from controller.models.states import MANAGED

_SETTINGS_KINDS = {each.kind.name: each for each in (ConfigMapName, SecretName)}
_UNWATCHED = " nsdash was not watching, so it may have been earlier."


def record(deltas: Sequence[Delta], lists: Mapping[str, Availability], cache: Cache, now: datetime) -> None:
    """Record the changes. Call this in the transaction that stores the deltas, before their routes are stored."""
    edits, settings = defaultdict(list), defaultdict(list)
    for delta in deltas:
        # The objects of a kind that nsdash may no longer read only look deleted.
        if not delta.before or lists.get(delta.kind) == Availability.UNREADABLE:
            continue
        if delta.kind in changes.JOURNALED_KINDS:
            edits[delta.namespace].append(_Edit(delta, now, late=delta.kind in lists))
        elif delta.kind in _SETTINGS_KINDS:
            settings[delta.namespace].append(delta)

    events = []
    tenants = Namespace.objects.filter(name__in={*edits, *settings}, phase__in=MANAGED)
    for uid, name, phase in tenants.values_list("uid", "name", "phase"):
        namespace = cache.namespace(name)
        if not namespace or namespace.uid != uid or namespace.deleting:
            continue
        own = [edit for edit in edits[name] if not former_routes.predates(edit.old, namespace)]
        events += [event for edit in own if (event := edit.event(uid, now))]
        if of_settings := list(_settings_events(uid, namespace, settings[name], lists, cache, now)):
            events += of_settings
            signals.notify_browsers([signals.Hint(uid, name, phase)])  # No round follows an edit of these.
    history.record(events)

    for name, its_edits in edits.items():
        given_up = [
            former_routes.GivenUp(edit.old, edit.new is None, edit.manager)
            for edit in its_edits
            if edit.gives_up_a_route
        ]
        if given_up:
            former_routes.keep(name, cache.namespace(name), given_up, now)


def only_edits_settings(delta: Delta) -> bool:
    """True if a ConfigMap or a Secret was edited. That concerns the history, and no judge."""
    kind = _SETTINGS_KINDS.get(delta.kind)
    if not (kind and delta.before and delta.data):
        return False
    old, new = decode(kind, delta.before), decode(kind, delta.data)
    return replace(old, resource_version=new.resource_version) == new


def _settings_events(
    uid: str, namespace: KubeObject, deltas: list[Delta], lists: Mapping[str, Availability], cache: Cache, now: datetime
) -> Iterator[NewEvent]:
    """The events for the ConfigMaps and Secrets that a function names."""
    if not deltas:
        return
    functions = [*cache.all(Function, namespace.name), *cache.all(FunctionVersion, namespace.name)]
    named = {title for function in functions for title in used_by(function)}
    for delta in deltas:
        kind = _SETTINGS_KINDS[delta.kind]
        old, new = decode(kind, delta.before or ""), decode(kind, delta.data) if delta.data else None
        if old.title not in named or former_routes.predates(old, namespace):
            continue
        if new is None:
            reason, what = EventReason.OBJECT_DELETED, "deleted"
        elif new.uid != old.uid:
            reason, what = EventReason.OBJECT_DELETED, "deleted, and created again"
        elif old.resource_version not in ("", new.resource_version):  # An earlier release stored none.
            reason, what = EventReason.OBJECT_CHANGED, "changed. nsdash does not read its content"
        else:
            continue
        late = delta.kind in lists
        data: dict[str, Any] = {"object": old.title, "manager": None, "changes": [], "late": late}
        yield NewEvent(uid, now, reason, f"{old.title} was {what}.{_UNWATCHED if late else ''}", data)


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
            self._differences = changes.differences(self.old, self.new)
            self.manager = changes.author(self.old, self.new, self._differences, now)

    @property
    def gives_up_a_route(self) -> bool:
        return isinstance(self.old, HTTPTrigger) and _requests(self.old) != _requests(self.new)

    def event(self, uid: str, now: datetime) -> NewEvent | None:
        title, by = self.old.title, f" by {self.manager}" if self.manager else ""
        details = "; ".join(map(str, self._differences))
        if self.new is None:
            had = "; ".join(f"{each.field} {each.old}" for each in self._lost_fields())
            reason, message = EventReason.OBJECT_DELETED, f"{title} was deleted" + (f". It had {had}" if had else "")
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

    def _lost_fields(self) -> list[changes.Difference]:
        return [changes.Difference(field, old, "") for field, old in changes.spec_of(self.old).items() if old]

    def _data(self) -> dict[str, Any]:
        differences = self._lost_fields() if self.new is None else self._differences
        return {
            "object": self.old.title,
            "manager": self.manager or None,
            "changes": [each._asdict() for each in differences],
            "late": self._late,
        }


def _requests(trigger: KubeObject | None) -> object:
    return (trigger.host, trigger.path, trigger.prefix, trigger.methods) if isinstance(trigger, HTTPTrigger) else None
