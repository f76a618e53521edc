"""`check` is given each scenario's files and the cluster as it was without them, and must foretell the recording."""

from dataclasses import replace
from fnmatch import fnmatch

import pytest

from controller.specs.prediction import Change
from controller.specs.spec import CLUSTER_KINDS, NAMED_BY_FUNCTIONS, Spec, strip_manifest
from nsdash.reading.spec_check import check
from tests.conformance import replay
from tests.conformance.agreement import works
from tests.conformance.recorded import MOMENTS, step_of
from tests.conformance.scenario import THE_REQUEST

# What fails in these is an image, a pod, a build, a right or a service of Fission. No file shows that.
NOT_IN_THE_FILES = [
    "build-fails",
    "builder-image*",
    "container-image",
    "container-oom",
    "newdeploy-image",
    "oci-image",
    "pool-[!q]*",  # All but pool-quota.
    "*-stopped*",
    "*-crashing",
    "router-*",
    "pod-security",
    "package-no-status",
    "package-status-denied",
    "watch-refused",
    "watch-unlisted",
    "watch-broken-function",
]
RUNS = ("Deployment", "Service", "Pod", "Builder", "BuilderPod")
WITH_FILES = [name for name in MOMENTS if step_of(name).objects and not step_of(name).run]


def predicted(name):
    step, moment = step_of(name), MOMENTS[name]
    own = [each for each in step.objects if each["metadata"]["namespace"] == step.tenant]
    own = [each for each in own if each["kind"] in (*CLUSTER_KINDS, *NAMED_BY_FUNCTIONS)]
    titles = {(each["kind"], each["metadata"]["name"]) for each in own}

    def was_there(kind, metadata):
        from_the_files = kind in RUNS or (kind.removesuffix("Name"), metadata["name"]) in titles
        return not (from_the_files and metadata.get("namespace") == step.tenant)

    before = {kind: [raw for raw in raws if was_there(kind, raw["metadata"])] for kind, raws in moment.objects.items()}
    _, lens = replay.load(replace(moment, objects=before))
    change = Change([Spec(strip_manifest(each), "specs.yaml", 1) for each in own], step.tenant)
    return check(lens, change).model_dump()["findings"]


@pytest.mark.parametrize("name", WITH_FILES)
def test_check_foretells_what_files_decide_and_raises_no_false_alarm(db, name):
    step, moment, scenario = step_of(name), MOMENTS[name], name.split("/")[1]
    findings = predicted(name)
    if works(moment) or step.at_fault == THE_REQUEST or any(fnmatch(scenario, each) for each in NOT_IN_THE_FILES):
        assert [each for each in findings if each["severity"] == "error"] == []
    else:
        assert [each["object"] for each in findings] == [step.at_fault]
        # That scenario's cause is how to restart a build, and before files are applied there is none.
        assert step.cause in f"{findings[0]['message']} {findings[0]['fix']}" or scenario == "builder-none-running"
