"""The route table, and why a URL fails."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from nsdash.access.guard import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.rendering import choice, page, paginate
from nsdash.reading import Lens, routes
from nsdash.reading.explain import explain, explain_named
from nsdash.reading.trigger_states import TriggerStates, to_broken_functions
from nsdash.rows import Row
from nsdash.typed_url import read_request

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")


@require_safe
@signed_in
def table(request: HttpRequest, principal: Principal) -> HttpResponse:
    lens = Lens(principal)
    url, method = request.GET.get("url", "").strip(), choice(request, "method", METHODS) or "GET"
    q, problems = request.GET.get("q", ""), bool(request.GET.get("problems"))
    if q.strip().lower() in ("broken", "function broken"):  # As the table prints that state.
        found = routes.select(lens).filter(pk__in=to_broken_functions(lens))
    else:
        failing = to_broken_functions(lens) if problems else ()
        found = routes.select(lens, q=q, problems=problems, unrouted=bool(q.strip()), failing=failing)
    paged = paginate(request, found)
    rows = [routes.row(lens, route.as_row()) for route in paged]
    states = TriggerStates(lens, {row["namespace"] for row in rows})
    context = {
        "paged": paged,
        "routes": [row | {"look": states.of_route(row)} for row in rows],
        "unordered": not lens.install.orders_routes,
        "methods": METHODS,
        "asked": {"url": url, "method": method, "q": q, "problems": problems},
    }
    try:
        context |= _explained(lens, url, method, request.GET.get("object", ""), request.GET.get("namespace", ""))
    except ValueError as error:
        context["bad_url"] = str(error).rstrip(".")
    return page(request, lens, "routes/page.html", context)


def _explained(lens: Lens, url: str, method: str, title: str, namespace: str) -> Row:
    if url:
        typed = read_request(url)
        found = explain(lens, typed.method or method, typed.host, typed.path)
    elif not title:
        return {}
    elif named := explain_named(lens, namespace, title):
        found = named
    else:
        raise ValueError("nsdash knows no such namespace")
    first_broken = next((check for check in found["checks"] if not check["ok"]), None)
    said = " ".join(check["message"] for check in found["checks"])
    return {
        "explanation": found,
        "links": [check | {"state": _state(check), "first": check is first_broken} for check in found["checks"]],
        "subject": "" if url else f"{title} in {namespace}",
        "unverified": [check["name"] for check in found["checks"] if not check["verified"]],
        "near_misses": [miss for miss in found["near_misses"] if miss["message"] not in said],
    }


def _state(check: Row) -> str:
    if not check["ok"]:
        return "broken"
    return "ok" if check["verified"] else "unchecked"
