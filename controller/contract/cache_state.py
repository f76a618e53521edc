"""What the watch cache shows about an object that a component wants. `plan` and the applier both start here."""

from enum import Enum, auto

from controller.contract.inventory import InventoryItem
from controller.contract.snapshot import Snapshot
from controller.contract.wanted import Wanted
from controller.contract.writes import Address
from controller.fission.objects import FissionTenant
from controller.kube.kinds import Availability, KubeObject, decode
from controller.kube.objects import ClusterRole, ClusterRoleBinding, Owned, RoleBinding, ServiceAccount
from controller.kube.paths import Manifest

# The watches of these kinds show all of nsdash's objects. Other kinds are watched by our label, as `Owned`.
ALWAYS_WATCHED: dict[tuple[str, str], type[KubeObject]] = {
    (each.kind.api_version, each.kind.api_kind): each
    for each in (ServiceAccount, RoleBinding, ClusterRole, ClusterRoleBinding, FissionTenant)
}


class CacheState(Enum):
    IN_ORDER = auto()
    MISSING = auto()  # For a kind that is watched by our label, the object may exist without that label.
    FOREIGN = auto()
    CHANGED = auto()  # The object or its manifest changed. Only a live read shows whether a write is needed.
    UNWATCHED = auto()


def declared_kind(address: Address) -> type[KubeObject] | None:
    return ALWAYS_WATCHED.get((address.api_version, address.kind))


def filed_under(manifest: Manifest) -> str:
    """Return the namespace that the cache keeps the object under. For a FissionTenant this is `spec.namespace`."""
    if manifest["kind"] == FissionTenant.kind.api_kind:
        return str(manifest["spec"]["namespace"])
    return str(manifest["metadata"].get("namespace") or "")


def is_watched(snapshot: Snapshot, address: Address) -> bool:
    if not snapshot.objects.covers(address.namespace):
        return False
    alias = Owned.alias(address.api_version, address.kind)
    return snapshot.kinds.get(alias) == Availability.WATCHED or bool(declared_kind(address))


def cached_object(snapshot: Snapshot, address: Address, namespace: str) -> KubeObject | None:
    """Return the cached object, or None. `namespace` is the result of `filed_under`."""
    if declared := declared_kind(address):
        return snapshot.get(declared, address.name, namespace)
    stored = snapshot.objects.stored(Owned.alias(address.api_version, address.kind), namespace).get(address.name)
    return decode(Owned, stored) if stored else None


def cache_state(
    snapshot: Snapshot, wanted: Wanted, item: InventoryItem | None, seen_this_round: KubeObject | None = None
) -> CacheState:
    """Classify the object. `seen_this_round` is a copy that this round read or wrote, and overrides the cache."""
    if not is_watched(snapshot, wanted.address):
        return CacheState.UNWATCHED
    seen = seen_this_round or cached_object(snapshot, wanted.address, filed_under(wanted.manifest))
    if seen is None:
        return CacheState.MISSING
    if not snapshot.owns(wanted.address, seen):
        return CacheState.FOREIGN
    # A removed label is restored, except on these two kinds, so that nsdash needs no right to patch them.
    if not seen.ours and not isinstance(seen, ServiceAccount | FissionTenant):
        return CacheState.CHANGED
    if item and item.wanted and item.revision == seen.revision and item.wanted == wanted.content.hash:
        return CacheState.IN_ORDER
    if declared_kind(wanted.address):
        kept = seen.whole_fields()
        if all(kept.get(name) == value for name, value in wanted.content.fields.items()):
            return CacheState.IN_ORDER
    return CacheState.CHANGED
