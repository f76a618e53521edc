"""The route table."""

import re
from urllib.parse import unquote

from django.db.models import Case, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Concat

from controller.basics.text import storable
from controller.fission.judges.routes import finding_of
from controller.fission.routes.entries import buckets_for
from controller.fission.routes.lookup import matching
from controller.fission.routes.rows import RouteRow
from controller.models import Route
from nsdash.reading import route_problems
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas import routes as schemas
from nsdash.text.pasted_requests import PastedRequest, read_request

_PRECEDENCE = ("rank", "created", "namespace", "trigger")


def select(
    queries: ScopedQueries, *, namespace: str = "", q: str = "", problems: bool = False, unrouted: bool = False
) -> QuerySet[Route]:
    """The route table in order of precedence. `problems` and `unrouted` add the triggers that have no route.

    With `q`, the best matches come first.
    """
    routes = queries.principal.visible(Route.objects.all())
    if namespace:
        routes = routes.filter(namespace=namespace)
    if problems:
        routes = routes.filter(route_problems.any_problem(queries))
    elif not unrouted:
        routes = routes.filter(live=True)
    if q := q.strip():
        return _search(queries, routes, q)
    return routes.order_by(*_PRECEDENCE)


def _search(queries: ScopedQueries, routes: QuerySet[Route], text: str) -> QuerySet[Route]:
    """Search the address, the trigger, the function and the problem, each as the page prints it.

    An exact name or address comes first, then the routes that match the text as a request, and then the rest.
    """
    printed = routes.alias(
        address=Concat("host", "path", output_field=TextField()),
        title=Concat("namespace", Value("/"), "trigger", output_field=TextField()),
    )
    address, name = re.sub(r"^https?://", "", text, flags=re.IGNORECASE), text.lower()
    exact = Q(title=name) | Q(trigger=name) | Q(address__iexact=address) | Q(path=text)
    exact_other = Q(namespace=name) | Q(host__iexact=address) | Q(functions__0__iexact=name)
    as_request = route_problems.among(_matching_request(routes, text))
    partly = Q(address__icontains=address) | Q(title__icontains=text) | _invoking(routes, text)
    found = printed.filter(partly | as_request | route_problems.named(queries, text))
    closeness = Case(When(exact, then=0), When(exact_other | as_request, then=1), default=2)
    return found.order_by(closeness, *_PRECEDENCE)


def _matching_request(routes: QuerySet[Route], text: str) -> list[int]:
    """The primary keys of the routes that match a pasted URL or curl line, whatever its method and port."""
    request = _as_request(text)
    if request is None:
        return []
    path, host = storable(unquote(request.path), len(request.path)), request.host.lower()
    candidates = routes.filter(bucket__in=list(buckets_for(path))).order_by("-checked", *_PRECEDENCE)
    hosts = ("", _without_port(host))
    on_host = [each for each in candidates if not host or _without_port(each.host.lower()) in hosts]
    keys = {(each.namespace, each.trigger): each.pk for each in on_host}
    return [keys[each.namespace, each.trigger] for each in matching(map(Route.as_row, on_host), path).routes]


def _as_request(text: str) -> PastedRequest | None:
    """None for a name such as `cart` or `shop/cart`. Read as a path, any name would match a route for `/`."""
    try:
        request = read_request(text)
    except ValueError:
        return None
    starts_like_a_name = text[0].isalnum() and not request.host and "://" not in text
    return request if request.method or ("/" in text and not starts_like_a_name) else None


def _without_port(host: str) -> str:
    return re.sub(r":\d*$", "", host)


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
