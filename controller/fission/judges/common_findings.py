"""Findings and commands that several judges give."""

from controller.basics.text import short_list
from controller.findings import Finding, Fix, Reason
from controller.fission.objects import Function, Package, Reference
from controller.fission.view import TenantView
from controller.kube.kinds import KubeObject


def kubectl(verb: str, subject: KubeObject) -> str:
    return f"kubectl {verb} -n {subject.namespace} {subject.title.lower()}"


def logs_of(view: TenantView, service: str) -> Fix:
    """The command that shows the log of one of Fission's services. If the service is down, the fix for that instead."""
    if down := next((each for each in view.control_plane.down if each == service), None):
        return Fix.of(view.control_plane.outage(down).fix)
    return Fix(command=f"kubectl logs -n {view.config.fission_namespace} deployment/{service}")


def may_not_read(kinds: list[str]) -> str:
    return f"nsdash may not read {' or '.join(f'{kind}s' for kind in kinds)}"


def invalid(subject: KubeObject, cause: str = "", advice: str = "") -> Finding:
    """The finding for an object with a bad field. With no `cause`, it names the fields that have the wrong type."""
    cause = cause or f"{short_list(subject.invalid)} has the wrong type"
    fix = Fix(advice or "Give the field a value of the type in Fission's CRD", kubectl("edit", subject))
    message = f"The {subject.kind.api_kind} is not valid: {cause}."
    return Finding("error", Reason.INVALID_OBJECT, subject.title, message, fix)


def environment_not_found(subject: Function | Package) -> Finding:
    return _not_found(Reason.ENVIRONMENT_NOT_FOUND, "Environment", "spec.environment", subject.environment, subject)


def package_not_found(function: Function) -> Finding:
    return _not_found(Reason.PACKAGE_NOT_FOUND, "Package", "spec.package.packageref", function.package, function)


def _not_found(reason: Reason, kind: str, field: str, reference: Reference, subject: KubeObject) -> Finding:
    where = "" if reference.namespace == subject.namespace else f" in {reference.namespace}"
    if reference.name:
        message = f"{field} names the {kind} {reference.name}, which does not exist{where}."
    else:
        message = f"{field} names no {kind}."
    fix = Fix(f"Create the {kind}, or correct {field}.name", kubectl("edit", subject))
    return Finding("error", reason, subject.title, message, fix)
