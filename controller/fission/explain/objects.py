"""Explains a function or a trigger by its name, as in `timetrigger/nightly`."""

from controller.basics.text import utc
from controller.findings import Fix
from controller.fission.explain import route_links
from controller.fission.explain.chain import chain
from controller.fission.explain.facts import Check, Explanation, Facts
from controller.fission.function_refs import FunctionRef
from controller.fission.judges import dependencies
from controller.fission.judges.common_findings import logs_of, may_not_read
from controller.fission.judges.routes import finding_of
from controller.fission.judges.trigger_verdicts import TriggerState
from controller.fission.judges.triggers import invoked_refs, judge_trigger
from controller.fission.kinds import TRIGGER_KINDS
from controller.fission.objects import FissionObject, Function, HTTPTrigger
from controller.fission.routes.rows import RouteRow
from controller.fission.triggers import NonHTTPTrigger
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.fission.view import TenantView
from controller.kube.kinds import KubeObject

KINDS: tuple[type[FissionObject], ...] = (Function, HTTPTrigger, *TRIGGER_KINDS, FunctionAlias, FunctionVersion)
_KINDS_BY_WORD = {
    word: each for each in KINDS for word in (each.kind.api_kind.lower(), each.kind.plural, each.short_name) if word
}


class UnknownKind(ValueError):
    pass


def explain_object(facts: Facts, namespace: str, title: str) -> Explanation:
    kind, name = _parsed(title)
    view = facts.view(namespace)
    found = view.get(kind, name)
    if isinstance(found, NonHTTPTrigger):
        return Explanation(None, _of_trigger(facts, view, found))
    if isinstance(found, HTTPTrigger) and (route := facts.route_of(namespace, name)):
        return Explanation(route, route_links.chain_of(facts, route, _of_route(facts, route)))
    if isinstance(found, Function | FunctionAlias | FunctionVersion):
        return Explanation(None, chain(facts, namespace, (), _refs_to(view, found)))
    return Explanation(None, [_absent(facts, view, kind, name)])


def _refs_to(view: TenantView, found: Function | FunctionAlias | FunctionVersion) -> list[FunctionRef]:
    """A Function stands for each of its specs that is invoked."""
    if isinstance(found, FunctionAlias):
        return [found.ref]
    if isinstance(found, FunctionVersion):
        return [FunctionRef(found.function, version=found.name)]
    return [FunctionRef(found.name, version=spec.version) for spec in view.pins.invoked(found)]


def names_an_object(text: str) -> bool:
    try:
        return "/" not in _parsed(text)[1]
    except UnknownKind:
        return False


def _parsed(title: str) -> tuple[type[KubeObject], str]:
    """The kind may be written as `kubectl` takes or prints it."""
    word, _, name = title.strip().partition("/")
    kind = _KINDS_BY_WORD.get(word.lower().removesuffix(".fission.io"))
    if kind is None or not name:
        raise UnknownKind(f"Give KIND/NAME. The kinds are {', '.join(each.kind.api_kind.lower() for each in KINDS)}.")
    return kind, name


def _absent(facts: Facts, view: TenantView, kind: type[KubeObject], name: str) -> Check:
    link = "function" if kind in (Function, FunctionAlias, FunctionVersion) else "trigger"
    if unreadable := view.unreadable(kind):
        fix = Fix("See what nsdash lacks", "nsdash doctor")
        return Check(link, False, f"{may_not_read(unreadable)}.", fix, verified=False)
    fix = Fix("List those that exist", f"kubectl get {kind.kind.resource} -n {view.name}")
    message = f"{kind.kind.api_kind} {name} does not exist in {view.name}."
    if deleted_at := facts.deleted_at(view.name, f"{kind.kind.api_kind}/{name}"):
        message += f" It was deleted at {utc(deleted_at)}."
    return Check(link, False, message, fix)


def _of_route(facts: Facts, route: RouteRow) -> Check:
    if fault := route_links.own_fault(facts.view(route.namespace), route):
        return fault
    if not route.winner_trigger:
        message = f"{route.title} is for {', '.join(route.methods)} {route.host}{route.path}."
        return Check("route", True, message, verified=route.checked)
    finding = finding_of(route, facts.install)
    message = finding.redacted if finding.other and not facts.sees(finding.other) else finding.message
    loses_all = finding.severity == "error"
    return Check("route", not loses_all, message, Fix.of(finding.fix), verified=loses_all)


def _of_trigger(facts: Facts, view: TenantView, trigger: NonHTTPTrigger) -> list[Check]:
    verdict = judge_trigger(view, trigger)
    message = f"{trigger.title} is {verdict.state}. {verdict.message}"
    if verdict.finding:
        in_doubt = verdict.state == TriggerState.UNKNOWN
        link = Check("trigger", in_doubt, message, Fix.of(verdict.finding.fix), verified=not in_doubt)
    elif verdict.state in (TriggerState.READY, TriggerState.FINISHED):
        link = Check("trigger", True, message)
    elif verdict.state != TriggerState.BROKEN and (stored := facts.error_on(view.name, trigger.title)):
        link = Check.failed("trigger", stored)
    else:
        fix = logs_of(view, trigger.service)
        link = Check("trigger", verdict.state != TriggerState.BROKEN, message, fix, verified=False)
    through = dependencies.of_trigger(view, trigger)
    refs = invoked_refs(view, trigger)
    return chain(facts, view.name, [link], refs, trigger=trigger, through=through, component="fission.triggers")
