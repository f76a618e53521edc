"""What the profiles want in one tenant. The leader and the workers both ask here, and so cannot disagree."""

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
from controller.profiles.templates import Unset, fill, mistakes

_NAME = re.compile(r"(?!\.\.?$)[^/%\s]{1,253}")  # What can stand in a URL. The server checks the rest.


@dataclass(frozen=True, slots=True)
class DesiredObject:
    """One template in one tenant. It has either a manifest or a problem."""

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
        fix = to_edit(self.template.profile, "Correct the profile")
        return self.failing(Finding("error", FailureReason.INVALID_PROFILE, self.title, message, fix))

    def in_conflict(self, rivals: str) -> "DesiredObject":
        fix = to_edit(self.template.profile, "Make only one of them want it here, by its selector or the object's name")
        message = f"{self.title} is wanted by {rivals}, so it is left as it is."
        return self.failing(Finding("error", Reason.PROFILE_CONFLICT, self.title, message, fix))


def desired_objects(profiles: Iterable[TenantProfile], namespace: KubeNamespace) -> list[DesiredObject]:
    selecting = [profile for profile in profiles if profile.selects(namespace.labels)]
    desired = [render(template, namespace) for profile in selecting for template in profile.templates]
    wanted_by = defaultdict(list)
    for each in desired:
        wanted_by[each.address].append(each.template.profile)
    return [
        each.in_conflict(_rivals(wanted_by[each.address]))
        if each.address and len(wanted_by[each.address]) > 1
        else each
        for each in desired
    ]


def render(template: Template, namespace: KubeNamespace) -> DesiredObject:
    desired = DesiredObject(template, _address_of(template, namespace))
    if template.problem:
        return desired.invalid(template.problem)
    try:
        name, body = fill(template.name, namespace), fill(template.body, namespace)
    except Unset as unset:
        return desired.failing(_label_missing(desired, namespace.name, unset))
    if desired.address is None:
        return desired.invalid(f"{name[:80]!r} is not a name")
    marks = {PROFILE: template.profile, ON_REMOVE: KEEP if template.keeps else "delete"}
    metadata = body["metadata"] | {"name": name, "namespace": namespace.name}
    metadata["labels"] = metadata.get("labels", {}) | marks
    manifest = body | {"apiVersion": template.api_version, "kind": template.kind, "metadata": metadata}
    return DesiredObject(template, desired.address, manifest)


def may_be_replaced(address: Address, profile: str, unmade: Sequence[DesiredObject]) -> bool:
    """Whether one of the objects that could not be made may be meant to take the place of this profile's object.

    A typo in the name leaves the kind as it was, and a typo in the kind leaves the name.
    """
    for each in unmade:
        kind, _, name = each.title.partition("/")
        if each.template.profile == profile and (kind == address.kind or name == address.name):
            return True
        if each.address is None and kind == address.kind:
            return True
    return False


def to_edit(profile: str, advice: str) -> Fix:
    return Fix(advice, f"kubectl edit tenantprofile/{profile}")


def _address_of(template: Template, namespace: KubeNamespace) -> Address | None:
    if any(mistakes(template.name)):
        return None
    try:
        name = fill(template.name, namespace)
    except Unset:
        return None
    is_usable = template.api_version and template.kind and _NAME.fullmatch(name) and name.isprintable()
    return Address.at(template.api_version, template.kind, namespace.name, name) if is_usable else None


def _rivals(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return f"the profiles {listed(distinct)}" if len(distinct) > 1 else f"the profile {names[0]} twice"


def _label_missing(desired: DesiredObject, namespace: str, unset: Unset) -> Finding:
    lack = "the namespace does not have"
    if unset.too_long:
        lack = f"is longer than {LONGEST_ANNOTATION:,} characters or holds a credential, so nsdash does not keep it"
    message = f"{desired.profile_title} needs the {unset.what} {unset.key} for {desired.title}, which {lack}."
    verb = "label" if unset.what == "label" else "annotate"
    command = f"kubectl {verb} namespace {namespace} {shlex.quote(f'{unset.key}=VALUE')} --overwrite"
    fix = Fix("Set it, with its own VALUE", command)
    return Finding("error", FailureReason.LABEL_MISSING, desired.title, message, fix)
