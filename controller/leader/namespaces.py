"""Keeps one record for each namespace that is or was managed, in line with the cluster."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from controller.components import roles
from controller.components.rights import OUR_ROLES
from controller.config import Config, Strategy
from controller.contract.ownership import Removal
from controller.database.db import chunks
from controller.fission.judges.termination import judge_termination
from controller.fission.objects import FissionTenant
from controller.kube.objects import KubeNamespace, Owned, RoleBinding, RunningPod, ServiceAccount
from controller.leader.cache import Cache, Delta
from controller.leader.installation import Installation
from controller.lifecycle import gate, holds, observing, owned, phases, queue, records
from controller.lifecycle.findings import ByComponent
from controller.models import ComponentStatus, Health, Namespace, OwnedObject, Phase, State
from controller.models.history import NewEvent
from controller.models.states import MANAGED
from controller.profiles.desired import desired_objects
from controller.profiles.kinds import TenantProfile

_APPEARED = "An object of nsdash appeared after removal."


@dataclass
class _Updates:
    """What one `sync` has to store."""

    records: list[Namespace] = field(default_factory=list)
    history: list[NewEvent] = field(default_factory=list)
    # The records whose statuses no longer apply, with the findings that they have instead.
    reset_statuses: dict[Namespace, ByComponent] = field(default_factory=dict)
    # The records that were only observed until now.
    no_longer_observed: list[Namespace] = field(default_factory=list)


class NamespaceController:
    """Keeps the records, and sets of their names by phase. Only the leader moves a record in or out of those sets."""

    def __init__(self, config: Config, cache: Cache, installation: Installation) -> None:
        self._config, self._cache, self._installation = config, cache, installation
        self.recorded: set[str] = set()
        self.ever_managed: set[str] = set()  # The recorded names, less those that were only ever observed.
        self.managed: set[str] = set()
        self.leaving: set[str] = set()
        self.terminating: set[str] = set()
        self.note_phases(Namespace.objects.filter(gone=False).only("name", "phase", "gone", "wanted_by", "removed_by"))

    def sync(self, names: Collection[str], now: datetime) -> None:
        """Update these namespaces' records from the cache. Start-up, onboarding, leaving and deletion all use this."""
        if not names:
            return
        known = [name for name in names if name in self.recorded]
        stored = Namespace.objects.filter(name__in=known, gone=False) if known else ()
        current = {record.name: record for record in stored}
        states = _states([record.uid for record in current.values() if record.phase == Phase.LEAVING])
        updates = _Updates()
        for name in names:
            namespace, record = self._cache.namespace(name), current.get(name)
            if record:
                self._update_record(record, namespace, states[record.uid], now, updates)
            if namespace and (not record or record.gone):  # The name may have been reused.
                self._onboard(namespace, now, updates)
        updates.history += records.reset_statuses(updates.reset_statuses, now)
        self.save(updates.records, updates.history, now)
        _forget_observations(updates.no_longer_observed)
        deleted = [record.uid for record in updates.records if record.gone and record.phase == Phase.REMOVED]
        OwnedObject.objects.filter(namespace__in=deleted).delete()
        if any(event.phase == Phase.LEAVING for event in updates.history):
            gate.hold_if_many(self._config, now)

    def reopen(self, homes: Collection[str], now: datetime) -> None:
        """Restart the removal in these namespaces, where a late worker has left one of our objects behind."""
        for home in homes:
            tenants = self._config.tenants_of(home)
            if tenants & self.managed:
                continue
            by_age = Namespace.objects.filter(name__in=tenants).order_by("first_seen")
            for record in {record.name: record for record in by_age}.values():
                if record.gone and record.name == home and not self._cache.labelled_names(FissionTenant, home):
                    continue  # The objects are in a new namespace that only shares its name.
                self._remove_again(record, now)

    def hold_while_served(self, reasons: Mapping[str, str], now: datetime) -> None:
        """Start or end the StillServed hold of leaving namespaces. An empty reason ends it."""
        if not reasons:
            return
        changed, history = [], []
        for record in Namespace.objects.filter(name__in=reasons, phase=Phase.LEAVING):
            if events := holds.while_served(record, reasons[record.name], now):
                changed.append(record)
                history += events
        self.save(changed, history, now)

    def reopen_for_late_objects(self, deltas: Iterable[Delta], listed: Collection[str], now: datetime) -> None:
        """Restart removals where one of our objects appeared. `listed` has the kinds whose deltas come from a list."""
        late = set()
        for delta in deltas:
            if delta.namespace in self.managed or not (delta.namespace and delta.adds_a_labelled_object):
                continue
            if delta.metadata and delta.metadata.made_for:
                is_late = self.has_objects_to_remove(delta.namespace)
            else:  # A user's component may leave objects behind on purpose, so finding one in a list proves nothing.
                is_late = not (Owned.is_alias(delta.kind) and delta.kind in listed)
            if is_late:
                late.add(delta.namespace)
        self.reopen(late, now)

    def labelled_objects(self, namespace: str) -> list[str]:
        """Return the titles of objects with nsdash's label, except those that a profile keeps. Use only for reports."""
        titles = [
            f"{kind.kind.name}/{name}"
            for kind in (ServiceAccount, RoleBinding, FissionTenant)
            for name in self._cache.labelled_names(kind, namespace)
        ]
        present = self._cache.of_profiles(namespace)
        keeping = {each.name for each in self._cache.all(TenantProfile, "") if each.keeps} if present else set()
        staying = {address.title for address, obj in present.items() if obj.outlives or obj.made_for in keeping}
        titles += [address.title for address in sorted(present)]
        return [title for title in dict.fromkeys(titles) if title not in staying]

    def has_objects_to_remove(self, name: str) -> bool:
        """Whether a namespace that is not managed has an object with nsdash's label and a name that removal deletes."""
        if self._cache.labelled_names(FissionTenant, name):
            return True
        for kind, names in ((ServiceAccount, roles.POD_ACCOUNTS), (RoleBinding, OUR_ROLES)):
            if not set(names).isdisjoint(self._cache.labelled_names(kind, name)):
                return True
        present = self._cache.of_profiles(name)
        namespace = self._cache.namespace(name)
        if not (present and namespace):
            return False
        desired = desired_objects(self._cache.all(TenantProfile, ""), namespace)
        going = {each.address for each in desired if each.manifest and not each.template.keeps} & present.keys()
        left_on_purpose = OwnedObject.objects.filter(namespace=namespace.uid)
        return bool(going and going - {row.address for row in left_on_purpose})

    def reopen_for_recorded_objects(self, now: datetime, *, sees_pods: bool) -> None:
        """Restart removals where guard rails have outlasted the last pod, or a late worker has recorded an object."""
        rows = OwnedObject.objects.filter(
            removal__in=(Removal.WAITING, Removal.AFTER_PODS),
            namespace__phase=Phase.REMOVED,
            namespace__removed_by=Strategy.DISPATCH_REMOVE,
        )
        reasons = {}
        for uid, name, removal in rows.values_list("namespace", "namespace__name", "removal").distinct():
            if removal == Removal.WAITING:
                reasons[uid] = _APPEARED
            elif sees_pods and not self._cache.has(RunningPod, name) and not self._is_being_deleted(name):
                reasons[uid] = "The namespace's last pod has ended, so its guard rails may go."
        for chunk in chunks(reasons):
            # The components mark again what must still wait. So a row that none of them deletes reopens only once.
            OwnedObject.objects.filter(namespace__in=chunk).update(removal=Removal.NONE)
            batch = list(Namespace.objects.filter(uid__in=chunk))
            records.save(batch, [phases.start_removal(record, now, reasons[record.uid]) for record in batch], now)

    def note_phases(self, changed: Iterable[Namespace]) -> None:
        for record in changed:
            self._note_phase(record.name, None if record.gone else record.phase)
            if record.was_ever_managed and not record.gone:
                self.ever_managed.add(record.name)

    def save(self, changed: list[Namespace], history: list[NewEvent], now: datetime) -> None:
        self.note_phases(changed)
        records.save(changed, history, now)

    def _is_being_deleted(self, name: str) -> bool:
        namespace = self._cache.namespace(name)
        return namespace is None or bool(namespace.deleting)

    def _update_record(
        self, record: Namespace, namespace: KubeNamespace | None, states: list[str], now: datetime, updates: _Updates
    ) -> None:
        phase_before, labelled_before = record.phase, (record.wanted_by, record.owner)
        was_observed = record.is_only_observed and phase_before != Phase.REMOVED
        if record.is_only_observed or (self._config.observe and phase_before == Phase.REMOVED):
            is_served = phase_before != Phase.TERMINATING and self._is_served(record.name, was_served=was_observed)
            updates.history += observing.follow_namespace(record, namespace, self._config, now, is_served=is_served)
        else:
            updates.history += phases.follow_namespace(record, namespace, states, self._config, now)
        if namespace and not record.gone:
            updates.history += phases.follow_owner(record, self._config.owner_of(namespace.labels), now)
        moved, terminating = record.phase != phase_before, record.phase == Phase.TERMINATING
        if moved or terminating or record.gone or (record.wanted_by, record.owner) != labelled_before:
            updates.records.append(record)
        if was_observed and (record.phase == Phase.REMOVED or not record.is_only_observed):
            updates.no_longer_observed.append(record)
        if terminating or (moved and (phase_before not in MANAGED or record.phase == Phase.REMOVED)):
            updates.reset_statuses[record] = {}
        if terminating:  # No component runs now, so this is its only finding.
            blocked = judge_termination(namespace) if namespace and not record.gone else None
            record.health = Health.WARNING if blocked else Health.UNKNOWN
            updates.reset_statuses[record] = {"lifecycle": [blocked] if blocked else []}

    def _onboard(self, namespace: KubeNamespace, now: datetime, updates: _Updates) -> None:
        wanted_by = self._config.wanted_by(namespace.name, namespace.labels)
        if namespace.deleting or not (wanted_by or self._is_served(namespace.name, was_served=False)):
            return
        record = phases.new_record(namespace, self._config.owner_of(namespace.labels), now)
        updates.records.append(record)
        if self._config.observe:
            updates.history.append(observing.start(record, now, is_wanted=bool(wanted_by)))
        else:
            updates.history.append(phases.start_onboarding(record, wanted_by, now))

    def _is_served(self, name: str, *, was_served: bool) -> bool:
        """Whether `--observe` follows this namespace for Fission's sake. Doubt takes nobody in, and drops nobody."""
        if not self._config.observe:
            return False
        return self._installation.may_serve(name) if was_served else self._installation.serves(name)

    def _remove_again(self, record: Namespace, now: datetime) -> None:
        if record.phase == Phase.REMOVED and record.removed_by == Strategy.DISPATCH_REMOVE:
            event = phases.start_removal(record, now, _APPEARED)
            records.save([record], [event], now)
        elif record.phase == Phase.REMOVING or (record.phase == Phase.TERMINATING and record.gone):
            queue.request(record, now)
            records.save([record], records.reset_statuses({record: {}}, now), now)

    def _note_phase(self, name: str, phase: str | None) -> None:
        """Update the sets of names. `phase` is None if the name no longer has a record."""
        for names in (self.recorded, self.ever_managed, self.managed, self.leaving, self.terminating):
            names.discard(name)
        if phase is not None:
            self.recorded.add(name)
        if phase in MANAGED:
            self.managed.add(name)
        if phase == Phase.LEAVING:
            self.leaving.add(name)
        if phase == Phase.TERMINATING:
            self.terminating.add(name)


def _forget_observations(changed: list[Namespace]) -> None:
    """Clear what rounds stored of tenants that were only observed, and are now removed or being onboarded.

    Those that are being onboarded keep their findings, so that no problem is announced as over and then as new.
    """
    removed = [record for record in changed if record.phase == Phase.REMOVED]
    ComponentStatus.objects.filter(namespace__in=removed).delete()
    owned.forget_after_removal(removed)
    ComponentStatus.objects.filter(namespace__in=changed).update(state=State.PENDING)


def _states(uids: list[str]) -> defaultdict[str, list[str]]:
    states = defaultdict(list)
    for uid, state in ComponentStatus.objects.filter(namespace__in=uids).values_list("namespace", "state"):
        states[uid].append(state)
    return states
