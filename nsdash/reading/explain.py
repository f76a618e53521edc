"""Gives `controller.fission.explain` its facts from the database, as one principal may see them."""

from collections.abc import Collection, Iterable
from datetime import datetime

from django.conf import settings
from django.db.models import QuerySet

from controller import findings
from controller.findings import Fix, Reason
from controller.fission.explain import (
    Attachment,
    Check,
    Explanation,
    Former,
    NearMiss,
    Standing,
    explain_object,
    explain_request,
)
from controller.fission.install import Install
from controller.fission.routes.entries import buckets_for
from controller.fission.routes.rows import RouteRow
from controller.fission.view import TenantView
from controller.kube.objects import KubeNamespace, RoleBinding
from controller.lifecycle.snapshots import load_snapshots
from controller.models import ComponentStatus, FormerRoute, Namespace, Phase, Route, State, StoredFinding
from controller.models.history import EventReason
from controller.models.states import MANAGED, WANTED
from nsdash.reading import routes
from nsdash.reading.lens import Lens, fields
from nsdash.rows import Row, fix_fields

MOST_OWN_ROUTES = 200


def explain(lens: Lens, method: str, host: str, path: str) -> Row:
    return _row(lens, explain_request(StoredFacts(lens), method, host, path))


def explain_named(lens: Lens, namespace: str, title: str) -> Row | None:
    """None if there is no such namespace, or the principal may not see it. Raises `UnknownKind`."""
    facts = StoredFacts(lens)
    if not facts.sees(namespace) or not facts.view(namespace).get(KubeNamespace, namespace):
        return None
    return _row(lens, explain_object(facts, namespace, title))


def candidates(path: str) -> QuerySet[Route]:
    """Those within their tenants' limits come first, so that no other can use up their time."""
    return Route.objects.filter(bucket__in=list(buckets_for(path))).order_by("-checked", "rank", "created")


class StoredFacts:
    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self._views: dict[str, TenantView] = {}

    @property
    def install(self) -> Install:
        return self._lens.install

    def sees(self, namespace: str) -> bool:
        return self._lens.principal.sees(name=namespace)

    def view(self, namespace: str) -> TenantView:
        if namespace not in self._views:
            lens, record = self._lens, Namespace(name=namespace)
            self._views[namespace] = load_snapshots([record], lens.cluster, settings.CONTROLLER, lens.now)[0]
        return self._views[namespace]

    def standing(self, namespace: str) -> Standing | None:
        record = Namespace.objects.filter(name=namespace, phase__in=MANAGED).first()
        if record is None:
            return None
        firsts: dict[str, StoredFinding] = {}
        for finding in record.findings.filter(first=True).order_by("id"):
            firsts.setdefault(finding.component, finding)
        attachments = [_attachment(status, firsts.get(status.component)) for status in record.statuses.all()]
        return Standing(record.phase == Phase.LEAVING, attachments, pending=record.phase == Phase.PENDING)

    def error_on(self, namespace: str, title: str) -> findings.Finding | None:
        managed = StoredFinding.objects.filter(namespace__name=namespace, namespace__phase__in=MANAGED)
        found = managed.filter(object=title, severity="error", other="").order_by("id").first()
        return findings.Finding("error", found.reason, title, found.message, found.whole_fix) if found else None

    def route_of(self, namespace: str, trigger: str) -> RouteRow | None:
        route = Route.objects.filter(namespace=namespace, trigger=trigger).first()
        return route.as_row() if route else None

    def routes(self, path: str, hosts: Collection[str]) -> Iterable[RouteRow]:
        return map(Route.as_row, candidates(path).filter(host__in=hosts))

    def own_routes(self, path: str, hosts: Collection[str], *, other_hosts: bool = False) -> Iterable[RouteRow]:
        visible = self._lens.principal.visible(candidates(path))
        chosen = visible.exclude(host__in=hosts) if other_hosts else visible.filter(host__in=hosts)
        return map(Route.as_row, chosen[:MOST_OWN_ROUTES])

    def former_routes(self, path: str) -> Iterable[Former]:
        stored = self._lens.principal.visible(FormerRoute.objects.filter(bucket__in=list(buckets_for(path))))
        newest = stored.order_by("-at")[:MOST_OWN_ROUTES]
        return [Former(RouteRow(**each.row), each.at, each.deleted, each.manager) for each in newest]

    def losing_since(self, route: RouteRow) -> datetime | None:
        losses = StoredFinding.objects.filter(
            namespace__name=route.namespace,
            object=f"HTTPTrigger/{route.trigger}",
            reason__in=(Reason.ROUTE_CONFLICT, Reason.ROUTE_SHADOWED),
        )
        return losses.values_list("since", flat=True).first()

    def left_at(self, namespace: str) -> datetime | None:
        own = self._lens.events.filter(namespace__name=namespace, namespace__gone=False, phase=Phase.LEAVING)
        return own.exclude(namespace__phase__in=WANTED).values_list("at", flat=True).first()

    def deleted_at(self, namespace: str, title: str) -> datetime | None:
        own = self._lens.events.filter(namespace__name=namespace, namespace__gone=False)
        return own.filter(reason=EventReason.OBJECT_DELETED, data__object=title).values_list("at", flat=True).first()


def _attachment(status: ComponentStatus, finding: StoredFinding | None) -> Attachment:
    drifted = bool(status.reason) and finding is not None and finding.reason == Reason.DRIFT
    unbound = next(
        (each["message"] for each in status.unchecked or () if each["what"] == RoleBinding.kind.api_kind), ""
    )
    return Attachment(
        status.component,
        in_order=status.state == State.READY and not status.reason and not unbound,
        broken=status.state == State.FAILED or drifted,
        message=unbound or status.message,
        fix=finding.whole_fix if finding else Fix(),
    )


def _row(lens: Lens, explanation: Explanation) -> Row:
    return {
        "route": routes.row(lens, explanation.route) if explanation.route else None,
        "checks": [_check(lens, check) for check in explanation.checks],
        "broken": explanation.broken,
        "near_misses": [_miss(miss) for miss in explanation.near_misses],
        "stale": bool(lens.stale),
    }


def _check(lens: Lens, check: Check) -> Row:
    fix = check.fix if check.ok or str(check.fix) else Fix("See all that nsdash has found", "nsdash status")
    verified = check.verified and not lens.stale
    return fields(check, ("name", "ok", "message")) | {"verified": verified} | fix_fields(fix)


def _miss(miss: NearMiss) -> Row:
    return fields(miss, ("kind", "namespace", "trigger", "message", "at")) | fix_fields(miss.fix)
