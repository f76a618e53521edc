"""The route table, and why a URL fails."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from nsdash.access.guard import signed_in
from nsdash.access.principal import Principal
from nsdash.pages.rendering import choice, page, paginate
from nsdash.reading import Lens, routes
from nsdash.reading.explain import explain
from nsdash.typed_url import split_url

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")


@require_safe
@signed_in
def table(request: HttpRequest, principal: Principal) -> HttpResponse:
    lens = Lens(principal)
    url, method = request.GET.get("url", "").strip(), choice(request, "method", METHODS) or "GET"
    q, problems = request.GET.get("q", ""), bool(request.GET.get("problems"))
    paged = paginate(request, routes.select(lens, q=q, problems=problems))
    context = {
        "paged": paged,
        "routes": [routes.row(lens, route.as_row()) for route in paged],
        "problem_count": routes.select(lens, problems=True).count(),
        "unordered": not lens.install.orders_routes,
        "methods": METHODS,
        "asked": {"url": url, "method": method, "q": q, "problems": problems},
    }
    if url:
        try:
            context["explanation"] = explain(lens, method, *split_url(url))
        except ValueError as error:
            context["bad_url"] = str(error)
    return page(request, lens, "routes/page.html", context)
