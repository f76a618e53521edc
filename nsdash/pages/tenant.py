"""The page of one namespace."""

from collections import defaultdict

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from controller.models import Namespace, Phase, Route
from controller.models.states import MANAGED
from nsdash.access.guard import signed_in
from nsdash.access.principal import Principal
from nsdash.pages import graph
from nsdash.pages.rendering import page
from nsdash.reading import Lens, namespaces, offboarding, plan, routes, unlabelled, wiring
from nsdash.reading.trigger_states import TriggerStates
from nsdash.rows import Row
from nsdash.tones import rank_of

TIMELINE = 20
MOST_ROUTES = 2000  # Those with a problem are taken first.
FUNCTIONS_AT_ONCE = 15


@require_safe
@signed_in
def detail(request: HttpRequest, principal: Principal, name: str) -> HttpResponse:
    """The newest record of that name or, with `?uid=`, that very one."""
    lens, uid = Lens(principal), request.GET.get("uid")
    record = lens.namespaces.filter(name=name, uid=uid).first() if uid else lens.newest(name)
    if (record is None or record.gone) and not uid and (stranger := unlabelled.detail(lens, name)):
        causes = _by_cause(stranger["findings"])
        return page(request, lens, "namespaces/unlabelled.html", {"ns": stranger, "causes": causes})
    if record is None:
        return page(request, lens, "namespaces/missing.html", {"name": name}, status=404)
    shown = namespaces.detail(lens, record)
    changes = plan.rows(lens, lens.namespaces.filter(uid=record.uid)) if record.phase == Phase.LEAVING else []
    context = {
        "ns": shown,
        "released": record.released,
        "causes": _by_cause(shown["findings"]),
        "events": lens.events.filter(namespace=record)[:TIMELINE],
        "namesakes": lens.namespaces.filter(name=name).exclude(uid=record.uid).order_by("-first_seen")[:TIMELINE],
        "going": [change for change in changes if change["action"] == "delete"],
        "staying": [change for change in changes if change["action"] == "keep"],
    }
    if record.phase == Phase.LEAVING:
        context["ending"] = offboarding.routes_of(lens, record, seconds=1)
        context["routes_stop"] = offboarding.when_routes_stop(lens, record)
    if record.phase in MANAGED:
        context |= _fission(request, lens, record, shown)
    return page(request, lens, "namespaces/detail.html", context)


def _by_cause(findings: list[Row]) -> list[tuple[Row, list[Row]]]:
    """The first of each cause, and the others. One lost Package can be a finding for each of 500 functions."""
    groups = defaultdict(list)
    for finding in findings:
        groups[finding["severity"], finding["reason"]].append(finding)
    return [(first, others) for first, *others in groups.values()]


def _fission(request: HttpRequest, lens: Lens, record: Namespace, shown: Row) -> Row:
    """Every list has the worst first, so that cutting it short hides nothing that is broken."""
    stored = Route.objects.filter(namespace=record.name).order_by("-problem", "trigger")[:MOST_ROUTES]
    http = [routes.row(lens, route.as_row()) for route in stored]
    if http or shown["triggers"]:
        states = TriggerStates(lens, [record.name])
        for route in http:
            route["look"] = states.of_route(route)
        for trigger in shown["triggers"]:
            trigger["look"] = states.of_other(record.name, trigger)

    every = wiring.chains(lens, shown, http)
    troubled = [chain for chain in every if chain.rank <= rank_of("warning")]
    text, only_problems = request.GET.get("q", ""), bool(request.GET.get("problems"))
    chains = [chain for chain in (troubled if only_problems else every) if chain.mentions(text.strip().lower())]
    paged = Paginator(chains, FUNCTIONS_AT_ONCE).get_page(request.GET.get("page"))
    functions = {function["name"]: function for function in shown["functions"]}
    return {
        "wired": bool(every),
        "asked": {"q": text, "problems": only_problems},
        "problem_count": len(troubled),
        "paged": paged,
        "graph": graph.draw(list(paged)),
        "functions": [
            functions[chain.function.name] | {"look": chain.function.look}
            for chain in paged
            if chain.function.name in functions
        ],
        "routes": sorted(http, key=lambda route: rank_of(route["look"].state)),
        "triggers": sorted(shown["triggers"], key=lambda trigger: rank_of(trigger["look"].state)),
        "builds": sorted(shown["builds"], key=lambda build: rank_of(build["status"])),
    }
