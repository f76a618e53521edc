"""Matches one request's path against rows of the route table."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from controller.fission.routes.entries import Trigger
from controller.fission.routes.patterns import InvalidTemplate, TooCostly
from controller.fission.routes.rows import RouteRow

PATIENCE = 1.0  # Seconds of CPU for one request.


@dataclass
class Matches:
    routes: list[RouteRow] = field(default_factory=list)  # In order of precedence, whatever their methods.
    untried: int = 0  # Candidates that were too costly, or that there was no time for.


def matching(routes: Iterable[RouteRow], path: str) -> Matches:
    found, untried = [], 0
    deadline = time.thread_time() + PATIENCE
    for route in routes:
        if time.thread_time() > deadline:
            untried += 1
            continue
        trigger = Trigger(route.namespace, route.trigger, route.created, route.host, route.path, route.prefix, ())
        try:
            entry = next((each for each in trigger.entries() if each.pattern.matches(path)), None)
        except TooCostly:
            untried += 1
            continue
        except InvalidTemplate:
            continue  # The route is past its tenant's limits, so its template was never validated.
        if entry:
            found.append((entry.order, route))
    found.sort(key=lambda pair: pair[0])
    return Matches([route for _, route in found], untried)
