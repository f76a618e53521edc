"""Replays what running Fission answered through nsdash's judges. No Fission is needed."""

import json
from dataclasses import replace

import pytest

from controller.components import roles
from controller.components.accounts import needed_access
from controller.fission.objects import Package
from tests.conformance import recording, scenario
from tests.conformance.agreement import disagreements
from tests.conformance.cutting import cut
from tests.conformance.replay import verdict
from tests.support.objects import make, view

INSTALLS = ("1.22.0-static", "1.27.0-static", "1.27.0-dynamic", "1.27.0-cluster")
MOMENTS = {
    f"{path.parent.name}/{path.stem}/{number}": moment
    for path in sorted(recording.FOLDER.glob("*/*.jsonl"))
    for number, moment in enumerate(recording.read(path))
}


@pytest.mark.parametrize("name", MOMENTS)
def test_the_verdict_agrees_with_what_fission_answered(db, name):
    assert list(disagreements(MOMENTS[name], *verdict(MOMENTS[name]))) == []


@pytest.mark.parametrize(
    ("name", "status"),
    [("1.27.0-dynamic/poolmgr/0", 404), ("1.27.0-dynamic/poolmgr/0", 500), ("1.22.0-static/unlisted/0", 200)],
)
def test_another_answer_would_be_noticed(db, name, status):
    assert list(disagreements(replace(MOMENTS[name], status=status), *verdict(MOMENTS[name])))


def test_every_step_of_every_scenario_is_recorded_on_every_install():
    wanted = {
        f"{install}/{each.name}/{number}": (each.request, "; ".join(step.splitlines()))
        for install in INSTALLS
        for each in scenario.load_all()
        if install.partition("-")[2] in each.modes
        for number, step in enumerate(["its objects", *each.steps])
    }
    assert {name: (moment.request, moment.after) for name, moment in MOMENTS.items()} == wanted, (
        "Run `make conformance`"
    )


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
