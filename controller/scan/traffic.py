"""Reads the counters of Fission's router and executor once, and the end of the executor's log."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from controller.config import Config
from controller.findings import Reason
from controller.fission.judges.traffic import has_changed_since, main_spec, revision_of
from controller.fission.objects import Executor, Function
from controller.fission.traffic.counters import Growth
from controller.fission.traffic.executor_log import LoggedError, quotable
from controller.fission.traffic.fleet import totals_of
from controller.fission.traffic.window import Symptom, diagnose_totals
from controller.fission.view import TenantView
from controller.fission.workloads import FissionPod
from controller.traffic import pods

if TYPE_CHECKING:
    from controller.kube.client import KubeClient


@dataclass(frozen=True)
class Totals:
    """What the pods have counted since they started."""

    problem: str = ""  # Why there are no counts.
    counts: Growth = field(default_factory=dict)
    since: float = 0  # When the oldest pod was created.
    executor_errors: dict[str, dict[str, LoggedError]] = field(default_factory=dict)  # By namespace, and then by title.

    def symptoms(self, view: TenantView) -> dict[str, Symptom]:
        found = {}
        for function in view.all(Function):
            counts = self.counts.get((view.name, function.name))
            spec = main_spec(view, function)
            symptom = counts and diagnose_totals(counts, spec, revision_of(view, function), view.config)
            if not counts or not symptom:
                continue
            if has_changed_since(view, function, self.since):  # The change may have been the cure.
                symptom = replace(symptom, severity="warning")
            error = self.executor_errors.get(view.name, {}).get(function.title)
            # The executor may not have counted a failed cold start yet, although it has logged why it fails.
            never_started = spec.executor == Executor.POOLMGR and symptom.is_total and not counts.cold_starts
            has_no_pod = symptom.reason == Reason.COLD_START_FAILING or (never_started and not counts.refused)
            if has_no_pod and error and error.at >= function.created:
                symptom = replace(symptom, reason=Reason.COLD_START_FAILING, executor_error=error.text)
            found[function.name] = symptom
        return found


async def read(client: "KubeClient", config: Config, fission_pods: Iterable[FissionPod]) -> Totals:
    readable = pods.with_metrics(fission_pods)
    reading = totals_of(readable, await pods.read_all_metrics(client, config, readable))
    errors: defaultdict[str, dict[str, LoggedError]] = defaultdict(dict)
    for (namespace, title), error in (await pods.read_executor_errors(client, readable)).items():
        errors[namespace][title] = LoggedError(quotable(error.text), error.at)
    # A pod that was not read may have had all the successes.
    counts = {} if reading.problem else reading.growth
    return Totals(reading.problem, counts, min((pod.created for pod in readable), default=0), errors)
