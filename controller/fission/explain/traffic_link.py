"""The last link: what really happened to a function's recent requests, and what changed lately."""

from collections.abc import Sequence
from dataclasses import replace

from controller.basics.text import listed, pluralize, utc
from controller.findings import Fix
from controller.fission.chains import used_by
from controller.fission.explain.facts import Check, Facts, RecentTraffic
from controller.fission.judges.function_verdicts import Workloads
from controller.fission.judges.traffic import logs_command, with_traffic
from controller.fission.judges.versions import judge_with_versions
from controller.fission.objects import Function
from controller.fission.traffic.counts import Counts, total
from controller.fission.view import TenantView

NAME = "traffic"
MOST_CHANGES = 3


def for_functions(facts: Facts, view: TenantView, names: Sequence[str]) -> list[Check]:
    """With weights, a request may reach any of the functions, so the link is that of the worst."""
    functions = [function for name in dict.fromkeys(names) if (function := view.get(Function, name))]
    if not functions:
        return []
    workloads = Workloads(view)
    judged = [(function, *_judge(facts, view, function, workloads)) for function in functions]
    function, check, _ = max(judged, key=lambda each: each[2])
    which = [f"This is about Function {function.name}."] if len(functions) > 1 else []
    changes = facts.changes(view.name, [function.title, *used_by(function)], MOST_CHANGES)
    lately = [f"Changed at {utc(at)}: {message}" for at, message in changes]
    return [replace(check, message=" ".join([*which, check.message, *lately]))]


def _judge(
    facts: Facts, view: TenantView, function: Function, workloads: Workloads
) -> tuple[Check, tuple[bool, bool, int]]:
    """The function's check, and a key that is highest for the worst function."""
    traffic = facts.traffic(view.name, function.name)
    of_objects = judge_with_versions(view, function, workloads)
    verdict = with_traffic(view, function, of_objects)
    finding = next((each for each in verdict.findings if each not in of_objects.findings), None)
    message, counts = _recent_requests(view, traffic)
    logs = logs_command(view, function)
    if finding is None:
        if counts.requests and not counts.succeeded and not counts.unanswered:
            message += (
                " Those are the function's own answers. Unless its trigger has a prefix with keepPrefix, it sees the "
                "path /, and the real one is in the header X-Fission-Full-Url."
            )
        is_proved = bool(counts.succeeded) and not counts.unanswered
        check = Check(NAME, True, message, Fix("See the function's own log", logs), verified=is_proved)
        return check, (False, False, counts.unanswered)
    fix = Fix.of(finding.fix)
    if not fix.command:
        fix = Fix(f"{fix.advice} This shows the function's own log".lstrip(), logs)
    is_error = finding.severity == "error"
    check = Check(NAME, not is_error, f"{finding.message} {message}", fix, verified=is_error)
    return check, (is_error, True, counts.unanswered)


def _recent_requests(view: TenantView, traffic: RecentTraffic) -> tuple[str, Counts]:
    """A sentence about the recent requests, and the counts that it gives."""
    if traffic.problem:
        return f"Traffic is unchecked. {traffic.problem}", Counts()
    seconds = view.config.traffic_window
    counts = total(each.counts for each in traffic.window.readings if each.at > view.now - seconds)
    span = pluralize(round(seconds), "second") if seconds % 60 else pluralize(round(seconds / 60), "minute")
    if not counts.requests:
        counts, span = traffic.series.last_hour(view.now), "hour"
    if counts.requests:
        return f"In the last {span}: {pluralize(counts.requests, 'request')}, of which {_outcomes(counts)}.", counts
    last = f" The last one was at {utc(traffic.last_request_at)}." if traffic.last_request_at else ""
    return f"No request has been seen in the last hour.{last}", counts


def _outcomes(counts: Counts) -> str:
    outcomes = (
        (counts.failed, f"failed with {counts.status or '5xx'}"),
        (counts.refused, "got 429"),
        (counts.abandoned, "had no answer before the caller gave up"),
        (counts.requests - counts.succeeded - counts.unanswered, "got another 4xx"),
        (counts.succeeded, "succeeded"),
    )
    return listed(f"{count:,} {outcome}" for count, outcome in outcomes if count > 0)
