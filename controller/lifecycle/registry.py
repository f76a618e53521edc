"""Keeps one record for each namespace that is or was managed, in line with the cluster."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

from controller.config import DISPATCH_REMOVE, Config
from controller.db import save_all
from controller.lifecycle import phases, records, termination
from controller.lifecycle.mirror import Mirror
from controller.models import ComponentStatus, Event, Hold, Namespace, Phase
from controller.models.states import MANAGED
from controller.streams import OWNED


class Registry:
    """Only the leader moves a record into or out of these phases, so its sets stay exact."""

    def __init__(self, config: Config, mirror: Mirror) -> None:
        self._config, self._mirror = config, mirror
        self.recorded: set[str] = set()
        self.managed: set[str] = set()
        self.leaving: set[str] = set()
        for name, phase in Namespace.objects.filter(gone=False).values_list("name", "phase"):
            self._note(name, phase)

    def sync(self, names: Collection[str], now: datetime) -> None:
        """The one path for start-up, onboarding, re-adding, leaving and deletion."""
        known = [name for name in names if name in self.recorded]
        current = {r.name: r for r in Namespace.objects.filter(name__in=known, gone=False)} if known else {}
        states = self._states([record.uid for record in current.values() if record.phase == Phase.LEAVING])
        changed: list[Namespace] = []
        events: list[Event] = []
        fresh_starts, blocked = [], []
        for name in names:
            seen, record = self._mirror.namespace(name), current.get(name)
            if record:
                before, wanted_by = record.phase, record.wanted_by
                events += phases.observe(record, seen, states[record.uid], self._config, now)
                terminating = record.phase == Phase.TERMINATING
                if record.gone or terminating or (before, wanted_by) != (record.phase, record.wanted_by):
                    changed.append(record)
                if terminating or (record.phase != before and before not in MANAGED):
                    fresh_starts.append(record.uid)
                if terminating:
                    blocked += termination.judge(record, seen)
            if (not record or record.gone) and (onboarded := self._onboard(seen, now)):
                changed.append(onboarded[0])
                events.append(onboarded[1])
        records.reset_statuses(fresh_starts)
        save_all(blocked)
        self.save(changed, events, now)
        if any(event.phase == Phase.LEAVING for event in events):
            self._hold_mass_removal(now)

    def reopen(self, homes: Collection[str], now: datetime) -> None:
        """Remove again wherever a late worker has left one of our objects behind."""
        for home in homes:
            tenants = self._config.tenants_of(home)
            if tenants & self.managed or not self.our_objects(home):
                continue
            newest = {r.name: r for r in Namespace.objects.filter(name__in=tenants).order_by("first_seen")}
            for record in newest.values():
                if record.gone and record.name == home and not self._mirror.names("FissionTenant", home, ours=True):
                    continue  # The objects are in a new namespace that only shares its name.
                events = []
                if record.phase == Phase.REMOVED and record.removed_by == DISPATCH_REMOVE:
                    events.append(phases.start_removal(record, now, "An object of ours appeared after removal."))
                elif record.phase == Phase.REMOVING or (record.phase == Phase.TERMINATING and record.gone):
                    phases.make_due(record, now)
                    records.reset_statuses([record.uid])
                else:
                    continue
                records.save([record], events, now)

    def hold_while_served(self, reasons: Mapping[str, str], now: datetime) -> None:
        """Start or end the StillServed hold of leaving namespaces. An empty reason ends it."""
        changed, events = [], []
        for record in Namespace.objects.filter(name__in=reasons, phase=Phase.LEAVING) if reasons else ():
            if new := phases.hold_while_served(record, reasons[record.name], now):
                changed.append(record)
                events += new
        self.save(changed, events, now)

    def our_objects(self, namespace: str) -> list[str]:
        return [f"{kind}/{name}" for kind in OWNED for name in self._mirror.names(kind, namespace, ours=True)]

    def save(self, changed: list[Namespace], events: list[Event], now: datetime) -> None:
        for record in changed:
            self._note(record.name, None if record.gone else record.phase)
        records.save(changed, events, now)

    def _onboard(self, seen: dict | None, now: datetime) -> tuple[Namespace, Event] | None:
        if not seen or seen.get("deleting"):
            return None
        if not (wanted_by := self._config.wanted_by(seen["name"], seen["labels"])):
            return None
        return phases.onboard(seen, wanted_by, now)

    def _hold_mass_removal(self, now: datetime) -> None:
        limit = self._config.removal_hold
        if not limit or not self._config.removal_grace or len(self.leaving) <= limit:
            return
        leaving = Namespace.objects.filter(phase=Phase.LEAVING, released=False)
        if leaving.count() > limit:
            held = list(leaving.filter(hold__in=("", Hold.STILL_SERVED)))
            message = f"More than {limit} namespaces were leaving at once."
            self.save(held, [event for r in held for event in phases.hold(r, Hold.MASS_REMOVAL, message, now)], now)

    def _note(self, name: str, phase: str | None) -> None:
        for names, member in (
            (self.recorded, phase is not None),
            (self.managed, phase in MANAGED),
            (self.leaving, phase == Phase.LEAVING),
        ):
            (names.add if member else names.discard)(name)

    @staticmethod
    def _states(uids: list[str]) -> defaultdict[str, list[str]]:
        states = defaultdict(list)
        if uids:
            for uid, state in ComponentStatus.objects.filter(namespace__in=uids).values_list("namespace", "state"):
                states[uid].append(state)
        return states
