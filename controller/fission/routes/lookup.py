"""Matches a request against the stored route table, for the web side."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from django.db.models import QuerySet

from controller.fission.routes.entries import Trigger, buckets_for
from controller.fission.routes.patterns import InvalidTemplate, TooCostly
from controller.models import Route

PATIENCE = 1.0  # Seconds of CPU for one request.


@dataclass
class Matches:
    routes: list[Route] = field(default_factory=list)  # In order of precedence, whatever their methods.
    untried: int = 0  # Candidates that were too costly, or that there was no time for.


def candidates(path: str) -> QuerySet[Route]:
    """Those within their tenants' limits come first, so that no other can use up their time."""
    return Route.objects.filter(bucket__in=list(buckets_for(path))).order_by("-checked", "rank", "created")


def matching(routes: Iterable[Route], path: str) -> Matches:
    found, untried, deadline = [], 0, time.thread_time() + PATIENCE
    for route in routes:
        if time.thread_time() > deadline:
            untried += 1
            continue
        trigger = Trigger(route.namespace, route.trigger, route.created, route.host, route.path, route.prefix, ())
        try:
            found += [(entry.order, route) for entry in trigger.entries() if entry.pattern.matches(path)][:1]
        except TooCostly:
            untried += 1
        except InvalidTemplate:
            pass  # It was past its tenant's limits, so nothing had found that out.
    return Matches([route for _, route in sorted(found, key=lambda pair: pair[0])], untried)
