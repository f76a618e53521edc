import pytest

from controller.fission.conditions import FissionCondition
from controller.fission.control_plane import ControlPlane, ServiceHealth
from controller.fission.judges.common_findings import logs_of
from controller.fission.judges.triggers import judge_triggers
from controller.fission.objects import Function, HTTPTrigger
from controller.fission.triggers import CanaryConfig, KubernetesWatchTrigger, MessageQueueTrigger, TimeTrigger
from controller.kube.kinds import project
from tests.support.objects import CREATED, make, view

READY = FissionCondition(True, "", "")
FUNCTIONS = [make(Function, "old"), make(Function, "new")]
WEIGHTED = make(HTTPTrigger, "web", functions=["new", "old"])


def judged(*seen, **fields):
    result = judge_triggers(view(*FUNCTIONS, *seen, now=CREATED + 60, **fields))
    [row] = result.details["triggers"]
    return row["state"], *(each.reason for each in result.findings), *(each.what for each in result.unchecked)


def canary(**fields):
    usual = {"trigger": "web", "old_function": "old", "new_function": "new", "increment": 10, "interval": "1m"}
    return make(CanaryConfig, "c", **usual | fields)


@pytest.mark.parametrize(
    ("trigger", "verdict"),
    [
        (make(TimeTrigger, "t", function="new", mark=READY), ("ready",)),
        (make(TimeTrigger, "t", function="gone", mark=READY), ("broken", "FunctionNotFound")),
        (
            make(TimeTrigger, "t", function="new", mark=FissionCondition(False, "InvalidCron", "")),
            ("broken", "InvalidCron"),
        ),
        (make(TimeTrigger, "t", function="new"), ("unknown", "Trigger")),
        (make(KubernetesWatchTrigger, "w", function="new", source="ingress"), ("broken", "InvalidObject")),
        (canary(), ("ready",)),
        (canary(new_function="gone"), ("broken", "FunctionNotFound")),
        (canary(trigger="gone"), ("broken", "TriggerNotReady")),
        (canary(interval="5"), ("broken", "TriggerNotReady")),
        (canary(status="failed"), ("finished", "CanaryFailed")),
        (canary(status="succeeded", old_function="gone"), ("finished",)),
    ],
)
def test_a_trigger(trigger, verdict):
    assert judged(trigger, WEIGHTED) == verdict


def test_a_service_that_is_not_installed_is_the_triggers_fault_and_one_that_is_down_is_not():
    plane = ControlPlane({"timer": ServiceHealth("down", "timer")})
    kafka = make(MessageQueueTrigger, "q", function="new", keda=False, mark=READY)
    assert judged(kafka, control_plane=plane) == ("broken", "TriggerNotReady")
    assert judged(make(TimeTrigger, "t", function="new", mark=READY), control_plane=plane) == ("broken",)


@pytest.mark.parametrize(("observed", "refused"), [(2, True), (1, False)])
def test_a_condition_about_an_older_spec_does_not_count(observed, refused):
    condition = {"type": "Ready", "status": "False", "reason": "InvalidCron", "observedGeneration": observed}
    seen = project(TimeTrigger, {"metadata": {"name": "t", "generation": 2}, "status": {"conditions": [condition]}})
    assert (seen.mark is not None) == refused


def test_a_denied_review_breaks_only_a_watch_that_fission_has_not_marked():
    def watch(name, **fields):
        return make(KubernetesWatchTrigger, name, function="new", watched_namespace="a", **fields)

    seen = (watch("refused", source="Job"), watch("running", source="job", mark=READY), watch("other", source="pod"))
    result = judge_triggers(view(*FUNCTIONS, *seen), {"jobs.batch"})
    assert [each.object for each in result.findings] == ["KubernetesWatchTrigger/refused"]


def test_the_log_of_a_service_that_is_down_is_not_offered():
    plane = ControlPlane({"timer": ServiceHealth("down", "timer", command="kubectl scale")})
    assert logs_of(view(control_plane=plane), "timer").command == "kubectl scale"
    assert logs_of(view(control_plane=plane), "router").command.startswith("kubectl logs")
