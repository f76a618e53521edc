"""The route table."""

import re
from collections.abc import Collection

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Concat

from controller.fission.judges.routes import finding_of
from controller.fission.routes.rows import RouteRow
from controller.models import Route
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas import routes as schemas


def select(
    queries: ScopedQueries,
    *,
    namespace: str = "",
    q: str = "",
    problems: bool = False,
    unrouted: bool = False,
    failing: Collection[int] = (),
) -> QuerySet[Route]:
    """The route table in order of precedence. `problems` and `unrouted` add the triggers that have no route.

    `failing` has the primary keys of routes that count as problems although the trigger itself is valid.
    """
    routes = queries.principal.visible(Route.objects.all())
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
    """Search the address, the trigger, the function and the problem, each as the page prints it."""
    printed = routes.alias(
        address=Concat("host", "path", output_field=TextField()),
        title=Concat("namespace", Value("/"), "trigger", output_field=TextField()),
    )
    address = re.sub(r"^https?://", "", text)
    matching = Q(address__icontains=address) | Q(title__icontains=text) | Q(problem__icontains=text.replace(" ", ""))
    return printed.filter(matching | _invoking(routes, text))


def _invoking(routes: QuerySet[Route], text: str) -> Q:
    """Routes to a function whose name contains the text.

    The ORM cannot search every item of a JSON list on both databases. So the database checks the first function, and
    the few routes that have several, by weight, are checked here.
    """
    weighted = routes.filter(functions__1__isnull=False).values_list("pk", "functions")
    keys = [key for key, names in weighted if any(text.lower() in name.lower() for name in names)]
    return Q(functions__0__icontains=text) | Q(pk__in=keys)


def row(queries: ScopedQueries, route: RouteRow) -> schemas.Route:
    return schemas.Route(
        namespace=route.namespace,
        trigger=route.trigger,
        host=route.host,
        path=route.path,
        prefix=route.prefix,
        methods=route.methods,
        functions=route.functions,
        live=route.live,
        problem=queries.show_finding(finding_of(route, queries.install)) if route.problem else None,
    )
