"""The page of one namespace. Each tab is an address of its own, and only the open one is worked out."""

from collections import defaultdict
from collections.abc import Sequence

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from controller.models import Namespace, Route, TenantSeries
from controller.models.states import MANAGED
from nsdash.access.authentication import signed_in
from nsdash.access.principal import Principal
from nsdash.pages import charts, graph, offboarding
from nsdash.pages.functions import table_context
from nsdash.pages.rendering import choice, page, span_of
from nsdash.reading import ScopedQueries, function_chains, namespaces, routes, unlabelled
from nsdash.reading.function_detail import Triggers
from nsdash.reading.functions import Filters, traffic_of
from nsdash.reading.series import Span, Timeline
from nsdash.reading.trigger_states import TriggerStates
from nsdash.schemas.findings import ShownFinding
from nsdash.schemas.namespaces import NamespaceDetail
from nsdash.text.styles import sort_rank

RECENT_HISTORY, HISTORY, NAMESAKES = 6, 50, 20
MAX_ROUTES = 2000  # Routes with a problem are taken first.
FUNCTIONS_AT_ONCE = 15
TABS = {
    "summary": "Summary",
    "functions": "Functions",
    "triggers": "Triggers and builds",
    "profiles": "Profiles",
    "history": "History",
    "offboarding": "Offboarding",
}
_TABS_AFTER_REMOVAL = ("summary", "history")


@require_safe
@signed_in
def detail(request: HttpRequest, principal: Principal, name: str) -> HttpResponse:
    """The page of the newest namespace with this name or, with `?uid=`, of the namespace with that UID."""
    queries = ScopedQueries(principal)
    record = unlabelled.find(queries, name, request.GET.get("uid", ""))
    if isinstance(record, unlabelled.UnlabelledNamespace):
        judged = {"ns": record, "findings": record.findings, "causes": by_cause(record.findings)}
        return page(request, queries, "namespaces/unlabelled.html", judged)
    if record is None:
        return page(request, queries, "namespaces/missing.html", {"name": name}, status=404)
    shown = namespaces.detail(queries, record)
    is_managed = record.phase in MANAGED
    tabs = {key: label for key, label in TABS.items() if is_managed or key in _TABS_AFTER_REMOVAL}
    tab = choice(request, "tab", tabs) or "summary"
    context: dict[str, object] = {
        "ns": shown,
        "tab": tab,
        "tabs": tabs.items(),
        "findings": shown.findings,
        "causes": by_cause(shown.findings),
        "idle": [each for each in shown.components if each.idle],
        "events": queries.events.filter(namespace=record)[: HISTORY if tab == "history" else RECENT_HISTORY],
        "namesakes": queries.namespaces.filter(name=name).exclude(uid=record.uid).order_by("-first_seen")[:NAMESAKES],
    }
    context |= offboarding.leaving_context(queries, record)
    if tab == "summary" and is_managed:
        context |= _graph_context(request, queries, shown) | _traffic_context(request, queries, record)
    elif tab == "functions":
        context |= table_context(request, queries, Filters(record.name, request.GET.get("q", "")))
    elif tab == "triggers":
        http_routes, triggers = _triggers(queries, shown)
        builds = sorted(shown.builds, key=lambda build: sort_rank(build.status))
        context |= {"routes": http_routes, "triggers": triggers, "builds": builds}
    elif tab == "offboarding":
        context |= offboarding.context(queries, record)
    return page(request, queries, "namespaces/detail.html", context)


def by_cause(findings: Sequence[ShownFinding]) -> list[tuple[ShownFinding, list[ShownFinding]]]:
    """Group findings by severity and reason, as the first and the others. One lost Package can cause 500 findings."""
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.severity, finding.reason].append(finding)
    return [(first, others) for first, *others in groups.values()]


def _triggers(queries: ScopedQueries, shown: NamespaceDetail) -> Triggers:
    """Both lists have the worst first, so that cutting one short hides nothing that is broken."""
    stored = Route.objects.filter(namespace=shown.name).order_by("-problem", "trigger")[:MAX_ROUTES]
    http = [routes.row(queries, route.as_row()) for route in stored]
    if not (http or shown.triggers):
        return Triggers([], [])
    states = TriggerStates(queries, [shown.name])
    http_routes = [(route, states.of_route(route)) for route in http]
    triggers = [(trigger, states.of_other(shown.name, trigger)) for trigger in shown.triggers]
    return Triggers(
        sorted(http_routes, key=lambda pair: sort_rank(pair[1].state)),
        sorted(triggers, key=lambda pair: sort_rank(pair[1].state)),
    )


def _graph_context(request: HttpRequest, queries: ScopedQueries, shown: NamespaceDetail) -> dict[str, object]:
    every = function_chains.chains(queries, shown, *_triggers(queries, shown))
    troubled = [chain for chain in every if chain.rank <= sort_rank("warning")]
    text, only_problems = request.GET.get("q", ""), bool(request.GET.get("problems"))
    chains = [chain for chain in (troubled if only_problems else every) if chain.mentions(text.strip().lower())]
    chains.sort(key=lambda chain: chain.function.name != text.strip().lower())
    paged = Paginator(chains, FUNCTIONS_AT_ONCE).get_page(request.GET.get("page"))
    traffic = traffic_of(queries, [(shown.name, chain.function.name) for chain in paged])
    return {
        "has_chains": bool(every),
        "asked": {"q": text, "problems": only_problems},
        "problem_count": len(troubled),
        "paged": paged,
        "graph": graph.draw([chain.with_traffic(traffic.get((shown.name, chain.function.name))) for chain in paged]),
    }


def _traffic_context(request: HttpRequest, queries: ScopedQueries, record: Namespace) -> dict[str, object]:
    span = span_of(request, Span.DAY)
    buckets = Timeline(queries).of(TenantSeries.objects.filter(namespace=record), span, record.first_seen)
    return {
        "span": span,
        "charts": [charts.draw(measure, buckets) for measure in (charts.REQUESTS, charts.FAILURES)],
        "traffic_problem": queries.traffic_problem,
    }
