"""Which specs would not be stored, or would be stored and rejected."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from controller.basics.text import storable
from controller.findings import Finding, Fix, Reason
from controller.fission.install import Install
from controller.fission.objects import Environment, Function, Package
from controller.fission.view import TenantView
from controller.kube.reader import Reader
from controller.specs import admission
from controller.specs.admission.faults import Fault, RefusedBy, is_from
from controller.specs.namespacing import NamespacedSpecs
from controller.specs.spec import LocatedFinding, Spec

# By namespace and title, why the API server refused an object in a dry run, or "" if it took it.
DryRuns = Mapping[tuple[str, str], str]


@dataclass
class Refusals:
    errors: dict[str, Finding] = field(default_factory=dict)  # By title.
    warnings: list[Finding] = field(default_factory=list)


def of_loose(specs: Iterable[Spec], dry_runs: DryRuns) -> Iterator[LocatedFinding]:
    """For objects that are judged in no namespace, such as a Namespace itself."""
    for spec in specs:
        answer, faults = dry_runs.get(("", spec.title)), admission.faults_of(spec, Install())
        if answer:
            yield LocatedFinding(_by_the_server(spec.title, answer), spec)
        elif faults and answer is None:
            yield LocatedFinding(admission.as_finding("error", storable(spec.title, 400), faults), spec)


def _by_the_server(title: str, answer: str) -> Finding:
    return Finding("error", Reason.INVALID_OBJECT, title, storable(answer, 1500), Fix("Correct what it names."))


def of(placed: NamespacedSpecs, present: TenantView, dry_runs: DryRuns) -> Refusals:
    """Where there was a dry run, it decides what the API server refuses, and our own rules only add the rest."""
    found = Refusals()
    for title, spec in placed.specs.items():
        answer = dry_runs.get((placed.namespace, title))
        if answer:
            found.errors[title] = _by_the_server(title, answer)
            continue
        faults = [*admission.faults_of(spec, present.install), *_changed_version(spec, present)]
        # An object with no namespace may well be meant for `fission spec apply`, which would mend it.
        may_be_mended = placed.is_a_spec_folder or title in placed.name_no_namespace
        lesser = [each for each in faults if each.in_doubt or (may_be_mended and each.refused_by == RefusedBy.KUBECTL)]
        errors = [each for each in faults if each not in lesser]
        if answer is not None:
            lesser = [each for each in lesser if not each.in_doubt]
            errors = [each for each in errors if each.refused_by == RefusedBy.SERVICE]
        if errors:
            found.errors[title] = admission.as_finding("error", title, errors)
        elif lesser:
            found.warnings.append(admission.as_finding("warning", title, lesser))
    return found


def _changed_version(spec: Spec, present: TenantView) -> Iterator[Fault]:
    old = present.get(Environment, spec.name) if spec.kind == "Environment" and is_from(present.install, 25) else None
    if old and old.version and old.version != Reader(spec.manifest).number("spec.version"):
        message = f"spec.version is {old.version} now, and Fission refuses to change that from 1.25"
        yield Fault(message, "Give the Environment with the new version another name")


def left_behind(after: TenantView, user: Function | Package, known: set[str]) -> Iterator[Finding]:
    """A reference into a namespace that cannot be looked at, to something that this namespace has under that name."""
    references = [("spec.environment", "Environment", user.environment)]
    references += [("spec.package.packageref", "Package", user.package)] if isinstance(user, Function) else []
    for path, kind, (home, name) in references:
        if home not in known and name in after.objects.stored(kind, after.name):
            message = (
                f"{path}.namespace is {home}, but the {kind} {name} is in {after.name}. "
                "Kustomize's `namespace` changes only metadata.namespace."
            )
            fix = Fix(f"Set {path}.namespace to {after.name}.")
            yield Finding("error", Reason.INVALID_REFERENCE, user.title, message, fix)
