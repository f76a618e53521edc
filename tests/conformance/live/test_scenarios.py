"""Plays the scenarios, writes their recordings, and compares the running nsdash with Fission's answers."""

import os
import re
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

import pytest

from tests.conformance import recording, scenario
from tests.conformance.cutting import Survey
from tests.conformance.lab import prometheus
from tests.conformance.live.conftest import RELEASE
from tests.conformance.metering import Meter
from tests.conformance.recorder import Recorder
from tests.support.waiting import until

SIDE_BY_SIDE = 16  # Most of a scenario's time is spent waiting.


def test_nsdash_agrees_with_fission_in_every_scenario(lab, mode):
    here = [each for each in scenario.load_all() if each.runs_on(RELEASE.name, mode)]
    patterns = os.environ["LAB_SCENARIOS"].split(",")
    chosen = [each for each in here if any(fnmatch(each.name, pattern) for pattern in patterns)]
    if not chosen:
        pytest.skip("No such scenario runs on this install.")
    folder = recording.FOLDER / f"{RELEASE.name}-{mode}"
    for old in folder.glob("*.jsonl"):
        if old.stem not in {each.name for each in here}:
            old.unlink()

    together = sorted((each for each in chosen if not each.alone), key=lambda each: not is_slow(each))
    # Those that disturb Fission get a cluster of their own, in which Helm has few namespaces to write to.
    groups = (together, [each for each in chosen if each.alone])
    found = [text for group in groups if group for text in play_all(lab, mode, group, folder)]
    assert not found, "\n".join(found)


def play_all(lab, mode, group, folder):
    values = {
        "additionalFissionNamespaces": [name for each in group if mode in each.listed for name in each.tenants],
        "storagesvc.archivePruner.interval": 1,  # Minutes.
    } | {name: value for each in group for name, value in each.values.items()}
    with (
        lab(mode, values, [name for each in group for name in each.namespaces]) as (site, app),
        Meter(site) as meter,
        prometheus.running(site),
    ):
        survey = Survey(site)

        def play(each):
            return record(Recorder(site, app, survey, meter, each), folder)

        with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
            found = [text for texts in pool.map(play, [each for each in group if not each.alone]) for text in texts]
        for each in (each for each in group if each.alone):
            deployments = site.request("GET", site.path("Deployment", "", "fission"))["items"]
            installed = site.values
            found += play(each)
            if site.values != installed:  # Or the Deployments would list namespaces whose Roles are gone.
                site.install(installed)
            restore(site, deployments)
    return found


def is_slow(each):
    """It waits for a round of Fission's, or for the executor to give up on a Deployment. Those start first."""
    steps = str(each.steps)
    has_a_deployment = "newdeploy" in steps or "run-container" in steps
    return re.search(r"await (?!quiet)", steps) or (has_a_deployment and each.steps[0].at_fault)


def record(recorder, folder):
    """The disagreements. A scenario that cannot be played is one, and costs no other its recording."""
    name, started = recorder.scenario.name, time.monotonic()
    try:
        recorder.play()
        recording.write(folder / f"{name}.jsonl", recorder.moments)
    except Exception:
        recorder.disagreements.append(f"{name} could not be played: {traceback.format_exc(-1)}")
    recorder.clear()
    answers = [moment.status for moment in recorder.moments]
    print(f"{name}: {answers} in {time.monotonic() - started:.0f} s", *recorder.disagreements, sep="\n  ", flush=True)
    return recorder.disagreements


def restore(site, deployments):
    """Whatever became of the scenario, the next finds Fission as it was."""
    for each in deployments:
        name = each["metadata"]["name"]
        if site.get("Deployment", name, "fission")["spec"] != each["spec"]:
            each["metadata"].pop("resourceVersion")
            site.request("PUT", site.path("Deployment", name, "fission"), each)
    until(site.fission_is_ready, 120, "Fission to recover", every=0.3)
