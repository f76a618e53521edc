"""What it means for nsdash to agree with Fission. The lab and the replay share it."""

import re
from dataclasses import dataclass

from tests.conformance.scenario import THE_REQUEST

# Errors that are true of a tenant whose function answers. This one says what the pruner's next round will do.
FORETOLD = ("ArchiveAtRisk",)
# The router answers these by itself, with no HTTPTrigger.
BUILT_IN = re.compile(r"/|/router-healthz|/fission-function/.*")
_READS_ONLY = re.compile(
    r"kubectl (-n \S+ )?(describe|get|logs|events|auth can-i|rollout status) [^|;&]*|nsdash (doctor|fission-values)"
)


@dataclass(frozen=True)
class Verdict:
    """What nsdash said just before the request."""

    explanation: dict
    records: dict  # By namespace.
    notices: list

    def findings(self, namespace):
        """For a namespace that nsdash does not manage, its notices."""
        if record := self.record(namespace):
            return record["findings"]
        mine = [each for each in self.notices if each["namespace"] == namespace]
        return [{"object": f"Namespace/{namespace}", "severity": "warning"} | each for each in mine]

    def record(self, namespace):
        record = self.records.get(namespace)
        return record if record and record["phase"] != "removed" else None


def works(moment):
    """Its function answered, and not that of another of the scenario's namespaces."""
    return moment.status == 200 and _answered_by(moment) in (None, moment.namespace)


def changes_something(command):
    return not _READS_ONLY.fullmatch(command)


def commands_shown(step, moment, verdict):
    """Those that nsdash offers for the fault. The scenario has to run each, and see it cured."""
    # A notice's command may be the one that removes the route, so it has a step of its own: see `unheeded`.
    findings = verdict.findings(moment.namespace) if verdict.record(moment.namespace) else []
    if works(moment):
        shown = [each for each in findings if each["object"] == step.warns]
    else:
        shown = [*(check for check in verdict.explanation["checks"] if not check["ok"]), *findings]
    return list(dict.fromkeys(each["command"] for each in shown if each["command"]))


def disagreements(step, moment, verdict):
    said = f"Fission answered {moment.status or 'nothing'}"
    rules = (_explanation, _route, _working if works(moment) else _failing, _others)
    return [f"{said}, and {text}" for rule in rules for text in rule(step, moment, verdict)]


def untried(shown, later):
    """Of the commands shown at one moment, those that the next fix among the later moments did not run."""
    ran = next((moment.ran for moment in later if moment.ran), ())
    return [f"the scenario never runs `{command}`" for command in shown if command not in ran]


def unheeded(notices, moments):
    """Of the commands that these notices show, those that the scenario ran at none of its moments."""
    ran = {command for moment in moments for command in (*moment.ran, *moment.heeded)}
    shown = [each["command"] for each in notices if each["command"]]
    return [f"the scenario never runs `{command}`" for command in shown if command not in ran]


def _explanation(step, moment, verdict):
    explanation = verdict.explanation
    broken = next((check for check in explanation["checks"] if not check["ok"]), None)
    if moment.status == 200 and not works(moment):
        if not re.search(rf"{moment.namespace}(?!-)\b/", str([explanation["checks"], explanation["near_misses"]])):
            yield f"explain never names the trigger that loses: {explanation['checks']}"
    elif works(moment) != (broken is None):
        yield f"the first broken link is {broken or explanation['checks']}"
    elif broken and not broken["fix"]:
        yield f"explain has no fix for {broken}"
    elif broken and step.cause not in f"{broken['message']} {broken['fix']}":
        yield f"explain does not name {step.cause}: {broken}"


def _route(step, moment, verdict):
    route, path = verdict.explanation["route"], moment.request.get("path")
    if not path or BUILT_IN.fullmatch(path) or not moment.status:
        return
    routed = bool(route and route["live"])
    if (moment.status in (404, 405)) == routed:
        yield f"nsdash {'has a' if routed else 'has no'} route for it"
    if routed and _answered_by(moment) not in (None, route["namespace"]):
        yield f"that from {moment.body}, while nsdash gives the route to {route['namespace']}"
    record = verdict.record(moment.namespace)
    if moment.status == 404 and record and record["served"] == "yes" and route and not route["problem"]:
        yield "that for a sound trigger, while nsdash says that the namespace is served"


def _working(step, moment, verdict):
    record, findings = verdict.record(moment.namespace), verdict.findings(moment.namespace)
    excused = FORETOLD
    if record and record["served"] != "yes":
        excused += ("NotServed",)
        if "all the same" not in str(verdict.explanation["checks"]):
            yield f"nsdash says that served is {record['served']}, without saying why it answers"
    errors = [each for each in findings if each["severity"] == "error"]
    if wrong := [each for each in errors if each["reason"] not in excused]:
        yield f"the tenant is red: {_brief(wrong)}"
    if record and record["health"] == "error" and not errors:
        yield "the tenant is red with no finding"
    if step.warns and not any(each["object"] == step.warns for each in findings):
        yield f"no finding names {step.warns}: {_brief(findings)}"
    elif step.warns and not any(step.cause in each["message"] for each in findings):
        yield f"no finding gives {step.cause} as the cause: {_brief(findings)}"


def _failing(step, moment, verdict):
    record, findings = verdict.record(moment.namespace), verdict.findings(moment.namespace)
    named = [each for each in findings if each["object"] == step.at_fault]
    if step.fix:
        yield f"that after the fix, which ran {moment.ran}"
    elif not step.at_fault:
        yield f"the scenario blames nothing: {_brief(findings)}"
    elif step.at_fault == THE_REQUEST:
        if record and record["health"] == "error":
            yield f"the tenant is red for a mistaken request: {_brief(findings)}"
    elif not named:
        yield f"no finding names {step.at_fault}: {_brief(findings)}"
    elif not any(step.cause in f"{each['message']} {each['fix']}" for each in named):
        yield f"no finding gives {step.cause} as the cause: {_brief(named)}"
    elif all(_only_reads_a_log(each, step.cause) for each in named):
        yield f"the advice only reads a log: {_brief(named)}"
    elif record and record["health"] not in ("warning", "error"):
        yield f"the tenant's health is {record['health']}"


def _only_reads_a_log(finding, cause):
    """A command that shows a log is no diagnosis, unless the message itself gives the scenario's cause."""
    return finding["command"].startswith("kubectl logs ") and not (cause and cause in finding["message"])


def _others(step, moment, verdict):
    if step.spared and (health := verdict.records[step.spared]["health"]) != "ok":
        yield f"the health of {step.spared} is {health}: {_brief(verdict.findings(step.spared))}"


def _answered_by(moment):
    """Each scenario's text functions answer with the name of their namespace."""
    names = [each["metadata"]["name"] for each in moment.objects["Namespace"]]
    return moment.body.lower() if moment.body.lower() in names else None


def _brief(findings):
    return [f"{each['severity']} {each['reason']} {each['object']}: {each['message']}" for each in findings]
