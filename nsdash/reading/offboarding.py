"""What offboarding one tenant would do: to nsdash's objects, to what runs, and to its URLs."""

from dataclasses import dataclass

from django.conf import settings

from controller.basics.text import listed, pluralize, short_list
from controller.config import Strategy
from controller.contract.writes import Action
from controller.fission.install import Served
from controller.fission.objects import FissionTenant, Function
from controller.fission.view import TenantView
from controller.fission.workloads import Builder, BuilderPod, Deployment, Pod
from controller.kube.objects import KubeNamespace, RunningPod
from controller.lifecycle.plan import offboarding
from controller.models import Namespace
from nsdash.reading import ending_routes, offboarding_steps, plan
from nsdash.reading.scope import ScopedQueries
from nsdash.schemas.namespaces import Change
from nsdash.schemas.previews import Offboarding, OffboardingStep

MAX_ROUTES, MAX_WORKLOADS = 1000, 1000
COMPARISON_SECONDS = 5


@dataclass(frozen=True)
class ShortPreview:
    """An offboarding in a few words, for the confirmation of a release."""

    deleted: str
    kept: str
    running: str


def of(
    queries: ScopedQueries,
    record: Namespace,
    view: TenantView,
    seconds: float = COMPARISON_SECONDS,
    most_routes: int = MAX_ROUTES,
) -> Offboarding:
    routes, steps = ending_routes.of(queries, record, seconds), offboarding_steps.of(queries, record, view)
    return Offboarding(
        namespace=record.name,
        phase=record.phase,
        changes=_changes(queries, record),
        held=_why_held(view),
        stays=_what_stays(view),
        keeps_running=_what_runs(view),
        routes=routes.in_order(most_routes),
        routes_total=routes.total,
        routes_inherited=len(routes.inherited),
        routes_not_compared=len(routes.not_compared),
        routes_summary=routes.summary if routes.total else "",
        routes_stop=_when_routes_stop(queries, record) if routes.total else "",
        steps=[OffboardingStep(advice=step.advice, command=step.command) for step in steps],
        stale=queries.is_stale,
    )


def short_preview(queries: ScopedQueries, record: Namespace) -> ShortPreview:
    """For the question before a release."""
    changes, view = _changes(queries, record), queries.view_of(record.name)
    return ShortPreview(
        deleted=short_list((each.object for each in changes if each.action == Action.DELETE), 12),
        kept=short_list(each.object for each in changes if each.action == Action.KEEP),
        running=short_list(_what_runs(view)) if view else "",
    )


def _when_routes_stop(queries: ScopedQueries, record: Namespace) -> str:
    install = queries.install
    if install.has_tenants:
        return "Fission's router keeps them until their triggers are deleted. Until then they fail as its pods go."
    if record.name in install.listed_anywhere:
        return "They stop when their triggers are deleted, or when Fission's Helm values no longer list the namespace."
    return "They stopped when the label was removed." if record.served == Served.NO else "They stop with the label."


def _changes(queries: ScopedQueries, record: Namespace) -> list[Change]:
    return [plan.row(queries, step) for step in offboarding(record, queries.cluster, settings.CONTROLLER, queries.now)]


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
