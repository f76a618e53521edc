"""Words what a function's requests show as findings. `traffic/window.py` decides what they show."""

import re
from dataclasses import replace
from datetime import UTC, datetime

from controller.basics.digests import digest
from controller.findings import Finding, Fix, Reason
from controller.fission.ignoring import is_ignored
from controller.fission.install import Served
from controller.fission.judges.archives import lost_archive
from controller.fission.judges.builds import judge_package
from controller.fission.judges.common_findings import kubectl
from controller.fission.judges.function_verdicts import FunctionState, FunctionVerdict, Link
from controller.fission.judges.pinned_findings import of_spec
from controller.fission.objects import Environment, Executor, Function, Package
from controller.fission.services import ServiceName
from controller.fission.traffic.window import Symptom
from controller.fission.versions import FunctionVersion
from controller.fission.view import TenantView
from controller.kube.kinds import KubeObject

# The fetcher's words for an archive that it cannot use.
_BAD_ARCHIVE = re.compile(r"checksum|failed to download|error unarchiving", re.IGNORECASE)
_OF_CRASHES = (Reason.RUNTIME_RESTARTED, Reason.WORKLOAD_UNAVAILABLE)  # Warnings that some of its pods have failed.


def with_traffic(view: TenantView, function: Function, verdict: FunctionVerdict) -> FunctionVerdict:
    """Add what the function's requests show to the verdict on its objects."""
    symptom = view.symptoms.get(function.name)
    if symptom is None or symptom.revision != revision_of(view, function):
        return verdict
    if objects_explain_failures(view, function, verdict) or outage_explains_failures(view):
        return verdict
    spec, others = main_spec(view, function), list(verdict.findings)
    findings = [of_spec(view, spec, each) for each in findings_of(view, spec, symptom)]
    findings[0] = replace(findings[0], object=function.title)  # Requests are counted for the function as a whole.
    crashed = next((each for each in others if each.object == spec.title and each.reason in _OF_CRASHES), None)
    if crashed and findings[0].reason == Reason.REQUESTS_FAILING:  # One cause gets one alarm.
        others.remove(crashed)
        message = f"{_share(view, symptom)} {_outcome(symptom)}. {crashed.message}"
        findings = [replace(findings[0], message=message, fix=crashed.fix)]
    if symptom.severity == "warning":
        return replace(verdict, findings=(*others, *findings))
    return replace(verdict, state=FunctionState.BROKEN, message=findings[0].message, findings=(*findings, *others))


def main_spec(view: TenantView, function: Function) -> Function:
    """The spec whose timeouts and limits its requests are held against: a version, if only versions are invoked."""
    return view.pins.invoked(function)[0]


def revision_of(view: TenantView, function: Function) -> str:
    """A hash that changes with each spec that is invoked, and with that of its Package or of its Environment."""
    return digest([(each.uid, each.spec_generation) for each in _what_it_runs(view, function)], 8)


def has_changed_since(view: TenantView, function: Function, moment: float) -> bool:
    """True if one of those specs, or what pins a version, was edited after that moment."""
    pins = filter(None, map(view.pins.pinned_by, view.pins.invoked(function)))
    edited = [each for each in (*_what_it_runs(view, function), *pins) if each.spec_generation > 1]
    stamp = f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}"
    return any(not each.writers or max(each.writers.values()) >= stamp for each in edited)


def _what_it_runs(view: TenantView, function: Function) -> list[KubeObject]:
    parts: list[KubeObject | None] = []
    for spec in view.pins.invoked(function):
        parts.append(view.get(FunctionVersion, spec.version) if spec.version else spec)
        parts += [view.follow(Package, spec.package), view.follow(Environment, spec.environment)]
    return [each for each in parts if each]


def objects_explain_failures(view: TenantView, function: Function, verdict: FunctionVerdict) -> bool:
    """True if another finding already says why the function cannot answer. `verdict` is from its objects alone."""
    spec = main_spec(view, function)
    package = view.follow(Package, spec.package)
    if view.served == Served.NO:
        return True
    if verdict.state == FunctionState.BROKEN:  # A finding that the tenant ignores must not hide real failures.
        causes = [each for each in verdict.findings if each.severity == "error"]
        causes += filter(None, [judge_package(view, package)]) if package and not causes else ()
        return not causes or not all(is_ignored(view, each) for each in causes)
    # A pool is also `starting` whenever a request has just taken its last pod, which says nothing.
    has_own_pods = spec.executor != Executor.POOLMGR
    if verdict.state == FunctionState.STARTING and (has_own_pods or verdict.link != Link.WORKLOAD):
        return True
    lost = lost_archive(view, package) if package and package.namespace == view.name else None
    return lost is not None and lost.severity == "error" and not is_ignored(view, lost)


def outage_explains_failures(view: TenantView) -> bool:
    return view.control_plane.is_down(ServiceName.ROUTER) or view.control_plane.is_down(ServiceName.EXECUTOR)


def logs_command(view: TenantView, function: Function) -> str:
    """Shows the logs of the function's pods. nsdash never reads those itself."""
    selector = f"functionName={function.name}"
    return f"kubectl logs -n {view.function_namespace} -l {selector} --all-containers --prefix --tail 50"


def findings_of(view: TenantView, function: Function, symptom: Symptom) -> list[Finding]:
    if symptom.reason == Reason.COLD_START_FAILING:
        return _cold_start_failing(view, function, symptom)
    reason = Reason.REQUESTS_REFUSED if symptom.is_at_limit else symptom.reason
    if reason == Reason.REQUESTS_REFUSED:
        message = (
            f"{_share(view, symptom)} are refused with {symptom.status or 429}. "
            f"Fission does that when all of the {function.concurrency} pods that spec.concurrency allows are busy."
        )
        fix = Fix("Raise spec.concurrency or spec.requestsPerPod", kubectl("edit", function))
    elif symptom.reason == Reason.PODS_NOT_REUSED:
        message, fix = _pods_not_reused(view)
    elif symptom.times_out:
        message = (
            f"{_share(view, symptom)} {_outcome(symptom)}. "
            f"The likely cause is spec.functionTimeout, which ends them after {function.timeout} s."
        )
        fix = Fix("Raise spec.functionTimeout, or make the function faster", kubectl("edit", function))
    elif symptom.outlasts_idle_timeout:
        message = (
            f"{_share(view, symptom)} {_outcome(symptom)}. The likely cause is spec.idletimeout: Fission scales the "
            f"Function to zero {function.idle_timeout} s after a request began, even if it has not ended."
        )
        fix = Fix("Raise spec.idletimeout above the longest request, or set MinScale to 1", kubectl("edit", function))
    else:
        message = f"{_share(view, symptom)} {_outcome(symptom)}."
        advice = f"{_where_settings_are(function)} Correct the error that the function's own log shows".lstrip()
        fix = Fix(advice, logs_command(view, function))
    return [Finding(symptom.severity, reason, function.title, message, fix)]


def _where_settings_are(function: Function) -> str:
    """Code that looks for these in the wrong place is a common cause, which nsdash cannot see."""
    if not (function.config_maps or function.secrets):
        return ""
    if function.executor == Executor.CONTAINER:
        return "A container function gets its ConfigMaps and Secrets only as variables, and not as files."
    return "Each key of its ConfigMaps and Secrets is a file in /configs/NAMESPACE/NAME/ or /secrets/NAMESPACE/NAME/."


def _share(view: TenantView, symptom: Symptom) -> str:
    config = view.config
    percent = config.traffic_error_percent if symptom.severity == "error" else config.traffic_warning_percent
    if symptom.is_from_totals and symptom.is_total:
        return "No request to the Function has succeeded since Fission's router started: they"
    if symptom.is_from_totals:
        return f"Counting from the start of Fission's router, at least {percent:g}% of the Function's requests"
    if symptom.is_total and symptom.severity == "error":
        return "No request to the Function succeeds: they"
    return f"At least {percent:g}% of the Function's requests"


def _outcome(symptom: Symptom) -> str:
    return f"fail with {symptom.status}" if symptom.status else "hang until their callers give up"


def _cold_start_failing(view: TenantView, function: Function, symptom: Symptom) -> list[Finding]:
    error = symptom.executor_error
    message = f"{_share(view, symptom)} {_outcome(symptom)}, because no pod can be specialised for the Function."
    if error:
        message += f" Fission's executor says: {error}."
    package = view.follow(Package, function.package)
    if package and package.namespace == view.name and _BAD_ARCHIVE.search(error):
        fix = Fix(
            "Upload the archive again, which also sets its checksum: "
            f"`fission package update --name {package.name} --namespace {package.namespace} --force --deploy FILE`."
        )
        about_package = f"The archive in spec.deployment cannot be used. Fission's executor says: {error}."
        return [
            Finding(symptom.severity, symptom.reason, function.title, message, fix),
            Finding(symptom.severity, symptom.reason, package.title, about_package, fix),
        ]
    advice = (
        "Make the Package's code load in the Environment's runtime: check spec.package.functionName, and the "
        "Environment's spec.runtime.image and spec.keeparchive. Fission deletes a pod that fails, so read its log "
        "during a request"
    )
    fix = Fix(advice, logs_command(view, function))
    return [Finding(symptom.severity, symptom.reason, function.title, message, fix)]


def _pods_not_reused(view: TenantView) -> tuple[str, Fix]:
    message = "Nearly every request to the Function takes a new pod, so each one waits for a cold start."
    if view.install.adds_at_run_time(view.name) and not view.install.router_finds_pods_of(view.name):
        message += " In dynamic mode, Fission's router finds running pods only in namespaces that its Helm values list."
        return message, Fix(
            f"Add {view.name} to additionalFissionNamespaces in Fission's Helm values, and run `helm upgrade`. "
            "Restarting the router cures only the functions that have already run."
        )
    return message, Fix("In Fission's Helm values, turn router.endpointSliceCache.mode on, or upgrade Fission.")
