"""Builders and builds."""

from dataclasses import replace

from controller.components.judge import Judge
from controller.config import Mode
from controller.findings import Result
from controller.fission.judges.builds import judge_builders, judge_packages
from controller.fission.kinds import TENANT_KINDS
from controller.fission.objects import Environment, Package
from controller.fission.view import TenantView
from controller.fission.workloads import Builder, BuilderPod
from controller.kube.reviews import Access


class BuilderManager(Judge):
    account = "fission-buildermgr"

    def home(self, view: TenantView) -> str:
        return view.builder_namespace


class Environments(BuilderManager):
    name = "buildermgr.environments"
    reads = (Environment, Builder, BuilderPod, Package)
    permissions = ("watch environments.fission.io", "create deployments.apps")

    def judge(self, view: TenantView) -> Result:
        return judge_builders(view)


class Packages(BuilderManager):
    name = "buildermgr.packages"
    reads = (*TENANT_KINDS, Builder, BuilderPod)  # Triggers and aliases decide whether a failed build matters.
    permissions = ("watch packages.fission.io", "update packages.fission.io")

    def judge(self, view: TenantView) -> Result:
        return judge_packages(view)

    def review_key(self, view: TenantView) -> list[str]:
        return [each.uid for each in view.all(Package) if each.needs_buildermgr]

    def accesses(self, view: TenantView) -> list[Access]:
        """From 1.25 a Package's status is a subresource. The fork is older."""
        accesses = super().accesses(view)
        if view.install.version and view.install.is_at_least(1, 25) and view.install.mode != Mode.LABEL:
            accesses.append(replace(accesses[0], verb="update", resource="packages.fission.io/status"))
        return accesses
