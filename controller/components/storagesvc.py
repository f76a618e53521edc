"""Follows the archives that the namespace's Packages refer to."""

from controller.components.contract import Finding, Result
from controller.components.fission import Judge, name_of
from controller.components.snapshot import Snapshot
from controller.fission.storage import archive_id
from controller.kube.projection import Projection
from controller.text import counted

STOP_PRUNING = "Set Fission's Helm value storagesvc.archivePruner.enabled=false, and run `helm upgrade`."


class Storage(Judge):
    name, account = "storagesvc", "fission-storagesvc"
    needs = ("list packages.fission.io",)

    def is_used_in(self, snapshot: Snapshot) -> bool:
        """Fission gives storagesvc no rights in tenants added at run time. That is reported as a risk."""
        install = snapshot.install
        return super().is_used_in(snapshot) and (install.mode == "label" or snapshot.name in install.listed)

    def judge(self, snapshot: Snapshot) -> Result:
        known = snapshot.install.pruner_knows
        unknown_to_pruner = known is not None and snapshot.name not in known
        findings, count = [], 0
        for package in snapshot.all("Package"):
            ids = [each for each in map(archive_id, package["urls"]) if each]
            count += len(ids)
            if missing := [each for each in ids if each in snapshot.missing_archives]:
                fix = f"Upload it again: fission package update --name {package['name']} --namespace {snapshot.name} …"
                if unknown_to_pruner:
                    fix = f"Keep Fission's pruner from deleting it again. {STOP_PRUNING} {fix}"
                findings.append(
                    Finding("error", "ArchiveMissing", name_of(package), f"storagesvc does not hold {missing[0]}.", fix)
                )
            elif ids and unknown_to_pruner:
                findings.append(_at_risk(snapshot, package))
        if count and snapshot.archives_problem:
            fix = "Check NSDASH_STORAGESVC_URL and NSDASH_STORAGESVC_KEY."
            findings.append(
                Finding("warning", "ArchivesUnchecked", f"Namespace/{snapshot.name}", snapshot.archives_problem, fix)
            )
        return Result(findings, f"{counted(count, 'archive')} referred to." if count else "No stored archives.")


def _at_risk(snapshot: Snapshot, package: Projection) -> Finding:
    fix = f"{STOP_PRUNING} Adding {snapshot.name} to additionalFissionNamespaces protects this one namespace."
    if snapshot.install.mode == "label":  # Nobody here has seen the fork's pruner run.
        message = "Fission's pruner appears not to know this namespace, so it may delete this archive as unused."
        return Finding("warning", "ArchiveAtRisk", name_of(package), message, fix)
    message = (
        "Fission's pruner does not know this namespace, so it will delete this archive as unused on its next round, "
        "which is hourly by default. After that, no new pod can run the function."
    )
    return Finding("error", "ArchiveAtRisk", name_of(package), message, fix)
