"""Namespaces: many as rows, or one in full."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from django.conf import settings

from controller.components.profiles import NAME as PROFILES
from controller.contract.ownership import Removal
from controller.findings import Finding, Fix, Reason
from controller.fission.control_plane import FISSION_ITSELF, ServiceState, from_bits
from controller.fission.judges import termination
from controller.fission.judges.function_verdicts import FunctionState
from controller.fission.services import ServiceName
from controller.kube.kinds import decode
from controller.kube.objects import KubeNamespace
from controller.lifecycle import holds
from controller.models import ClusterObject, ComponentStatus, Namespace, Phase, State, StoredFinding
from controller.models.states import MANAGED
from nsdash.reading import activity, components, profiles, silences, unchecked
from nsdash.reading.scope import ScopedQueries, pause_of
from nsdash.schemas.findings import ShownFinding, TenantFinding, fix_fields
from nsdash.schemas.namespaces import (
    Build,
    Component,
    Function,
    Hold,
    NamespaceDetail,
    NamespaceRow,
    Profile,
    ProfileObject,
    Termination,
    Trigger,
)


def rows(queries: ScopedQueries, records: Sequence[Namespace]) -> list[NamespaceRow]:
    """The records must come from `queries.namespaces`, which adds their shown health."""
    reasons: dict[str, list[str]] = {
        record.uid: [Reason.FISSION_UNAVAILABLE] if queries.outages_of(record) else [] for record in records
    }
    causes = StoredFinding.objects.filter(namespace__in=[record.uid for record in records]).exclude(
        first_of_cause=False
    )
    for _, reason, uid in sorted(causes.values_list("severity", "reason", "namespace")):
        reasons[uid].append(reason)
    return [_row(record, reasons[record.uid]) for record in records]


def detail(queries: ScopedQueries, record: Namespace) -> NamespaceDetail:
    """The record must come from `queries.namespaces`, which adds its shown health."""
    statuses = sorted(components.with_verdict(queries, record.statuses.all()), key=lambda status: status.component)
    outages, deleting = queries.outages_of(record), _being_deleted(record)
    findings = _findings(queries, record, deleting)
    is_managed, plane = record.phase in MANAGED, queries.control_plane
    restarting = [name for name in from_bits(record.depends_on) if plane.state(name) == ServiceState.RESTARTING]
    return NamespaceDetail(
        **dict(_row(record, [finding.reason for finding in findings])),
        components=[_component(status, outages) for status in statuses],
        findings=findings,
        ignored=[_ignored(each) for status in statuses for each in status.ignored or ()],
        silences=silences.of_tenant(queries, record),
        unchecked=unchecked.of_tenant(queries, record, statuses) if is_managed else [],
        functions=functions(statuses, outages),
        triggers=[Trigger(**each) for each in _details(statuses, "fission.triggers", "triggers")],
        builds=[_build(each) for each in _details(statuses, "buildermgr.", "builds")],
        profiles=[_profile(each) for each in _details(statuses, PROFILES, "profiles")],
        quotas=profiles.quotas(record.name) if is_managed else [],
        waits_for_fission=[*restarting, *plane.rolling],
        termination=_termination(queries, deleting) if deleting else None,
        left_for_pods=_left_for_pods(record),
        stale=queries.is_stale,
    )


def functions(statuses: Iterable[ComponentStatus], outages: list[ServiceName]) -> list[Function]:
    found = [Function(**each) for each in _details(statuses, "executor.", "functions")]
    if ServiceName.EXECUTOR in outages:
        for function in found:
            # A function that has no pod yet cannot get one without the executor.
            if function.state in (FunctionState.IDLE, FunctionState.STARTING):
                function.state, function.message = FunctionState.BROKEN, "Fission's executor is down."
    return found


def show_hold(hold: holds.Hold, records: Sequence[Namespace]) -> Hold:
    """The hold, with a fix that cancels it in all of these namespaces."""
    leaving = [record.name for record in records if record.phase == Phase.LEAVING]
    fix = holds.how_to_cancel(hold.reason, leaving, settings.CONTROLLER)
    return Hold(reason=hold.reason, message=hold.message, **fix_fields(fix))


def _row(record: Any, reasons: list[str]) -> NamespaceRow:
    its_holds = [show_hold(hold, [record]) for hold in holds.of(record)]
    return NamespaceRow(
        name=record.name,
        uid=record.uid,
        owner=record.owner,
        gone=record.gone,
        only_observed=record.is_only_observed,
        phase=record.phase,
        phase_since=record.phase_since,
        health=record.shown_health,
        served=record.served,
        generation=record.generation,
        observed_generation=record.observed_generation,
        reasons=list(dict.fromkeys(reasons)),
        pause=pause_of(record),
        hold=its_holds[0].model_copy(update={"message": holds.in_words(record)}) if its_holds else None,
        holds=its_holds,
        remove_at=record.remove_at,
    )


def _findings(queries: ScopedQueries, record: Namespace, deleting: KubeNamespace | None) -> list[TenantFinding]:
    """The outages that affect the tenant, and then its own findings, each with the changes that came before it."""
    plane = queries.control_plane
    found: list[tuple[Finding | StoredFinding, str, datetime]] = [
        (plane.outage(name), FISSION_ITSELF, plane.down_since(name)) for name in queries.outages_of(record)
    ]
    found += [(each, each.component, each.since) for each in record.findings.order_by("severity", "component", "id")]
    # A removed record stores no findings, so what blocks the deletion of its namespace is judged here.
    if deleting and record.phase == Phase.REMOVED and (blocked := termination.judge_termination(deleting)):
        found.append((blocked, "", datetime.fromtimestamp(deleting.deleting, UTC)))
    starts = [(since, each.object) for each, _, since in found if each.reason != Reason.FISSION_UNAVAILABLE]
    changes = activity.changes_leading_to(queries, record, starts)
    return [
        TenantFinding(
            **dict(queries.show_finding(finding)),
            component=component,
            since=since,
            changes=changes.get((since, finding.object), []),
        )
        for finding, component, since in found
    ]


def _details(statuses: Iterable[ComponentStatus], component_prefix: str, key: str) -> list[dict[str, Any]]:
    """The JSON objects that these components list under this key of their details, by name."""
    chosen = (status for status in statuses if status.component.startswith(component_prefix))
    return sorted(
        (each for status in chosen for each in (status.details or {}).get(key, ())), key=lambda each: each["name"]
    )


def _ignored(stored: dict[str, Any]) -> ShownFinding:
    return ShownFinding.model_validate(stored | {"fix": str(Fix(stored["advice"], stored["command"]))})


def _build(stored: dict[str, Any]) -> Build:
    return Build.model_validate(stored | {"updated": datetime.fromtimestamp(stored["updated"], UTC)})


def _profile(stored: dict[str, Any]) -> Profile:
    objects = [ProfileObject(object=title, state=state) for title, state in stored["objects"].items()]
    return Profile(name=stored["name"], state=stored["state"], objects=objects)


def _component(status: Any, outages: list[ServiceName]) -> Component:
    """The status must come from `components.with_verdict`."""
    prefixes = components.COMPONENT_PREFIXES
    return Component(
        name=status.component,
        state=status.state,
        verdict=status.verdict,
        reason=status.reason,
        message=status.message,
        idle=status.idle and status.verdict == State.READY,
        attempts=status.attempts,
        running=bool(status.claim),
        next_retry=status.due_at if status.attempts and not status.claim else None,
        details=status.details,
        services_down=[name for name in outages if name in prefixes and status.component.startswith(prefixes[name])],
    )


def _being_deleted(record: Namespace) -> KubeNamespace | None:
    """The stored Namespace object, if Kubernetes is deleting it. The tenant may have been offboarded before that."""
    if record.phase not in (Phase.TERMINATING, Phase.REMOVED) or record.gone:
        return None
    stored = ClusterObject.objects.filter(namespace=record.name, kind=KubeNamespace.kind.name).first()
    seen = decode(KubeNamespace, stored.data) if stored else None
    return seen if seen and seen.deleting and seen.uid == record.uid else None


def _left_for_pods(record: Namespace) -> list[str]:
    if record.phase != Phase.REMOVED:
        return []
    return sorted(map(str, record.owned_objects.filter(removal=Removal.AFTER_PODS)))


def _termination(queries: ScopedQueries, namespace: KubeNamespace) -> Termination:
    since = datetime.fromtimestamp(namespace.deleting, UTC)
    seconds = max(0, (queries.now - since).total_seconds())
    return Termination(since=since, seconds=seconds, blockers=termination.blockers(namespace))
