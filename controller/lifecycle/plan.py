"""What nsdash would create, change and delete, worked out from the database alone."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from controller.basics.text import one_line, storable
from controller.components import catalog, profiles
from controller.config import Config, Strategy
from controller.contract import remover
from controller.contract.cache_state import CacheState, cache_state, cached_object, is_watched
from controller.contract.component import Component
from controller.contract.inventory import Inventory, InventoryItem
from controller.contract.ownership import NOT_AT_THE_GATE, UNHELD, Ownership, Removal
from controller.contract.snapshot import Snapshot
from controller.contract.wanted import Wanted
from controller.contract.writes import Action, Address, Write
from controller.database.db import chunks
from controller.findings import HoldReason, Reason
from controller.fission.objects import FissionTenant
from controller.kube.objects import RunningPod
from controller.lifecycle import holds
from controller.lifecycle.records import load_statuses
from controller.lifecycle.snapshots import load_snapshots
from controller.models import Cluster, ComponentStatus, Namespace, OwnedObject, Phase, State, StoredFinding
from controller.models.states import OBSERVED_SERVED, WANTED
from controller.profiles import grants

GRACE_PERIOD = "grace period"


@dataclass(frozen=True)
class Step:
    record: Namespace
    component: str
    write: Write
    waits_for: str = ""  # What this write waits for at the gate: a hold's reason, or the grace period.


def plan(records: QuerySet[Namespace], cluster: Cluster, config: Config, now: datetime) -> Iterator[Step]:
    components = catalog.load(config.components).values()
    planned: set[Write] = set()
    for batch in chunks(_may_have_changes(records, components, cluster), 200):
        statuses = load_statuses(batch)
        for record, snapshot in zip(batch, load_snapshots(batch, cluster, config, now), strict=True):
            for step in _steps(record, snapshot, statuses[record.uid], components, leaves=record.phase not in WANTED):
                if step.write not in planned:  # Tenants share the ClusterRoles.
                    planned.add(step.write)
                    yield step


def offboarding(record: Namespace, cluster: Cluster, config: Config, now: datetime) -> list[Step]:
    """Return the steps that removing this namespace would take, whether or not it has lost its label yet."""
    [snapshot] = load_snapshots([record], cluster, config, now)
    components = catalog.load(config.components).values()
    return list(_steps(record, snapshot, load_statuses([record])[record.uid], components, leaves=True))


def _may_have_changes(
    records: QuerySet[Namespace], components: Collection[Component], cluster: Cluster
) -> QuerySet[Namespace]:
    """Return the namespaces that may have steps. An active one may lack a new component, or have a blocked repair."""
    finished = Q(phase=Phase.REMOVED) | Q(phase=Phase.TERMINATING, gone=False)
    records = records.exclude(finished).exclude(wanted_by=OBSERVED_SERVED).order_by("name")
    if cluster.observe:  # Then a tenant is active, and has no finding, whichever of nsdash's objects it lacks.
        return records
    statuses = ComponentStatus.objects.filter(namespace=OuterRef("pk"))
    held_back = StoredFinding.objects.filter(reason__in=(Reason.DRIFT, Reason.REPAIR_CONTESTED), first_of_cause=True)
    unsettled = ~Q(phase=Phase.ACTIVE) | Q(uid__in=held_back.values("namespace")) | holds.ANY
    going = OwnedObject.objects.filter(removal__in=UNHELD)
    unsettled |= Q(uid__in=going.values("namespace"))
    for component in components:
        if type(component) not in catalog.BUILT_IN:
            unsettled |= ~Q(Exists(statuses.filter(component=component.name, state=State.READY, reason="")))
    return records.filter(unsettled)


def _steps(
    record: Namespace,
    snapshot: Snapshot,
    statuses: Mapping[str, ComponentStatus],
    components: Collection[Component],
    *,
    leaves: bool,
) -> Iterator[Step]:
    for component in components:
        status = statuses.get(component.name)
        inventory = Inventory(status.inventory if status else None)
        try:
            if leaves:
                writes = list(_detaching(component, snapshot, components))
            else:
                writes = list(_attaching(component, snapshot, inventory, components))
        except Exception as error:  # A user's component may raise for one tenant. The other steps are still valid.
            subject = Address.at("", "Component", record.name, component.name)
            detail = storable(f"the component cannot list its objects: {type(error).__name__}: {one_line(error)}", 500)
            writes = [Write(Action.UNKNOWN, subject, detail)]
        for write in writes:
            owned = None if leaves else snapshot.owned_by(component.name).get(write.address)
            yield Step(record, component.name, write, _waits_for(owned) if owned else "")


def _waits_for(owned: Ownership) -> str:
    if owned.held_template:
        return HoldReason.PROFILE_ACCESS
    return GRACE_PERIOD if owned.removal == Removal.WAITING else owned.hold


def _attaching(
    component: Component, snapshot: Snapshot, inventory: Inventory, others: Collection[Component]
) -> Iterator[Write]:
    objects = [Wanted.of(manifest) for manifest in component.objects(snapshot)]
    owned = snapshot.owned_by(component.name)
    for each in objects:
        item = inventory.get(each.address)
        if each.address in owned and owned[each.address].held_template:
            action = Action.UPDATE if owned[each.address].uid else Action.CREATE
            access = grants.in_words(grants.grants_of(each.manifest, snapshot.name))
            yield Write(action, each.address, f"it gives {access}")
        elif write := _needed_write(each.address, cache_state(snapshot, each, item), item):
            yield write
    pruned = remover.prunable(component, snapshot, {each.address for each in objects}, others)
    if isinstance(component, profiles.Profiles):
        pruned = sorted(each.address for each in owned.values() if each.uid and each.removal not in NOT_AT_THE_GATE)
    for address in pruned:
        yield Write(Action.DELETE, address, remover.NO_LONGER_WANTED)


def _needed_write(address: Address, state: CacheState, item: InventoryItem | None) -> Write | None:
    if state in (CacheState.IN_ORDER, CacheState.FOREIGN) or (item and item.foreign):
        return None
    if state == CacheState.MISSING:
        return Write(Action.CREATE, address)
    if item:  # A round has read the object itself, which is more exact than the cache.
        return item.pending_write
    if state == CacheState.UNWATCHED:
        return Write(Action.CREATE, address, "unless it exists; this kind is not watched")
    return Write(Action.UPDATE, address, "if it differs")


def _detaching(component: Component, snapshot: Snapshot, others: Collection[Component]) -> Iterator[Write]:
    shared = remover.needed_by_peers(component, snapshot)
    going, staying = remover.leftovers(component, snapshot, others), list[Address]()
    if isinstance(component, profiles.Profiles):
        going, staying = profiles.on_removal(snapshot)
    for address in (*going, *staying):
        filed_under = snapshot.name if address.kind == FissionTenant.kind.api_kind else address.namespace
        found = cached_object(snapshot, address, filed_under)
        went_with_the_namespace = snapshot.gone and address.namespace == snapshot.name
        # The watches do not show a recorded object that has lost its label.
        is_missing = not found and is_watched(snapshot, address) and not snapshot.recorded_uids(address)
        if went_with_the_namespace or is_missing:
            continue
        if snapshot.config.removal_strategy == Strategy.TRACK_ONLY:
            yield Write(Action.KEEP, address, "the strategy is track-only")
        elif found and not snapshot.owns(address, found):
            yield Write(Action.KEEP, address, "nsdash did not create it")
        elif address in staying:
            yield Write(Action.KEEP, address, "its profile has onRemove: keep")
        elif address in shared:
            yield Write(Action.KEEP, address, "another managed namespace needs it")
        elif remover.is_guard_rail(address, snapshot.name) and (
            snapshot.count(RunningPod) or snapshot.unreadable(RunningPod)
        ):
            yield Write(Action.KEEP, address, "until no pod runs here")
        elif found:
            yield Write(Action.DELETE, address)
        elif snapshot.recorded_uids(address):
            yield Write(Action.DELETE, address, "if it exists")
        else:
            yield Write(Action.DELETE, address, "if nsdash created it")
