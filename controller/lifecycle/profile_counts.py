"""How each TenantProfile stands across tenants, from the database. Its status and its page both come from here."""

from collections import defaultdict
from dataclasses import dataclass, field

from django.db.models import QuerySet

from controller.components.profiles import NAME, Standing
from controller.kube.kinds import decode
from controller.kube.objects import KubeNamespace
from controller.lifecycle import holds, owned
from controller.models import ClusterObject, ComponentStatus, Namespace, OwnedObject
from controller.models.states import WANTED
from controller.profiles.kinds import TenantProfile


@dataclass
class ProfileCounts:
    name: str
    profile: TenantProfile | None  # None if it is deleted, and only its held objects are left.
    tenants: dict[Standing, list[str]] = field(default_factory=lambda: {each: [] for each in Standing})
    held: list[str] = field(default_factory=list)

    @property
    def matched(self) -> list[str]:
        return [name for names in self.tenants.values() for name in names]


def count_profiles(records: QuerySet[Namespace]) -> list[ProfileCounts]:
    """A tenant that has not yet answered for a profile's present spec is waiting, whatever it said of the last."""
    stored = ClusterObject.objects.filter(namespace="", kind=TenantProfile.kind.name)
    found = {row.name: ProfileCounts(row.name, decode(TenantProfile, row.data)) for row in stored}
    tenants = records.filter(phase__in=WANTED)
    if found:
        said = _standings(tenants)
        namespaces = ClusterObject.objects.filter(kind=KubeNamespace.kind.name, namespace__in=tenants.values("name"))
        for name, data in namespaces.order_by("namespace").values_list("namespace", "data"):
            labels = decode(KubeNamespace, data).labels
            for tally in found.values():
                if tally.profile and tally.profile.selects(labels):
                    tally.tenants[said[name].get(tally.profile.version, Standing.WAITING)].append(name)
    held = OwnedObject.objects.filter(owned.IS_HELD, namespace__in=tenants.filter(holds.ANY)).exclude(profile="")
    for name, profile in held.values_list("namespace__name", "profile").order_by("namespace__name").distinct():
        found.setdefault(profile, ProfileCounts(profile, None)).held.append(name)
    return [found[name] for name in sorted(found)]


def _standings(tenants: QuerySet[Namespace]) -> defaultdict[str, dict[str, Standing]]:
    """By tenant, and then by the version of a profile."""
    said: defaultdict[str, dict[str, Standing]] = defaultdict(dict)
    statuses = ComponentStatus.objects.filter(component=NAME, namespace__in=tenants, details__isnull=False)
    for name, details in statuses.values_list("namespace__name", "details"):
        said[name] = {row["version"]: Standing(row["state"]) for row in (details or {}).get("profiles", ())}
    return said
