"""What each version of Fission refuses, through its CRDs and its webhook, and what its services then reject.

The controller has no judge for these faults: an object that the API server refuses never exists, and Fission writes a
condition on the others. The lab compares these rules with dry runs on 1.22 and 1.27. They do not look inside the types
of Kubernetes, such as a podspec, except for what Fission forbids there.
"""

from collections.abc import Callable, Sequence

from controller.basics.text import storable
from controller.findings import Finding, Fix, Severity
from controller.fission.install import Install
from controller.kube.reader import Reader
from controller.specs.admission import fields, triggers, workloads
from controller.specs.admission.faults import Fault, Faults, RefusedBy, is_before, is_from, is_label, is_subdomain
from controller.specs.spec import CLUSTER_KINDS, NAMED_BY_FUNCTIONS, NAMESPACE, Spec

_MOST_FAULTS, _LONGEST_TEXT = 5, 300
_RULES: dict[str, Callable[[Reader, Install], Faults]] = {
    "Environment": workloads.environment,
    "Package": workloads.package,
    "Function": workloads.function,
    "HTTPTrigger": triggers.http_trigger,
    "TimeTrigger": triggers.time_trigger,
    "KubernetesWatchTrigger": triggers.watch_trigger,
    "MessageQueueTrigger": triggers.queue_trigger,
}


def faults_of(spec: Spec, install: Install) -> list[Fault]:
    """With no known version, only those that every release has."""
    raw = Reader(spec.manifest)
    faults = list(_any_object(spec, raw, install))
    if raw.mapping("spec") and spec.kind in _RULES:
        faults += _RULES[spec.kind](raw, install)
    faults += fields.faults_in(spec.manifest, install)
    return faults


def as_finding(severity: Severity, title: str, faults: Sequence[Fault]) -> Finding:
    """One finding for all these faults of one object."""
    shown = faults[:_MOST_FAULTS]
    message = " ".join(f"{fault.message[:_LONGEST_TEXT]}." for fault in shown)
    if len(faults) > len(shown):
        message += f" It has {len(faults) - len(shown):,} more faults."
    advice = " ".join(dict.fromkeys(f"{fault.advice[:_LONGEST_TEXT]}." for fault in shown))
    return Finding(severity, faults[0].reason, title, storable(message), Fix(storable(advice)))


def _any_object(spec: Spec, raw: Reader, install: Install) -> Faults:
    name = raw.text("metadata.name")
    if spec.kind in NAMED_BY_FUNCTIONS and not name:  # It may have a generateName.
        return
    if not (is_label(name) if spec.kind == NAMESPACE else is_subdomain(name)):
        yield Fault(
            "metadata.name is not a valid name, which Kubernetes refuses",
            "Use lower-case letters and digits in metadata.name, with hyphens between them",
        )
    elif spec.kind in _RULES and is_before(install, 25) and not is_label(name):
        yield Fault(
            "metadata.name has a dot or over 63 characters, which Fission refuses before 1.25",
            "Use at most 63 lower-case letters, digits and inner hyphens in metadata.name",
        )
    if spec.kind not in CLUSTER_KINDS:
        return
    if not raw.mapping("spec"):
        yield Fault(f"The {spec.kind} has no spec, which Fission refuses", f"Add a spec to the {spec.kind}")
    if "status" in spec.manifest and spec.kind not in ("Package", "CanaryConfig") and is_before(install, 24):
        message = f"A {spec.kind} has no status before Fission 1.24. kubectl refuses one, and most other tools drop it"
        yield Fault(message, "Take status out", refused_by=RefusedBy.KUBECTL, in_doubt=True)
    if spec.kind not in fields.SPECS and install.version and not install.is_past_1_27:
        message, advice = f"Fission {install.version} has no {spec.kind}", "Take it out, or upgrade Fission past 1.27"
        yield Fault(message, advice, in_doubt=is_from(install, 27))
