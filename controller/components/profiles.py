"""Gives each tenant the objects of the TenantProfiles that select it.

The leader decides what may be written and deleted, and records that for each object (`leader/profiles.py`). A round
applies only the template that the object's record names, and deletes only what the gate has let through. So a round
on an old or a half-updated snapshot can do nothing that was not allowed. An object that no profile wants any more
is repaired from its last template until it may go.

Each object is applied by itself, so one that fails stops no other.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import StrEnum
from functools import partial

import msgspec

from controller.basics.text import listed, pluralize
from controller.components import permits
from controller.components.judge import Judge
from controller.contract.cache_state import cached_object, is_watched
from controller.contract.component import Component
from controller.contract.context import Context
from controller.contract.failures import Failure, PartlyDone, Waiting
from controller.contract.ownership import Ownership, Removal
from controller.contract.snapshot import Snapshot
from controller.contract.wanted import Wanted
from controller.contract.workspace import Workspace, gather_all
from controller.contract.writes import Address
from controller.findings import FailureReason, Finding, Fix, Reason, Result, Unchecked, WaitReason
from controller.kube.errors import ApiError
from controller.kube.objects import KubeNamespace, Limits, QuotaUse, RoleBinding, RunningPod
from controller.kube.paths import Manifest, object_path
from controller.kube.reader import Reader
from controller.profiles.desired import DesiredObject, desired_objects, edit_profile_fix, may_be_replaced, render
from controller.profiles.kinds import COLLECTION, DEFINITION, Template, TenantProfile, full_templates

_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NAME = "tenant.profiles"


class ProfileChanged(Waiting):
    """The profile is no longer as the snapshot has it, so the leader is about to ask for another round."""

    def __init__(self, profile: str) -> None:
        super().__init__(WaitReason.PROFILE_CHANGED, f"TenantProfile/{profile} has just changed.")


class ProfileState(StrEnum):
    """Of one profile in one tenant."""

    IN_ORDER = "in order"
    FAILED = "failed"
    WAITING = "waiting"


class Profiles(Component):
    name = NAME
    reads = (TenantProfile, Limits, QuotaUse, RunningPod)

    def objects(self, snapshot: Snapshot) -> list[Manifest]:
        return [each.manifest for each in _desired(snapshot) if each.manifest]

    async def attach(self, context: Context) -> Result:
        if context.snapshot.only_served:
            return Result(message="Profiles apply only to labelled namespaces.", idle=True)
        if context.snapshot.observing:
            return await self._only_plan(context)
        return await self._apply_all(context)

    async def _only_plan(self, context: Context) -> Result:
        """Under --observe no profile is applied, so trouble with one is no fault of the tenant."""
        try:
            result = await self._apply_all(context)
        except PartlyDone as partly:
            result = partly.result
        except Waiting as waiting:
            if waiting.reason != WaitReason.PROFILES_UNREADABLE:
                raise
            result = Result([waiting.as_finding(context.snapshot.title)])
        unchecked = [Unchecked(f"Profiles: {each.object}", each.message, each.fix) for each in result.findings]
        return replace(result, findings=[], unchecked=unchecked)

    async def _apply_all(self, context: Context) -> Result:
        snapshot, owned = context.snapshot, context.ownership.recorded
        await context.applier.apply([])  # From here on, the inventory tells a new object from a missing one.
        _require_readable(snapshot)
        desired = _desired(snapshot)
        if not (desired or owned or context.inventory):
            return _result(context, [], [])

        others = _objects_of_other_components(context)
        desired = [_unless_another_components(each, others) for each in desired]
        context.applier.before_write = partial(_check_rights, context.workspace)
        desired = await gather_all(_apply_desired(context, each) for each in desired)

        addresses = {each.address for each in desired}
        unwanted = [each for each in owned.values() if each.removal and each.address not in addresses]
        going = {each.profile for each in unwanted if each.may_be_deleted}
        if going - {each.name for each in snapshot.all(TenantProfile, "")}:
            await _require_definition(context)
        unmade = [each for each in desired if each.problem and not _exists(snapshot, each.address)]
        failures = [
            *(each.problem for each in desired if each.problem and not _keeps_its_last_state(snapshot, each)),
            *filter(None, await gather_all(_handle_unwanted(context, each, unmade, others) for each in unwanted)),
            *_of_broken_profiles(snapshot),
        ]
        for item in context.inventory.other_than({*addresses, *owned}):
            context.inventory.drop(item.address)
        result = _result(context, desired, failures)
        if failures:
            raise PartlyDone(result)
        return result

    async def detach(self, context: Context) -> None:
        going, _ = on_removal(context.snapshot)
        await context.remover.remove(going)


def on_removal(snapshot: Snapshot) -> tuple[list[Address], list[Address]]:
    """What offboarding deletes, and what it leaves. The records decide, and never a label on the object."""
    keeps = {each.address: each.template.keeps for each in _desired(snapshot) if each.address and each.manifest}
    keeping_profiles = {each.name for each in snapshot.all(TenantProfile, "") if each.keeps}
    for address, owned in snapshot.owned_by(NAME).items():
        # Popped, so that the key becomes the recorded address. Its API version is known to be served.
        keeps[address] = keeps.pop(address, False) or owned.keep or owned.profile in keeping_profiles
    return sorted(each for each in keeps if not keeps[each]), sorted(each for each in keeps if keeps[each])


def _desired(snapshot: Snapshot) -> list[DesiredObject]:
    profiles = snapshot.all(TenantProfile, "")
    namespace = snapshot.get(KubeNamespace, snapshot.name) if profiles else None
    return permits.unless_reserved(desired_objects(profiles, namespace)) if namespace else []


def _objects_of_other_components(context: Context) -> dict[Address, str]:
    """A user's own component may want the same object, and the two would undo each other's writes."""
    components: dict[Address, str] = {}
    for other in context.others:
        if not (other.judged_by_review or isinstance(other, (Judge, Profiles))):
            with suppress(Exception):  # That component reports it.
                components |= {Address.of(manifest): other.name for manifest in other.objects(context.snapshot)}
    return components


def _unless_another_components(desired: DesiredObject, others: dict[Address, str]) -> DesiredObject:
    if desired.address and desired.address in others:
        return desired.in_conflict(
            f"the profile {desired.template.profile} and the component {others[desired.address]}"
        )
    return desired


def _require_readable(snapshot: Snapshot) -> None:
    """Waiting keeps a new tenant from becoming active, and leaves all else as it is."""
    if snapshot.unreadable(TenantProfile):
        raise _may_not_read("TenantProfiles, so none is applied and nothing is pruned")
    if _count_made(snapshot) and not snapshot.watches(TenantProfile):
        raise _definition_is_gone(snapshot)


async def _require_definition(context: Context) -> None:
    """Deleting the CRD first deletes each profile, and the watch shows that as if a person had meant it."""
    try:
        definition = await context.workspace.client.find(f"{_DEFINITIONS}/{DEFINITION}")
    except ApiError as error:
        if error.status != 403:
            raise
        raise _may_not_read("the CRD of TenantProfile, so a deleted profile's objects are not pruned") from None
    if not definition or definition["metadata"].get("deletionTimestamp"):
        raise _definition_is_gone(context.snapshot)


def _may_not_read(what: str) -> Waiting:
    fix = Fix("Apply the RBAC of this version. To list the missing rights", "nsdash doctor")
    return Waiting(WaitReason.PROFILES_UNREADABLE, f"nsdash may not read {what}.", fix=fix)


def _count_made(snapshot: Snapshot) -> int:
    return sum(bool(each.uid) for each in snapshot.owned_by(NAME).values())


def _definition_is_gone(snapshot: Snapshot) -> Waiting:
    kept = pluralize(_count_made(snapshot), "object")
    message = f"The CRD of TenantProfile is gone, and what profiles made is kept: {kept}."
    advice = "Pause nsdash, restore the CRD and then the profiles, and resume"
    fix = Fix(advice, "nsdash pause --all && nsdash manifests | kubectl apply -f -")
    return Waiting(WaitReason.PROFILES_UNREADABLE, message, fix=fix)


async def _apply_desired(context: Context, desired: DesiredObject) -> DesiredObject:
    """The same object, with a problem if it failed."""
    if not (desired.address and desired.manifest):
        return desired
    owned = context.ownership.recorded.get(desired.address)
    if owned and owned.template == desired.template.key:
        return await _apply(context, desired)
    if owned and owned.held_template == desired.template.key:
        problem = await _repair_from_last_template(context, owned)
        return desired.failing(problem) if problem else desired
    raise ProfileChanged(desired.template.profile)


async def _handle_unwanted(
    context: Context, owned: Ownership, unmade: Sequence[DesiredObject], others: dict[Address, str]
) -> Finding | None:
    if owned.address in others:  # That component has taken the object over.
        context.ownership.lost(owned.address)
        return None
    if may_be_replaced(owned.address, owned.profile, unmade):
        context.ownership.in_doubt(owned.address)
    elif owned.may_be_deleted:
        return await _prune(context, owned.address)
    else:
        context.ownership.unwanted([owned.address])
    if problem := await _repair_from_last_template(context, owned):  # No profile wants it, so it fails no tenant.
        context.applier.findings.append(replace(problem, severity="warning"))
    return None


async def _repair_from_last_template(context: Context, owned: Ownership) -> Finding | None:
    snapshot = context.snapshot
    stored, namespace = snapshot.templates.get(owned.template), snapshot.get(KubeNamespace, snapshot.name)
    last = render(msgspec.json.decode(stored, type=Template), namespace) if stored and namespace else None
    if last and last.manifest and last.address == owned.address and owned.uid:
        # Whoever deletes a binding that no profile wants means to end that access now.
        is_unwanted_binding = bool(owned.removal) and owned.address.kind == RoleBinding.kind.api_kind
        with suppress(ProfileChanged):  # Its template is a stub, and the real one has gone from the cluster.
            problem = (await _apply(context, last, may_create=not is_unwanted_binding)).problem
            return problem if problem and problem.reason != FailureReason.NAME_TAKEN else None
    if owned.removal and not (owned.uid and _exists(snapshot, owned.address)):
        await _read_unwanted(context, owned.address)
    return None


async def _read_unwanted(context: Context, address: Address) -> None:
    """The watch cannot tell an object that is gone from one that lost its label, or that was made just now."""
    try:
        await context.remover.read([address])
    except Failure:  # Its kind is cluster-scoped, so it was never made.
        context.ownership.lost(address)
    except ApiError as error:
        if error.is_server_unavailable:
            raise
        if not context.ownership.recorded[address].uid:  # nsdash makes nothing that it may not read.
            context.ownership.lost(address)


async def _apply(context: Context, desired: DesiredObject, *, may_create: bool = True) -> DesiredObject:
    assert desired.manifest
    fetch = partial(_fetch_manifest, context, desired.template) if desired.template.is_stub else None
    wanted = replace(Wanted.of(desired.manifest), may_create=may_create, fetch=fetch)
    try:
        if not is_watched(context.snapshot, wanted.address):  # Or the leader would be asked for a watch that cannot be.
            await _check_rights(context.workspace, wanted)
        await context.applier.apply([wanted])
        return desired
    except permits.NotAllowed as why:
        return desired.invalid(str(why))
    except Waiting:
        raise
    except Failure as failure:
        message = f"{desired.profile_title} wants {desired.title}. {failure}"
        return desired.failing(Finding("error", failure.reason, desired.title, message, failure.fix))
    except ApiError as error:
        if error.is_server_unavailable:
            raise
        message = f"The API server refused {desired.title} of {desired.profile_title}: {error}"
        fix = edit_profile_fix(
            desired.template.profile, "Correct what it names, in the profile or in the namespace's labels"
        )
        if error.status in (401, 403):
            fix = Fix("If it is a right that is missing, this prints the rule", "nsdash doctor")
        return desired.failing(Finding("error", FailureReason.OBJECT_REFUSED, desired.title, message, fix))


async def _fetch_manifest(context: Context, stub: Template) -> Manifest:
    profile = await context.workspace.client.find(object_path(COLLECTION, stub.profile))
    namespace = context.snapshot.get(KubeNamespace, context.snapshot.name)
    for template in full_templates(Reader(profile or {})):
        if template.key == stub.key and namespace and (manifest := render(template, namespace).manifest):
            return manifest
    raise ProfileChanged(stub.profile)


async def _check_rights(workspace: Workspace, wanted: Wanted) -> None:
    writing = workspace.may_write(wanted.address)
    if rules := await permits.missing_rules(workspace.client, wanted.manifest, writing=writing):
        message = f"nsdash may not {permits.in_words(rules)}."
        raise Failure(FailureReason.RIGHT_MISSING, message, fix=permits.how_to_grant(rules))


async def _prune(context: Context, address: Address) -> Finding | None:
    try:
        await context.remover.prune([address])
        return None
    except ApiError as error:
        if error.is_server_unavailable or error.status == 409:  # 409: it changed just now, which starts another round.
            raise
        message = f"No profile wants {address.title} any more, and the API server refused to delete it: {error}"
        fix = Fix("Give nsdash the right to get and delete it, or delete it yourself.")
        return Finding("error", FailureReason.OBJECT_REFUSED, address.title, message, fix)


def _exists(snapshot: Snapshot, address: Address | None) -> bool:
    seen = cached_object(snapshot, address, snapshot.name) if address else None
    return bool(address and seen and snapshot.owns(address, seen))


def _keeps_its_last_state(snapshot: Snapshot, desired: DesiredObject) -> bool:
    """A conflict over an object that exists is only a finding. Without the object, the tenant is not provisioned."""
    is_conflict = desired.problem is not None and desired.problem.reason == Reason.PROFILE_CONFLICT
    return is_conflict and _exists(snapshot, desired.address)


def _of_broken_profiles(snapshot: Snapshot) -> Iterator[Finding]:
    with_objects = {each.profile for each in snapshot.owned_by(NAME).values() if each.uid}
    for profile in snapshot.all(TenantProfile, ""):
        if profile.problem and profile.name in with_objects:
            message = f"{profile.title} cannot be read, so its objects are left as they are: {profile.problem}."
            fix = edit_profile_fix(profile.name, "Correct the profile")
            yield Finding("error", FailureReason.INVALID_PROFILE, profile.title, message, fix)


def _result(context: Context, desired: list[DesiredObject], failures: Sequence[Finding]) -> Result:
    snapshot = context.snapshot
    profiles = [each for each in snapshot.all(TenantProfile, "") if each.selects(snapshot.labels)]
    rows = []
    for profile in profiles:
        own = [each for each in desired if each.template.profile == profile.name]
        objects = {each.title: _standing(context, each) for each in own}
        state = next(
            (each for each in (ProfileState.FAILED, ProfileState.WAITING) if each in objects.values()),
            ProfileState.IN_ORDER,
        )
        rows.append({"name": profile.name, "version": profile.version, "state": state, "objects": objects})
    message = "No profile selects it."
    if profiles:
        message = f"{pluralize(len(desired), 'object')} from {listed(each.name for each in profiles)}."
    removals = [each.removal for each in snapshot.owned_by(NAME).values() if each.uid]
    if waiting := removals.count(Removal.WAITING):
        message += f" The removal of {pluralize(waiting, 'object')} waits for the grace period."
    if held := removals.count(Removal.HELD):
        message += f" The removal of {pluralize(held, 'object')} is held."
    # Both sides of a conflict have a finding, and one is enough.
    problems = {(each.reason, each.object): each for each in (*failures, *(d.problem for d in desired if d.problem))}
    idle = not (profiles or waiting or held)
    return Result(list(problems.values()), message, {"profiles": rows} if rows else None, idle=idle)


def _standing(context: Context, desired: DesiredObject) -> ProfileState:
    if desired.problem or not desired.address or any(each.object == desired.title for each in context.applier.findings):
        return ProfileState.FAILED
    item, owned = context.inventory.get(desired.address), context.ownership.recorded[desired.address]
    return ProfileState.WAITING if owned.held_template or (item and item.pending) else ProfileState.IN_ORDER
