"""Stores findings with the time each began, and records in the history and the log when one opens or resolves.

A finding is identified by its tenant, severity, reason and object. Its message may change, as when a pod
is replaced, and so may the component that reports it, as when a function gets another executor.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from django.db import transaction

from controller import findings
from controller.basics.text import headline, short_list
from controller.fission.control_plane import ControlPlane
from controller.kube.kinds import Availability
from controller.models import Cluster, Namespace, StoredFinding
from controller.models.history import EventReason, NewEvent

log = logging.getLogger(__name__)

MOST_OBJECTS = 20

ByComponent = Mapping[str, Sequence[findings.Finding]]


class FindingKey(NamedTuple):
    severity: str
    reason: str
    object: str

    @classmethod
    def of(cls, finding: findings.Finding) -> "FindingKey":
        return cls(finding.severity, finding.reason, finding.object)


class _Stored(NamedTuple):
    component: str
    key: FindingKey
    since: datetime


def replace(
    found: Mapping[Namespace, ByComponent],
    now: datetime,
    *,
    clear_others: bool = False,
    unjudged: Collection[tuple[str, str]] = (),
    ignored: Collection[tuple[str, FindingKey]] = (),
) -> list[NewEvent]:
    """Replace these components' stored findings, and return the history events.

    With `clear_others`, the findings of the tenant's other components are deleted too, as no longer checked.
    `unjudged` holds the namespace's UID and the name of each component that failed before it could judge. The findings
    that such a component had are not over, but no longer checked. Nor are those in `ignored` over.
    """
    stored = _load(found)
    how_it_ended = partial(_how_it_ended, cluster=Cluster.load() if stored else Cluster(), now=now)
    rows: list[StoredFinding] = []
    history: list[NewEvent] = []
    outdated: defaultdict[str, set[str]] = defaultdict(set)
    for record, by_component in found.items():
        before = stored[record.uid]
        staying = [] if clear_others else [each for each in before if each.component not in by_component]
        for component in {each.component for each in before} - {each.component for each in staying}:
            outdated[component].add(record.uid)

        began = {each.key: each.since for each in before}
        present = {FindingKey.of(each): each for reported in by_component.values() for each in reported}
        for component, reported in by_component.items():
            rows += _rows(record.uid, component, reported, began, now)
        ended = began.keys() - present.keys() - {each.key for each in staying}
        unchecked = {each.key for each in before if clear_others or (record.uid, each.component) in unjudged}
        now_ignored = {key for key in ended if (record.uid, key) in ignored}
        events = [
            *_resolved(record, sorted(ended & unchecked), began, now, lambda _: "is no longer checked"),
            *_resolved(record, sorted(now_ignored), began, now, lambda _: "is now ignored, by annotation"),
            *_resolved(record, sorted(ended - unchecked - now_ignored), began, now, how_it_ended),
            *_opened(record, {key: each for key, each in present.items() if key not in began}, now),
        ]
        if events:
            transaction.on_commit(partial(_log, record.name, events))
        history += events
    for component, uids in outdated.items():
        StoredFinding.objects.filter(component=component, namespace__in=uids).delete()
    StoredFinding.objects.bulk_create(rows)
    return history


def _load(records: Collection[Namespace]) -> defaultdict[str, list[_Stored]]:
    stored = defaultdict(list)
    if records:
        rows = StoredFinding.objects.filter(namespace__in=[record.uid for record in records])
        for uid, component, since, *key in rows.values_list("namespace", "component", "since", *FindingKey._fields):
            stored[uid].append(_Stored(component, FindingKey(*key), since))
    return stored


def _rows(
    uid: str, component: str, found: Iterable[findings.Finding], began: Mapping[FindingKey, datetime], now: datetime
) -> Iterator[StoredFinding]:
    causes = set()
    for finding in found:
        cause, fix = (finding.reason, finding.severity), findings.Fix.of(finding.fix)
        yield StoredFinding(
            namespace_id=uid,
            component=component,
            severity=finding.severity,
            reason=finding.reason,
            object=finding.object,
            message=finding.message,
            fix=str(fix),
            command=fix.command,
            other=finding.other,
            redacted=finding.redacted,
            first_of_cause=cause not in causes,
            since=began.get(FindingKey.of(finding), now),
        )
        causes.add(cause)


def _opened(record: Namespace, new: Mapping[FindingKey, findings.Finding], now: datetime) -> Iterator[NewEvent]:
    for group in _by_cause(new):
        example = new[group[0]]
        # History names no other tenant, and keeps no build log.
        summary = headline(example.redacted if example.other not in ("", record.name) else example.message)
        title = _title(group)
        message = f"{title}: {summary}" if len(group) == 1 else f"{title}. The first: {summary}"
        yield NewEvent(record.uid, now, EventReason.FINDING_OPENED, message, _data(group), topic=title)


def _resolved(
    record: Namespace,
    ended: list[FindingKey],
    began: Mapping[FindingKey, datetime],
    now: datetime,
    how_it_ended: Callable[[str], str],
) -> Iterator[NewEvent]:
    """Yield the events for findings that ended. `how_it_ended` words that for a reason."""
    for group in _by_cause(ended):
        title = _title(group)
        message = f"{title} {how_it_ended(group[0].reason)}."
        data = _data(group) | {"since": min(began[each] for each in group)}
        yield NewEvent(record.uid, now, EventReason.FINDING_RESOLVED, message, data, topic=title)


def _how_it_ended(reason: str, cluster: Cluster, now: datetime) -> str:
    if reason in ControlPlane.from_stored(cluster.control_plane).hidden_reasons(now.timestamp()):
        return "is over, or is only hidden by an outage of Fission"
    if unreadable := [kind for kind, state in cluster.availability.items() if state == Availability.UNREADABLE]:
        return f"is over, or is only hidden, since nsdash cannot read {short_list(unreadable)}"
    return "is over"


def _by_cause(keys: Iterable[FindingKey]) -> Iterable[list[FindingKey]]:
    """Group by severity and reason, so that a lost Package that breaks 500 functions makes one event."""
    groups = defaultdict(list)
    for key in keys:
        groups[key.severity, key.reason].append(key)
    return groups.values()


def _title(group: Sequence[FindingKey]) -> str:
    return f"{group[0].reason} ({group[0].severity}) on {short_list(each.object for each in group)}"


def _data(group: Sequence[FindingKey]) -> dict[str, Any]:
    return group[0]._asdict() | {"objects": [each.object for each in group[:MOST_OBJECTS]], "count": len(group)}


def _log(name: str, events: Iterable[NewEvent]) -> None:
    for event in events:
        extra = {"namespace": name, "event": event.reason, **{key: event.data[key] for key in FindingKey._fields}}
        log.info("%s in %s: %s", event.reason, name, event.message, extra=extra)
