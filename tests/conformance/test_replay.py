"""Replays what running Fission answered through nsdash's judges. No Fission is needed."""

import json
from dataclasses import replace

import pytest

from controller.components import roles
from controller.components.accounts import needed_access
from controller.components.judging import JUDGES
from controller.components.router import Router
from controller.findings import health_of
from controller.fission.control_plane import TRAFFIC_REASONS
from controller.fission.objects import Function, HTTPTrigger, Package
from controller.fission.triggers import CanaryConfig, Connector, MessageQueueTrigger
from tests.conformance import recording
from tests.conformance.agreement import commands_shown, disagreements, unheeded, untried, works
from tests.conformance.cutting import cut
from tests.conformance.recorded import MOMENTS, RECORDINGS, SCENARIOS, step_of
from tests.conformance.replay import scan, undeclared_reads, verdict
from tests.support.objects import make, view, without

INSTALLS = ("1.22.0-static", "1.27.0-static", "1.27.0-dynamic", "1.27.0-cluster", "main-dynamic")


@pytest.fixture(autouse=True)
def no_wait_for_rbac(monkeypatch):
    """A recorded denial stays one, however often it is asked again."""
    monkeypatch.setattr("controller.contract.proof.PROPAGATION_SECONDS", 0.01)
    monkeypatch.setattr("controller.leader.fork_hint.PAUSES", (0,))


@pytest.mark.parametrize("name", MOMENTS)
def test_the_controller_and_scan_agree_with_fission_and_their_commands_were_run_there(db, name):
    played, _, number = name.rpartition("/")
    step, moment, said = step_of(name), MOMENTS[name], verdict(MOMENTS[name])
    assert disagreements(step, moment, said) == []
    assert untried(commands_shown(step, moment, said), RECORDINGS[played][int(number) + 1 :]) == []
    # The replay starts with no records, so to it a tenant that is leaving or has left is a stranger.
    has_left = bool(SCENARIOS[played.partition("/")[2]].labels) and not said.record(moment.namespace)
    notices = [each for each in said.notices if not (has_left and each["reason"] == "NotLabelled")]
    if not any(each["reason"] == "StrayObjects" for each in notices):
        assert unheeded(notices, RECORDINGS[played]) == []
    rows = scan(moment)
    if name.endswith("/restarted-reloading/0"):  # Totals do not say that a request succeeded after the restart.
        assert [each["reason"] for row in rows for each in row["findings"]] == ["RuntimeRestarted"]
    else:
        assert _scan_differs(rows, said) == {}
    assert _failing_requests(said.records.values(), "error") <= _failing_requests(rows, "error", "warning")
    assert not (works(moment) and _failing_requests(rows, "error"))


def _failing_requests(rows, *severities):
    return {
        (row["name"], each["object"])
        for row in rows
        for each in row["findings"]
        if each["reason"] in TRAFFIC_REASONS and each["severity"] in severities
    }


def _scan_differs(rows, said):
    """By namespace, what `scan` says and what the controller says, where those are not the same.

    `scan` has only totals, so findings that come from traffic are left out, and the health that follows from them.
    """

    def essence(row):
        fields = ("component", "severity", "reason", "object", "message", "fix")
        findings = [each for each in row["findings"] if each["reason"] not in TRAFFIC_REASONS]
        health = row["health"] if findings == row["findings"] else health_of(each["severity"] for each in findings)
        return health, row["served"], sorted([each[field] for field in fields] for each in findings)

    scanned = {row["name"]: essence(row) for row in rows}
    judged = {name: essence(record) for name, record in said.records.items()}
    # It leaves out a namespace that has neither objects nor findings.
    scanned = {name: scanned.get(name, ("ok", judged[name][1], [])) for name in judged}
    return {name: (scanned[name], judged[name]) for name in judged if scanned[name] != judged[name]}


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("1.27.0-dynamic/poolmgr/0", 404),
        ("1.27.0-dynamic/poolmgr/0", 500),
        ("1.27.0-dynamic/timer/0", 0),
        ("1.27.0-dynamic/pool-image/0", 200),
        ("1.22.0-static/unlisted/0", 200),
    ],
)
def test_another_answer_would_be_noticed(db, name, status):
    assert disagreements(step_of(name), replace(MOMENTS[name], status=status), verdict(MOMENTS[name]))


@pytest.mark.parametrize("blame", [{"at_fault": "Package/hello"}, {"at_fault": ""}, {"cause": "lab/other"}])
def test_blaming_something_else_would_be_noticed(db, blame):
    name = "1.27.0-dynamic/pool-image/0"
    assert disagreements(replace(step_of(name), **blame), MOMENTS[name], verdict(MOMENTS[name]))


def test_advice_that_only_reads_a_log_would_be_noticed(db):
    name = "1.27.0-dynamic/code-unloadable/0"
    moment = replace(MOMENTS[name], executor_errors=[])
    [found] = disagreements(replace(step_of(name), cause=""), moment, verdict(moment))
    assert "only reads a log" in found


def test_a_command_that_was_never_run_would_be_noticed(db):
    broken, cured = RECORDINGS["1.27.0-dynamic/function-missing"]
    shown = commands_shown(SCENARIOS["function-missing"].steps[0], broken, verdict(broken))
    assert untried(shown, [replace(cured, ran=["kubectl get pods"])])


def test_a_notice_whose_command_was_never_run_would_be_noticed(db):
    unlabelled, labelled = RECORDINGS["1.22.0-static/unlabelled"]
    assert unheeded(verdict(unlabelled).notices, [replace(labelled, heeded=[])])


def test_a_kind_that_is_missing_from_reads_would_be_noticed(monkeypatch):
    monkeypatch.setattr(Router, "reads", tuple(set(Router.reads) - {Function}))
    assert undeclared_reads(Router(), view(make(HTTPTrigger, "t"), kinds=without())) == {"Function"}


@pytest.mark.parametrize("judge", JUDGES, ids=lambda judge: judge.name)
def test_reads_is_also_complete_for_keda_and_canaries_which_no_recording_has(judge):
    unrecorded = [
        make(Function, "f"),
        make(MessageQueueTrigger, "queue", function="f"),
        make(Connector, "queue"),
        make(CanaryConfig, "canary", old_function="f", new_function="f", increment=10, interval="30s"),
    ]
    assert undeclared_reads(judge, view(*unrecorded, kinds=without())) == set()


def test_every_step_of_every_scenario_is_recorded_on_its_installs():
    wanted = {
        f"{install}/{each.name}/{number}": (step.request, str(step))
        for install in INSTALLS
        for each in SCENARIOS.values()
        if each.runs_on(*install.split("-"))
        for number, step in enumerate(each.steps)
    }
    assert {name: (moment.request, moment.after) for name, moment in MOMENTS.items()} == wanted, (
        "Run `make conformance`"
    )


def test_no_content_of_a_secret_or_a_configmap_is_recorded():
    kept = [
        raw for m in MOMENTS.values() for kind in ("SecretName", "ConfigMapName") for raw in m.objects.get(kind, ())
    ]
    assert kept and all(raw.keys() == {"metadata"} and "annotations" not in raw["metadata"] for raw in kept)


def test_recordings_hold_only_what_nsdash_reads():
    objects = {
        json.dumps([kind, raw]) for m in MOMENTS.values() for kind, listed in m.objects.items() for raw in listed
    }
    for kind, raw in map(json.loads, objects):
        assert cut(kind, raw) == raw


@pytest.mark.parametrize("install", INSTALLS)
def test_every_right_that_something_needed_is_granted_and_proved(install):
    broken = json.loads((recording.FOLDER / install / "rights.json").read_text())
    needed = {right for right, trials in broken.items() if trials}
    granted = {
        f"{account} {verb} {resource}.{rule['apiGroups'][0]}".rstrip(".")
        for account, rules in roles.POD_ACCOUNTS.items()
        for rule in rules
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }
    with_an_oci_package = view(make(Package, "p", oci=True))
    proved = {f"{each.account} {each.verb} {each.resource}" for each in needed_access(with_an_oci_package)}
    assert granted == broken.keys(), "Run `make conformance`"
    assert needed and needed <= proved
