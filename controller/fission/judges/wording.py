"""Findings and commands that several judges give."""

from controller.basics.text import some
from controller.findings import Finding, Fix, Reason
from controller.fission.objects import Function, Package, Reference
from controller.fission.view import TenantView
from controller.kube.kinds import KubeObject


def kubectl(verb: str, subject: KubeObject) -> str:
    return f"kubectl {verb} -n {subject.namespace} {subject.title.lower()}"


def logs_of(view: TenantView, service: str) -> Fix:
    """Of one of Fission's own services. One that is down may have no log, and must be mended first."""
    if down := next((each for each in view.control_plane.down if each == service), None):
        return Fix.of(view.control_plane.outage(down).fix)
    return Fix(command=f"kubectl logs -n {view.config.fission_namespace} deployment/{service}")


def may_not_read(kinds: list[str]) -> str:
    return f"nsdash may not read {' or '.join(f'{kind}s' for kind in kinds)}"


def invalid(subject: KubeObject, cause: str = "") -> Finding:
    """By default, for the fields that had the wrong type."""
    cause = cause or f"{some(subject.invalid)} has the wrong type"
    fix = Fix(command=kubectl("edit", subject))
    return Finding("error", Reason.INVALID_OBJECT, subject.title, f"It cannot be understood: {cause}.", fix)


def environment_not_found(subject: Function | Package) -> Finding:
    return _not_found(Reason.ENVIRONMENT_NOT_FOUND, "Environment", subject.environment, subject)


def package_not_found(function: Function) -> Finding:
    return _not_found(Reason.PACKAGE_NOT_FOUND, "Package", function.package, function)


def _not_found(reason: Reason, kind: str, reference: Reference, subject: KubeObject) -> Finding:
    where = "" if reference.namespace == subject.namespace else f" in {reference.namespace}"
    message = f"Its {kind} {reference.name} does not exist{where}." if reference.name else f"It names no {kind}."
    fix = Fix(f"Create the {kind}, or correct the reference", kubectl("edit", subject))
    return Finding("error", reason, subject.title, message, fix)
