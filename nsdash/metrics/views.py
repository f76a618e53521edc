"""Prometheus metrics. They are read from the database, so every web process gives the same answer."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from django.conf import settings
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from controller.basics.counters import ONBOARDING_BUCKETS
from controller.components import catalog
from controller.fission.services import ServiceName
from controller.lifecycle.silences import Silenced
from controller.models import ComponentStatus, Counter, Phase, State
from controller.models.records import depending_on
from nsdash import __version__
from nsdash.access.authentication import principal_of, token_error_response
from nsdash.access.http import unauthorized
from nsdash.access.principal import of_scraper
from nsdash.reading import ScopedQueries, alerting, fleet, notifications, tenant_counters
from nsdash.reading.finding_counts import finding_counts


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not (principal := principal_of(request) or of_scraper(request.headers.get("Authorization", ""))):
        return token_error_response(request) or unauthorized()
    return HttpResponse(
        generate_latest(_Collector(ScopedQueries(principal))), "text/plain; version=0.0.4; charset=utf-8"
    )


class _Collector(Collector):
    def __init__(self, queries: ScopedQueries) -> None:
        self._queries = queries
        # Published at zero before the first event, so that rates and alerts work from the start.
        self._zeros: dict[tuple[str, ...], float] = {
            (name, state): 0.0 for name in catalog.load(settings.CONTROLLER.components) for state in State.values
        }

    def collect(self) -> Iterator[Metric]:
        yield from self._state()
        yield from self._problems()
        yield from self._alerts()
        yield from self._traffic()
        if not self._queries.principal.limited:  # The counters cover every tenant.
            yield from self._counters()

    def _state(self) -> Iterator[Metric]:
        queries, cluster = self._queries, self._queries.cluster
        about = {(queries.cluster_name, __version__): 1}
        yield _gauge("info", "Always 1. Its labels say which nsdash this is.", ("cluster", "version"), about)
        phases, healths = fleet.counts(queries)
        yield _gauge("namespaces", "Namespaces by phase.", ("phase",), {(k,): v for k, v in phases.items()})
        yield _gauge(
            "namespace_health",
            "Namespaces that are not removed, by health.",
            ("health",),
            {(k,): v for k, v in healths.items()},
        )
        statuses = (
            queries.principal.visible(ComponentStatus.objects.all())
            .values_list("component", "state")
            .annotate(n=Count("*"))
        )
        states = self._zeros | {(component, state): count for component, state, count in statuses}
        yield _gauge("components", "Component statuses by state.", ("component", "state"), states)
        due = queries.namespaces.filter(due_at__lte=queries.now).aggregate(count=Count("*"), oldest=Min("due_at"))
        for name, meaning, value in (
            ("held_removals", "Removals that are held.", fleet.held(queries).count()),
            ("due_namespaces", "Namespaces with work due now.", due["count"]),
            (
                "oldest_due_seconds",
                "How long the oldest due work has waited.",
                (queries.now - (due["oldest"] or queries.now)).total_seconds(),
            ),
            ("stale", "1 while the other figures cannot be trusted.", queries.is_stale),
            ("paused", "1 while all of nsdash is paused or only observes.", cluster.paused or cluster.observe),
            ("observing", "1 while nsdash was started with --observe.", cluster.observe and not cluster.other_writer),
            (
                "watcher_last_contact_timestamp_seconds",
                "When the quietest watch last had contact.",
                _epoch(cluster.watcher_contact_at),
            ),
            (
                "reconciler_last_run_timestamp_seconds",
                "When the reconciler last ran.",
                _epoch(cluster.reconciler_ran_at),
            ),
        ):
            yield GaugeMetricFamily(f"nsdash_{name}", meaning, float(value))

    def _problems(self) -> Iterator[Metric]:
        queries, counts = self._queries, finding_counts(self._queries)
        yield _gauge("finding", "Open findings.", ("tenant", "owner", "reason", "severity"), counts.by_tenant)
        yield _gauge("finding_tenants", "Tenants with such a finding.", ("reason", "severity"), counts.tenants)
        yield _gauge("finding_series_left_out", "Of nsdash_finding, past its limit.", (), {(): counts.left_out})
        down = {(name,): queries.control_plane.is_down(name) for name in ServiceName}
        yield _gauge("fission_service_down", "1 while one of Fission's own services is down.", ("service",), down)
        hit = {
            key: queries.namespaces.filter(depending_on(key)).count() if is_down else 0 for key, is_down in down.items()
        }
        yield _gauge("fission_outage_tenants", "Tenants that need a service which is down.", ("service",), hit)
        receivers = {(each.name,): each for each in notifications.receivers(queries)}
        failing = {key: bool(each.problem) for key, each in receivers.items()}
        yield _gauge("receiver_failing", "1 while deliveries to it fail.", ("receiver",), failing)
        waiting = {key: each.waiting for key, each in receivers.items()}
        yield _gauge("receiver_backlog", "Messages that it has yet to take.", ("receiver",), waiting)

    def _alerts(self) -> Iterator[Metric]:
        queries, silenced = self._queries, Silenced.at(self._queries.now)
        found = alerting.alerts(queries, silenced)
        own = dict.fromkeys(found.of_tenants, 1)
        yield _gauge("tenant_alert", "An error to page the tenant's owner for.", alerting.Error._fields, own)
        yield _gauge("shared_alert", "Tenants in which an error began at once.", ("reason", "since"), found.shared)
        general = {(reason,): 1 for uid, reason in silenced.scopes if uid is None}
        yield _gauge("silenced", "1 for a silence of all namespaces. An empty reason is all.", ("reason",), general)
        held = fleet.held(queries).values_list("uid", "holds")
        unsilenced = sum(any(not silenced.covers(uid, reason) for reason in reasons or ()) for uid, reasons in held)
        yield _gauge("held_removals_alert", "Removals that are held, and not silenced.", (), {(): unsilenced})
        failed = queries.namespaces.filter(phase=Phase.FAILED).values_list("uid", flat=True)
        unsilenced = sum(not silenced.covers(uid, "") for uid in failed)
        yield _gauge(
            "failed_namespaces_alert", "Namespaces that have failed, and are not silenced.", (), {(): unsilenced}
        )
        rows, left_out = alerting.healths(queries)
        yield _gauge("tenant_health", "Always 1.", ("tenant", "owner", "health"), dict.fromkeys(rows, 1))
        yield _gauge("tenant_health_left_out", "Of nsdash_tenant_health, past its limit.", (), {(): left_out})

    def _traffic(self) -> Iterator[Metric]:
        tenants = tenant_counters.of_busiest(self._queries)
        for name, meaning, field in (
            ("requests", "Requests to the tenant's functions.", "requests"),
            ("failed_requests", "Those that were answered with 5xx.", "failed"),
            ("refused_requests", "Those that were answered with 429.", "refused"),
            ("cold_starts", "Cold starts of the tenant's functions.", "cold_starts"),
        ):
            family = CounterMetricFamily(f"nsdash_tenant_{name}", meaning, labels=("tenant", "owner"))
            for each in tenants:
                family.add_metric((each.tenant, each.owner), getattr(each, field))
            yield family

    def _counters(self) -> Iterator[Metric]:
        stored: defaultdict[str, dict[tuple[str, ...], float]] = defaultdict(dict)
        for name, labels, value in Counter.objects.values_list("name", "labels", "value"):
            stored[name][tuple(labels.split())] = value
        for name, meaning, names, values in (
            (
                "component_results",
                "Components' answers.",
                ("component", "state"),
                {**self._zeros, **stored["component_results"]},
            ),
            (
                "api_requests",
                "Requests to the API server. Code 0: no whole answer.",
                ("method", "code"),
                {("GET", "200"): 0.0, **stored["api_requests"]},
            ),
        ):
            family = CounterMetricFamily(f"nsdash_{name}", meaning, labels=names)
            for key, value in values.items():
                family.add_metric(key, value)
            yield family
        buckets, total = [], 0.0
        for bound in (*map(str, ONBOARDING_BUCKETS), "+Inf"):
            total += stored["onboarding"].get((bound,), 0)
            buckets.append((bound, total))
        seconds = stored["onboarding_seconds"].get((), 0)
        yield HistogramMetricFamily(
            "nsdash_onboarding_seconds", "From pending to active.", buckets=buckets, sum_value=seconds
        )


def _gauge(name: str, meaning: str, labels: tuple[str, ...], values: dict) -> Metric:
    family = GaugeMetricFamily(f"nsdash_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


def _epoch(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0
