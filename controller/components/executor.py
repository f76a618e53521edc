"""One component for each of Fission's three executors."""

from controller.components.judge import Judge
from controller.findings import Result
from controller.fission.judges.executors import judge_executor
from controller.fission.kinds import TENANT_KINDS
from controller.fission.objects import Executor
from controller.fission.related_objects import ConfigMapName, SecretName
from controller.fission.view import TenantView
from controller.fission.workloads import Builder, BuilderPod, Deployment, Pod, Service
from controller.kube.objects import QuotaUse


class ExecutorPart(Judge):
    account = "fission-executor"
    reads = (
        *TENANT_KINDS,  # Triggers too, since they decide which versions of a function run.
        Deployment,
        Service,
        Pod,
        Builder,
        BuilderPod,
        ConfigMapName,
        SecretName,
        QuotaUse,
    )
    executor: Executor

    def home(self, view: TenantView) -> str:
        return view.function_namespace

    def judge(self, view: TenantView) -> Result:
        return judge_executor(view, self.executor)


class PoolManager(ExecutorPart):
    name, executor = "executor.poolmgr", Executor.POOLMGR
    permissions = ("watch environments.fission.io", "create deployments.apps", "patch pods")


class NewDeploy(ExecutorPart):
    name, executor = "executor.newdeploy", Executor.NEWDEPLOY
    permissions = (
        "watch functions.fission.io",
        "create deployments.apps",
        "create horizontalpodautoscalers.autoscaling",
    )


class Container(ExecutorPart):
    name, executor = "executor.container", Executor.CONTAINER
    permissions = ("watch functions.fission.io", "create deployments.apps", "create services")


EXECUTORS = sorted(each.name for each in (PoolManager, NewDeploy, Container))
