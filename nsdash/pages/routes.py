"""The route table, and why a URL fails."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from nsdash.access.authentication import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.rendering import choice, page, paginate
from nsdash.reading import ScopedQueries, routes
from nsdash.reading.explain import explain, explain_named
from nsdash.reading.trigger_states import TriggerStates
from nsdash.schemas.routes import Check
from nsdash.text.pasted_requests import read_request

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")


@require_safe
@signed_in
def table(request: HttpRequest, principal: Principal) -> HttpResponse:
    queries = ScopedQueries(principal)
    url, method = request.GET.get("url", "").strip(), choice(request, "method", METHODS) or "GET"
    q, problems = request.GET.get("q", ""), bool(request.GET.get("problems"))
    namespace = request.GET.get("namespace", "").strip()
    found = routes.select(queries, namespace=namespace, q=q, problems=problems, unrouted=bool(q.strip()))
    paged = paginate(request, found)
    rows = [routes.row(queries, route.as_row()) for route in paged]
    states = TriggerStates(queries, {row.namespace for row in rows})
    context = {
        "paged": paged,
        "routes": [(row, states.of_route(row)) for row in rows],
        "unordered": not queries.install.orders_routes,
        "methods": METHODS,
        "asked": {"url": url, "method": method, "q": q, "problems": problems, "namespace": namespace},
    }
    try:
        context |= explanation_context(queries, url, method, request.GET.get("object", ""), namespace)
    except ValueError as error:
        context["bad_url"] = str(error).rstrip(".")
    return page(request, queries, "routes/page.html", context)


def explanation_context(queries: ScopedQueries, url: str, method: str, title: str, namespace: str) -> dict[str, object]:
    if url:
        typed = read_request(url)
        found = explain(queries, typed.method or method, typed.host, typed.path)
    elif not title:
        return {}
    elif named := explain_named(queries, namespace, title):
        found = named
    else:
        raise ValueError("nsdash knows no such namespace")
    first_broken = next((check for check in found.checks if not check.ok), None)
    check_messages = " ".join(check.message for check in found.checks)
    return {
        "explanation": found,
        "links": [(check, _state(check), check is first_broken) for check in found.checks],
        "subject": "" if url else f"{title} in {namespace}",
        "unverified": [check.name for check in found.checks if not check.verified],
        "near_misses": [miss for miss in found.near_misses if miss.message not in check_messages],
    }


def _state(check: Check) -> str:
    if not check.ok:
        return "broken"
    return "ok" if check.verified else "unchecked"
