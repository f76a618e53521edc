"""Follows TenantProfiles: whom a change concerns, and whether what it would prune must wait for a release.

The hold goes by what is in the cluster, and not by comparing a profile with its last version. So it also
covers a profile that was deleted while nsdash was down, or could not read it.

Workers prune whatever the stored profiles do not want and no hold names. That makes the order matter. A hold
is stored *before* the change that causes it, and is lifted only *after* the change that ends it.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from django.db.models import Q

from controller.components.profiles import NAME
from controller.config import Config
from controller.database import signals
from controller.database.db import Transaction, chunks
from controller.kube.kinds import Availability, decode
from controller.leader.cache import Cache, Delta
from controller.leader.kinds import Kinds
from controller.leader.namespaces import NamespaceController
from controller.lifecycle import holds, queue, records
from controller.models import Namespace
from controller.models.history import Entry, Happened
from controller.models.states import MANAGED
from controller.profiles import holdings
from controller.profiles.holdings import Holding, is_holding
from controller.profiles.kinds import TenantProfile

Lists = Mapping[str, Availability]  # The kinds that a batch of events lists.


class ProfileChanges:
    def __init__(
        self, config: Config, cache: Cache, namespaces: NamespaceController, kinds: Kinds, transaction: Transaction
    ) -> None:
        self._config, self._cache, self._namespaces = config, cache, namespaces
        self._kinds, self._transaction = kinds, transaction
        self._known = {each.name: each for each in cache.all(TenantProfile, "")}
        with_objects = Namespace.objects.filter(Q(held_objects__isnull=False) | Q(released_objects__isnull=False))
        self._holding = set(with_objects.values_list("name", flat=True))  # Also those that wait to be pruned.

    def store(self, deltas: list[Delta], lists: Lists, now: datetime, *, synced: bool) -> list[Delta]:
        """Stores those of profiles, with the holds and the work that they cause. Returns the others."""
        changed = [delta for delta in deltas if delta.kind == TenantProfile.kind.name]
        concerned, may_lose = self._follow(changed)
        # A round may have made an object just as its profile went. Its echo alone would start no other.
        suspects = {delta.namespace for delta in deltas if delta.ours_added and is_holding(delta.kind, delta.data)}
        # Nothing is pruned in a leaving tenant, so what it has lost meanwhile counts when its label returns.
        suspects |= self._namespaces.leaving.intersection(delta.namespace for delta in deltas)
        if may_lose or TenantProfile.kind.name in lists:
            suspects = self._namespaces.managed
        losses = self._losses(suspects) if self._knows_profiles(lists) else {}
        if changed or losses:
            with self._transaction():
                self._hold_if_many(losses, now)
                self._cache.store(changed)
                self.make_due({*concerned, *losses}, now)
                signals.tell_browsers()
        if changed and synced and self._knows_profiles(lists):
            self.lift_holds(self._holding, now)
        return [delta for delta in deltas if delta.kind != TenantProfile.kind.name]

    def make_due(self, names: Collection[str], now: datetime) -> None:
        """Call it in a transaction."""
        self._namespaces.make_parts_due(names, [NAME], now, queue.priority_for(names))

    def review_holds(self, names: Collection[str], now: datetime) -> None:
        """For the start of a term."""
        if self._knows_profiles({}):
            with self._transaction():
                self._hold_if_many(self._losses(names), now)
        self.lift_holds(names, now)

    def lift_holds(self, names: Iterable[str], now: datetime) -> None:
        if holding := self._holding.intersection(names):
            with self._transaction():
                self._lift(holding, self._kinds.unseen(), now)

    def _knows_profiles(self, lists: Lists) -> bool:
        return lists.get(TenantProfile.kind.name, self._kinds.state(TenantProfile)) == Availability.WATCHED

    def _follow(self, deltas: Collection[Delta]) -> tuple[list[str], bool]:
        """The tenants that these profiles select or selected, and whether any of them could lose an object."""
        versions: list[TenantProfile] = []
        may_lose = False
        for delta in deltas:
            old, new = self._known.pop(delta.name, None), decode(TenantProfile, delta.data) if delta.data else None
            if new:
                self._known[new.name] = new
            versions += filter(None, (old, new))
            may_lose |= old is not None and _reach(old) != _reach(new)
        if not versions:
            return [], False
        if any(each.problem for each in versions):  # Nobody knows whom it meant.
            return sorted(self._namespaces.managed), may_lose
        seen = filter(None, map(self._cache.namespace, sorted(self._namespaces.managed)))
        return [each.name for each in seen if any(profile.selects(each.labels) for profile in versions)], may_lose

    def _losses(self, names: Iterable[str]) -> dict[str, list[Holding]]:
        """For those of these tenants that have objects which no profile wants."""
        found, profiles = {}, list(self._known.values())
        for name in self._namespaces.managed.intersection(names):
            namespace = self._cache.namespace(name) if (present := self._cache.holdings(name)) else None
            if not namespace:
                continue
            unlisted = holdings.unlisted(present, profiles, namespace)
            if not self._config.wanted_by(name, namespace.labels):
                # It is leaving, and would lose them on its return. Taking its other labels off as well is no loss.
                others = {each.name for each in profiles if not each.selects(namespace.labels)}
                unlisted = [each for each in unlisted if each.profile not in others]
            if unlisted:
                found[name] = unlisted
        return found

    def _hold_if_many(self, losses: dict[str, list[Holding]], now: datetime) -> None:
        """Call it in a transaction. What is held or released already does not count again."""
        limit, losing = self._config.removal_hold, []
        if not limit or len(losses) <= limit:
            return
        for record in _records(losses):
            decided = {*(record.held_objects or ()), *(record.released_objects or ())}
            if more := {
                each.uid: [each.address.title, each.profile] for each in losses[record.name] if each.uid not in decided
            }:
                record.held_objects = (record.held_objects or {}) | more
                losing.append(record)
        if len(losing) > limit:
            records.save(losing, [_held(record, now) for record in losing], now)
            self._holding.update(record.name for record in losing)

    def _lift(self, names: Collection[str], unseen: Collection[str], now: datetime) -> None:
        """Call it in a transaction. It forgets objects that are wanted again or gone, but none of an unseen kind."""
        changed, history = [], []
        self._holding.difference_update(names)
        for record in _records(names):
            before = (record.held_objects, record.released_objects)
            settled = self._wanted_or_gone(record, unseen)
            record.held_objects, record.released_objects = (
                {uid: each for uid, each in (objects or {}).items() if uid not in settled} or None for objects in before
            )
            if record.held_objects or record.released_objects:
                self._holding.add(record.name)
            if before[0] and not record.held_objects:
                history.append(
                    Entry(record.uid, now, Happened.HOLD_ENDED, "Its objects are wanted again, or are gone.")
                )
            if (record.held_objects, record.released_objects) != before:
                changed.append(record)
        records.save(changed, history, now)

    def _wanted_or_gone(self, record: Namespace, unseen: Collection[str]) -> set[str]:
        """Not those that are merely in doubt, which the hold must still cover when the doubt ends."""
        objects = (record.held_objects or {}) | (record.released_objects or {})
        uids = {uid for uid, (title, _) in objects.items() if title.partition("/")[0] not in unseen}
        namespace = self._cache.namespace(record.name)
        wanted = holdings.wanted(list(self._known.values()), namespace) if namespace else set()
        return uids - {each.uid for each in self._cache.holdings(record.name) if each.address not in wanted}


def _reach(profile: TenantProfile | None) -> object:
    """An edit that leaves this as it is takes no object from anyone."""
    if profile is None:
        return None
    return profile.terms, profile.problem, {(each.api_version, each.kind, each.name) for each in profile.templates}


def _records(names: Iterable[str]) -> list[Namespace]:
    managed = Namespace.objects.filter(phase__in=MANAGED)
    return [record for chunk in chunks(names) for record in managed.filter(name__in=chunk)]


def _held(record: Namespace, now: datetime) -> Entry:
    hold = holds.on_objects(record)
    data = {"holds": [{"reason": hold.reason, "message": hold.message}]}
    return Entry(record.uid, now, Happened.HELD, f"{hold.reason}: {hold.message}", data)
