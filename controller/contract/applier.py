"""Brings the objects that one component wants into order, in one namespace.

Most objects are known to be in order from the watches, and cost no request. Any other is read and
compared. If the inventory has the form that the server gave this very manifest, a difference is certain.
If not, as after an upgrade or an edit to the manifest, a difference may be only one of spelling. Then the
object is patched anyway and the server's answer decides: a patch that changed nothing is no repair.
"""

import shlex
from collections.abc import Awaitable, Callable

from controller.basics.text import counted, span, storable
from controller.contract import comparing
from controller.contract.component import Component
from controller.contract.failures import ROLES_COMMAND, Failure
from controller.contract.inventory import PEACE_AFTER, Inventory, Item
from controller.contract.sighting import Sighting, declared_kind, sight, wanted_hash
from controller.contract.workspace import FIELD_MANAGER, Workspace, together
from controller.contract.writes import Action, Address, Write, invalid_manifest
from controller.findings import FailureReason, Finding, Fix, Reason, soonest
from controller.kube.errors import ApiError
from controller.kube.kinds import is_ours, profile_of, revision_of
from controller.kube.objects import Owned
from controller.kube.paths import Manifest

_RACES = 3
_JUST_AFTER = 0.1


class Applier:
    def __init__(
        self, workspace: Workspace, component: Component, inventory: Inventory, *, attached: bool, resync: int
    ) -> None:
        self.writes: list[Write] = []  # Made, or held back if nothing may be written.
        self.findings: list[Finding] = []
        self.recheck_in: float | None = None
        self.unwatched_kinds: set[tuple[str, str]] = set()  # That the leader has not heard of.
        self._workspace, self._snapshot = workspace, workspace.snapshot
        self._component, self._inventory, self._resync = component, inventory, resync
        self.before_write: Callable[[Manifest], Awaitable[None]] | None = None  # It may refuse one, by raising.
        # Where the inventory cannot tell, what an attached component wants was there before.
        self._all_existed = attached and (inventory.is_new or component.judged_by_review)

    async def apply(self, manifests: list[Manifest]) -> None:
        self._inventory.is_kept = not self._component.judged_by_review
        sighted = [(manifest, self._sight(manifest)) for manifest in _distinct(manifests)]
        to_do = [(manifest, sighting) for manifest, sighting in sighted if sighting != Sighting.IN_ORDER]
        if not to_do:
            return
        if not self._workspace.writable:
            # Before the first await, so that the round's other components see it.
            self._workspace.blocked += [Address.of(manifest) for manifest, _ in to_do]
        # Roles come first: without one, a binding would look finished and grant nothing.
        roles = [each for each in to_do if each[0]["kind"] == "ClusterRole"]
        others = [each for each in to_do if each[0]["kind"] != "ClusterRole"]
        with self._workspace.writing([Address.of(manifest) for manifest, _ in to_do]):
            for group in (roles, others):
                if group:
                    await together(self._apply_one(manifest, sighting) for manifest, sighting in group)

    def keeps_as_it_is(self, manifest: Manifest) -> bool:
        """True if the watches show it to be in order. Then it need not be applied."""
        return self._sight(manifest) == Sighting.IN_ORDER

    def _sight(self, manifest: Manifest) -> Sighting:
        address = Address.of(manifest)
        if not declared_kind(address) and Owned.alias(address.api_version, address.kind) not in self._snapshot.kinds:
            self.unwatched_kinds.add((address.api_version, address.kind))
        item = self._inventory.get(address)
        resynced = item is not None and item.resync != self._resync
        if item and resynced:
            item.end_fight()
        sighting = sight(self._snapshot, manifest, item, self._workspace.fresher.get(address))
        if resynced and sighting == Sighting.IN_ORDER and not declared_kind(address):
            return Sighting.CHANGED
        if sighting == Sighting.FOREIGN and self._component.judged_by_review:
            self._inventory.drop(address)
            return Sighting.IN_ORDER
        if sighting == Sighting.IN_ORDER and (item or not self._component.judged_by_review):
            self._in_order(self._inventory.item(address))
        return sighting

    async def _apply_one(self, manifest: Manifest, sighting: Sighting) -> None:
        item = self._inventory.item(Address.of(manifest))
        item.resync = self._resync
        # Creating a new one straight away saves a read, and a conflict shows if the watch was wrong.
        would_find_out = self._workspace.writable and not item.foreign and not item.existed
        skip_read = sighting == Sighting.MISSING and (would_find_out or self._component.judged_by_review)
        for tries_left in reversed(range(_RACES)):
            live = None
            try:
                if not skip_read:
                    live = await self._workspace.read(manifest)
                await self._converge(manifest, item, live)
                return
            except ApiError as error:
                raced = error.status == 409 or (error.status == 404 and live is not None)
                if not (raced and tries_left):
                    raise _explained(error, manifest) from None
                skip_read = False

    async def _converge(self, manifest: Manifest, item: Item, live: Manifest | None) -> None:
        item.foreign = live is not None and not is_ours(live)
        if live is None:
            await self._create(manifest, item)
        elif item.foreign:
            self._leave_alone(manifest, item, live)
        else:
            await self._update(manifest, item, live)

    async def _create(self, manifest: Manifest, item: Item) -> None:
        write = Write(Action.CREATE, item.address, repair=item.existed or self._all_existed)
        if await self._may_send(write, item, manifest):
            self._sent(write, item, manifest, await self._workspace.create(manifest))

    async def _update(self, manifest: Manifest, item: Item, live: Manifest) -> None:
        form = comparing.form_of(live, manifest)
        certain = bool(item.wanted) and item.wanted == wanted_hash(manifest)
        dropped = {} if certain else comparing.no_longer_set(item.form, live, manifest)
        form |= dropped
        if certain:
            paths = comparing.differing(item.form, comparing.hashed(form))
        else:
            paths = comparing.differing(comparing.wanted_form(manifest), form)
        if not paths:
            self._adopt(item, manifest, live)
            return
        if not certain and not self._workspace.writable:
            paths = sorted({*comparing.surely_differing(form, manifest), *dropped})
            if not paths:
                self._in_order(item)
                return

        immutable = any(path.startswith("roleRef.") for path in paths) and manifest["kind"].endswith("RoleBinding")
        action = Action.REPLACE if immutable else Action.UPDATE
        repair = certain or not item.wanted
        if comparing.is_secret(manifest):  # It has no hash, so only its version tells who changed.
            repair = item.revision != live["metadata"]["resourceVersion"]
        write = Write(action, item.address, comparing.describe(paths, form, manifest), repair)
        if not await self._may_send(write, item, manifest, live):
            return
        send = self._workspace.replace if immutable else self._workspace.patch
        answer = await send(manifest, live, dropped)
        if changed := comparing.differing(form, comparing.form_of(answer, manifest)):
            write = Write(action, item.address, comparing.describe(changed, form, manifest), repair)
            self._sent(write, item, manifest, answer, live)
        else:
            self._adopt(item, manifest, answer)

    def _leave_alone(self, manifest: Manifest, item: Item, live: Manifest) -> None:
        """Someone else's object has the name. No watch shows it, so it is looked at again from time to time."""
        if self._component.judged_by_review:
            self._inventory.drop(item.address)
            return
        item.existed, item.pending, item.detail = False, "", ""
        self._recheck(self._snapshot.config.reconcile_interval)
        form = comparing.form_of(live, manifest)
        if paths := comparing.surely_differing(form, manifest):
            title = item.address.title
            message = f"{title} does not belong to nsdash, and is not as wanted: {', '.join(paths[:10])}."
            fix = Fix("Correct it, or let nsdash make its own", _kubectl("delete", item.address))
            self.findings.append(Finding("warning", Reason.NAME_TAKEN, title, message, fix))

    async def _may_send(self, write: Write, item: Item, manifest: Manifest, live: Manifest | None = None) -> bool:
        item.pending, item.detail = write.action, write.detail
        if not self._workspace.writable:
            self.writes.append(write)
            return False
        wait = item.next_repair_at - self._snapshot.now
        if wait > 0 and (write.repair or item.is_restless):
            self._report_fight(item, live)
            self._recheck(wait)
            return False
        if self.before_write:
            await self.before_write(manifest)
        return True

    def _sent(
        self, write: Write, item: Item, manifest: Manifest, answer: Manifest, live: Manifest | None = None
    ) -> None:
        self.writes.append(write)
        if write.repair:
            item.count_repair(self._snapshot.now)
        elif write.action != Action.CREATE and not profile_of(manifest):  # A profile changes only when people do.
            item.count_update(self._snapshot.now)
        self._adopt(item, manifest, answer, live)

    def _adopt(self, item: Item, manifest: Manifest, actual: Manifest, before: Manifest | None = None) -> None:
        """Take the object, as the server has it, for what this manifest means."""
        item.wanted = wanted_hash(manifest)
        if comparing.is_secret(manifest):
            item.revision = actual["metadata"]["resourceVersion"]
        else:
            item.form, item.revision = comparing.hashed(comparing.form_of(actual, manifest)), revision_of(actual)
        self._in_order(item, before)

    def _in_order(self, item: Item, before: Manifest | None = None) -> None:
        item.existed, item.foreign, item.pending, item.detail = True, False, "", ""
        item.resync = self._resync
        until_peace = item.repaired_at + PEACE_AFTER - self._snapshot.now
        if until_peace <= 0:
            item.end_fight()
        if item.is_contested:
            self._report_fight(item, before)
            self._recheck(until_peace)
        # The watches show all of a built-in's objects, so only a fight is worth storing for each tenant.
        if self._component.judged_by_review and not item.repairs:
            self._inventory.drop(item.address)

    def _report_fight(self, item: Item, live: Manifest | None) -> None:
        if live and (manager := _last_writer(live)):
            item.rival = storable(manager, 128)
        culprit = f"The field manager {item.rival}" if item.rival else "Something"
        wait = span(item.next_repair_at - item.repaired_at)
        message = (
            f"{culprit} keeps undoing nsdash's repair of it. "
            f"After {counted(item.repairs, 'repair')} in a row, nsdash waits {wait} between them."
        )
        fix = Fix(
            "Stop the other controller from managing it, and resync. This shows who wrote each field",
            f"{_kubectl('get', item.address)} -o yaml --show-managed-fields",
        )
        if item.is_restless:
            message = f"The component wants it to be different each time, so nsdash waits {wait} between writes."
            fix = Fix("Make the component's `objects` give the same manifest for the same tenant, and resync.")
        self.findings.append(Finding("warning", Reason.REPAIR_CONTESTED, item.address.title, message, fix))

    def _recheck(self, seconds: float) -> None:
        self.recheck_in = soonest([self.recheck_in, seconds + _JUST_AFTER])


def _distinct(manifests: list[Manifest]) -> list[Manifest]:
    found: dict[Address, Manifest] = {}
    for manifest in manifests:
        address = Address.of(manifest)
        if found.setdefault(address, manifest) != manifest:
            raise invalid_manifest(f"It lists {address.title} twice, and differently.", address.title)
    return list(found.values())


def _last_writer(live: Manifest) -> str:
    entries = live["metadata"].get("managedFields") or ()
    others = [each for each in entries if each.get("manager") != FIELD_MANAGER and not each.get("subresource")]
    return str(max(others, key=lambda each: each.get("time", "")).get("manager", "")) if others else ""


def _kubectl(verb: str, address: Address) -> str:
    kind = f"{address.kind.lower()}.{address.group}".rstrip(".")
    where = f" -n {address.namespace}" if address.namespace else ""
    return f"kubectl {verb}{where} {shlex.quote(f'{kind}/{address.name}')}"


def _explained(error: ApiError, manifest: Manifest) -> Exception:
    address = Address.of(manifest)
    if comparing.is_secret(manifest) and error.status in (400, 422, 500):  # These can quote the object.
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
