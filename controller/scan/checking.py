"""`check --kubeconfig`: judges specs against the cluster itself, with no nsdash server."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from controller.basics.errors import StartupError
from controller.basics.text import pluralize, short_list
from controller.config import Config
from controller.findings import Unchecked
from controller.fission.objects import Function
from controller.fission.routes.rows import RouteRow
from controller.fission.routes.table import OverlapFilter, row_of
from controller.fission.view import TenantView
from controller.kube.kinds import KubeObject
from controller.kube.objects import KubeNamespace, Limits, QuotaUse
from controller.profiles.kinds import TenantProfile
from controller.scan import dry_runs, survey
from controller.scan.cluster import ScannedCluster
from controller.scan.survey import KINDS_WITHOUT_WORKLOADS, Progress, Survey
from controller.specs.prediction import Change, Prediction, predict
from controller.specs.spec import CLUSTER_KINDS

if TYPE_CHECKING:
    from controller.kube.client import KubeClient


async def check(client: "KubeClient", config: Config, change: Change, now: float, progress: Progress) -> Prediction:
    """Raises TooMuchWork."""
    named = {spec.namespace for spec in change.specs if spec.kind in CLUSTER_KINDS}
    of_the_context = (await client.connect()).namespace or "default"
    if change.names_no_namespace:
        change = replace(change, namespace=of_the_context)  # As kubectl does.
    names = [change.namespace] if change.namespace else sorted(named - {""}) or [of_the_context]
    kinds: list[type[KubeObject]] = [*KINDS_WITHOUT_WORKLOADS, Limits, QuotaUse, TenantProfile]
    surveys = [await survey.of_kinds(client, config, Survey(names[0]), kinds, progress)]
    for name in () if surveys[0].sees_all(Function) else names[1:]:  # It may have its rights in each of several.
        with suppress(StartupError):
            surveys.append(await survey.of_kinds(client, config, Survey(name), kinds, progress))
    cluster = _ReadCluster(surveys, config, now)

    progress("Asking for dry runs")
    answers = await dry_runs.of(client, change.specs, change.placed(cluster.install))
    prediction = predict(change, cluster, {key: answer for key, answer in answers.items() if answer is not None})
    unchecked = [each for each in prediction.unchecked if each.what not in ("Fission", "Objects")] + cluster.unchecked
    if unasked := [namespace or "the cluster" for (namespace, _), answer in answers.items() if answer is None]:
        message = (
            f"For {pluralize(len(unasked), 'object')} in {short_list(dict.fromkeys(unasked))}, nsdash's own rules "
            "stood in. A dry run needs the namespace to exist, the right to write there, and Fission's webhook."
        )
        unchecked.append(Unchecked("Dry run", message))
    return replace(prediction, unchecked=list(dict.fromkeys(unchecked)))


class _ReadCluster:
    """See `KnownCluster`."""

    def __init__(self, surveys: list[Survey], config: Config, now: float) -> None:
        """There is one survey of the whole cluster, or one for each namespace."""
        self._survey, self._config = surveys[0], config
        self._scanned = {each.own: ScannedCluster(each, config, now) for each in surveys}
        self._first = self._scanned[self._survey.own]
        self.install, self.now = self._first.install, now
        self.unchecked = [each for scanned in self._scanned.values() for each in scanned.unchecked]

    def sees(self, name: str) -> bool:
        return name in self._scanned or self._survey.sees_all(Function)

    def view_of(self, name: str) -> TenantView:
        return self._scanned.get(name, self._first).view(name)

    def routes_near(self, paths: OverlapFilter) -> list[RouteRow]:
        live = (each for each in self._first.routes if each.live and each.checked)
        return [row_of(each, (), {}) for each in live if each.trigger.path in paths]

    def tenants(self) -> list[KubeNamespace] | None:
        if not (self._survey.sees_all(KubeNamespace) and self._survey.sees_all(TenantProfile)):
            return None
        objects = self._survey.objects
        namespaces = (objects.typed(KubeNamespace, name)[name] for name in objects.namespaces(KubeNamespace))
        return [each for each in namespaces if self._config.wanted_by(each.name, each.labels) and not each.deleting]

    def affected_by_removals(self) -> set[str]:
        return set()  # Only nsdash's database knows them.
