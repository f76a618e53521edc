"""Runs one component once, under its deadline, and turns whatever happens into an `AttemptResult`.

An attempt ends in one of four ways. The component returns, and is attached or detached. It raises `Waiting`, and is
retried without failing. It raises anything else or times out, and fails. Or the API server is at fault, which says
nothing about this tenant, so the component keeps its last status until the retry.
"""

import inspect
import logging
import math
import traceback
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from controller.basics.redaction import mask_credentials
from controller.basics.text import pluralize, short_list, storable, storable_json
from controller.components.profiles import NAME as PROFILES
from controller.contract.component import Component
from controller.contract.context import Context
from controller.contract.failures import Failure, PartlyDone, Waiting
from controller.contract.workspace import Workspace
from controller.contract.writes import Action, Write
from controller.dispatch.jobs import AttemptResult, Job, Purpose
from controller.dispatch.threads import Threads
from controller.findings import FailureReason, Finding, Fix, Reason, Result, Unchecked, WaitReason, soonest
from controller.fission.ignoring import without_ignored
from controller.kube.deadline import Deadline
from controller.kube.errors import ApiError, ConnectionFailed
from controller.models import State

log = logging.getLogger(__name__)

QUIET_WAITS = 3
LONGEST_ATTEMPT = 300  # In seconds, including waits for the API server.
MOST_FINDINGS, MOST_UNCHECKED = 500, 20
SOONEST_RECHECK, LATEST_RECHECK = 0.1, 86400


async def attempt(
    component: Component, job: Job, workspace: Workspace, threads: Threads, others: Collection[Component] = ()
) -> AttemptResult:
    context = Context(workspace, component, job.last_attempt(component.name), others)
    seconds = job.snapshot.config.component_timeout
    deadline = Deadline(seconds, at_most=seconds + LONGEST_ATTEMPT)
    try:
        async with deadline:
            result = await _call(component, job, context, threads)
        if component.name != PROFILES:  # A tenant cannot ignore what breaks its profile.
            result = without_ignored(job.snapshot, result)
        attempt_result = _succeeded(result, context, job, job.state(component.name))
    except Exception as error:
        cause = error
        if deadline.expired:
            cause = Failure(FailureReason.TIMEOUT, f"The component did not answer within {seconds:g} s.")
        elif deadline.hit_total_limit:
            cause = ApiError(0, WaitReason.API_UNREACHABLE, "The API server is too slow for the component to finish.")
        attempt_result = replace(_result_of_error(cause, component.name, job), judged=isinstance(cause, PartlyDone))
        if not attempt_result.api_unavailable:  # The applier's findings may explain the failure.
            attempt_result = replace(
                attempt_result, findings=[*attempt_result.findings, *map(_storable_finding, context.applier.findings)]
            )
    return replace(
        attempt_result,
        made=context.made,
        inventory=context.inventory,
        ownership=context.ownership.changes,
        unwatched_kinds=context.applier.unwatched_kinds,
    )


async def _call(component: Component, job: Job, context: Context, threads: Threads) -> Result:
    method = component.attach if job.purpose == Purpose.ATTACH else component.detach
    if inspect.iscoroutinefunction(method):
        result = method(context)
    else:
        result = await threads.call(component.name, method, context)
    if inspect.isawaitable(result):
        result = await result
    if result and not isinstance(result, Result):
        raise TypeError(f"the component returned {type(result).__name__}, not a Result")
    if result and result.recheck_in is not None and math.isnan(result.recheck_in):
        raise ValueError("the component's Result.recheck_in is not a number")
    if result and not isinstance(result.details, dict | None):
        raise TypeError(f"the component's Result.details is a {type(result.details).__name__}, not a dict")
    return result or Result()


def _succeeded(result: Result, context: Context, job: Job, before: str) -> AttemptResult:
    observing = job.snapshot.observing and job.purpose == Purpose.ATTACH
    result = context.as_observed(result) if observing else result
    of_objects = [] if observing else context.applier.findings
    findings = [_storable_finding(each) for each in _bounded([*result.findings, *of_objects], job)]
    recheck_in = soonest([result.recheck_in, context.prover.recheck_in, context.applier.recheck_in])
    if recheck_in is not None:
        recheck_in = min(max(float(recheck_in), SOONEST_RECHECK), LATEST_RECHECK)
    attempt_result = AttemptResult(
        State.READY if job.purpose == Purpose.ATTACH else State.REMOVED,
        message=storable(result.message),
        findings=findings,
        details=storable_json(result.details) if result.details else None,
        proof=context.prover.proof,
        recheck_in=recheck_in,
        unchecked=[_as_row(each) for each in list(result.unchecked)[:MOST_UNCHECKED]] or None,
        ignored=[_storable_finding(each) for each in result.ignored[:MOST_FINDINGS]],
        idle=bool(result.idle),
        broken=min(max(int(result.broken), 0), 2**31 - 1),
    )
    held_back = context.held_back
    if (held_back or context.prover.unproven) and not observing:
        return _blocked(attempt_result, held_back, context.prover.unproven, job, before)
    return attempt_result


def _blocked(
    attempt_result: AttemptResult, held_back: Sequence[Write], unproven: str, job: Job, before: str
) -> AttemptResult:
    """Adjust the result of an attempt that was not allowed to write.

    An attached component stays attached, and reports its drift as findings. Any other component stays pending.
    """
    if attempt_result.state == State.READY and before == State.READY:
        summary = "Not repaired" if held_back else "Not verified"
        attempt_result = replace(
            attempt_result, findings=[*attempt_result.findings, *(_drift(write, job) for write in held_back)]
        )
    else:
        summary = "Not attached"
        attempt_result = replace(attempt_result, state=State.PENDING)
    what = (
        f"it would {short_list(f'{each.action} {each.address.title}' for each in held_back)}" if held_back else unproven
    )
    message = storable(f"{summary}, because {job.read_only}: {what}.")
    return replace(attempt_result, reason=WaitReason.WRITES_BLOCKED, message=message)


def _drift(write: Write, job: Job) -> Finding:
    title = write.address.title
    if write.action == Action.CREATE:
        what = "is missing. It is not repaired"
    elif write.action == Action.DELETE:
        what = "is no longer wanted. It is not deleted"
    else:
        what = f"differs: {write.detail}. It is not repaired"
    fix = Fix("Resume or relabel the namespace, or stop observing.")
    return _storable_finding(Finding("warning", Reason.DRIFT, title, f"{title} {what} because {job.read_only}.", fix))


def _bounded(findings: list[Finding], job: Job) -> list[Finding]:
    """Cut the findings down to `MOST_FINDINGS`.

    One finding of each reason is kept first, and then errors, so the cut hides no cause and does not change health.
    """
    if len(findings) <= MOST_FINDINGS:
        return findings
    first_by_reason: dict[tuple[str, str], Finding] = {}
    others = []
    for finding in findings:
        if first_by_reason.setdefault((finding.severity, finding.reason), finding) is not finding:
            others.append(finding)
    ranked = [*_errors_first(first_by_reason.values()), *_errors_first(others)]
    message = f"{pluralize(len(findings) - MOST_FINDINGS, 'more finding')} of this component are not listed."
    rest = Finding(
        "warning",
        Reason.TOO_MANY_FINDINGS,
        job.snapshot.title,
        message,
        Fix("Fix the listed findings to see the rest."),
    )
    return [*ranked[:MOST_FINDINGS], rest]


def _errors_first(findings: Collection[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity != "error")


def _result_of_error(error: Exception, name: str, job: Job) -> AttemptResult:
    if isinstance(error, ApiError) and error.is_server_unavailable:
        return _server_at_fault(error, name, job)
    if isinstance(error, Waiting):
        return _waiting(error, name, job)
    if isinstance(error, PartlyDone):
        findings = [_storable_finding(each) for each in _bounded(list(error.result.findings), job)]
        details = storable_json(error.result.details or {})
        return AttemptResult(State.FAILED, findings[0].reason, findings[0].message, findings, details, retry=True)
    if isinstance(error, Failure):
        failure = error
    elif isinstance(error, ApiError):
        fix = Fix("See what nsdash lacks", "nsdash doctor") if error.status in (401, 403) else ""
        failure = Failure(error.reason, str(error), fix=fix)
    else:
        message = mask_credentials(f"{type(error).__name__}: {error}")
        failure = Failure(FailureReason.COMPONENT_ERROR, message, fix=Fix("See the worker's log."))
        if not job.failures(name):
            extra = {"namespace": job.record.name, "component": name, "attempt": job.round.token}
            trace = mask_credentials("".join(traceback.format_exception(error)))
            log.error("%s failed in %s\n%s", name, job.record.name, trace, extra=extra)
    finding = _storable_finding(failure.as_finding(job.snapshot.title))
    return AttemptResult(State.FAILED, finding.reason, finding.message, [finding], retry=True)


def _server_at_fault(error: ApiError, name: str, job: Job) -> AttemptResult:
    fix = Fix("nsdash keeps retrying. If this lasts, check the API server.")
    attempt_result = replace(_waiting(Waiting(error.reason, str(error), fix=fix), name, job), api_unavailable=True)
    # These errors hit every tenant, so the leader reports them once. A timeout may be this tenant's own.
    if error.status == 429 or isinstance(error, ConnectionFailed):
        return replace(attempt_result, findings=[])
    return attempt_result


def _waiting(waiting: Waiting, name: str, job: Job) -> AttemptResult:
    finding = _storable_finding(waiting.as_finding(job.snapshot.title))
    state = State.READY if job.state(name) == State.READY else State.PENDING
    findings = [finding] if job.failures(name) >= QUIET_WAITS else []
    return AttemptResult(state, finding.reason, finding.message, findings, retry=True)


def _as_row(unchecked: Unchecked) -> dict[str, str]:
    fix = Fix.of(unchecked.fix)
    fields = {"what": unchecked.what, "message": unchecked.message, "advice": fix.advice, "command": fix.command}
    return {name: storable(text) for name, text in fields.items()}


def _storable_finding(finding: Finding) -> Finding:
    """Validate and trim a finding, so that one component's bad data cannot stop a whole batch from being stored."""
    if finding.severity not in ("warning", "error"):
        raise ValueError(f"a finding's severity is 'warning' or 'error', not {finding.severity!r}")
    fix = Fix.of(finding.fix)
    return Finding(
        finding.severity,
        storable(finding.reason)[:100],
        storable(finding.object),
        storable(finding.message),
        Fix(storable(fix.advice), storable(fix.command)),
        storable(finding.other)[:63],
        storable(finding.redacted),
    )
