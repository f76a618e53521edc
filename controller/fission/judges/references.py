"""References to a function, an alias or a version that does not exist. Fission marks their objects Ready even so."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from controller.findings import Finding, Fix, Reason
from controller.fission.function_refs import FunctionRef
from controller.fission.judges.common_findings import kubectl
from controller.fission.objects import FissionObject, Function
from controller.fission.triggers import KubernetesWatchTrigger
from controller.fission.view import TenantView


def missing_target(view: TenantView, caller: FissionObject, refs: Iterable[FunctionRef]) -> Finding | None:
    """The finding for the first of these references that leads nowhere."""
    for ref in refs:
        if not view.get(Function, ref.name):
            return _without_function(view, caller, ref)
        if ref.is_pinned and (lack := view.targets.missing_version(ref)):
            fix = Fix(f"Create the alias or version, or correct {ref.field}", kubectl("edit", caller))
            return Finding("error", Reason.VERSION_NOT_FOUND, caller.title, f"{ref.field} leads nowhere: {lack}.", fix)
    return None


def missing_destinations(view: TenantView, function: Function) -> Iterator[Finding]:
    """A warning, since the function itself answers."""
    if finding := missing_target(view, function, function.function_refs()):
        yield replace(finding, severity="warning")


def _without_function(view: TenantView, caller: FissionObject, ref: FunctionRef) -> Finding:
    named = f"the Function {ref.name}, which does not exist" if ref.name else "no Function"
    advice = f"Create the Function, or correct {ref.field}"
    if isinstance(caller, KubernetesWatchTrigger) and not view.install.is_at_least(1, 24):
        anew = f"{kubectl('get', caller)} -o yaml | kubectl replace --force -f -"
        advice = f"This Fission ignores an edit of a watch trigger until you recreate it, with `{anew}`. {advice}"
    fix = Fix(advice, kubectl("edit", caller))
    return Finding("error", Reason.FUNCTION_NOT_FOUND, caller.title, f"{ref.field} names {named}.", fix)
