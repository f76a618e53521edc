"""The archives that a tenant's Packages refer to."""

from controller.basics.text import pluralize
from controller.config import Mode
from controller.findings import Finding, Fix, Reason, Result, Unchecked
from controller.fission.archives import archive_id
from controller.fission.judges.common_findings import may_not_read
from controller.fission.judges.pinned_findings import with_drafts_harmless
from controller.fission.objects import BuildStatus, Package
from controller.fission.view import TenantView

STOP_PRUNING = "Set Fission's Helm value storagesvc.archivePruner.enabled=false, and run `helm upgrade`."
NOT_LOOKED_UP = Unchecked(
    "Archive",
    "nsdash does not check that storagesvc still holds the archives of these Packages.",
    Fix("To have it check, set NSDASH_STORAGESVC_URL. In the cluster, that is usually http://storagesvc.fission."),
)


def judge_archives(view: TenantView) -> Result:
    if unreadable := view.unreadable(Package):
        return Result(message=f"{may_not_read(unreadable)}.")
    findings, count = [], 0
    for package in view.all(Package):
        ids = _ids(package)
        count += len(ids)
        if lost := lost_archive(view, package):
            findings.append(lost)
        elif ids and _unknown_to_pruner(view):
            findings.append(_at_risk(view, package))
        elif _is_hidden_from_pruner(view, package):
            findings.append(_at_risk_in_s3(package))
    findings = with_drafts_harmless(view, findings)
    if count and view.archives_problem:
        fix = Fix(
            "Check NSDASH_STORAGESVC_URL and NSDASH_STORAGESVC_KEY. With Fission's networkPolicy.enabled, "
            "add a NetworkPolicy that lets nsdash reach storagesvc."
        )
        findings.append(Finding("warning", Reason.ARCHIVES_UNCHECKED, view.title, view.archives_problem, fix))
    message = f"{pluralize(count, 'archive')} referred to." if count else "No stored archives."
    unchecked = [NOT_LOOKED_UP] if count and not view.config.storagesvc_url else []
    return Result(findings, message, unchecked=unchecked, idle=not count)


def is_unchecked(view: TenantView, package: Package) -> bool:
    """True if the Package has a stored archive, which nsdash has not seen in storagesvc's list."""
    return has_stored_archives(package) and bool(view.archives_problem or not view.config.storagesvc_url)


def has_stored_archives(package: Package) -> bool:
    return bool(_ids(package))


def lost_archive(view: TenantView, package: Package) -> Finding | None:
    missing = [each for each in _ids(package) if each in view.missing_archives]
    if not missing:
        return None
    advice = f"Upload the archive again, with `fission package update --name {package.name} --namespace {view.name}`."
    if _unknown_to_pruner(view):
        advice = f"Keep Fission's pruner from deleting it again. {STOP_PRUNING} {advice}"
    message = f"storagesvc does not hold the Package's archive {missing[0]}."
    if package.status == BuildStatus.SUCCEEDED and missing == [archive_id(package.source_url)]:
        message += " That is only the source, so the Package works, but cannot be built again."
        return Finding("warning", Reason.ARCHIVE_MISSING, package.title, message, Fix(advice))
    return Finding("error", Reason.ARCHIVE_MISSING, package.title, message, Fix(advice))


def _ids(package: Package) -> list[str]:
    return [each for each in map(archive_id, package.urls) if each]


def _unknown_to_pruner(view: TenantView) -> bool:
    known = view.install.pruner_knows
    return known is not None and view.name not in known


def _is_hidden_from_pruner(view: TenantView, package: Package) -> bool:
    """The pruner knows an archive only by `?id=`, and Fission's command line records an upload by its S3 address."""
    bucket = view.control_plane.bucket
    prunes = view.install.pruner_knows is not None
    return bool(bucket) and prunes and any(url.startswith(f"https://{bucket}.s3.") for url in package.urls)


def _at_risk_in_s3(package: Package) -> Finding:
    message = (
        "The Package's archive has an S3 address, which Fission's pruner does not recognise. "
        "So the pruner will delete the archive as unused."
    )
    return Finding("error", Reason.ARCHIVE_AT_RISK, package.title, message, Fix(STOP_PRUNING))


def _at_risk(view: TenantView, package: Package) -> Finding:
    fix = Fix(f"{STOP_PRUNING} Adding {view.name} to additionalFissionNamespaces protects this one namespace.")
    if view.install.is_past_1_27 and view.install.has_tenants:  # Helm refuses to list a namespace that is a tenant.
        fix = Fix(STOP_PRUNING)
    if view.install.mode == Mode.LABEL:  # Nobody here has seen the fork's pruner run.
        message = "Fission's pruner appears not to know this namespace, so it may delete this archive as unused."
        return Finding("warning", Reason.ARCHIVE_AT_RISK, package.title, message, fix)
    message = (
        "Fission's pruner does not know this namespace, so it will delete this archive as unused on its next round, "
        "which is hourly by default. After that, no new pod can run the function."
    )
    return Finding("error", Reason.ARCHIVE_AT_RISK, package.title, message, fix)
