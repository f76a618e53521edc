"""The objects that profiles have put into one tenant, and which of them may go.

They are known by their labels, as the watches show them, and not from the inventory. So one that a worker made
just before it died is not forgotten. The leader, which holds a mass removal, and the workers, which prune,
both ask here, and so cannot disagree.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from controller.contract.writes import Address
from controller.kube.kinds import KubeObject, decode, is_of_a_profile
from controller.kube.objects import KubeNamespace, Owned, RoleBinding, ServiceAccount
from controller.profiles.kinds import TenantProfile
from controller.profiles.wishes import address_of

# All other kinds are watched as `Owned`, whose name has their API version.
_DECLARED = {each.kind.name: f"{each.kind.api_version}/{each.kind.api_kind}" for each in (ServiceAccount, RoleBinding)}


@dataclass(frozen=True)
class Holding:
    address: Address
    uid: str
    profile: str
    outlives: bool


def holdings_among(stored: Iterable[tuple[str, str]]) -> list[Holding]:
    """From the kind and the JSON of each of a namespace's objects."""
    found = {}
    for kind, data in stored:
        if is_holding(kind, data):
            seen = decode(KubeObject, data)
            api_version, _, api_kind = _DECLARED.get(kind, kind).rpartition("/")
            address = Address.at(api_version, api_kind, seen.namespace, seen.name)
            found[address] = Holding(address, seen.uid, seen.made_for, seen.outlives)
    return [found[address] for address in sorted(found)]


def is_holding(kind: str, data: str | None) -> bool:
    return is_of_a_profile(data) and (kind in _DECLARED or Owned.is_alias(kind))


def unwanted(holdings: Sequence[Holding], profiles: Sequence[TenantProfile], namespace: KubeNamespace) -> list[Holding]:
    """Doubt never deletes. A name that cannot be worked out could be any of them. A broken profile keeps its own."""
    if not holdings:
        return []
    addresses = wanted(profiles, namespace)
    if None in addresses:
        return []
    broken = {profile.name for profile in profiles if profile.problem}
    return [each for each in holdings if each.address not in addresses and each.profile not in broken]


def staying(holdings: Sequence[Holding], profiles: Sequence[TenantProfile]) -> set[Address]:
    """After offboarding. Its label or its profile may say so, since a leaving tenant's objects are not updated."""
    keeping = {profile.name for profile in profiles if profile.keeps}
    return {each.address for each in holdings if each.outlives or each.profile in keeping}


def wanted(profiles: Sequence[TenantProfile], namespace: KubeNamespace) -> set[Address | None]:
    """None stands for any whose name cannot be worked out."""
    selecting = [profile for profile in profiles if profile.selects(namespace.labels)]
    return {address_of(template, namespace) for profile in selecting for template in profile.templates}
