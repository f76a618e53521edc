"""Whether one spec of a function can answer a request: its present spec, or a version's."""

from dataclasses import replace

from controller.config import Mode
from controller.findings import Finding, Fix, Reason, Severity, Unchecked
from controller.fission.conditions import FissionCondition
from controller.fission.judges.builds import build_obstacle
from controller.fission.judges.common_findings import (
    environment_not_found,
    invalid,
    kubectl,
    may_not_read,
    package_not_found,
)
from controller.fission.judges.config_references import missing_config, unchecked_config
from controller.fission.judges.deployments import judge_deployed
from controller.fission.judges.function_verdicts import FunctionState, FunctionVerdict, Link, Workloads, broken
from controller.fission.judges.podspecs import with_missing_image
from controller.fission.judges.pools import judge_pooled
from controller.fission.judges.restarts import with_restarted_runtime
from controller.fission.objects import BuildStatus, Environment, Executor, Function, Package
from controller.fission.services import ServiceName
from controller.fission.view import TenantView

_USE_OWN_NAMESPACE = "Create the Environment and the Package in the Function's namespace, and refer to those"


def judge_function(view: TenantView, function: Function, workloads: Workloads) -> FunctionVerdict:
    """The verdict from the objects alone. `with_traffic` adds what the requests show."""
    if misfit := _invalid_spec(function) or _bad_reference(view, function):
        return broken(Link.FUNCTION, misfit)
    verdict = _judge_package_and_workload(view, function, workloads)
    # A pod that is already running has all that it needs, so these are then only warnings.
    serving = verdict.state == FunctionState.SERVING
    lacks = [*missing_config(view, function, "warning" if serving else "error")]
    if lacks and not serving:
        # The pods fail because of the missing ConfigMap or Secret, so their own finding is left out.
        earlier = verdict.findings if verdict.link != Link.WORKLOAD else ()
        return broken(Link.FUNCTION, *lacks, *earlier)
    unchecked = list(unchecked_config(view, function))
    may_yet_start = not serving and verdict.state != FunctionState.BROKEN and verdict.link == Link.WORKLOAD
    if may_yet_start and (out_of_reach := _package_in_unreadable_namespace(function)):
        if view.install.mode != Mode.LABEL:
            return broken(Link.FUNCTION, out_of_reach)
        unchecked.append(
            Unchecked("Package", f"{function.title} may never start. {out_of_reach.message}", out_of_reach.fix)
        )
    if function.refusal and verdict.state != FunctionState.BROKEN and verdict.link == Link.WORKLOAD:
        refused = _refused(function, function.refusal)
        if refused.severity == "error":
            return broken(Link.FUNCTION, refused)
        lacks.append(refused)
    return replace(verdict, findings=(*verdict.findings, *lacks), unchecked=tuple(unchecked))


def _refused(function: Function, mark: FissionCondition) -> Finding:
    """Fission leaves the mark of a failed build on a function whose Package has since been replaced, and runs it."""
    severity: Severity = "warning" if mark.reason == Reason.PACKAGE_BUILD_FAILED else "error"
    fix = Fix("See Fission's conditions", kubectl("describe", function))
    return Finding(
        severity,
        Reason.FUNCTION_NOT_READY,
        function.title,
        f"Fission reports the Function as not ready, with the condition {mark}.",
        fix,
    )


def _bad_reference(view: TenantView, function: Function) -> Finding | None:
    if function.executor == Executor.CONTAINER:
        return None
    if function.without_namespace:
        fields = " and ".join(f"{path}.namespace" for path in function.without_namespace)
        message = f"The Function has no {fields}. Fission has no default for that, so no pod starts."
        advice = f"Set {fields} to {function.namespace}"
    elif function.foreign and view.install.version and view.install.is_at_least(1, 24):
        message = (
            f"spec.environment or spec.package names another namespace, {function.foreign[0]}, "
            "which Fission refuses from 1.24."
        )
        advice = _USE_OWN_NAMESPACE
    else:
        return None
    return Finding("error", Reason.INVALID_REFERENCE, function.title, message, Fix(advice, kubectl("edit", function)))


def _package_in_unreadable_namespace(function: Function) -> Finding | None:
    """Before 1.24, Fission accepts references into other namespaces, but its chart gives no rights across them."""
    runs_in = function.environment.namespace if function.executor == Executor.POOLMGR else function.namespace
    if function.executor == Executor.CONTAINER or function.package.namespace == runs_in:
        return None
    message = (
        f"The Function's pods run in {runs_in}, "
        f"where the fetcher may not read a Package of {function.package.namespace}."
    )
    fix = Fix(_USE_OWN_NAMESPACE, kubectl("edit", function))
    return Finding("error", Reason.INVALID_REFERENCE, function.title, message, fix)


def _judge_package_and_workload(view: TenantView, function: Function, workloads: Workloads) -> FunctionVerdict:
    if function.executor == Executor.CONTAINER:
        return with_missing_image(view, judge_deployed(view, function, workloads), function, function, workloads)

    environment, package = view.follow(Environment, function.environment), view.follow(Package, function.package)
    missing = {}
    if not environment and not view.unreadable(Environment):
        missing[Link.ENVIRONMENT] = environment_not_found(function)
    if not package and not view.unreadable(Package):
        missing[Link.PACKAGE] = package_not_found(function)
    if missing:
        return broken(next(iter(missing)), *missing.values())
    if not environment or not package:
        link = Link.PACKAGE if environment else Link.ENVIRONMENT
        return FunctionVerdict(FunctionState.UNKNOWN, f"{may_not_read(view.unreadable(Environment, Package))}.", link)

    if verdict := _unbuilt(view, function, package):
        return verdict
    if function.executor == Executor.POOLMGR:
        verdict = judge_pooled(view, function, environment, package, workloads)
    else:
        verdict = judge_deployed(view, function, workloads)
    verdict = with_restarted_runtime(view, verdict, function, environment, workloads)
    return with_missing_image(view, verdict, function, environment, workloads)


def _invalid_spec(function: Function) -> Finding | None:
    if function.invalid:
        return invalid(function)
    if function.executor not in tuple(Executor):
        return invalid(
            function,
            f"Fission has no ExecutorType {function.executor}",
            f"Set spec.InvokeStrategy.ExecutionStrategy.ExecutorType to one of {', '.join(Executor)}",
        )
    if function.executor == Executor.CONTAINER and function.ports != [1]:
        return invalid(
            function,
            "the container executor needs exactly one container with exactly one port",
            "Give spec.podspec one container, with one entry under ports",
        )
    return None


def _unbuilt(view: TenantView, function: Function, package: Package) -> FunctionVerdict | None:
    """The function's verdict if its Package is not built. `judges/builds.py` gives the finding about the build."""
    if package.namespace == view.name and (obstacle := build_obstacle(view, package)):
        return FunctionVerdict(
            FunctionState.BROKEN, f"{package.title} cannot be used. {obstacle.message}", Link.PACKAGE
        )
    if package.unmarked and view.control_plane.is_down(ServiceName.BUILDERMGR):
        return FunctionVerdict(
            FunctionState.STARTING, f"{package.title} waits for buildermgr to mark it.", Link.PACKAGE
        )
    if package.is_building:
        return FunctionVerdict(
            FunctionState.STARTING, f"The build of {package.title} is {package.status}.", Link.PACKAGE
        )
    if package.status != BuildStatus.FAILED:
        return None
    message = f"The build of {package.title} failed."
    if package.namespace == view.name:
        return FunctionVerdict(FunctionState.BROKEN, message, Link.PACKAGE)
    # The judge of builds reports only to the Package's own tenant, so this tenant needs a finding of its own.
    fix = Fix(f"Ask the owner of the namespace {package.namespace} to correct the Package's build.")
    return broken(Link.PACKAGE, Finding("error", Reason.PACKAGE_BUILD_FAILED, function.title, message, fix))
