"""Keeps the records of profiles' objects in line with the profiles and with each tenant's labels.

`review` compares what the profiles want in a tenant with its rows of `OwnedObject`. It looks only at the current state,
never at the event that led there, so it gives the same result after a restart. A new object gets a row, which lets
workers create it. An object that nothing wants any more is sent to the gate (`lifecycle/gate.py`).

Access has no grace period, since a binding works from the moment that it exists. So when profiles have changed, the
bindings that would grant something new are counted before any is let through. If they are in too many tenants, each
keeps its old template, or none, until a person releases it.
"""

from collections.abc import Collection, Iterable
from datetime import datetime

import msgspec

from controller.components import permits
from controller.components.profiles import NAME
from controller.config import Config
from controller.contract.ownership import Removal
from controller.contract.writes import Address
from controller.database import signals
from controller.database.db import chunks
from controller.kube.kinds import Availability, decode
from controller.kube.objects import KubeNamespace, RoleBinding
from controller.leader.cache import Cache, Delta
from controller.leader.due_work import DueWork
from controller.leader.kinds import Kinds
from controller.leader.namespaces import NamespaceController
from controller.lifecycle import gate, owned, queue
from controller.models import Cluster, Namespace, OwnedObject, Phase, ProfileTemplate
from controller.models.states import MANAGED, OBSERVED_SERVED, WANTED
from controller.profiles import grants
from controller.profiles.desired import DesiredObject, desired_objects, render
from controller.profiles.kinds import Template, TenantProfile


class ProfileController:
    def __init__(
        self, config: Config, cache: Cache, namespaces: NamespaceController, kinds: Kinds, due_work: DueWork
    ) -> None:
        self._config, self._cache, self._namespaces, self._kinds = config, cache, namespaces, kinds
        self._due_work = due_work
        # A change to a profile is stored only together with its review, so that a crash cannot skip the count.
        self._unstored: list[Delta] = []

    def add(self, deltas: list[Delta]) -> None:
        """Keep these changes to profiles until `store`."""
        self._unstored += deltas

    def store(self, now: datetime, *, everyone: bool = False) -> None:
        """Store changed profiles, with all that follows from them. Call it in a transaction."""
        changed, self._unstored = self._unstored, []
        self._cache.store(list({delta.name: delta for delta in changed}.values()))
        Cluster.objects.update(profile_counts_outdated=True)
        changed = [delta for delta in changed if _without_status(delta.before) != _without_status(delta.data)]
        if not (changed or everyone):
            return
        concerned = self._selected_by(changed)
        self._review(self._namespaces.managed if everyone else concerned, now, counts_access=bool(changed))
        keeping = [profile.name for profile in self._cache.all(TenantProfile, "") if profile.keeps]
        OwnedObject.objects.filter(profile__in=keeping, keep=False).update(keep=True)  # Deselected tenants too.
        self._due_work.for_readers_of([TenantProfile.kind.name], concerned, now, queue.priority_for(concerned))
        signals.notify_browsers()

    def review(self, names: Collection[str], now: datetime) -> None:
        """Review tenants whose own labels or phase have changed. Call this in a transaction."""
        self._review(names, now, counts_access=False)

    def _selected_by(self, deltas: Collection[Delta]) -> list[str]:
        """The tenants that these profiles select, or selected before."""
        versions = [decode(TenantProfile, data) for delta in deltas for data in (delta.before, delta.data) if data]
        if any(each.problem for each in versions):  # A broken profile may have selected any tenant.
            return sorted(self._namespaces.managed)
        namespaces = filter(None, map(self._cache.namespace, sorted(self._namespaces.managed) if versions else ()))
        return [each.name for each in namespaces if any(profile.selects(each.labels) for profile in versions)]

    def _review(self, names: Iterable[str], now: datetime, *, counts_access: bool) -> None:
        names = self._namespaces.managed.intersection(names)
        if not names:
            return
        profiles = self._cache.all(TenantProfile, "")
        review, with_holds = _Review(profiles, self._cache, counts_access=counts_access), set[str]()
        for chunk in chunks(names):
            managed = Namespace.objects.filter(name__in=chunk, phase__in=MANAGED).exclude(wanted_by=OBSERVED_SERVED)
            tenants = list(managed.only("name", "phase", "wanted_by"))
            with_holds.update(
                OwnedObject.objects.filter(owned.IS_HELD, namespace__in=tenants).values_list("namespace", flat=True)
            )
            if self._kinds.state(TenantProfile) != Availability.WATCHED:  # The profiles are unknown, not deleted.
                continue
            rows = owned.load([record.uid for record in tenants], component=NAME)
            for record in tenants:
                if namespace := self._cache.namespace(record.name):
                    review.tenant(record, namespace, rows[record.uid])
        limit = self._config.removal_hold
        with_holds |= review.save(hold_access=counts_access and 0 < limit < review.tenants_gaining_access)
        owned.describe_holds(with_holds, self._config, now)
        if review.found_unwanted:
            gate.hold_if_many(self._config, now)


class _Review:
    """Collects the changes to the rows of any number of tenants, to be saved in one transaction."""

    def __init__(self, profiles: list[TenantProfile], cache: Cache, *, counts_access: bool) -> None:
        self._profiles, self._cache, self._counts_access = profiles, cache, counts_access
        self._broken = {profile.name for profile in profiles if profile.problem}
        self._templates = {template.key: template for profile in profiles for template in profile.templates}
        self._to_store: set[str] = set()  # The keys of the templates that rows have come to name.
        self._updates = owned.Updates()
        self._gains: list[tuple[OwnedObject, Template, str]] = []  # Each with what it would grant, in words.
        self._held: set[str] = set()
        self.found_unwanted = False

    @property
    def tenants_gaining_access(self) -> int:
        return len({row.namespace_id for row, _, _ in self._gains})

    def tenant(self, record: Namespace, namespace: KubeNamespace, rows: list[OwnedObject]) -> None:
        desired = permits.unless_reserved(desired_objects(self._profiles, namespace))
        by_address = {row.address: row for row in rows}
        granted = self._granted(namespace, rows) if any(_is_binding(each.address) for each in desired) else set()
        for each in desired:
            row = by_address.get(each.address) if each.address else None
            if row is None and each.address and each.manifest:
                row = OwnedObject.at(record.uid, NAME, each.address, profile=each.template.profile)
                self._updates.add(row)
            if row is not None:
                self._keep_wanted(row, each, record, granted)
        wanted = {each.address for each in desired}
        for row in rows:
            if row.address not in wanted and row.profile not in self._broken:
                self._send_to_the_gate(row)

    def save(self, *, hold_access: bool) -> set[str]:
        """Save the changes, and return the UIDs of the tenants whose new access is held."""
        for row, template, access in self._gains:
            if hold_access:
                self._hold_access(row, template, access)
            else:
                self._allow_template(row, template)
        new = [ProfileTemplate(key, msgspec.json.encode(self._templates[key]).decode()) for key in self._to_store]
        ProfileTemplate.objects.bulk_create(new, ignore_conflicts=True)
        self._updates.save()
        return self._held

    def _keep_wanted(
        self, row: OwnedObject, desired: DesiredObject, record: Namespace, granted: set[grants.Grant]
    ) -> None:
        self._updates.change(row, **owned.WANTED_AGAIN)
        if not (desired.address and desired.manifest):  # The template has a problem, so the object stays as it is.
            return
        template = desired.template
        # While a tenant leaves, an edit to the profile may turn `keep` on, but not off.
        keep = template.keeps or (row.keep and record.phase not in WANTED)
        self._updates.change(row, profile=template.profile, keep=keep)
        if not row.uid:  # An existing object keeps its known apiVersion, since the new one may be a typo.
            self._updates.change(row, api_version=desired.address.api_version)
        gain = grants.grants_of(desired.manifest, record.name) - granted if _is_binding(desired.address) else set()
        if not gain:
            self._allow_template(row, template)
        # Only a release, or the end of the gain, ends a hold. Deleting the profile and making it again does not.
        elif row.held_template or (self._counts_access and row.held_access == grants.in_words(gain)):
            self._hold_access(row, template, grants.in_words(gain))
        elif self._is_new(record):
            self._allow_template(row, template)
        else:
            self._gains.append((row, template, grants.in_words(gain)))

    def _is_new(self, record: Namespace) -> bool:
        """True if the tenant was never provisioned. In a new database all are `pending`, so check the cluster too."""
        is_unprovisioned = record.phase == Phase.PENDING or record.is_only_observed
        return is_unprovisioned and not self._cache.labelled_names(RoleBinding, record.name)

    def _allow_template(self, row: OwnedObject, template: Template) -> None:
        if row.template != template.key:
            self._to_store.add(template.key)
        self._updates.change(row, template=template.key, **owned.NO_HELD_ACCESS)

    def _hold_access(self, row: OwnedObject, template: Template, access: str) -> None:
        self._to_store.add(template.key)
        self._held.add(row.namespace_id)
        self._updates.change(row, held_template=template.key, held_access=access)

    def _send_to_the_gate(self, row: OwnedObject) -> None:
        is_profile_deleted = row.profile not in {profile.name for profile in self._profiles}
        self._updates.change(row, held_template="", held_access=row.held_access if is_profile_deleted else "")
        if row.template or row.uid:
            if row.removal in (Removal.NONE, Removal.AFTER_PODS):
                self._updates.change(row, **owned.UNWANTED)
        elif not row.held_access:  # No worker was ever allowed to make it, and there is no hold to remember.
            self._updates.delete(row)
        self.found_unwanted = True

    def _granted(self, namespace: KubeNamespace, rows: list[OwnedObject]) -> set[grants.Grant]:
        """The access that the tenant's bindings give already, or that they were allowed to give."""
        bindings = [each.whole_fields() for each in self._cache.all(RoleBinding, namespace.name)]
        for row in rows:
            template = self._template(row.template) if _is_binding(row.address) and row.template else None
            if template and (manifest := render(template, namespace).manifest):
                bindings.append(manifest)
        return {grant for binding in bindings for grant in grants.grants_of(binding, namespace.name)}

    def _template(self, key: str) -> Template:
        if key not in self._templates:
            self._templates[key] = msgspec.json.decode(ProfileTemplate.objects.get(key=key).data, type=Template)
        return self._templates[key]


def _is_binding(address: Address | None) -> bool:
    return address is not None and address.kind == RoleBinding.kind.api_kind


def _without_status(stored: str | None) -> TenantProfile | None:
    """nsdash writes a profile's status itself, and a change to that concerns no tenant."""
    if not stored:
        return None
    return msgspec.structs.replace(decode(TenantProfile, stored), status_hash="", ready=("", ""), resource_version="")
