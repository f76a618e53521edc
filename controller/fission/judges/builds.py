"""Builders, and the builds that they run."""

from typing import TypeVar

from controller.basics.text import counted, span
from controller.findings import Finding, Fix, Reason, Result, soonest
from controller.fission.install import Served
from controller.fission.judges import tokens
from controller.fission.judges.readiness import JUST_AFTER, Readiness, Stage, readiness
from controller.fission.judges.wording import environment_not_found, invalid, kubectl, may_not_read
from controller.fission.objects import BuildStatus, Environment, Package
from controller.fission.view import TenantView
from controller.fission.workloads import Builder, BuilderPod, BuilderWorkload

BUILDER_STARTUP = 300
STUCK_AFTER = 15 * 60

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
            if state.stage == Stage.BROKEN:
                message = f"Its builder cannot build: {state.cause}."
                findings.append(Finding("error", Reason.BUILDER_UNAVAILABLE, environment.title, message, state.fix))
    ready = sum(state.stage == Stage.READY for state in states)
    stale = tokens.of_builders(view)
    return Result(
        [*findings, *stale.findings],
        f"{ready} of {counted(len(states), 'builder')} ready." if states else "No builders.",
        recheck_in=soonest([stale.recheck_in, *(state.recheck_in for state in states)]),
    )


def builder_of(view: TenantView, environment: Environment) -> Readiness:
    if unreadable := view.unreadable(Builder):
        return Readiness(Stage.UNKNOWN, may_not_read(unreadable))
    builders, pods = _made_for(view, Builder, environment), _made_for(view, BuilderPod, environment)
    return readiness(view, environment, builders, pods, startup=BUILDER_STARTUP, made_by="buildermgr")


def judge_packages(view: TenantView) -> Result:
    if unreadable := view.unreadable(Package):
        return Result(message=f"{may_not_read(unreadable)}.")
    packages = view.all(Package)
    if not packages:
        return Result(message="No packages.")
    findings = [finding for package in packages if (finding := judge_package(view, package))]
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
    recheck_in = soonest(wait + JUST_AFTER for wait in until_stuck if wait > 0)
    return Result(findings, f"{counted(len(packages), 'package')}.", {"builds": rows}, recheck_in)


def judge_package(view: TenantView, package: Package) -> Finding | None:
    rebuild = Fix(command=f"fission package rebuild --name {package.name} --namespace {package.namespace}")
    if package.invalid:
        return invalid(package)
    if package.status == BuildStatus.FAILED:
        message = f"The build failed. Its log ends:\n{package.log}" if package.log else "The build failed, with no log."
        return Finding("error", Reason.PACKAGE_BUILD_FAILED, package.title, message, rebuild)
    if not package.is_building:
        return None
    environment = view.follow(Environment, package.environment)
    if environment is None and not view.unreadable(Environment):
        return environment_not_found(package)
    if view.served == Served.NO or view.now - package.since < STUCK_AFTER:
        return None
    message = f"The build has been {package.status} for more than {span(STUCK_AFTER)}."
    if environment and not environment.builder:
        fix = Fix("Set spec.builder.image and version 2 or 3", kubectl("edit", environment))
        return Finding("warning", Reason.BUILD_STUCK, package.title, f"{message} Its Environment has no builder.", fix)
    return Finding("warning", Reason.BUILD_STUCK, package.title, message, rebuild)


def _made_for(view: TenantView, kind: type[B], environment: Environment) -> list[B]:
    """A build waits for the builder of this very version of the Environment."""
    return [
        each
        for each in view.all(kind, view.builder_home)
        if each.environment == environment.name and each.resource_version == environment.resource_version
    ]
