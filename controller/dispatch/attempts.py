"""Runs one component once, under its deadline, and turns whatever happens into an outcome."""

import asyncio
import inspect
import logging
from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

import orjson

from controller.components import Component, Context, Failure, Finding, Result, Waiting
from controller.components.changes import Change
from controller.components.fission import soonest
from controller.components.workspace import Workspace
from controller.dispatch.jobs import Job, Mode, Outcome
from controller.dispatch.threads import Threads
from controller.kube.deadline import Deadline
from controller.kube.errors import ApiError, ServerDown
from controller.models import State
from controller.text import counted, some, storable

log = logging.getLogger(__name__)

QUIET_WAITS = 3
LONGEST_ATTEMPT = 300  # Waits for the API server included.
MOST_FINDINGS = 500


class _ServerBusy(Waiting):
    """The API server's trouble, which says nothing about this tenant."""

    everyones = False  # The leader reports it once, so it is no finding.


async def attempt(component: Component, job: Job, workspace: Workspace, threads: Threads) -> Outcome:
    before = job.statuses.get(component.name)
    context = Context(workspace, component, proved=before.proof if before else "", resync=job.record.resync_generation)
    method = component.attach if job.mode == Mode.ATTACH else component.detach
    seconds = job.snapshot.config.component_timeout
    deadline, overall = Deadline(seconds), asyncio.timeout(seconds + LONGEST_ATTEMPT)
    try:
        async with overall, deadline.running():
            blocking = not inspect.iscoroutinefunction(method)
            result = await threads.call(component.name, method, context) if blocking else method(context)
            if inspect.isawaitable(result):
                result = await result
        outcome = _succeeded(result or Result(), context, job, job.state(component.name))
    except Exception as error:
        if deadline.expired:
            failure = Failure("Timeout", f"It did not answer within {seconds:g} s.")
        elif overall.expired():
            failure = _ServerBusy("ApiUnreachable", "The API server is too slow for it to finish.")
        else:
            failure = _failure(error)
        attempts = before.attempts if before else 0
        if failure.reason == "ComponentError" and not attempts:
            extra = {"namespace": job.record.name, "component": component.name, "attempt": job.token}
            log.exception("%s failed in %s", component.name, job.record.name, extra=extra)
        outcome = _failed(failure, job, job.state(component.name), attempts)
    return replace(outcome, made=context.changes) if context.changes and context.writable else outcome


def _succeeded(result: Result, context: Context, job: Job, before: str) -> Outcome:
    if not isinstance(result, Result):
        raise TypeError(f"it returned {type(result).__name__}, not a Result")
    findings = [_checked(finding) for finding in _bounded(result.findings, job)]
    details = _plain(result.details) if result.details else None
    state = State.READY if job.mode == Mode.ATTACH else State.REMOVED
    reason, message = "", storable(result.message)
    held_back = [] if context.writable else context.changes
    if held_back or context.unproven:
        what = some(f"{change.action} {change.object}" for change in held_back)
        reason = "WritesBlocked"
        message = f"Not attached, because {job.read_only}: {f'it would {what}' if what else context.unproven}."
        if state == before == State.READY:
            message = message.replace("Not attached", "Not repaired" if what else "Not verified")
            findings += [_drift(change, job) for change in held_back]
        else:
            state = State.PENDING
    wait = soonest([result.recheck_in, context.prove_again_in])
    recheck_in = None if wait is None else min(max(float(wait), 0.1), 86400)
    return Outcome(state, reason, message, findings, details, context.proof, recheck_in=recheck_in)


def _bounded(findings: Sequence[Finding], job: Job) -> Sequence[Finding]:
    """One of each reason is kept first and then errors, so a flood hides no cause and changes no health."""
    findings = list(findings)
    if len(findings) <= MOST_FINDINGS:
        return findings
    firsts = {(finding.severity, finding.reason): finding for finding in reversed(findings)}
    ranked = sorted(findings, key=lambda f: (firsts[f.severity, f.reason] is not f, f.severity))
    message = f"{counted(len(findings) - MOST_FINDINGS, 'more finding')} of this component are not listed."
    rest = Finding("warning", "TooManyFindings", f"Namespace/{job.record.name}", message, "Fix these to see the rest.")
    return [*ranked[:MOST_FINDINGS], rest]


def _drift(change: Change, job: Job) -> Finding:
    what = f"differs: {change.detail}" if change.detail else "is missing"
    message = f"{change.object} {what}. It is not repaired because {job.read_only}."
    return Finding("warning", "Drift", change.object, message, "Resume or relabel the namespace, or stop observing.")


def _failure(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, ApiError) and error.is_the_servers:
        busy = _ServerBusy(error.reason, str(error), fix="nsdash keeps retrying. If this lasts, check the API server.")
        busy.everyones = error.status == 429 or isinstance(error, ServerDown)
        return busy
    if isinstance(error, ApiError):
        fix = "Run `nsdash doctor`." if error.status in (401, 403) else ""
        return Failure(error.reason, str(error), fix=fix)
    return Failure("ComponentError", f"{type(error).__name__}: {error}", fix="See the worker's log.")


def _failed(failure: Failure, job: Job, before: str, attempts: int) -> Outcome:
    waiting = isinstance(failure, Waiting)
    finding = Finding(
        "warning" if waiting else "error",
        failure.reason,
        failure.object or f"Namespace/{job.record.name}",
        str(failure),
        failure.fix or "nsdash keeps retrying. If this lasts, see the worker's log.",
    )
    finding = _checked(finding)
    state = State.FAILED if not waiting else State.READY if before == State.READY else State.PENDING
    quiet = (waiting and attempts < QUIET_WAITS) or (isinstance(failure, _ServerBusy) and failure.everyones)
    findings = [] if quiet else [finding]
    nothing = isinstance(failure, _ServerBusy)
    return Outcome(state, finding.reason, finding.message, findings, retry=True, learnt_nothing=nothing)


def _checked(finding: Finding) -> Finding:
    """One component's odd answer must not make a whole batch unstorable."""
    if finding.severity not in ("warning", "error"):
        raise ValueError(f"a finding's severity is 'warning' or 'error', not {finding.severity!r}")
    _, reason, name, message, fix, other, redacted = map(storable, astuple(finding))
    return Finding(finding.severity, reason[:100], name, message, fix, other[:63], redacted)


def _plain(details: dict[str, Any]) -> dict[str, Any]:
    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {storable(key): clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return [clean(item) for item in value]
        return storable(value) if isinstance(value, str) else value

    encoded = orjson.dumps(details)
    plain: dict[str, Any] = orjson.loads(encoded)
    return clean(plain) if b"\\u0000" in encoded else plain
