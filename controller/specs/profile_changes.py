"""What the files' TenantProfiles and labels would change in each tenant, and whether nsdash would hold that."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from controller.basics.text import pluralize, short_list, storable
from controller.components import permits
from controller.findings import FailureReason, Finding, Fix, HoldReason, Reason, Unchecked
from controller.fission.view import TenantView
from controller.kube.kinds import project
from controller.kube.objects import KubeNamespace, RoleBinding
from controller.kube.reader import Reader
from controller.profiles import grants
from controller.profiles.desired import DesiredObject, desired_objects
from controller.profiles.kinds import TenantProfile
from controller.specs.admission.faults import is_label
from controller.specs.cluster import KnownCluster
from controller.specs.overlay import namespace_after
from controller.specs.spec import NAMESPACE, PROFILE, LocatedFinding, Spec


@dataclass(frozen=True)
class ProfileChange:
    namespace: str
    profile: str
    action: Literal["gain", "change", "lose"]
    object: str
    access: str = ""  # What a binding would newly grant, in words.
    held: str = ""  # The reason of the hold.


@dataclass
class ProfilePreview:
    changes: list[ProfileChange] = field(default_factory=list)
    findings: list[LocatedFinding] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)


def profiles_after(view: TenantView, specs: Sequence[Spec]) -> list[TenantProfile]:
    profiles = {each.name: each for each in view.all(TenantProfile, "")}
    return list((profiles | {profile.name: profile for _, profile in _in_files(specs)}).values())


def preview(specs: Sequence[Spec], cluster: KnownCluster) -> ProfilePreview:
    found, given = ProfilePreview(), {profile.name: (spec, profile) for spec, profile in _in_files(specs)}
    for spec, profile in given.values():
        if profile.problems:
            message = storable(f"The profile is not valid: {'; '.join(profile.problems[:5])}.")
            finding = Finding("error", FailureReason.INVALID_PROFILE, spec.title, message, Fix("Correct the profile."))
            found.findings.append(LocatedFinding(finding, spec))
    if any(profile.problem for _, profile in given.values()):  # nsdash leaves all as it is for such a one.
        return found
    declared = {spec.name: spec for spec in specs if spec.kind == NAMESPACE and is_label(spec.name)}
    views = {name: cluster.view_of(name) for name in filter(cluster.sees, declared)}
    tenants = cluster.tenants() if given else []
    if tenants is None:
        message = "What a TenantProfile would change can be told only to someone who sees every namespace."
        found.unchecked.append(Unchecked(PROFILE, message))
        return found
    if not (given or views):
        return found

    view = next(iter(views.values()), None) or cluster.view_of("default")  # Any has the profiles and the settings.
    before, after = view.all(TenantProfile, ""), profiles_after(view, specs)
    existing = {name: own for name, each in views.items() if (own := each.get(KubeNamespace, name))}
    managed = (each for each in existing.values() if view.config.wanted_by(each.name, each.labels))
    present = {each.name: each for each in (*tenants, *managed)}
    for name in present.keys() & declared.keys():
        _note_lost_labels(found, view, present[name], declared[name], before)
    failing, causes = defaultdict(list), {}
    for name in sorted({*present, *views}):
        namespace = namespace_after(name, present.get(name) or existing.get(name), specs)
        if not (namespace and view.config.wanted_by(name, namespace.labels)):
            continue
        old, new = _desired(before, present[name]) if name in present else {}, _desired(after, namespace)
        found.changes += _changes(name, old, new)
        for title, each in new.items():
            is_new = title not in old or not old[title].problem
            if each.problem and is_new and not each.template.problem:
                wanted_by = given.get(each.template.profile)
                cause = wanted_by[0] if wanted_by else declared.get(name) or next(iter(given.values()))[0]
                causes[cause.title] = cause
                failing[cause.title, each.problem.reason].append((name, each.problem))
    for (title, reason), problems in failing.items():
        names, first = list(dict.fromkeys(name for name, _ in problems)), problems[0][1]
        message = f"{pluralize(len(names), 'tenant')} would fail: {short_list(names)}. In {names[0]}: {first.message}"
        spec, fix = causes[title], Fix(f"{Fix.of(first.fix).advice or 'Label those namespaces first'}.")
        found.findings.append(LocatedFinding(Finding("error", reason, spec.title, storable(message), fix), spec))
    counted = set(present) if given else set()  # Only a change to a profile is counted for its access.
    found.changes = _with_holds(found.changes, counted, cluster.affected_by_removals(), view.config.removal_hold)
    return found


def _note_lost_labels(
    found: ProfilePreview, view: TenantView, present: KubeNamespace, spec: Spec, profiles: Sequence[TenantProfile]
) -> None:
    """An apply removes a label only if it once set that, which the cluster's objects here do not tell."""
    name, after = present.name, namespace_after(present.name, present, [spec])
    if after and not view.config.wanted_by(name, after.labels):
        message = f"With these labels, nsdash would offboard {name}."
        fix = Fix("See what that does", f"nsdash plan --offboard {name}")
        found.findings.append(
            LocatedFinding(Finding("warning", Reason.LABEL_REMOVED, spec.title, message, fix), spec, name)
        )
    terms = [*view.config.selector.terms, *(term for each in profiles for term in each.terms)]
    deciding = {term.key for term in terms} & present.labels.keys() - {"kubernetes.io/metadata.name"}
    if lacking := sorted(deciding - Reader(spec.manifest).mapping("metadata.labels").keys()):
        message = (
            f"{spec.title} has {short_list(lacking)} in the cluster and not in the files. That is taken to stay. "
            "If the files set it before, it would go, and with it the tenant or a profile's objects."
        )
        found.unchecked.append(Unchecked("Labels", message))


def _in_files(specs: Sequence[Spec]) -> Iterator[tuple[Spec, TenantProfile]]:
    for spec in (each for each in specs if each.kind == PROFILE):
        if profile := project(TenantProfile, spec.manifest | {"metadata": {"name": spec.name}}):
            if not Reader(spec.manifest).mapping("spec"):
                profile.problem = "it has no spec"
            yield spec, profile


def _desired(profiles: Sequence[TenantProfile], namespace: KubeNamespace) -> dict[str, DesiredObject]:
    return {each.title: each for each in permits.unless_reserved(desired_objects(profiles, namespace))}


def _changes(name: str, old: dict[str, DesiredObject], new: dict[str, DesiredObject]) -> Iterator[ProfileChange]:
    """An object with a problem stays as it is, so it is neither changed nor lost."""
    granted = {grant for each in old.values() for grant in _grants(each, name)}
    for title, each in new.items():
        earlier = old[title].manifest if title in old else None
        if each.manifest and each.manifest != earlier:
            gain = _grants(each, name) - granted
            access = grants.in_words(gain) if gain else ""
            yield ProfileChange(name, each.template.profile, "change" if earlier else "gain", title, access)
    for title, each in old.items():
        if each.manifest and title not in new:
            yield ProfileChange(name, each.template.profile, "lose", title)


def _grants(desired: DesiredObject, name: str) -> set[grants.Grant]:
    is_a_binding = desired.template.kind == RoleBinding.kind.api_kind
    return grants.grants_of(desired.manifest, name) if is_a_binding and desired.manifest else set()


def _with_holds(
    changes: list[ProfileChange], existing: set[str], affected: set[str], limit: int
) -> list[ProfileChange]:
    """As `leader/profiles.py` and the gate count. A tenant that is only now created gets its access at once."""
    losing = {each.namespace for each in changes if each.action == "lose"}
    gaining = {each.namespace for each in changes if each.access} & existing

    def hold(change: ProfileChange) -> str:
        if change.action == "lose" and 0 < limit < len(losing | affected):
            return HoldReason.PROFILE_REMOVAL
        return (
            HoldReason.PROFILE_ACCESS
            if change.access and change.namespace in gaining and 0 < limit < len(gaining)
            else ""
        )

    return [replace(each, held=hold(each)) for each in changes]
