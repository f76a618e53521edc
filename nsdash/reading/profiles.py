"""TenantProfiles, and how much of its quotas a tenant uses."""

from controller.components.profiles import ProfileState
from controller.kube.kinds import KEEP, decode
from controller.kube.objects import QuotaUse
from controller.kube.quantities import share_of
from controller.lifecycle.profile_counts import ProfileCounts, count_profiles
from controller.models import ClusterObject
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.fleet import TenantProfile
from nsdash.schemas.namespaces import Quota

EXAMPLES = 5
STANDINGS = {"in-order": ProfileState.IN_ORDER, "failed": ProfileState.FAILED, "waiting": ProfileState.WAITING}


def rows(queries: ScopedQueries) -> list[TenantProfile]:
    """A limited caller gets only the profiles of its own tenants, without their specs, which may name other tenants."""
    found, limited = count_profiles(queries.namespaces), queries.principal.limited
    return [_row(counts, with_spec=not limited) for counts in found if not limited or counts.matched or counts.held]


def tenants_of(queries: ScopedQueries, name: str, standing: str) -> list[str]:
    counts = next((each for each in count_profiles(queries.namespaces) if each.name == name), None)
    if counts is None:
        return []
    if standing == "held":
        return counts.held
    return counts.tenants[STANDINGS[standing]] if standing else counts.matched


def quotas(namespace: str) -> list[Quota]:
    stored = ClusterObject.objects.filter(namespace=namespace, kind=QuotaUse.kind.name).order_by("name")
    found = []
    for quota in (decode(QuotaUse, row.data) for row in stored):
        for resource, hard in sorted(quota.hard.items()):
            used = quota.used.get(resource, "")
            found.append(Quota(quota=quota.name, resource=resource, used=used, hard=hard, share=share_of(used, hard)))
    return found


def _row(counts: ProfileCounts, *, with_spec: bool) -> TenantProfile:
    profile = counts.profile
    spec = profile if with_spec else None
    return TenantProfile(
        name=counts.name,
        deleted=profile is None,
        selector=spec.selector if spec else None,
        on_remove=KEEP if profile and profile.keeps else "delete",
        objects=[f"{each.kind}/{each.name}" for each in spec.templates] if spec else [],
        problems=spec.problems if spec else [],
        matched=len(counts.matched),
        in_order=len(counts.tenants[ProfileState.IN_ORDER]),
        failed=len(counts.tenants[ProfileState.FAILED]),
        waiting=len(counts.tenants[ProfileState.WAITING]),
        held=len(counts.held),
        failing=counts.tenants[ProfileState.FAILED][:EXAMPLES],
    )
