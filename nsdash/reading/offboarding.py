"""What offboarding one tenant would do: to nsdash's objects, to what runs, and to its URLs."""

from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings

from controller.basics.text import listed, pluralize, short_list
from controller.config import Mode, Strategy
from controller.contract.writes import Action
from controller.findings import Reason
from controller.fission.install import Install, Served
from controller.fission.objects import FissionTenant, Function
from controller.fission.routes.rows import RouteRow
from controller.fission.routes.table import OverlapFilter, Table, TooMuchWork, as_live, matches_all_of
from controller.fission.view import TenantView
from controller.fission.workloads import Builder, BuilderPod, Deployment, Pod
from controller.kube.objects import KubeNamespace, RunningPod
from controller.lifecycle.plan import offboarding
from controller.models import Namespace, Phase, Route
from nsdash.reading import nearby_routes, plan
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.namespaces import Change
from nsdash.schemas.previews import EndingRoute, Heir, Offboarding

MAX_ROUTES, MAX_WORKLOADS, MAX_HEIRS = 1000, 1000, 5
COMPARISON_SECONDS = 5
_NOBODY = "Nobody inherits it."
_ROUTABLE_PROBLEMS = ("", Reason.ROUTE_CONFLICT, Reason.ROUTE_SHADOWED)


@dataclass(frozen=True)
class ShortPreview:
    """An offboarding in a few words, for the confirmation of a release."""

    deleted: str
    kept: str
    running: str
    inherited: list[EndingRoute]  # Routes whose requests may go to another tenant.


def of(queries: ScopedQueries, record: Namespace, view: TenantView) -> Offboarding:
    routes = routes_of(queries, record)
    return Offboarding(
        namespace=record.name,
        phase=record.phase,
        changes=_changes(queries, record),
        held=_why_held(view),
        stays=_what_stays(view),
        keeps_running=_what_runs(view),
        routes=routes,
        routes_stop=when_routes_stop(queries, record) if routes else "",
        stale=queries.is_stale,
    )


def short_preview(queries: ScopedQueries, record: Namespace) -> ShortPreview:
    """For the question before a release."""
    changes, view = _changes(queries, record), queries.view_of(record.name)
    return ShortPreview(
        deleted=short_list((each.object for each in changes if each.action == Action.DELETE), 12),
        kept=short_list(each.object for each in changes if each.action == Action.KEEP),
        running=short_list(_what_runs(view)) if view else "",
        inherited=[route for route in routes_of(queries, record, seconds=0.3) if route.then != _NOBODY][:10],
    )


def routes_of(queries: ScopedQueries, record: Namespace, seconds: float = COMPARISON_SECONDS) -> list[EndingRoute]:
    """The tenant's routes, each with the other tenants' routes that would get its requests after the offboarding."""
    sound = Route.objects.filter(namespace=record.name, problem__in=_ROUTABLE_PROBLEMS).order_by("trigger")
    # The fork drops a namespace's routes with its label, before anyone is asked to release it.
    just_dropped = record.phase == Phase.LEAVING and queries.install.mode in (Mode.LABEL, Mode.UNKNOWN)
    rows = [route.as_row() for route in (sound if just_dropped else sound.filter(live=True))[:MAX_ROUTES]]
    if not rows:
        return []
    found: list[EndingRoute] = []
    with suppress(TooMuchWork):
        table = Table(seconds)
        table.add(map(as_live, [*rows, *nearby_routes.of(record.name, OverlapFilter(row.path for row in rows))]))
        for row in rows:
            found.append(_route(queries, row, _heirs(table, row, queries.install) if row.checked else None))
    return [*found, *(_route(queries, row, None) for row in rows[len(found) :])]


def when_routes_stop(queries: ScopedQueries, record: Namespace) -> str:
    install = queries.install
    if record.name in install.listed_anywhere:
        return "They stop when Fission's Helm values no longer list it. Until then they fail as its pods are replaced."
    if install.has_tenants:
        return "Fission's router keeps them until their triggers are deleted. Until then they fail as its pods go."
    return "They stopped when the label was removed." if record.served == Served.NO else "They stop with the label."


def _changes(queries: ScopedQueries, record: Namespace) -> list[Change]:
    return [plan.row(queries, step) for step in offboarding(record, queries.cluster, settings.CONTROLLER, queries.now)]


def _heirs(table: Table, row: RouteRow, install: Install) -> list[RouteRow]:
    """The routes of other tenants that would get this route's requests, in order of precedence."""
    reading = as_live(row)
    own = table.row(reading)
    rivals = table.losing_to(reading)
    if own.winner_trigger and not own.partial:  # The route that beats this one has its requests already.
        rivals = [table.winner_over(reading)]
    elif own.winner_trigger and not install.orders_routes:
        rivals.insert(0, table.winner_over(reading))
    return [each for each in rivals if each.namespace != row.namespace][:MAX_HEIRS]


def _route(queries: ScopedQueries, row: RouteRow, heirs: list[RouteRow] | None) -> EndingRoute:
    named = [
        Heir(namespace=each.namespace, trigger=each.trigger)
        if queries.principal.sees(name=each.namespace)
        else Heir(namespace="", trigger="")
        for each in heirs or ()
    ]
    gets_all = any(matches_all_of(each, row) for each in heirs or ())
    then = _in_words(named, gets_all) if heirs is not None else "It was too costly to work out who gets its requests."
    return EndingRoute(
        trigger=row.trigger,
        host=row.host,
        path=row.path,
        prefix=row.prefix,
        methods=row.methods,
        heirs=named,
        then=then,
    )


def _in_words(heirs: list[Heir], gets_all: bool) -> str:
    if not heirs:
        return _NOBODY
    names = dict.fromkeys(
        f"{each.namespace}/{each.trigger}" if each.trigger else "a trigger in another namespace" for each in heirs
    )
    first, *others = names
    which = "Its requests" if gets_all else "Some or all of its requests"
    return f"{which} then go to {first}" + (f", or else to {listed(others)}." if others else ".")


def _why_held(view: TenantView) -> str:
    namespace, config = view.get(KubeNamespace, view.name), view.config
    if namespace is None:
        return ""
    if view.name in config.listed:
        return "nsdash's settings list it, so it stays managed with no label. Take it out of those too."
    if config.removal_strategy == Strategy.TRACK_ONLY:
        return ""
    namespace = KubeNamespace(
        name=view.name, labels=config.selector.without(namespace.labels), blockers=namespace.blockers
    )
    return view.install.still_served(config, namespace, view.all(FissionTenant), view.count(Function))


def _what_stays(view: TenantView) -> list[str]:
    """The namespace and Fission's objects in it, which nsdash never deletes."""
    kinds = ("Function", "Environment", "Package", "HTTPTrigger", "TimeTrigger", "KubernetesWatchTrigger")
    counts = {kind: len(view.objects.stored(kind, view.name)) for kind in (*kinds, "MessageQueueTrigger")}
    stays = ["The namespace, and its history here."]
    if held := [pluralize(count, kind) for kind, count in counts.items() if count]:
        stays.append(f"{listed(held)}, with any archives.")
    return stays


def _what_runs(view: TenantView) -> list[str]:
    deployments: list[Deployment | Builder] = [*view.all(Deployment, view.function_namespace)]
    deployments += view.all(Builder, view.builder_namespace)
    running = [f"{each.title} ({pluralize(each.wanted, 'pod')})" for each in deployments if each.wanted]
    running += [pod.title for pod in view.all(Pod, view.function_namespace) if pod.specialised and pod.ready]
    of_fission = {pod.name for kind in (Pod, BuilderPod) for pod in view.all(kind)}
    running += [pod.title for pod in view.all(RunningPod) if pod.name not in of_fission]
    if view.unreadable(RunningPod):
        running.append("Perhaps pods, which nsdash may not list.")
    elif not running:  # Fission's pods that no Deployment wants any more.
        running = [pod.title for pod in view.all(RunningPod)]
    return running[:MAX_WORKLOADS]
