"""Counts each TenantProfile's tenants by state, from the database. The profile's status and its page both use this."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import QuerySet

from controller.components.profiles import NAME, ProfileState
from controller.kube.kinds import decode
from controller.kube.objects import KubeNamespace
from controller.lifecycle import holds, owned
from controller.models import ClusterObject, ComponentStatus, Namespace, OwnedObject
from controller.models.states import OBSERVED_SERVED, WANTED
from controller.profiles.kinds import TenantProfile


@dataclass
class ProfileCounts:
    name: str
    profile: TenantProfile | None  # None if it is deleted, and only its held objects are left.
    tenants: dict[ProfileState, list[str]] = field(default_factory=lambda: {each: [] for each in ProfileState})
    held: list[str] = field(default_factory=list)

    @property
    def matched(self) -> list[str]:
        return [name for names in self.tenants.values() for name in names]


def count_profiles(records: QuerySet[Namespace]) -> list[ProfileCounts]:
    """Return the counts of every profile. A tenant with no result for the profile's current spec counts as waiting."""
    stored = ClusterObject.objects.filter(namespace="", kind=TenantProfile.kind.name)
    found = {row.name: ProfileCounts(row.name, decode(TenantProfile, row.data)) for row in stored}
    tenants = records.filter(phase__in=WANTED).exclude(wanted_by=OBSERVED_SERVED)
    if found:
        states = _profile_states(tenants)
        namespaces = ClusterObject.objects.filter(kind=KubeNamespace.kind.name, namespace__in=tenants.values("name"))
        for name, data in namespaces.order_by("namespace").values_list("namespace", "data"):
            labels = decode(KubeNamespace, data).labels
            for counts in found.values():
                if counts.profile and counts.profile.selects(labels):
                    counts.tenants[states[name].get(counts.profile.version, ProfileState.WAITING)].append(name)
    held = OwnedObject.objects.filter(owned.IS_HELD, namespace__in=tenants.filter(holds.ANY)).exclude(profile="")
    for name, profile in held.values_list("namespace__name", "profile").order_by("namespace__name").distinct():
        found.setdefault(profile, ProfileCounts(profile, None)).held.append(name)
    return [found[name] for name in sorted(found)]


def _profile_states(tenants: QuerySet[Namespace]) -> defaultdict[str, dict[str, ProfileState]]:
    """Return the states that the profiles component reported, by tenant name and then by profile version."""
    states: defaultdict[str, dict[str, ProfileState]] = defaultdict(dict)
    statuses = ComponentStatus.objects.filter(component=NAME, namespace__in=tenants, details__isnull=False)
    for name, details in statuses.values_list("namespace__name", "details"):
        states[name] = {row["version"]: ProfileState(row["state"]) for row in (details or {}).get("profiles", ())}
    return states
