"""The page of one namespace."""

from collections import defaultdict
from collections.abc import Sequence

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from controller.models import Namespace, Phase, Route
from controller.models.states import MANAGED
from nsdash.access.authentication import signed_in
from nsdash.access.principal import Principal
from nsdash.pages import graph
from nsdash.pages.rendering import page
from nsdash.reading import ScopedQueries, function_chains, namespaces, offboarding, plan, routes, unlabelled
from nsdash.reading.functions import traffic_of
from nsdash.reading.trigger_states import DisplayState, TriggerStates
from nsdash.schemas import routes as schemas
from nsdash.schemas.findings import ShownFinding
from nsdash.schemas.namespaces import NamespaceDetail, Trigger
from nsdash.text.styles import sort_rank

TIMELINE = 20
MAX_ROUTES = 2000  # Routes with a problem are taken first.
FUNCTIONS_AT_ONCE = 15


@require_safe
@signed_in
def detail(request: HttpRequest, principal: Principal, name: str) -> HttpResponse:
    """The page of the newest namespace with this name or, with `?uid=`, of the namespace with that UID."""
    queries, uid = ScopedQueries(principal), request.GET.get("uid")
    record = queries.namespaces.filter(name=name, uid=uid).first() if uid else queries.newest(name)
    is_no_tenant = record is None or record.gone or (record.phase == Phase.REMOVED and not record.was_ever_managed)
    if is_no_tenant and not uid and (unmanaged := unlabelled.detail(queries, name)):
        causes = _by_cause(unmanaged.findings)
        return page(request, queries, "namespaces/unlabelled.html", {"ns": unmanaged, "causes": causes})
    if record is None:
        return page(request, queries, "namespaces/missing.html", {"name": name}, status=404)
    shown = namespaces.detail(queries, record)
    changes = plan.rows(queries, queries.namespaces.filter(uid=record.uid)) if record.phase == Phase.LEAVING else []
    context = {
        "ns": shown,
        "released": record.released,
        "causes": _by_cause(shown.findings),
        "events": queries.events.filter(namespace=record)[:TIMELINE],
        "namesakes": queries.namespaces.filter(name=name).exclude(uid=record.uid).order_by("-first_seen")[:TIMELINE],
        "going": [change for change in changes if change.action == "delete"],
        "staying": [change for change in changes if change.action == "keep"],
    }
    if record.phase == Phase.LEAVING:
        context["ending"] = offboarding.routes_of(queries, record, seconds=1)
        context["routes_stop"] = offboarding.when_routes_stop(queries, record)
    if record.phase in MANAGED:
        context |= _fission_context(request, queries, record, shown)
    return page(request, queries, "namespaces/detail.html", context)


def _by_cause(findings: Sequence[ShownFinding]) -> list[tuple[ShownFinding, list[ShownFinding]]]:
    """Group findings by severity and reason, as the first and the others. One lost Package can cause 500 findings."""
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.severity, finding.reason].append(finding)
    return [(first, others) for first, *others in groups.values()]


def _fission_context(
    request: HttpRequest, queries: ScopedQueries, record: Namespace, shown: NamespaceDetail
) -> dict[str, object]:
    """Every list has the worst first, so that cutting it short hides nothing that is broken."""
    stored = Route.objects.filter(namespace=record.name).order_by("-problem", "trigger")[:MAX_ROUTES]
    http = [routes.row(queries, route.as_row()) for route in stored]
    http_routes: list[tuple[schemas.Route, DisplayState]] = []
    triggers: list[tuple[Trigger, DisplayState]] = []
    if http or shown.triggers:
        states = TriggerStates(queries, [record.name])
        http_routes = [(route, states.of_route(route)) for route in http]
        triggers = [(trigger, states.of_other(record.name, trigger)) for trigger in shown.triggers]
    every = function_chains.chains(queries, shown, http_routes, triggers)
    troubled = [chain for chain in every if chain.rank <= sort_rank("warning")]
    text, only_problems = request.GET.get("q", ""), bool(request.GET.get("problems"))
    chains = [chain for chain in (troubled if only_problems else every) if chain.mentions(text.strip().lower())]
    paged = Paginator(chains, FUNCTIONS_AT_ONCE).get_page(request.GET.get("page"))
    functions = {function.name: function for function in shown.functions}
    traffic = traffic_of(queries, [(record.name, chain.function.name) for chain in paged])
    return {
        "has_chains": bool(every),
        "asked": {"q": text, "problems": only_problems},
        "problem_count": len(troubled),
        "paged": paged,
        "graph": graph.draw(list(paged)),
        "functions": [
            (functions[chain.function.name], chain.function.display, traffic.get((record.name, chain.function.name)))
            for chain in paged
            if chain.function.name in functions
        ],
        "traffic_problem": queries.traffic_problem,
        "routes": sorted(http_routes, key=lambda pair: sort_rank(pair[1].state)),
        "triggers": sorted(triggers, key=lambda pair: sort_rank(pair[1].state)),
        "builds": sorted(shown.builds, key=lambda build: sort_rank(build.status)),
    }
