"""While only versions of a function are invoked, its present spec is a draft, and a fault there fails no request."""

from dataclasses import replace

from controller.findings import Finding
from controller.fission.objects import Function, Package
from controller.fission.pinning import Pins
from controller.fission.view import TenantView


def drafts(view: TenantView) -> set[str]:
    """The titles of the Packages that only drafts use."""
    pins = Pins(view)
    is_a_draft: dict[str, bool] = {}
    for function in view.all(Function):
        is_a_draft[function.package.name] = is_a_draft.get(function.package.name, True) and pins.bypass(function)
    pinned = {each.function.package.name for function in view.all(Function) for each in pins.versions_of(function)}
    return {each.title for each in view.all(Package) if is_a_draft.get(each.name) and each.name not in pinned}


def as_harmless(finding: Finding) -> Finding:
    if finding.severity == "warning":
        return finding
    return replace(finding, severity="warning", message=f"Only published versions get requests. {finding.message}")
