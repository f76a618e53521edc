"""Builders, and the builds that they run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from controller.basics.text import format_duration, pluralize
from controller.findings import Finding, Fix, Reason, Result, soonest
from controller.fission.control_plane import ServiceState
from controller.fission.install import Served
from controller.fission.judges import stale_tokens
from controller.fission.judges.common_findings import environment_not_found, invalid, kubectl, logs_of, may_not_read
from controller.fission.judges.failed_builds import failed_build, set_status_command
from controller.fission.judges.pinned_findings import with_drafts_harmless
from controller.fission.judges.podspecs import image_missing
from controller.fission.judges.readiness import RECHECK_MARGIN_SECONDS, Readiness, Stage, readiness
from controller.fission.objects import BuildStatus, Environment, Package
from controller.fission.services import ServiceName
from controller.fission.view import TenantView
from controller.fission.workloads import Builder, BuilderPod, BuilderWorkload

BUILDER_STARTUP = 300
STUCK_AFTER = 15 * 60
FIRST_STATUS_SECONDS = 15

B = TypeVar("B", bound=BuilderWorkload)


def judge_builders(view: TenantView) -> Result:
    if unreadable := view.unreadable(Environment):
        return Result(message=f"{may_not_read(unreadable)}.")
    findings, states = [], []
    for environment in view.all(Environment):
        if environment.invalid:
            findings.append(invalid(environment))
        elif environment.builder:
            state = builder_of(view, environment)
            states.append(state)
            if state.stage == Stage.BROKEN or _is_refused(view, environment):
                waiting = [each for each in view.all(Package) if each.environment.name == environment.name]
                findings.append(_with_rebuild_advice(view, _builder_unavailable(view, environment, state), waiting))
    ready = sum(state.stage == Stage.READY for state in states)
    stale = stale_tokens.of_builders(view)
    return Result(
        [*findings, *stale.findings],
        f"{ready} of {pluralize(len(states), 'builder')} ready." if states else "No builders.",
        recheck_in=soonest([stale.recheck_in, *(state.recheck_in for state in states)]),
        idle=not states,
    )


def builder_of(view: TenantView, environment: Environment) -> Readiness:
    if unreadable := view.unreadable(Builder):
        return Readiness(Stage.UNKNOWN, may_not_read(unreadable))
    builders, pods = _made_for(view, Builder, environment), _made_for(view, BuilderPod, environment)
    return readiness(view, environment, builders, pods, startup=BUILDER_STARTUP, made_by=ServiceName.BUILDERMGR)


def judge_packages(view: TenantView) -> Result:
    if unreadable := view.unreadable(Package):
        return Result(message=f"{may_not_read(unreadable)}.")
    packages = view.all(Package)
    if not packages:
        return Result(message="No packages.", idle=True)
    findings = [finding for package in packages if (finding := judge_package(view, package))]
    findings = with_drafts_harmless(view, findings)
    rows = [
        {
            "name": each.name,
            "environment": each.environment.name,
            "status": each.status or "unknown",
            "updated": each.since,
        }
        for each in packages
    ]
    until_stuck = [each.since + STUCK_AFTER - view.now for each in packages if each.is_building]
    until_stuck += [_first_status_deadline(view, each) - view.now for each in packages if each.unmarked]
    recheck_in = soonest(wait + RECHECK_MARGIN_SECONDS for wait in until_stuck if wait > 0)
    return Result(findings, f"{pluralize(len(packages), 'package')}.", {"builds": rows}, recheck_in)


def judge_package(view: TenantView, package: Package) -> Finding | None:
    if package.invalid:
        return invalid(package)
    if package.status == BuildStatus.FAILED:
        return failed_build(view, package)
    if obstacle := build_obstacle(view, package):
        return obstacle if obstacle.object == package.title else None  # The judge of builders reports its own.
    waits_for_fission = view.served == Served.NO or view.control_plane.is_down(ServiceName.BUILDERMGR)
    if package.is_building and not waits_for_fission and view.now - package.since >= STUCK_AFTER:
        # `fission package rebuild` refuses a build that has not failed.
        message = f"The build has been {package.status} for more than {format_duration(STUCK_AFTER)}."
        fix = replace(logs_of(view, ServiceName.BUILDERMGR), advice="See what buildermgr waits for")
        return Finding("warning", Reason.BUILD_STUCK, package.title, message, fix)
    return None


def build_obstacle(view: TenantView, package: Package) -> Finding | None:
    """The root cause, if a Package has not failed and yet will never become ready."""
    if package.is_building:
        obstacle = _obstacle_while_building(view, package)
        return _with_rebuild_advice(view, obstacle, [package]) if obstacle else None
    marks = view.served == Served.YES and view.control_plane.state(ServiceName.BUILDERMGR) == ServiceState.UP
    if package.unmarked and marks and view.now >= _first_status_deadline(view, package):
        message = (
            "Fission has not set the Package's status.buildstatus, and its fetcher refuses a Package that has none."
        )
        fix = replace(logs_of(view, ServiceName.BUILDERMGR), advice="See why buildermgr cannot write the status")
        return Finding("error", Reason.BUILD_STUCK, package.title, message, fix)
    return None


def _obstacle_while_building(view: TenantView, package: Package) -> Finding | None:
    if package.without_namespace:
        message = "spec.environment.namespace is missing. Fission has no default for it, and never builds the Package."
        fix = Fix(f"Set spec.environment.namespace to {package.namespace}", kubectl("edit", package))
        return Finding("error", Reason.INVALID_REFERENCE, package.title, message, fix)
    environment = view.follow(Environment, package.environment)
    if environment is None:
        return None if view.unreadable(Environment) else environment_not_found(package)
    if not environment.builder:
        message = f"The Package waits for a build, but Environment {environment.name} has no builder."
        fix = Fix("Set spec.builder.image, with spec.version 2 or 3", kubectl("edit", environment))
        return Finding("error", Reason.NO_BUILDER, package.title, message, fix)
    if environment.namespace == view.name and (state := builder_of(view, environment)).stage == Stage.BROKEN:
        return _builder_unavailable(view, environment, state)
    return None


def _with_rebuild_advice(view: TenantView, finding: Finding, packages: Sequence[Package]) -> Finding:
    """Advise restarting a `running` build, which keeps waiting for the builder of the Environment's old version."""
    running = next((each for each in packages if each.status == BuildStatus.RUNNING), None)
    if running is None or finding.reason not in (Reason.NO_BUILDER, Reason.BUILDER_UNAVAILABLE, Reason.IMAGE_MISSING):
        return finding
    patch = set_status_command(view, running, BuildStatus.PENDING)
    fix = Fix.of(finding.fix)
    advice = f"Once the builder works, start each running build again, as with `{patch}`. {fix.advice or 'First'}"
    return replace(finding, fix=replace(fix, advice=advice))


def _is_refused(view: TenantView, environment: Environment) -> bool:
    if environment.builder_imageless is None or _made_for(view, Builder, environment):
        return False
    # The podspec in Fission's Helm values may give the container its image. Then only a missing Deployment is proof.
    return (
        ServiceName.BUILDERMGR not in view.install.with_podspec or builder_of(view, environment).stage == Stage.BROKEN
    )


def _builder_unavailable(view: TenantView, environment: Environment, state: Readiness) -> Finding:
    if environment.builder_imageless and _is_refused(view, environment):
        return image_missing(environment, environment.builder_imageless)
    message = f"The builder of Environment {environment.name} cannot build: {state.cause}."
    return Finding("error", Reason.BUILDER_UNAVAILABLE, environment.title, message, state.fix)


def _first_status_deadline(view: TenantView, package: Package) -> float:
    return max(package.created + FIRST_STATUS_SECONDS, view.control_plane.settled_at(ServiceName.BUILDERMGR))


def _made_for(view: TenantView, kind: type[B], environment: Environment) -> list[B]:
    """A build waits for the builder of this very version of the Environment."""
    return [
        each
        for each in view.all(kind, view.builder_namespace)
        if each.environment == environment.name and each.resource_version == environment.resource_version
    ]
