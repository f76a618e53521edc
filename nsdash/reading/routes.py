"""The route table."""

from django.db.models import Q, QuerySet

from controller.fission.judges.routes import finding_of
from controller.fission.routes.rows import RouteRow
from controller.models import Route
from nsdash.reading.lens import Lens, Row, fields


def select(lens: Lens, *, namespace: str = "", q: str = "", problems: bool = False) -> QuerySet[Route]:
    """The table in order of precedence. With `problems`, also triggers that got no place in it."""
    routes = lens.principal.visible(Route.objects.exclude(problem="") if problems else Route.objects.filter(live=True))
    if namespace:
        routes = routes.filter(namespace=namespace)
    if q := q.strip():
        routes = routes.filter(
            Q(path__icontains=q) | Q(host__icontains=q) | Q(namespace__icontains=q) | Q(trigger__icontains=q)
        )
    return routes.order_by("rank", "created", "namespace", "trigger")


def row(lens: Lens, route: RouteRow) -> Row:
    shown = fields(route, ("namespace", "trigger", "host", "path", "prefix", "methods", "functions", "live"))
    return shown | {"problem": lens.finding(finding_of(route, lens.install)) if route.problem else None}
