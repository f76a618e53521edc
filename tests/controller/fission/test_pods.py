import pytest

from controller.fission.pods import diagnose
from controller.fission.workloads import Pod
from controller.kube.kinds import encode, project
from controller.kube.reader import Reader

READY = {"name": "fetcher", "ready": True}


def container(state, **more):
    return {"name": "py", "image": "r.example/py:1", "ready": False, "state": state} | more


def waiting(reason, message="", **more):
    return container({"waiting": {"reason": reason, "message": message}}, **more)


def ended(code, reason="Error"):
    return {"terminated": {"exitCode": code, "reason": reason}}


def unscheduled(reason, message):
    return {"conditions": [{"type": "PodScheduled", "status": "False", "reason": reason, "message": message}]}


@pytest.mark.parametrize(
    ("status", "trouble", "words"),
    [
        (unscheduled("Unschedulable", "0/3 nodes: Insufficient cpu."), "scheduling", "(0/3 nodes: Insufficient cpu)"),
        (unscheduled("SchedulingGated", ""), "", "cannot be scheduled"),
        ({"containerStatuses": [READY, waiting("ErrImagePull")]}, "image", "container py cannot pull r.example/py:1"),
        (
            {"containerStatuses": [waiting("ImagePullBackOff", 'Back-off pulling image "r.example/code:2"')]},
            "image",
            "cannot pull r.example/code:2",
        ),
        ({"containerStatuses": [waiting("CreateContainerConfigError", "no secret")]}, "configuration", "(no secret)"),
        (
            {"containerStatuses": [waiting("CrashLoopBackOff", lastState=ended(137, "OOMKilled"))]},
            "memory",
            "OOMKilled",
        ),
        (
            {
                "initContainerStatuses": [waiting("CrashLoopBackOff", lastState=ended(3))],
                "containerStatuses": [waiting("PodInitializing")],
            },
            "crash",
            "init container py exits with code 3",
        ),
        (
            {"initContainerStatuses": [container(ended(0))], "containerStatuses": [container({"running": {}})]},
            "",
            "its container py running, but not ready",
        ),
        ({"containerStatuses": [container(ended(1), restartCount=0)]}, "", "not ready"),
    ],
)
def test_the_cause_is_what_kubernetes_wrote(status, trouble, words):
    found = diagnose(Reader({"status": status}))
    assert found.trouble == trouble and words in found.cause


def test_a_ready_pod_has_no_cause():
    assert diagnose(Reader({"status": {"containerStatuses": [READY]}})).cause == ""


def test_a_crash_loop_keeps_its_cause_through_every_turn():
    turns = [
        waiting("CrashLoopBackOff", "back-off 20s", lastState=ended(2), restartCount=2),
        container({"running": {}}, lastState=ended(2), restartCount=3),
        container(ended(2), restartCount=3),
    ]
    assert len({diagnose(Reader({"status": {"containerStatuses": [turn]}})) for turn in turns}) == 1


def test_no_secret_of_a_pod_is_kept():
    spec = {"containers": [{"name": "py", "env": [{"name": "KEY", "value": "hunter2"}]}]}
    assert "hunter2" not in encode(project(Pod, {"metadata": {"name": "p"}, "spec": spec}))
