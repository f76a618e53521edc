"""Namespaces: many as rows, or one in full."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from django.conf import settings

from controller.components.profiles import NAME as PROFILES
from controller.contract.ownership import Removal
from controller.findings import Reason
from controller.fission.control_plane import FISSION_ITSELF, ServiceState, from_bits
from controller.fission.judges import termination
from controller.fission.judges.verdicts import FunctionState
from controller.fission.names import ServiceName
from controller.kube.kinds import decode
from controller.kube.objects import KubeNamespace
from controller.lifecycle import holds
from controller.models import ClusterObject, ComponentStatus, Namespace, Phase, StoredFinding
from controller.models.states import MANAGED
from nsdash.reading import activity, components, profiles, unchecked
from nsdash.reading.lens import Lens, fields, pause_of
from nsdash.rows import Row, fix_fields

_ROW = ("name", "uid", "owner", "gone", "phase", "phase_since", "served", "generation", "observed_generation")


def rows(lens: Lens, records: Sequence[Namespace]) -> list[Row]:
    reasons: dict[str, list[str]] = {
        record.uid: [Reason.FISSION_UNAVAILABLE] if lens.outages_of(record) else [] for record in records
    }
    causes = StoredFinding.objects.filter(namespace__in=[record.uid for record in records]).exclude(first=False)
    for _, reason, uid in sorted(causes.values_list("severity", "reason", "namespace")):
        reasons[uid].append(reason)
    return [_row(lens, record) | {"reasons": list(dict.fromkeys(reasons[record.uid]))} for record in records]


def detail(lens: Lens, record: Namespace) -> Row:
    statuses = sorted(components.with_verdict(lens, record.statuses.all()), key=lambda status: status.component)
    outages = lens.outages_of(record)
    findings = [lens.outage(name) | {"component": FISSION_ITSELF} for name in outages]
    stored = record.findings.order_by("severity", "component", "id")
    findings += [lens.finding(each) | fields(each, ("component", "since")) for each in stored]
    deleting = _being_deleted(record)
    if deleting and record.phase == Phase.REMOVED and (blocked := termination.judge_termination(deleting)):
        since = datetime.fromtimestamp(deleting.deleting, UTC)
        findings.append(lens.finding(blocked) | {"component": "", "since": since})  # A removed record stores none.
    return _row(lens, record) | {
        "reasons": list(dict.fromkeys(finding["reason"] for finding in findings)),
        "components": [_component(status, outages) for status in statuses],
        "findings": activity.with_changes(lens, record, findings),
        "unchecked": unchecked.of_tenant(lens, record, statuses) if record.phase in MANAGED else [],
        "functions": functions(statuses, outages),
        "triggers": _listed(statuses, "fission.triggers", "triggers"),
        "builds": [
            build | {"updated": datetime.fromtimestamp(build["updated"], UTC)}
            for build in _listed(statuses, "buildermgr.", "builds")
        ],
        "profiles": [_profile(each) for each in _listed(statuses, PROFILES, "profiles")],
        "quotas": profiles.quotas(record.name) if record.phase in MANAGED else [],
        "waits_for_fission": [
            name for name in from_bits(record.depends_on) if lens.control_plane.state(name) == ServiceState.RESTARTING
        ],
        "termination": _termination(lens, deleting) if deleting else None,
        "left_for_pods": _left_for_pods(record),
        "stale": bool(lens.stale),
    }


def functions(statuses: Iterable[ComponentStatus], outages: list[ServiceName]) -> list[Row]:
    return [_during(outages, each) for each in _listed(statuses, "executor.", "functions")]


def _listed(statuses: Iterable[ComponentStatus], family: str, what: str) -> list[Row]:
    found = [row for s in statuses if s.component.startswith(family) for row in (s.details or {}).get(what, ())]
    return sorted(found, key=lambda row: row["name"])


def _profile(stored: Row) -> Row:
    objects = [{"object": title, "state": state} for title, state in stored["objects"].items()]
    return {"name": stored["name"], "state": stored["state"], "objects": objects}


def _during(outages: list[ServiceName], function: Row) -> Row:
    """A function that has no pod yet cannot get one without the executor."""
    if ServiceName.EXECUTOR in outages and function["state"] in (FunctionState.IDLE, FunctionState.STARTING):
        return function | {"state": FunctionState.BROKEN, "message": "Fission's executor is down."}
    return function


def _row(lens: Lens, record: Namespace) -> Row:
    shown = [hold_row(hold, [record]) for hold in holds.of(record)]
    return fields(record, _ROW) | {
        "health": lens.health(record),
        "pause": pause_of(record),
        "remove_at": record.remove_at,
        "hold": shown[0] | {"message": holds.in_words(record)} if shown else None,
        "holds": shown,
    }


def hold_row(hold: holds.Hold, records: Sequence[Namespace]) -> Row:
    """With the way to cancel it in all of these."""
    leaving = [record.name for record in records if record.phase == Phase.LEAVING]
    return asdict(hold) | fix_fields(holds.how_to_cancel(hold.reason, leaving, settings.CONTROLLER))


def _left_for_pods(record: Namespace) -> list[str]:
    if record.phase != Phase.REMOVED:
        return []
    return sorted(map(str, record.owned_objects.filter(removal=Removal.AFTER_PODS)))


def _component(status: ComponentStatus, outages: list[ServiceName]) -> Row:
    down = [name for name in outages if status.component.startswith(components.STANDS_FOR.get(name, "/"))]
    return fields(status, ("state", "verdict", "reason", "message", "attempts", "severity", "details")) | {
        "down": down,
        "name": status.component,
        "running": bool(status.claim),
        "next_retry": status.due_at if status.attempts and not status.claim else None,
    }


def _being_deleted(record: Namespace) -> KubeNamespace | None:
    """Also if it was offboarded first."""
    if record.phase not in (Phase.TERMINATING, Phase.REMOVED) or record.gone:
        return None
    stored = ClusterObject.objects.filter(namespace=record.name, kind=KubeNamespace.kind.name).first()
    seen = decode(KubeNamespace, stored.data) if stored else None
    return seen if seen and seen.deleting and seen.uid == record.uid else None


def _termination(lens: Lens, seen: KubeNamespace) -> Row:
    since = datetime.fromtimestamp(seen.deleting, UTC)
    return {
        "since": since,
        "seconds": max(0, (lens.now - since).total_seconds()),
        "blockers": termination.blockers(seen),
    }
