"""Reads a namespace's triggers as routes, and decides which of them are within its limits."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

from controller.basics.text import short_list, storable
from controller.findings import Reason
from controller.fission.install import Install, Served
from controller.fission.objects import HTTPTrigger
from controller.fission.routes import template_rules
from controller.fission.routes.entries import Trigger
from controller.fission.routes.limits import MOST_EXPRESSIONS, MOST_ROUTES, MOST_SEGMENTS
from controller.fission.routes.patterns import InvalidTemplate, TooCostly
from controller.fission.routes.targets import Targets


class Routed(Enum):
    """Which of a namespace's triggers Fission's router has."""

    NONE = auto()
    ALL = auto()
    # Where it watches the whole cluster, it never drops the routes of a namespace that is no longer a
    # tenant, and within a minute picks up those of one that never was. It marks each trigger as it does.
    THOSE_SEEN = auto()

    @classmethod
    def of(cls, install: Install, served: Served, *, if_unknown: bool) -> "Routed":
        """`if_unknown` says whether to take a namespace for served where Fission was not found."""
        if served == Served.YES or (served == Served.UNKNOWN and if_unknown):
            return cls.ALL
        return cls.THOSE_SEEN if install.has_tenants else cls.NONE


@dataclass(frozen=True, slots=True)
class PathInfo:
    """What parsing a trigger's path found. Parsing is costly, so this is reused while the trigger is unchanged."""

    rank: int = 0
    bucket: str = ""
    fault: str = ""
    has_expression: bool = False
    compiled: bool = False
    too_costly: bool = False


@dataclass(frozen=True, slots=True)
class ParsedRoute:
    """One HTTPTrigger as the router would take it, before it is compared with any other route."""

    trigger: Trigger
    path_info: PathInfo
    functions: list[str]
    problem: str
    detail: str
    live: bool  # The router has a route for it.
    checked: bool  # It is within its tenant's limits, and so is checked for conflicts.


def read(
    triggers: Iterable[HTTPTrigger],
    targets: Targets,
    install: Install,
    routed: Routed,
    before: Mapping[str, ParsedRoute],
) -> Iterator[ParsedRoute]:
    """One trigger at a time, oldest first, so that a tenant's new triggers cannot push out its old ones."""
    expressions = 0
    for position, seen in enumerate(sorted(triggers, key=lambda each: (each.created, each.name))):
        trigger = Trigger(
            seen.namespace, seen.name, seen.created, seen.host, seen.path, seen.prefix, tuple(seen.methods)
        )
        old = before.get(seen.name)
        path_info = old.path_info if old and old.trigger == trigger else _parsed(trigger)
        if path_info.has_expression:
            expressions += 1
        allowed = position < MOST_ROUTES and not (path_info.has_expression and expressions > MOST_EXPRESSIONS)
        if allowed and path_info.has_expression and not path_info.compiled:
            path_info = _compiled(trigger, path_info)
        problem, detail = _problem(seen, path_info, targets, install)
        in_table = routed == Routed.ALL or (routed == Routed.THOSE_SEEN and seen.seen)
        checked = allowed and not path_info.too_costly
        yield ParsedRoute(trigger, path_info, seen.functions, problem, detail, in_table and not problem, checked)


def _parsed(trigger: Trigger) -> PathInfo:
    try:
        last = trigger.entries()[-1]
    except InvalidTemplate as error:
        return PathInfo(fault=storable(error))
    too_deep = len(last.pattern.key) > MOST_SEGMENTS + 1  # A key starts with the "" before the first slash.
    return PathInfo(last.order[0], last.bucket, has_expression=not last.pattern.plain, too_costly=too_deep)


def _compiled(trigger: Trigger, path_info: PathInfo) -> PathInfo:
    try:
        for entry in trigger.entries():
            entry.pattern.verify()
    except InvalidTemplate as error:
        return PathInfo(fault=storable(error), has_expression=True, compiled=True)
    except TooCostly:
        return replace(path_info, compiled=True, too_costly=True)
    return replace(path_info, compiled=True)


def _problem(seen: HTTPTrigger, path_info: PathInfo, targets: Targets, install: Install) -> tuple[str, str]:
    """A reason and its detail, if the router would give it no route."""
    if seen.invalid:
        return Reason.INVALID_OBJECT, f"{short_list(seen.invalid)} has the wrong type"
    if seen.reference not in ("name", "function-weights"):
        return Reason.INVALID_OBJECT, "spec.functionref.type is neither name nor function-weights"
    if path_info.fault:
        return Reason.INVALID_ROUTE_TEMPLATE, path_info.fault
    release_problem = template_rules.problem_in(seen.path, install)
    if release_problem and release_problem[0] != Reason.CRASHES_ROUTER:
        return release_problem
    if seen.refusal:
        return Reason.ROUTE_NOT_ADMITTED, str(seen.refusal)
    missing = [name for name in seen.functions if name not in targets.functions]
    if missing or not seen.functions:
        return Reason.FUNCTION_NOT_FOUND, short_list(missing)
    if release_problem:  # The router compiles a path only once its function is there.
        return release_problem
    if lack := targets.missing_version(seen.function_refs()[0]):
        return Reason.VERSION_NOT_FOUND, lack
    if not seen.methods:
        return Reason.NO_METHODS, ""
    return "", ""
