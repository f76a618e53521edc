"""Matches a request against the stored route table, for the web side."""

from collections.abc import Iterable

from django.db.models import QuerySet

from controller.fission.routes.entries import Entry, Trigger, buckets_for
from controller.models import Route


def candidates(path: str) -> QuerySet[Route]:
    return Route.objects.filter(bucket__in=list(buckets_for(path)))


def matching(routes: Iterable[Route], path: str) -> list[Route]:
    """Those that match the path, in order of precedence, whatever their methods."""
    found: list[tuple[Entry, Route]] = []
    for route in routes:
        trigger = Trigger(route.namespace, route.trigger, route.created, route.host, route.path, route.prefix, ())
        found += [(entry, route) for entry in trigger.entries() if entry.pattern.matches(path)][:1]
    return [route for _, route in sorted(found, key=lambda pair: pair[0].order)]
