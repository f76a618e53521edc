"""Gives `controller.fission.explain` its facts from the database, as one principal may see them."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from django.conf import settings
from django.db.models import QuerySet

from controller import findings
from controller.config import TrafficSource
from controller.contract.context import UNVERIFIED_ACCESS
from controller.findings import Fix, Reason
from controller.fission.explain import (
    Check,
    ComponentState,
    Explanation,
    FormerMatch,
    NearMiss,
    RecentTraffic,
    TenantState,
    explain_object,
    explain_request,
)
from controller.fission.install import Install
from controller.fission.routes.entries import buckets_for
from controller.fission.routes.rows import RouteRow
from controller.fission.view import TenantView
from controller.kube.objects import KubeNamespace, RoleBinding
from controller.lifecycle.snapshots import load_snapshots
from controller.models import (
    ComponentStatus,
    FormerRoute,
    FunctionTraffic,
    Namespace,
    Phase,
    Route,
    State,
    StoredFinding,
)
from controller.models.history import EventReason
from controller.models.states import MANAGED, WANTED
from nsdash.reading import routes
from nsdash.reading.scope import ScopedQueries, from_stored
from nsdash.schemas import routes as schemas
from nsdash.schemas.findings import fix_fields

MAX_OWN_ROUTES = 200


def explain(queries: ScopedQueries, method: str, host: str, path: str) -> schemas.Explanation:
    return _show(queries, explain_request(StoredFacts(queries), method, host, path))


def explain_named(queries: ScopedQueries, namespace: str, title: str) -> schemas.Explanation | None:
    """None if there is no such namespace, or the principal may not see it. Raises `UnknownKind`."""
    facts = StoredFacts(queries)
    if not facts.sees(namespace) or not facts.view(namespace).get(KubeNamespace, namespace):
        return None
    return _show(queries, explain_object(facts, namespace, title))


def candidates(path: str) -> QuerySet[Route]:
    """The routes that may match a path.

    Routes within their tenants' limits come first, so that a tenant with too many cannot use up the time for matching.
    """
    return Route.objects.filter(bucket__in=list(buckets_for(path))).order_by("-checked", "rank", "created")


class StoredFacts:
    """Answers the questions of `controller.fission.explain` from the database."""

    def __init__(self, queries: ScopedQueries) -> None:
        self._queries = queries
        self._views: dict[str, TenantView] = {}

    @property
    def install(self) -> Install:
        return self._queries.install

    def sees(self, namespace: str) -> bool:
        return self._queries.principal.sees(name=namespace)

    def view(self, namespace: str) -> TenantView:
        if namespace not in self._views:
            queries, record = self._queries, Namespace(name=namespace)
            self._views[namespace] = load_snapshots([record], queries.cluster, settings.CONTROLLER, queries.now)[0]
        return self._views[namespace]

    def standing(self, namespace: str) -> TenantState | None:
        record = Namespace.objects.filter(name=namespace, phase__in=MANAGED).first()
        if record is None:
            return None
        firsts: dict[str, StoredFinding] = {}
        for finding in record.findings.filter(first_of_cause=True).order_by("id"):
            firsts.setdefault(finding.component, finding)
        attachments = [_attachment(status, firsts.get(status.component)) for status in record.statuses.all()]
        is_leaving, is_pending = record.phase == Phase.LEAVING, record.phase == Phase.PENDING
        return TenantState(is_leaving, attachments, pending=is_pending, only_observed=record.is_only_observed)

    def error_on(self, namespace: str, title: str) -> findings.Finding | None:
        managed = StoredFinding.objects.filter(namespace__name=namespace, namespace__phase__in=MANAGED)
        found = managed.filter(object=title, severity="error", other="").order_by("id").first()
        return from_stored(found) if found else None

    def route_of(self, namespace: str, trigger: str) -> RouteRow | None:
        route = Route.objects.filter(namespace=namespace, trigger=trigger).first()
        return route.as_row() if route else None

    def routes(self, path: str, hosts: Collection[str]) -> Iterable[RouteRow]:
        return map(Route.as_row, candidates(path).filter(host__in=hosts))

    def own_routes(self, path: str, hosts: Collection[str], *, other_hosts: bool = False) -> Iterable[RouteRow]:
        visible = self._queries.principal.visible(candidates(path))
        chosen = visible.exclude(host__in=hosts) if other_hosts else visible.filter(host__in=hosts)
        return map(Route.as_row, chosen[:MAX_OWN_ROUTES])

    def own_routes_ending_in(self, path: str) -> Iterable[RouteRow]:
        longer = self._queries.principal.visible(Route.objects.filter(path__endswith=path).exclude(path=path))
        # SQLite ignores case here.
        return [each.as_row() for each in longer.order_by("pk")[:MAX_OWN_ROUTES] if each.path.endswith(path)]

    def former_routes(self, path: str) -> Iterable[FormerMatch]:
        stored = self._queries.principal.visible(FormerRoute.objects.filter(bucket__in=list(buckets_for(path))))
        newest = stored.order_by("-at")[:MAX_OWN_ROUTES]
        return [FormerMatch(RouteRow(**each.row), each.at, each.deleted, each.manager) for each in newest]

    def losing_since(self, route: RouteRow) -> datetime | None:
        losses = StoredFinding.objects.filter(
            namespace__name=route.namespace,
            object=f"HTTPTrigger/{route.trigger}",
            reason__in=(Reason.ROUTE_CONFLICT, Reason.ROUTE_SHADOWED),
        )
        return losses.values_list("since", flat=True).first()

    def left_at(self, namespace: str) -> datetime | None:
        own = self._queries.events.filter(namespace__name=namespace, namespace__gone=False, phase=Phase.LEAVING)
        return own.exclude(namespace__phase__in=WANTED).values_list("at", flat=True).first()

    def deleted_at(self, namespace: str, title: str) -> datetime | None:
        own = self._queries.events.filter(namespace__name=namespace, namespace__gone=False)
        return own.filter(reason=EventReason.OBJECT_DELETED, data__object=title).values_list("at", flat=True).first()

    def traffic(self, namespace: str, function: str) -> RecentTraffic:
        if not Namespace.objects.filter(name=namespace, gone=False, phase__in=MANAGED).exists():
            return RecentTraffic("nsdash counts requests only in the namespaces that it manages.")
        problem = self._queries.traffic_problem
        row = FunctionTraffic.objects.filter(namespace__name=namespace, namespace__gone=False, name=function).first()
        if row is None or settings.CONTROLLER.traffic == TrafficSource.OFF:
            return RecentTraffic(problem)
        return RecentTraffic(problem, row.get_window(), row.get_series(), row.last_request_at)

    def changes(self, namespace: str, titles: Collection[str], most: int) -> Sequence[tuple[datetime, str]]:
        own = self._queries.events.filter(namespace__name=namespace, namespace__gone=False)
        reasons = (EventReason.OBJECT_CHANGED, EventReason.OBJECT_DELETED)
        return list(own.filter(reason__in=reasons, data__object__in=list(titles)).values_list("at", "message")[:most])


def _attachment(status: ComponentStatus, finding: StoredFinding | None) -> ComponentState:
    drifted = bool(status.reason) and finding is not None and finding.reason == Reason.DRIFT
    about_access = (RoleBinding.kind.api_kind, UNVERIFIED_ACCESS)
    unbound = next((each["message"] for each in status.unchecked or () if each["what"] in about_access), "")
    return ComponentState(
        status.component,
        in_order=status.state == State.READY and not status.reason and not unbound,
        broken=status.state == State.FAILED or drifted,
        message=unbound or status.message,
        fix=finding.whole_fix if finding else Fix(),
    )


def _show(queries: ScopedQueries, explanation: Explanation) -> schemas.Explanation:
    return schemas.Explanation(
        route=routes.row(queries, explanation.route) if explanation.route else None,
        checks=[_show_check(queries, check) for check in explanation.checks],
        broken=explanation.broken,
        near_misses=[_show_near_miss(miss) for miss in explanation.near_misses],
        stale=queries.is_stale,
    )


def _show_check(queries: ScopedQueries, check: Check) -> schemas.Check:
    fix = check.fix if check.ok or str(check.fix) else Fix("See all that nsdash has found", "nsdash status")
    verified = check.verified and not queries.is_stale
    return schemas.Check(name=check.name, ok=check.ok, message=check.message, verified=verified, **fix_fields(fix))


def _show_near_miss(miss: NearMiss) -> schemas.NearMiss:
    return schemas.NearMiss(
        kind=miss.kind,
        namespace=miss.namespace,
        trigger=miss.trigger,
        message=miss.message,
        at=miss.at,
        **fix_fields(miss.fix),
    )
