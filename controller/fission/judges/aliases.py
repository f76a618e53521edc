"""What Fission says of an alias. These are warnings, since a trigger that names a broken one has the error."""

from controller.findings import Finding, Fix, Reason
from controller.fission.judges.common_findings import invalid, kubectl
from controller.fission.objects import Function
from controller.fission.versions import FunctionAlias
from controller.fission.view import TenantView


def judge_alias(view: TenantView, alias: FunctionAlias) -> Finding | None:
    if alias.invalid:
        return invalid(alias)
    if view.get(Function, alias.function) is None:
        message = f"spec.functionName names the Function {alias.function}, which does not exist."
        reason, advice = Reason.FUNCTION_NOT_FOUND, "Create the Function, or delete this alias"
        return Finding("warning", reason, alias.title, message, Fix(advice, kubectl("delete", alias)))
    if alias.refusal:
        message = f"Fission cannot resolve the alias, with the condition {alias.refusal}."
        reason, advice = Reason.VERSION_NOT_FOUND, "Publish the version, or correct spec.version or spec.packageDigest"
    elif alias.drift:
        message = (
            "The Environment has changed since the alias's version was published, so its code runs on a runtime "
            f"that it was not published with. Fission says {alias.drift}."
        )
        reason, advice = Reason.ENVIRONMENT_DRIFT, "Publish a version on this Environment, and set spec.version to it"
    else:
        return None
    return Finding("warning", reason, alias.title, message, Fix(advice, kubectl("edit", alias)))
