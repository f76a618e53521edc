"""Builders and builds."""

from controller.components.judge import Judge
from controller.findings import Result
from controller.fission.judges.builds import judge_builders, judge_packages
from controller.fission.objects import Environment, Package
from controller.fission.view import TenantView
from controller.fission.workloads import Builder, BuilderPod


class BuilderManager(Judge):
    account = "fission-buildermgr"

    def home(self, view: TenantView) -> str:
        return view.builder_home


class Environments(BuilderManager):
    name = "buildermgr.environments"
    reads = (Environment, Builder, BuilderPod)
    needs = ("watch environments.fission.io", "create deployments.apps")

    def judge(self, view: TenantView) -> Result:
        return judge_builders(view)


class Packages(BuilderManager):
    name = "buildermgr.packages"
    reads = (Package, Environment)
    needs = ("watch packages.fission.io", "update packages.fission.io")

    def judge(self, view: TenantView) -> Result:
        return judge_packages(view)
