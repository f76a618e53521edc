"""What the profiles want in one tenant."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from controller.basics.text import listed
from controller.contract.wanted import Content, Wanted
from controller.contract.writes import Address
from controller.findings import FailureReason, Finding, Fix, Reason
from controller.kube.kinds import KEEP, ON_REMOVE, PROFILE
from controller.kube.objects import LONGEST_ANNOTATION, KubeNamespace
from controller.kube.paths import Manifest
from controller.profiles.kinds import Template, TenantProfile
from controller.profiles.templates import Unset, fill, is_fixed, mistakes

_NAME = re.compile(r"(?!\.\.?$)[^/%\s]{1,253}")  # What can stand in a URL. The server checks the rest.


class Wish(msgspec.Struct, frozen=True):
    """One object. It is either wanted or has a problem."""

    profile: TenantProfile
    title: str
    address: Address | None  # None if not even its name can be worked out.
    wanted: Wanted | None = None
    problem: Finding | None = None

    @property
    def manifest(self) -> Manifest | None:
        return self.wanted.manifest if self.wanted else None


class Wishlist:
    """Some profiles, for any number of tenants.

    A template with no placeholder comes to the same object in all of them, which is worked out only for the first.
    """

    def __init__(self, profiles: Iterable[TenantProfile]) -> None:
        self._profiles = list(profiles)
        self._fixed: dict[tuple[str, int], Wanted] = {}  # By a profile's name and a template's place in it.

    def of(self, namespace: KubeNamespace) -> list[Wish]:
        wishes = [
            self._made_or_moved(profile, place, namespace)
            for profile in self._profiles
            if profile.selects(namespace.labels)
            for place in range(len(profile.templates))
        ]
        return _with_conflicts(wishes)

    def _made_or_moved(self, profile: TenantProfile, place: int, namespace: KubeNamespace) -> Wish:
        if fixed := self._fixed.get((profile.name, place)):
            wanted = fixed.moved_to(namespace.name)
            return Wish(profile, wanted.address.title, wanted.address, wanted)
        template = profile.templates[place]
        wish = _wish(profile, template, namespace)
        if wish.wanted and is_fixed([template.name, template.body]):
            self._fixed[profile.name, place] = wish.wanted
        return wish


def _with_conflicts(wishes: list[Wish]) -> list[Wish]:
    wanted_by = defaultdict(list)
    for wish in wishes:
        wanted_by[wish.address].append(wish.profile.name)
    return [
        in_conflict(wish, _rivals(wanted_by[wish.address]))
        if wish.address and len(wanted_by[wish.address]) > 1
        else wish
        for wish in wishes
    ]


def address_of(template: Template, namespace: KubeNamespace) -> Address | None:
    if any(mistakes(template.name)):
        return None
    try:
        name = fill(template.name, namespace)
    except Unset:
        return None
    is_usable = template.api_version and template.kind and _NAME.fullmatch(name) and name.isprintable()
    return Address.at(template.api_version, template.kind, namespace.name, name) if is_usable else None


def to_edit(profile: TenantProfile, advice: str) -> Fix:
    return Fix(advice, f"kubectl edit tenantprofile/{profile.name}")


def invalid(profile: TenantProfile, title: str, why: str) -> Finding:
    message = f"{profile.title} cannot have {title}: {why}."
    return Finding("error", FailureReason.INVALID_PROFILE, title, message, to_edit(profile, "Correct the profile"))


def in_conflict(wish: Wish, rivals: str) -> Wish:
    fix = to_edit(wish.profile, "Make only one of them want it here, by its selector or the object's name")
    message = f"{wish.title} is wanted by {rivals}, so it is left as it is."
    return replace(wish, wanted=None, problem=Finding("error", Reason.PROFILE_CONFLICT, wish.title, message, fix))


def _rivals(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return f"the profiles {listed(distinct)}" if len(distinct) > 1 else f"the profile {names[0]} twice"


def _wish(profile: TenantProfile, template: Template, namespace: KubeNamespace) -> Wish:
    address = address_of(template, namespace)
    title = address.title if address else f"{template.kind}/{template.name}"
    if template.problem:
        return Wish(profile, title, address, problem=invalid(profile, title, template.problem))
    try:
        name, body = fill(template.name, namespace), fill(template.body, namespace)
    except Unset as unset:
        return Wish(profile, title, address, problem=_unset(profile, title, namespace.name, unset))
    if address is None:
        return Wish(profile, title, None, problem=invalid(profile, title, f"{name[:80]!r} is not a name"))
    marks = {PROFILE: profile.name, ON_REMOVE: KEEP if profile.keeps else "delete"}
    metadata = body["metadata"] | {"name": name, "namespace": namespace.name}
    metadata["labels"] = metadata.get("labels", {}) | marks
    manifest = body | {"apiVersion": template.api_version, "kind": template.kind, "metadata": metadata}
    return Wish(profile, title, address, Wanted(manifest, address, Content(manifest), profile.version))


def _unset(profile: TenantProfile, title: str, namespace: str, unset: Unset) -> Finding:
    lack = f"is longer than {LONGEST_ANNOTATION:,} characters" if unset.too_long else "the namespace does not have"
    message = f"{profile.title} needs the {unset.what} {unset.key} for {title}, which {lack}."
    verb = "label" if unset.what == "label" else "annotate"
    command = f"kubectl {verb} namespace {namespace} {shlex.quote(f'{unset.key}=VALUE')} --overwrite"
    return Finding("error", FailureReason.LABEL_MISSING, title, message, Fix("Set it, with its own VALUE", command))
