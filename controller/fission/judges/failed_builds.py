"""Why a Package's build failed, and what will make it succeed. Building it again often will not."""

from controller.findings import Finding, Fix, Reason
from controller.fission.judges.common_findings import kubectl
from controller.fission.objects import BuildStatus, Environment, Package
from controller.fission.view import TenantView

# Fission's own words in a build's log.
_EMPTY_PACKAGE = "are empty"
_NO_OUTPUT = "error archiving zip file: failed to get source directory info"
_NOT_UPLOADED = "error uploading zip file"


def failed_build(view: TenantView, package: Package) -> Finding:
    if not package.has_source and (package.has_deployment or _EMPTY_PACKAGE in package.log):
        return _failed_without_source(view, package)
    rebuild = f"fission package rebuild --name {package.name} --namespace {package.namespace}"
    environment = view.follow(Environment, package.environment)
    if environment and not environment.builder:
        message = (
            f"The build of Package {package.name} failed, and cannot be run again: Environment {environment.name} "
            f"has no builder, which takes spec.builder.image and spec.version 2 or 3.{_end_of_log(package)}"
        )
        advice = (
            f"Once the Environment has a builder, run `{rebuild}`. Set spec.builder.image, with spec.version 2 or 3"
        )
        return Finding(
            "error", Reason.PACKAGE_BUILD_FAILED, package.title, message, Fix(advice, kubectl("edit", environment))
        )
    cause, fix = _cause(package, rebuild)
    return Finding("error", Reason.PACKAGE_BUILD_FAILED, package.title, cause + _end_of_log(package), fix)


def _cause(package: Package, rebuild: str) -> tuple[str, Fix]:
    if package.source_url.startswith("archive://"):
        return (
            "The source was never uploaded: spec.source.url is an archive:// placeholder, which only "
            "`fission spec apply` replaces.",
            Fix("Apply the specs with `fission spec apply`, and not with kubectl."),
        )
    if _NO_OUTPUT in package.log:
        return (
            "The build's command succeeded, but left nothing at the path in $DEPLOY_PKG.",
            Fix("Make the command in spec.buildcmd write its result there, and start the build again", rebuild),
        )
    if _NOT_UPLOADED in package.log:
        return (
            "The source was built, but Fission's storagesvc did not take the result.",
            Fix("Once storagesvc is up and has room, start the build again", rebuild),
        )
    return (
        "The build failed." if package.log else "The build failed, with no log.",
        Fix("Correct the error in the log. If that needs no change to the Package, start the build again", rebuild),
    )


def _failed_without_source(view: TenantView, package: Package) -> Finding:
    """A rebuild would fail, and Fission does not reset the status when the spec changes."""
    reset = set_status_command(view, package, BuildStatus.NOT_NEEDED)
    if package.has_deployment:
        message = (
            f"Package {package.name} has no source, so its status.buildstatus of failed is left over from an earlier "
            "build. Fission's fetcher refuses the archive in spec.deployment until the status is reset."
        )
        fix = Fix("Reset the status", reset)
    else:
        message = f"Package {package.name} has no source and no code: spec.source and spec.deployment are both empty."
        fix = Fix(f"Once the Package has an archive, run `{reset}`. Set spec.deployment", kubectl("edit", package))
    return Finding("error", Reason.PACKAGE_BUILD_FAILED, package.title, message + _end_of_log(package), fix)


def _end_of_log(package: Package) -> str:
    return f" Its log ends:\n{package.log}" if package.log else ""


def set_status_command(view: TenantView, package: Package, status: BuildStatus) -> str:
    subresource = " --subresource status" if view.install.is_at_least(1, 25) else ""
    return f"""{kubectl("patch", package)}{subresource} --type merge -p '{{"status":{{"buildstatus":"{status}"}}}}'"""
