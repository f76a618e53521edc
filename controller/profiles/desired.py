"""Works out which objects the profiles want in one tenant. The leader and the workers share this code."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from controller.basics.text import listed
from controller.contract.writes import Address
from controller.findings import FailureReason, Finding, Fix, Reason
from controller.kube.kinds import KEEP, ON_REMOVE, PROFILE
from controller.kube.objects import LONGEST_ANNOTATION, KubeNamespace
from controller.kube.paths import Manifest
from controller.profiles.kinds import Template, TenantProfile
from controller.profiles.templates import MissingValue, fill, placeholder_errors

_NAME = re.compile(r"(?!\.\.?$)[^/%\s]{1,253}")  # What can stand in a URL. The server checks the rest.


@dataclass(frozen=True, slots=True)
class DesiredObject:
    """A template rendered for one tenant. It has either a manifest or a problem."""

    template: Template
    address: Address | None  # None if not even its name can be worked out.
    manifest: Manifest | None = None
    problem: Finding | None = None

    @property
    def title(self) -> str:
        return self.address.title if self.address else f"{self.template.kind}/{self.template.name}"

    @property
    def profile_title(self) -> str:
        return f"TenantProfile/{self.template.profile}"

    def failing(self, problem: Finding) -> "DesiredObject":
        return replace(self, manifest=None, problem=problem)

    def invalid(self, why: str) -> "DesiredObject":
        message = f"{self.profile_title} cannot have {self.title}: {why}."
        fix = edit_profile_fix(self.template.profile, "Correct the profile")
        return self.failing(Finding("error", FailureReason.INVALID_PROFILE, self.title, message, fix))

    def in_conflict(self, wanted_by: str) -> "DesiredObject":
        fix = edit_profile_fix(
            self.template.profile,
            "Change a profile's selector or the object's name, so that the object is wanted only once here",
        )
        message = f"{self.title} is wanted by {wanted_by}, so it is left as it is."
        return self.failing(Finding("error", Reason.PROFILE_CONFLICT, self.title, message, fix))


def desired_objects(profiles: Iterable[TenantProfile], namespace: KubeNamespace) -> list[DesiredObject]:
    selecting = [profile for profile in profiles if profile.selects(namespace.labels)]
    desired = [render(template, namespace) for profile in selecting for template in profile.templates]
    wanted_by = defaultdict(list)
    for each in desired:
        wanted_by[each.address].append(each.template.profile)
    checked = []
    for each in desired:
        names = wanted_by[each.address]
        if each.address and len(names) > 1:
            checked.append(each.in_conflict(_name_profiles(names)))
        else:
            checked.append(each)
    return checked


def render(template: Template, namespace: KubeNamespace) -> DesiredObject:
    desired = DesiredObject(template, _address_of(template, namespace))
    if template.problem:
        return desired.invalid(template.problem)
    try:
        name, body = fill(template.name, namespace), fill(template.body, namespace)
    except MissingValue as missing:
        return desired.failing(_label_missing(desired, namespace.name, missing))
    if desired.address is None:
        return desired.invalid(f"{name[:80]!r} is not a name")
    marks = {PROFILE: template.profile, ON_REMOVE: KEEP if template.keeps else "delete"}
    metadata = body["metadata"] | {"name": name, "namespace": namespace.name}
    metadata["labels"] = metadata.get("labels", {}) | marks
    manifest = body | {"apiVersion": template.api_version, "kind": template.kind, "metadata": metadata}
    return DesiredObject(template, desired.address, manifest)


def may_be_replaced(address: Address, profile: str, failed: Sequence[DesiredObject]) -> bool:
    """Return whether one of the `failed` objects may be meant to replace the profile's object at `address`.

    A typo in the name leaves the kind as it was, and a typo in the kind leaves the name.
    """
    for each in failed:
        kind, _, name = each.title.partition("/")
        if each.template.profile == profile and (kind == address.kind or name == address.name):
            return True
        if each.address is None and kind == address.kind:
            return True
    return False


def edit_profile_fix(profile: str, advice: str) -> Fix:
    return Fix(advice, f"kubectl edit tenantprofile/{profile}")


def _address_of(template: Template, namespace: KubeNamespace) -> Address | None:
    if any(placeholder_errors(template.name)):
        return None
    try:
        name = fill(template.name, namespace)
    except MissingValue:
        return None
    is_usable = template.api_version and template.kind and _NAME.fullmatch(name) and name.isprintable()
    return Address.at(template.api_version, template.kind, namespace.name, name) if is_usable else None


def _name_profiles(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return f"the profiles {listed(distinct)}" if len(distinct) > 1 else f"the profile {names[0]} twice"


def _label_missing(desired: DesiredObject, namespace: str, missing: MissingValue) -> Finding:
    lack = "the namespace does not have"
    if missing.too_long:
        lack = f"is longer than {LONGEST_ANNOTATION:,} characters or holds a credential, so nsdash does not keep it"
    message = f"{desired.profile_title} needs the {missing.what} {missing.key} for {desired.title}, which {lack}."
    verb = "label" if missing.what == "label" else "annotate"
    command = f"kubectl {verb} namespace {namespace} {shlex.quote(f'{missing.key}=VALUE')} --overwrite"
    fix = Fix(f"Set the {missing.what}, replacing VALUE with this namespace's value", command)
    return Finding("error", FailureReason.LABEL_MISSING, desired.title, message, fix)
