"""Creates and repairs the objects that one component wants in one namespace.

An object is "in order" when it matches its manifest. For most objects the watch cache shows this, at the cost of no
request. Every other object is read from the API server, compared with its manifest, and written if it differs.
`differences.py` explains the comparison, and `inventory.py` the backoff for repairs that keep being undone.
"""

import shlex
from collections.abc import Awaitable, Callable

from controller.basics.text import format_duration, pluralize, storable
from controller.contract import comparing
from controller.contract.cache_state import CacheState, cache_state, cached_object, declared_kind, filed_under
from controller.contract.differences import Difference, Fingerprint
from controller.contract.failures import ROLES_COMMAND, Failure
from controller.contract.inventory import BACKOFF_RESET_SECONDS, Inventory, InventoryItem
from controller.contract.object_source import ObjectSource
from controller.contract.ownership import OwnershipTracker
from controller.contract.wanted import Wanted
from controller.contract.workspace import FIELD_MANAGER, Workspace, gather_all
from controller.contract.writes import Action, Address, Write, invalid_manifest
from controller.findings import FailureReason, Finding, Fix, Reason, soonest
from controller.kube.errors import ApiError
from controller.kube.kinds import ON_REMOVE, PROFILE, outlives_removal, revision_of
from controller.kube.objects import Owned
from controller.kube.paths import Manifest

_MAX_TRIES = 3
_RECHECK_MARGIN_SECONDS = 0.1
# Not required on an object that someone else owns.
_PROFILE_LABELS = (f"metadata.labels.{PROFILE}", f"metadata.labels.{ON_REMOVE}")


class Applier:
    def __init__(
        self,
        workspace: Workspace,
        component: ObjectSource,
        inventory: Inventory,
        ownership: OwnershipTracker,
        *,
        attached: bool,
        resync: int,
    ) -> None:
        self.made: list[Write] = []
        self.held_back: list[Write] = []  # Writes that are needed but not allowed now, as during a pause.
        self.findings: list[Finding] = []
        self.recheck_in: float | None = None
        self.unwatched_kinds: set[tuple[str, str]] = set()  # Kinds that the leader does not watch yet.
        self._workspace, self._snapshot = workspace, workspace.snapshot
        self._component, self._inventory, self._ownership, self._resync = component, inventory, ownership, resync
        self.before_write: Callable[[Wanted], Awaitable[None]] | None = None  # This hook can refuse a write by raising.
        # With no inventory to consult, assume that an attached component's objects have existed before.
        self._all_existed = attached and (inventory.is_new or component.judged_by_review)

    async def apply(self, objects: list[Wanted]) -> None:
        self._inventory.store_if_empty = not self._component.judged_by_review
        states = [(wanted, self._check_cache(wanted)) for wanted in _without_duplicates(objects)]
        to_do = [(wanted, state) for wanted, state in states if state != CacheState.IN_ORDER]
        if not to_do:
            return
        addresses = [wanted.address for wanted, _ in to_do]
        blocked = [address for address in addresses if not self._workspace.may_write(address)]
        self._workspace.blocked += blocked  # Before the first await, so that the round's other components see it.
        # Roles come first: without one, a binding would look finished and grant nothing.
        roles = [(wanted, state) for wanted, state in to_do if wanted.address.kind == "ClusterRole"]
        others = [(wanted, state) for wanted, state in to_do if wanted.address.kind != "ClusterRole"]
        with self._workspace.writing(addresses):
            for group in (roles, others):
                await gather_all(self._apply_one(wanted, state) for wanted, state in group)
        for address in set(blocked) - {write.address for write in self.held_back}:
            self._workspace.blocked.remove(address)  # The live object needed no write: the cache was stale.

    def _check_cache(self, wanted: Wanted) -> CacheState:
        """Return the object's state in the watch cache, and update the records if no request is needed."""
        address = wanted.address
        if not declared_kind(address) and Owned.alias(address.api_version, address.kind) not in self._snapshot.kinds:
            self.unwatched_kinds.add((address.api_version, address.kind))
        item = self._inventory.get(address)
        resynced = item is not None and item.resync != self._resync
        if item and resynced:
            item.reset_backoff()
        seen_this_round = self._workspace.seen_this_round.get(address)
        state = cache_state(self._snapshot, wanted, item, seen_this_round)
        if resynced and state == CacheState.IN_ORDER and not declared_kind(address):
            return CacheState.CHANGED
        if state == CacheState.FOREIGN and self._component.judged_by_review:
            self._inventory.drop(address)
            self._ownership.lost(address)
            return CacheState.IN_ORDER
        if state == CacheState.IN_ORDER:
            seen = seen_this_round or cached_object(self._snapshot, address, filed_under(wanted.manifest))
            assert seen
            self._record_ownership(wanted, seen.uid, seen.revision)
            if item or not self._component.judged_by_review:
                self._mark_in_order(self._inventory.item(address))
        return state

    async def _apply_one(self, wanted: Wanted, state: CacheState) -> None:
        """Read one object, then create or update it. Try again if another writer gets in between.

        The read is skipped in two cases, both only when the cache says that the object is missing. First, the object is
        new and nsdash may create it: if the cache was wrong, the create returns 409 and the next try reads. Second, the
        component is `judged_by_review`, so the watches show all of its objects, with or without our label.

        The second case has an exception. While writes are not allowed, no 409 can correct a stale cache, so an object
        that existed before is read instead of being reported as missing.
        """
        wanted = await wanted.with_full_manifest()
        item = self._inventory.item(wanted.address)
        item.resync = self._resync
        writable = self._workspace.may_write(wanted.address)
        create_first = writable and wanted.may_create and not item.foreign and not item.existed
        trusts_the_watch = self._component.judged_by_review and (writable or not self._all_existed)
        skip_read = state == CacheState.MISSING and (create_first or trusts_the_watch)
        for tries_left in reversed(range(_MAX_TRIES)):
            live = None
            try:
                if not skip_read:
                    live = await self._workspace.read(wanted)
                await self._converge(wanted, item, live)
                return
            except ApiError as error:
                raced = error.status == 409 or (error.status == 404 and live is not None)
                if not (raced and tries_left):
                    raise _explain_error(error, wanted) from None
                skip_read = False

    async def _converge(self, wanted: Wanted, item: InventoryItem, live: Manifest | None) -> None:
        item.foreign = live is not None and not self._workspace.owns(wanted.address, live)
        if live is None and wanted.may_create:
            await self._create(wanted, item)
        elif live is None:
            self._inventory.drop(wanted.address)
            self._ownership.lost(wanted.address)
        elif item.foreign:
            self._handle_foreign(wanted, item, live)
        else:
            self._record_ownership(wanted, live["metadata"]["uid"], revision_of(live))
            await self._update(wanted, item, live)

    def _record_ownership(self, wanted: Wanted, uid: str, revision: str) -> None:
        # The built-in ClusterRoles are shared by all tenants, who cannot edit them, and are never deleted.
        if not (self._component.judged_by_review and wanted.address.kind == "ClusterRole"):
            self._ownership.found(
                wanted.address, uid, revision, wanted.content.profile, keep=outlives_removal(wanted.manifest)
            )

    async def _create(self, wanted: Wanted, item: InventoryItem) -> None:
        write = Write(Action.CREATE, wanted.address, repair=item.existed or self._all_existed)
        if await self._may_send(write, item, wanted):
            answer = await self._workspace.create(wanted)
            self._record_ownership(wanted, answer["metadata"]["uid"], revision_of(answer))
            self._note_sent(write, item, wanted)
            form = comparing.form_of(answer, wanted.content)
            self._store_fingerprint(item, wanted, Fingerprint.of(answer, form, wanted.content))

    async def _update(self, wanted: Wanted, item: InventoryItem, live: Manifest) -> None:
        difference = Difference(wanted.content, live, item)
        paths = difference.paths
        if not paths:
            self._store_fingerprint(item, wanted, Fingerprint.of(live, difference.form, wanted.content))
            return
        if not self._workspace.may_write(wanted.address):
            paths = difference.sure_paths()
            if not paths:
                self._mark_in_order(item)
                return

        immutable = wanted.address.kind.endswith("RoleBinding") and any(path.startswith("roleRef.") for path in paths)
        action = Action.REPLACE if immutable else Action.UPDATE
        repair = difference.is_certain or not item.wanted
        # No hash of a Secret is stored, so only resourceVersion shows that someone else changed it.
        if wanted.content.is_secret:
            repair = item.revision != live["metadata"]["resourceVersion"]
        write = Write(action, wanted.address, difference.in_words(paths), repair)
        if not await self._may_send(write, item, wanted, live):
            return
        if immutable:
            answer = await self._workspace.replace(wanted, live, difference.dropped)
        else:
            answer = await self._workspace.patch(wanted, live, difference.patch())
        self._record_ownership(wanted, answer["metadata"]["uid"], revision_of(answer))
        effect = difference.effect_of(answer)
        if effect.detail:
            self._note_sent(Write(action, wanted.address, effect.detail, repair), item, wanted)
        self._store_fingerprint(item, wanted, effect.fingerprint, live if effect.detail else None)

    def _handle_foreign(self, wanted: Wanted, item: InventoryItem, live: Manifest) -> None:
        """Leave someone else's object unchanged, and report it if it differs from the manifest.

        The watch shows only objects with nsdash's label, so a periodic recheck is scheduled.
        """
        self._ownership.lost(wanted.address)
        if self._component.judged_by_review:
            self._inventory.drop(item.address)
            return
        item.existed, item.pending, item.detail = False, "", ""
        self._recheck(self._snapshot.config.reconcile_interval)
        differing = comparing.surely_differing(comparing.form_of(live, wanted.content), wanted.content)
        if paths := [path for path in differing if path not in _PROFILE_LABELS]:
            title = item.address.title
            message = f"{title} does not belong to nsdash, and is not as wanted: {', '.join(paths[:10])}."
            fix = Fix(
                "Correct the object, or delete it so that nsdash creates its own", _kubectl("delete", item.address)
            )
            if wanted.content.profile:  # The tenant lacks the quota or the policy that its profile promises.
                raise Failure(FailureReason.NAME_TAKEN, message, fix=fix, object=title)
            self.findings.append(Finding("warning", Reason.NAME_TAKEN, title, message, fix))

    async def _may_send(self, write: Write, item: InventoryItem, wanted: Wanted, live: Manifest | None = None) -> bool:
        """Mark the write as pending, and return False if a pause or the repair backoff holds it back."""
        item.pending, item.detail = write.action, write.detail
        if not self._workspace.may_write(wanted.address):
            self.held_back.append(write)
            return False
        wait = item.next_repair_at - self._snapshot.now
        if wait > 0 and (write.repair or item.manifest_flaps):
            self._report_contested(item, live)
            self._recheck(wait)
            return False
        if self.before_write:
            await self.before_write(wanted)
        return True

    def _note_sent(self, write: Write, item: InventoryItem, wanted: Wanted) -> None:
        self.made.append(write)
        if write.repair:
            item.count_repair(self._snapshot.now)
        elif write.action != Action.CREATE and not wanted.content.profile:  # A profile changes only when people do.
            item.count_update(self._snapshot.now)

    def _store_fingerprint(
        self, item: InventoryItem, wanted: Wanted, actual: Fingerprint, before: Manifest | None = None
    ) -> None:
        """Remember how the server stored this manifest. Later rounds compare the live object with that."""
        item.wanted, item.revision, item.form = wanted.content.hash, actual.revision, actual.form
        self._mark_in_order(item, before)

    def _mark_in_order(self, item: InventoryItem, before: Manifest | None = None) -> None:
        item.existed, item.foreign, item.pending, item.detail = True, False, "", ""
        item.resync = self._resync
        until_reset = item.repaired_at + BACKOFF_RESET_SECONDS - self._snapshot.now
        if until_reset <= 0:
            item.reset_backoff()
        if item.is_contested:
            self._report_contested(item, before)
            self._recheck(until_reset)
        # The watches show all of a built-in component's objects, so an item is stored only to count repairs.
        if self._component.judged_by_review and not item.repairs:
            self._inventory.drop(item.address)

    def _report_contested(self, item: InventoryItem, live: Manifest | None) -> None:
        if live and (manager := _last_writer(live)):
            item.rival = storable(manager, 128)
        culprit = f"The field manager {item.rival}" if item.rival else "Something"
        wait = format_duration(item.next_repair_at - item.repaired_at)
        message = (
            f"{culprit} keeps undoing nsdash's repair of {item.address.title}. "
            f"After {pluralize(item.repairs, 'repair')} in a row, nsdash waits {wait} between them."
        )
        fix = Fix(
            "Stop the other controller from managing this object, and resync. This shows who wrote each field",
            f"{_kubectl('get', item.address)} -o yaml --show-managed-fields",
        )
        if item.manifest_flaps:
            message = (
                f"The component's manifest for {item.address.title} is different each time, "
                f"so nsdash waits {wait} between writes."
            )
            fix = Fix("Make the component's `objects` give the same manifest for the same tenant, and resync.")
        self.findings.append(Finding("warning", Reason.REPAIR_CONTESTED, item.address.title, message, fix))

    def _recheck(self, seconds: float) -> None:
        self.recheck_in = soonest([self.recheck_in, seconds + _RECHECK_MARGIN_SECONDS])


def _without_duplicates(objects: list[Wanted]) -> list[Wanted]:
    found: dict[Address, Wanted] = {}
    for wanted in objects:
        if found.setdefault(wanted.address, wanted).manifest != wanted.manifest:
            title = wanted.address.title
            raise invalid_manifest(f"The component lists {title} twice, and differently.", title)
    return list(found.values())


def _last_writer(live: Manifest) -> str:
    """Return the field manager, other than nsdash, that wrote the object last, or "" if there is none."""
    entries = live["metadata"].get("managedFields") or ()
    others = [each for each in entries if each.get("manager") != FIELD_MANAGER and not each.get("subresource")]
    if not others:
        return ""
    latest = max(others, key=lambda each: each.get("time", ""))
    return str(latest.get("manager", ""))


def _kubectl(verb: str, address: Address) -> str:
    kind = f"{address.kind.lower()}.{address.group}".rstrip(".")
    where = f" -n {address.namespace}" if address.namespace else ""
    return f"kubectl {verb}{where} {shlex.quote(f'{kind}/{address.name}')}"


def _explain_error(error: ApiError, wanted: Wanted) -> Exception:
    address = wanted.address
    if wanted.content.is_secret and error.status in (400, 422, 500):  # These responses can quote the Secret's data.
        return ApiError(error.status, error.reason, f"The API server refused {address.title} as it is written.")
    if error.status == 404 and f'namespaces "{address.namespace}"' in str(error):
        return Failure(
            FailureReason.NAMESPACE_NOT_FOUND,
            f"{address.kind} {address.name} belongs in the namespace {address.namespace}, which does not exist.",
            fix=Fix(command=f"kubectl create namespace {address.namespace}"),
            object=f"Namespace/{address.namespace}",
        )
    if error.status == 403 and address.kind == "ClusterRole":
        return Failure(
            FailureReason.CLUSTER_ROLE_MISSING,
            f"ClusterRole {address.name} is missing or was edited, and nsdash is forbidden to write it. "
            f"As a cluster administrator, run: {ROLES_COMMAND}",
            fix=Fix(command=ROLES_COMMAND),
            object=address.title,
        )
    return error
