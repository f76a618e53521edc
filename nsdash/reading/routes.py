"""The route table."""

import re
from collections.abc import Collection

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Concat

from controller.fission.judges.routes import finding_of
from controller.fission.routes.rows import RouteRow
from controller.models import Route
from nsdash.reading.lens import Lens, fields
from nsdash.rows import Row


def select(
    lens: Lens,
    *,
    namespace: str = "",
    q: str = "",
    problems: bool = False,
    unrouted: bool = False,
    failing: Collection[int] = (),
) -> QuerySet[Route]:
    """The table in order of precedence. `problems` and `unrouted` also give triggers that got no place in it.

    `failing` are the keys of sound triggers that count as problems all the same.
    """
    routes = lens.principal.visible(Route.objects.all())
    if problems:
        routes = routes.filter(~Q(problem="") | Q(pk__in=failing))
    elif not unrouted:
        routes = routes.filter(live=True)
    if namespace:
        routes = routes.filter(namespace=namespace)
    if q := q.strip():
        routes = _search(routes, q)
    return routes.order_by("rank", "created", "namespace", "trigger")


def _search(routes: QuerySet[Route], text: str) -> QuerySet[Route]:
    """Its address, its trigger, its function or its own problem, in the form that the table prints it."""
    printed = routes.alias(
        address=Concat("host", "path", output_field=TextField()),
        title=Concat("namespace", Value("/"), "trigger", output_field=TextField()),
    )
    address = re.sub(r"^https?://", "", text)
    matching = Q(address__icontains=address) | Q(title__icontains=text) | Q(problem__icontains=text.replace(" ", ""))
    if re.fullmatch(r"[a-z0-9.-]+", text):  # Stored as JSON, whose punctuation must not match.
        matching |= Q(functions__icontains=text)
    return printed.filter(matching)


def row(lens: Lens, route: RouteRow) -> Row:
    shown = fields(route, ("namespace", "trigger", "host", "path", "prefix", "methods", "functions", "live"))
    return shown | {"problem": lens.finding(finding_of(route, lens.install)) if route.problem else None}
