"""Puts a survey through the same judges as the controller's."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from controller.components.judge import Judge
from controller.components.judging import JUDGES, Judgement, judge_tenant
from controller.config import Config
from controller.contract.context import Context, LastAttempt
from controller.contract.failures import Failure
from controller.contract.snapshot import Snapshot
from controller.contract.workspace import Workspace, gather_all
from controller.findings import Result, Unchecked
from controller.fission.control_plane import ControlPlane
from controller.fission.ignoring import without_ignored
from controller.fission.install import Install, Served
from controller.fission.workloads import FissionService
from controller.scan.cluster import NamespaceReport, ScannedCluster
from controller.scan.survey import Progress, Survey

if TYPE_CHECKING:
    from controller.kube.client import KubeClient

REVIEWED_AT_ONCE = 25  # Fission's rights take about 20 requests for each namespace.
_RIGHTS = "Fission's rights"


@dataclass(frozen=True)
class Report:
    install: Install | None  # None if Fission's namespace may not be read.
    control_plane: ControlPlane
    verdicts: list[NamespaceReport]  # By name. Fission's own namespace has one while a service of it is down.
    unchecked: list[Unchecked]  # What holds for all of them.
    future: Install | None = None  # Only in a preflight, as is the next.
    compared: int = 0  # How many namespaces were looked at.


async def judge(
    client: "KubeClient", survey: Survey, config: Config, only: str, now: float, progress: Progress
) -> Report:
    cluster = ScannedCluster(survey, config, now)
    names = cluster.names(only)
    served = [name for name in names if cluster.view(name).served == Served.YES and not cluster.is_terminating(name)]
    judged = {name: cluster.judge(name) for name in set(names).difference(served)}
    for start in range(0, len(served), REVIEWED_AT_ONCE):
        progress(f"Reviewed Fission's rights in {start:,} of {len(served):,} namespaces")
        batch = served[start : start + REVIEWED_AT_ONCE]
        judged |= zip(batch, await gather_all(_reviewed(client, cluster.view(name)) for name in batch), strict=True)
    verdicts = {name: cluster.verdict(name, judged[name]) for name in names}
    shown = {name: each for name, each in verdicts.items() if only or each.findings or cluster.has_objects(name)}
    if cluster.plane.down and not only:
        home = config.fission_namespace
        shown[home] = cluster.with_all_outages(shown.get(home))
    install = cluster.install if survey.may_read(FissionService) else None
    return Report(install, cluster.plane, [shown[name] for name in sorted(shown)], cluster.unchecked)


class _OnlyJudging(Context):
    async def ensure(self) -> None:
        """nsdash's own objects are not listed, so all would look missing and no access would be reviewed."""


async def _reviewed(client: "KubeClient", view: Snapshot) -> Judgement:
    """The components themselves, under the rules of --observe. So they prove Fission's access, and write nothing."""
    workspace = Workspace(client, view, writable=False)

    async def attach(component: Judge) -> Result:
        context = _OnlyJudging(workspace, component, LastAttempt())
        try:
            result = without_ignored(view, await component.attach(context))
        except Failure as failure:
            return Result([failure.as_finding(view.title)])
        if context.prover.unproven:
            doubt = Unchecked(_RIGHTS, "This kubeconfig may not make access reviews.")
            return replace(result, unchecked=[*result.unchecked, doubt])
        return result

    results = dict(zip((each.name for each in JUDGES), await gather_all(map(attach, JUDGES)), strict=True))
    return Judgement({**judge_tenant(view, judges=()).results, **results})
