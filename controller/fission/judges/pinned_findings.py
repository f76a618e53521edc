"""What pinning does to findings: one about a version gets other advice, and one that fails no request is a warning."""

from dataclasses import replace

from controller.findings import Finding, Fix
from controller.fission.judges.common_findings import kubectl
from controller.fission.objects import Function, Package
from controller.fission.view import TenantView


def of_spec(view: TenantView, spec: Function, finding: Finding) -> Finding:
    """Fission refuses to change a version, so advice to edit one becomes advice to pin another."""
    fix, pin = Fix.of(finding.fix), view.pins.pinned_by(spec)
    if not spec.version or finding.object != spec.title:
        return finding
    where = pin.title if pin else "an alias"
    if fix.command == kubectl("edit", spec):
        advice = f"{fix.advice}. A version cannot be changed, so for that publish another, and pin it"
        fix = Fix(advice, kubectl("edit", pin) if pin else "")
    else:
        fix = replace(fix, advice=f"To go back, pin another version in {where}. {fix.advice or 'See why'}")
    pinned = f"{where} pins {spec.version}, a version of Function {spec.name}. " if pin else ""
    return replace(finding, message=pinned + finding.message, fix=fix)


def as_harmless(finding: Finding, why: str = "Only published versions get requests.") -> Finding:
    if finding.severity == "warning":
        return finding
    return replace(finding, severity="warning", message=f"{why} {finding.message}")


def with_drafts_harmless(view: TenantView, findings: list[Finding]) -> list[Finding]:
    """While only versions of a function are invoked, its present spec is a draft, and so is a Package only for that."""
    if not findings:
        return findings
    functions = view.all(Function)
    running = {spec.package.name for function in functions for spec in view.pins.invoked(function)}
    drafts = {f"{Package.kind.api_kind}/{each.package.name}" for each in functions if each.package.name not in running}
    return [as_harmless(each) if each.object in drafts else each for each in findings]
