"""Gives each tenant the objects of the TenantProfiles that select it.

Each object is applied by itself, so one that fails stops no other. What no profile wants any more is pruned
afterwards, unless the leader has held that for a release.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache, partial

from msgspec.structs import replace

from controller.basics.text import counted, listed
from controller.components import permits
from controller.components.judge import Judge
from controller.contract.component import Component
from controller.contract.context import Context
from controller.contract.failures import Failure, PartlyDone, Waiting
from controller.contract.sighting import existing, is_watched
from controller.contract.snapshot import Snapshot
from controller.contract.wanted import Wanted
from controller.contract.workspace import Workspace, together
from controller.contract.writes import Address
from controller.findings import FailureReason, Finding, Fix, Reason, Result, WaitReason
from controller.kube.errors import ApiError
from controller.kube.kinds import decode
from controller.kube.objects import KubeNamespace
from controller.kube.paths import Manifest
from controller.profiles import holdings, wishes
from controller.profiles.holdings import Holding
from controller.profiles.kinds import DEFINITION, QuotaUse, TenantProfile
from controller.profiles.wishes import Wish, Wishlist

_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NAME = "tenant.profiles"


class Standing(StrEnum):
    """Of one profile in one tenant."""

    IN_ORDER = "in order"
    FAILED = "failed"
    WAITING = "waiting"


class Profiles(Component):
    name = NAME
    reads = (TenantProfile, QuotaUse)

    def objects(self, snapshot: Snapshot) -> list[Manifest]:
        return [wish.manifest for wish in _wishes(snapshot) if wish.manifest]

    async def attach(self, context: Context) -> Result:
        snapshot = context.snapshot
        await context.applier.apply([])  # From here on, the inventory tells a new object from a missing one.
        present = holdings_of(snapshot)
        _require_readable(snapshot, present)
        wanted = _without_those_of_others(_wishes(snapshot), context)
        if not (wanted or present or context.inventory):
            return _result(context, [], [], 0)

        context.applier.before_write = partial(_check_rights, context.workspace)
        wanted = await _fulfil_all(context, wanted, present)
        unwanted = _unwanted(snapshot, present, wanted)
        going = [each for each in unwanted if each.uid not in snapshot.held_objects]
        if {each.profile for each in going} - {each.name for each in snapshot.all(TenantProfile, "")}:
            await _require_definition(context, present)
        failures = [
            *(wish.problem for wish in wanted if wish.problem and not _keeps_its_last_state(snapshot, wish)),
            *filter(None, await together(_prune(context, each) for each in going)),
            *_of_broken_profiles(snapshot, present),
        ]
        _forget_what_is_gone(context, wanted)
        result = _result(context, wanted, failures, len(unwanted) - len(going))
        if failures:
            raise PartlyDone(result)
        return result

    async def detach(self, context: Context) -> None:
        """The inventory also has those whose watch is down or behind."""
        written = {item.address for item in context.inventory if item.existed}
        going, staying = on_removal(context.snapshot)
        await context.remover.remove(sorted((written | set(going)) - set(staying)))


def holdings_of(snapshot: Snapshot) -> list[Holding]:
    return holdings.holdings_among(snapshot.objects.everything(snapshot.name))


def no_longer_wanted(snapshot: Snapshot) -> list[Holding]:
    return _unwanted(snapshot, holdings_of(snapshot), _wishes(snapshot))


def _unwanted(snapshot: Snapshot, present: list[Holding], wanted: list[Wish]) -> list[Holding]:
    """Nothing while the profiles are unknown. Nor once the label is gone, since offboarding has rules of its own."""
    namespace = snapshot.get(KubeNamespace, snapshot.name)
    if not (
        namespace and snapshot.watches(TenantProfile) and snapshot.config.wanted_by(snapshot.name, namespace.labels)
    ):
        return []
    return holdings.unwanted(present, snapshot.all(TenantProfile, ""), namespace, wanted)


def on_removal(snapshot: Snapshot) -> tuple[list[Address], list[Address]]:
    """What offboarding deletes, and what it leaves."""
    present = holdings_of(snapshot)
    staying = holdings.staying(present, snapshot.all(TenantProfile, ""))
    return [each.address for each in present if each.address not in staying], sorted(staying)


def _wishes(snapshot: Snapshot) -> list[Wish]:
    stored = snapshot.objects.stored(TenantProfile.kind.name, "")
    namespace = snapshot.get(KubeNamespace, snapshot.name) if stored else None
    if not namespace:
        return []
    return [_unless_reserved(wish) for wish in _wishlist(frozenset(stored.values())).of(namespace)]


@lru_cache(2)  # While a profile is being edited, some rounds still have its last version.
def _wishlist(stored: frozenset[str]) -> Wishlist:
    return Wishlist(sorted((decode(TenantProfile, each) for each in stored), key=lambda profile: profile.name))


def _unless_reserved(wish: Wish) -> Wish:
    try:
        if wish.manifest:
            permits.check_unreserved(wish.manifest)
    except permits.NotAllowed as why:
        return replace(wish, wanted=None, problem=wishes.invalid(wish.profile, wish.title, str(why)))
    return wish


def _without_those_of_others(wanted: list[Wish], context: Context) -> list[Wish]:
    """A user's own component may want the same object, and the two would undo each other's writes."""
    owners: dict[Address | None, str] = {}
    for other in context.others if wanted else ():
        if not (other.judged_by_review or isinstance(other, (Judge, Profiles))):
            with suppress(Exception):  # That component reports it.
                owners |= {Address.of(manifest): other.name for manifest in other.objects(context.snapshot)}
    return [
        wishes.in_conflict(wish, f"the profile {wish.profile.name} and the component {owners[wish.address]}")
        if wish.address in owners
        else wish
        for wish in wanted
    ]


def _require_readable(snapshot: Snapshot, present: list[Holding]) -> None:
    """Waiting keeps a new tenant from becoming active, and leaves all else as it is."""
    if snapshot.unreadable(TenantProfile):
        raise _may_not_read("TenantProfiles, so none is applied and nothing is pruned")
    if present and not snapshot.watches(TenantProfile):
        raise _definition_is_gone(present)


async def _require_definition(context: Context, present: list[Holding]) -> None:
    """Deleting the CRD first deletes each profile, and the watch shows that as if a person had meant it."""
    try:
        definition = await context.workspace.client.find(f"{_DEFINITIONS}/{DEFINITION}")
    except ApiError as error:
        if error.status != 403:
            raise
        raise _may_not_read("the CRD of TenantProfile, so a deleted profile's objects are not pruned") from None
    if not definition or definition["metadata"].get("deletionTimestamp"):
        raise _definition_is_gone(present)


def _may_not_read(what: str) -> Waiting:
    fix = Fix("Apply the RBAC of this release. This names what is missing", "nsdash doctor")
    return Waiting(WaitReason.PROFILES_UNREADABLE, f"nsdash may not read {what}.", fix=fix)


def _definition_is_gone(present: list[Holding]) -> Waiting:
    message = f"The CRD of TenantProfile is gone, and what profiles made is kept: {counted(len(present), 'object')}."
    advice = "Pause nsdash, or it would prune them. Then restore the CRD and the profiles, and resume"
    fix = Fix(advice, "nsdash pause --all && nsdash manifests | kubectl apply -f -")
    return Waiting(WaitReason.PROFILES_UNREADABLE, message, fix=fix)


async def _fulfil_all(context: Context, wished: list[Wish], present: list[Holding]) -> list[Wish]:
    """Most are in order already, and need no task."""
    revisions = {each.address: each.revision for each in present if is_watched(context.snapshot, each.address)}
    to_do = {
        place: wish.wanted
        for place, wish in enumerate(wished)
        if wish.wanted and not context.applier.has_nothing_to_do(wish.wanted, revisions.get(wish.wanted.address))
    }
    answers = await together(_fulfil(context, wished[place], wanted) for place, wanted in to_do.items())
    done = dict(zip(to_do, answers, strict=True))
    return [done.get(place, wish) for place, wish in enumerate(wished)]


async def _fulfil(context: Context, wish: Wish, wanted: Wanted) -> Wish:
    """The same wish, with a problem if it failed."""
    try:
        if not is_watched(context.snapshot, wanted.address):  # Or the leader would be asked for a watch that cannot be.
            await _check_rights(context.workspace, wanted)
        await context.applier.apply([wanted])
        return wish
    except permits.NotAllowed as why:
        return replace(wish, problem=wishes.invalid(wish.profile, wish.title, str(why)))
    except Waiting:
        raise
    except Failure as failure:
        message = f"{wish.profile.title} wants {wish.title}. {failure}"
        return replace(wish, problem=Finding("error", failure.reason, wish.title, message, failure.fix))
    except ApiError as error:
        if error.is_the_servers:
            raise
        message = f"The API server refused {wish.title} of {wish.profile.title}: {error}"
        fix = wishes.to_edit(wish.profile, "Correct what it names, in the profile or in the namespace's labels")
        if error.status in (401, 403):
            fix = Fix("If it is a right that is missing, this prints the rule", "nsdash doctor")
        return replace(wish, problem=Finding("error", FailureReason.OBJECT_REFUSED, wish.title, message, fix))


async def _check_rights(workspace: Workspace, wanted: Wanted) -> None:
    if rules := await permits.missing_rules(workspace.client, wanted.manifest, writing=workspace.writable):
        message = f"nsdash may not {permits.in_words(rules)}."
        raise Failure(FailureReason.RIGHT_MISSING, message, fix=permits.how_to_grant(rules))


async def _prune(context: Context, holding: Holding) -> Finding | None:
    try:
        await context.remover.prune([holding.address])
        return None
    except ApiError as error:
        if error.is_the_servers or error.status == 409:  # 409: it changed just now, which starts another round.
            raise
        title = holding.address.title
        message = f"No profile wants {title} any more, and the API server refused to delete it: {error}"
        fix = Fix("Give nsdash the right to get and delete it, or delete it yourself.")
        return Finding("error", FailureReason.OBJECT_REFUSED, title, message, fix)


def _keeps_its_last_state(snapshot: Snapshot, wish: Wish) -> bool:
    """A conflict over an object that exists is only a finding. Without the object, the tenant is not provisioned."""
    is_conflict = wish.problem is not None and wish.problem.reason == Reason.PROFILE_CONFLICT
    return is_conflict and wish.address is not None and existing(snapshot, wish.address, snapshot.name) is not None


def _of_broken_profiles(snapshot: Snapshot, present: list[Holding]) -> Iterator[Finding]:
    for profile in snapshot.all(TenantProfile, ""):
        if profile.problem and any(each.profile == profile.name for each in present):
            message = f"{profile.title} cannot be read, so its objects are left as they are: {profile.problem}."
            fix = wishes.to_edit(profile, "Correct the profile")
            yield Finding("error", FailureReason.INVALID_PROFILE, profile.title, message, fix)


def _forget_what_is_gone(context: Context, wanted: list[Wish]) -> None:
    snapshot = context.snapshot
    for item in context.inventory.other_than({wish.address for wish in wanted}):
        is_gone = is_watched(snapshot, item.address) and not existing(snapshot, item.address, snapshot.name)
        if is_gone or not item.existed:
            context.inventory.drop(item.address)


def _result(context: Context, wanted: list[Wish], failures: Sequence[Finding], held: int) -> Result:
    snapshot = context.snapshot
    profiles = [each for each in snapshot.all(TenantProfile, "") if each.selects(snapshot.labels)]
    rows = []
    for profile in profiles:
        own = [wish for wish in wanted if wish.profile.name == profile.name]
        objects = {wish.title: _standing(context, wish) for wish in own}
        state = next(
            (each for each in (Standing.FAILED, Standing.WAITING) if each in objects.values()), Standing.IN_ORDER
        )
        rows.append({"name": profile.name, "version": profile.version, "state": state, "objects": objects})
    message = "No profile selects it."
    if profiles:
        message = f"{counted(len(wanted), 'object')} from {listed(each.name for each in profiles)}."
    if held:
        message += f" The removal of {counted(held, 'object')} is held."
    # Both sides of a conflict have a finding, and one is enough.
    problems = {(each.reason, each.object): each for each in (*failures, *(w.problem for w in wanted if w.problem))}
    return Result(list(problems.values()), message, {"profiles": rows} if rows else None)


def _standing(context: Context, wish: Wish) -> Standing:
    if wish.problem or any(finding.object == wish.title for finding in context.applier.findings):
        return Standing.FAILED
    item = context.inventory.get(wish.address) if wish.address else None
    return Standing.WAITING if item and item.pending else Standing.IN_ORDER
