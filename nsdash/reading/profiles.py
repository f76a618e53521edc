"""TenantProfiles, and how much of its quotas a tenant uses."""

from controller.components.profiles import Standing
from controller.contract.comparing import amount
from controller.kube.kinds import KEEP, decode
from controller.lifecycle.profile_counts import ProfileCounts, count_profiles
from controller.models import ClusterObject
from controller.profiles.kinds import QuotaUse
from nsdash.reading.lens import Lens
from nsdash.rows import Row

EXAMPLES = 5
STANDINGS = {"in-order": Standing.IN_ORDER, "failed": Standing.FAILED, "waiting": Standing.WAITING}


def rows(lens: Lens) -> list[Row]:
    """A limited caller gets those of its own tenants, and not their specs, which may name other tenants."""
    found = count_profiles(lens.namespaces)
    if not lens.principal.limited:
        return [_counts(tally) | _spec(tally) for tally in found]
    hidden: Row = {"selector": None, "objects": [], "problems": []}
    return [_counts(tally) | _spec(tally) | hidden for tally in found if tally.matched or tally.held]


def tenants_of(lens: Lens, name: str, standing: str) -> list[str]:
    tally = next((each for each in count_profiles(lens.namespaces) if each.name == name), None)
    if tally is None:
        return []
    if standing == "held":
        return tally.held
    return tally.tenants[STANDINGS[standing]] if standing else tally.matched


def quotas(namespace: str) -> list[Row]:
    stored = ClusterObject.objects.filter(namespace=namespace, kind=QuotaUse.kind.name).order_by("name")
    found = []
    for quota in (decode(QuotaUse, row.data) for row in stored):
        for resource, hard in sorted(quota.hard.items()):
            used = quota.used.get(resource, "")
            found.append(
                {"quota": quota.name, "resource": resource, "used": used, "hard": hard, "share": _share(used, hard)}
            )
    return found


def _share(used: str, hard: str) -> float | None:
    part, whole = amount(used), amount(hard)
    return round(float(part / whole), 4) if part is not None and whole else None


def _counts(tally: ProfileCounts) -> Row:
    return {
        "name": tally.name,
        "matched": len(tally.matched),
        "in_order": len(tally.tenants[Standing.IN_ORDER]),
        "failed": len(tally.tenants[Standing.FAILED]),
        "waiting": len(tally.tenants[Standing.WAITING]),
        "held": len(tally.held),
        "failing": tally.tenants[Standing.FAILED][:EXAMPLES],
    }


def _spec(tally: ProfileCounts) -> Row:
    profile = tally.profile
    return {
        "deleted": profile is None,
        "selector": profile and profile.selector,
        "on_remove": KEEP if profile and profile.keeps else "delete",
        "objects": [f"{each.kind}/{each.name}" for each in profile.templates] if profile else [],
        "problems": profile.problems if profile else [],
    }
