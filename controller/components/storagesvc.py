"""The archives that the namespace's Packages refer to."""

from controller.components.judge import Judge
from controller.config import Mode
from controller.findings import Result
from controller.fission.judges.archives import judge_archives
from controller.fission.kinds import TENANT_KINDS
from controller.fission.view import TenantView


class Storage(Judge):
    name, account = "storagesvc", "fission-storagesvc"
    reads = TENANT_KINDS  # Triggers and aliases decide whether a lost archive matters.
    permissions = ("list packages.fission.io",)

    def is_used_in(self, view: TenantView) -> bool:
        """Fission gives storagesvc no rights in tenants added at run time. That is reported as a risk."""
        install = view.install
        return super().is_used_in(view) and (install.mode == Mode.LABEL or view.name in install.listed)

    def judge(self, view: TenantView) -> Result:
        return judge_archives(view)
