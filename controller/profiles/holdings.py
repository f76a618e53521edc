"""The objects that profiles have put into one tenant, and which of them may go.

They are known by their labels, as the watches show them, and not from the inventory. So one that a worker made
just before it died is not forgotten. The leader, which holds a mass removal, and the workers, which prune,
both ask here, and so cannot disagree.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from controller.contract.writes import Address
from controller.kube.kinds import KubeObject, decode, is_of_a_profile
from controller.kube.objects import KubeNamespace, Owned, RoleBinding, ServiceAccount
from controller.profiles.kinds import TenantProfile
from controller.profiles.wishes import Wish, address_of

# All other kinds are watched as `Owned`, whose name has their API version.
_DECLARED = {each.kind.name: f"{each.kind.api_version}/{each.kind.api_kind}" for each in (ServiceAccount, RoleBinding)}


class Holding(NamedTuple):
    address: Address
    uid: str
    profile: str
    outlives: bool
    revision: str


def holdings_among(stored: Iterable[tuple[str, str]]) -> list[Holding]:
    """From the kind and the JSON of each of a namespace's objects."""
    found = {}
    for kind, data in stored:
        if is_holding(kind, data):
            seen = decode(KubeObject, data)
            api_version, _, api_kind = _DECLARED.get(kind, kind).rpartition("/")
            address = Address.at(api_version, api_kind, seen.namespace, seen.name)
            found[address] = Holding(address, seen.uid, seen.made_for, seen.outlives, seen.revision)
    return [found[address] for address in sorted(found)]


def is_holding(kind: str, data: str | None) -> bool:
    return is_of_a_profile(data) and (kind in _DECLARED or Owned.is_alias(kind))


def unlisted(holdings: Sequence[Holding], profiles: Sequence[TenantProfile], namespace: KubeNamespace) -> list[Holding]:
    """Those that no profile names, which a hold must cover even while they are in doubt. A broken one keeps its own."""
    if not holdings:
        return []
    addresses = wanted(profiles, namespace)
    broken = {profile.name for profile in profiles if profile.problem}
    return [each for each in holdings if each.address not in addresses and each.profile not in broken]


def unwanted(
    holdings: Sequence[Holding], profiles: Sequence[TenantProfile], namespace: KubeNamespace, wishes: Sequence[Wish]
) -> list[Holding]:
    """Doubt never deletes. An object stays while the one that may be meant to follow it cannot be made."""
    present = {each.address for each in holdings}
    if present <= {wish.address for wish in wishes}:
        return []
    unmade = [wish for wish in wishes if wish.problem and wish.address not in present]
    return [
        each for each in unlisted(holdings, profiles, namespace) if not any(_may_mean(wish, each) for wish in unmade)
    ]


def _may_mean(wish: Wish, holding: Holding) -> bool:
    """A typo in the name leaves the kind as it was, and a typo in the kind leaves the name."""
    kind, _, name = wish.title.partition("/")
    if wish.profile.name == holding.profile:
        return kind == holding.address.kind or name == holding.address.name
    return wish.address is None and kind == holding.address.kind


def staying(holdings: Sequence[Holding], profiles: Sequence[TenantProfile]) -> set[Address]:
    """After offboarding. Its label or its profile may say so, since a leaving tenant's objects are not updated."""
    keeping = {profile.name for profile in profiles if profile.keeps}
    return {each.address for each in holdings if each.outlives or each.profile in keeping}


def wanted(profiles: Sequence[TenantProfile], namespace: KubeNamespace) -> set[Address | None]:
    """None stands for any whose name cannot be worked out."""
    selecting = [profile for profile in profiles if profile.selects(namespace.labels)]
    return {address_of(template, namespace) for profile in selecting for template in profile.templates}
