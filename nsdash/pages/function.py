"""The page of one function."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from controller.fission.objects import Function
from controller.models.history import EventReason
from nsdash.access.authentication import signed_in
from nsdash.access.principal import Principal
from nsdash.pages import charts
from nsdash.pages.rendering import page, span_of
from nsdash.pages.routes import explanation_context
from nsdash.pages.tenant import by_cause
from nsdash.reading import ScopedQueries, function_detail, functions, namespaces
from nsdash.reading.series import Span, Timeline
from nsdash.reading.trigger_states import access_drift

MEASURES = (charts.REQUESTS, charts.FAILURES, charts.LATENCY, charts.COLD_STARTS)
HISTORY, MOST_CHANGES = 20, 200


@require_safe
@signed_in
def detail(request: HttpRequest, principal: Principal, namespace: str, name: str) -> HttpResponse:
    queries, span = ScopedQueries(principal), span_of(request, Span.HOUR)
    status = functions.select(queries, functions.Filters(namespace)).filter(name=name).first()
    record, view = queries.newest(namespace), queries.view_of(namespace) if status else None
    function = view.get(Function, name) if view else None
    if not (status and record and view and function):
        return page(request, queries, "functions/missing.html", {"namespace": namespace, "name": name}, status=404)

    tenant = namespaces.detail(queries, record)
    titles = function_detail.related_titles(view, function)
    events = queries.events.filter(namespace=record, data__object__in=titles)
    changed = events.filter(reason__in=(EventReason.OBJECT_CHANGED, EventReason.OBJECT_DELETED))
    changes = list(changed.values_list("at", "message")[:MOST_CHANGES])
    buckets = Timeline(queries).of(functions.stored_traffic([(namespace, name)]).values(), span, record.first_seen)
    damaged = list(access_drift().filter(namespace=record).values_list("object", flat=True))
    findings = [each for each in tenant.findings if each.object in titles or each.object in damaged]
    context = {
        "ns": tenant,
        "function": functions.rows(queries, [status])[0],
        "verdict": next((each for each in tenant.functions if each.name == name), None),
        "findings": findings,
        "causes": by_cause(findings),
        "span": span,
        "charts": [charts.draw(measure, buckets, changes) for measure in MEASURES],
        "traffic_problem": queries.traffic_problem,
        "pods": function_detail.pods(view, function),
        "events": events[:HISTORY],
        **function_detail.triggers(queries, view, tenant, function)._asdict(),
        **explanation_context(queries, "", "", f"function/{name}", namespace),
        "subject": "",
    }
    return page(request, queries, "functions/detail.html", context)
