import random

import pytest

from controller.fission.control_plane import RESTART_GRACE_SECONDS, ControlPlane, as_bits, from_bits
from controller.fission.install import Install
from controller.fission.judges import dependencies
from controller.fission.judges.services import judge_services, judge_services_once
from controller.fission.objects import Function, Package
from controller.fission.services import CORE, ServiceName
from controller.fission.triggers import Connector, MessageQueueTrigger, TimeTrigger
from controller.fission.workloads import FissionPod, FissionService
from controller.kube.kinds import project
from controller.sandbox import fission
from tests.support.objects import CREATED, make, view

NOW = CREATED + 500


def services(**executor):
    return [
        make(FissionService, name, "fission", service=name, **{"wanted": 1, "available": 1, "has_status": True} | own)
        for name in CORE
        for own in [executor if name == "executor" else {}]
    ]


def pod(**fields):
    return make(FissionPod, "executor-1", "fission", service="executor", **fields)


UP = judge_services(services(), [], ControlPlane(), NOW - 100)


@pytest.mark.parametrize(
    ("executor", "pods", "state", "words"),
    [
        ({}, [pod(trouble="image", cause="cannot pull")], "up", ""),  # A rollout, while the old pod still serves.
        ({"wanted": 0, "available": 0}, [], "down", "scaled to 0"),
        ({"available": 0}, [pod(trouble="memory", cause="was OOMKilled")], "down", "pod executor-1 was OOMKilled"),
        ({"available": 0, "failure": "quota exceeded"}, [], "down", "quota exceeded"),
        ({"available": 0}, [pod(created=NOW, cause="is starting")], "restarting", "restarting"),
        ({"available": 0, "has_status": False}, [], "unknown", ""),
    ],
)
def test_the_state_of_a_service(executor, pods, state, words):
    health = judge_services(services(**executor), pods, UP, NOW).services["executor"]
    assert health.state == state and words in health.cause


def test_a_restart_that_never_ends_becomes_an_outage_which_a_new_attempt_does_not_end():
    plane, states = UP, []
    for after, available in (
        (0, 0),
        (RESTART_GRACE_SECONDS - 1, 0),
        (RESTART_GRACE_SECONDS, 0),
        (RESTART_GRACE_SECONDS + 1, 0),
        (99, 1),
    ):
        plane = judge_services(services(available=available), [pod(created=NOW + after)], plane, NOW + after)
        states.append(plane.state(ServiceName.EXECUTOR))
    assert states == ["restarting", "restarting", "down", "down", "up"]


@pytest.mark.parametrize(
    ("status", "is_rolling"),
    [
        ({"observedGeneration": 2, "replicas": 1, "updatedReplicas": 1}, False),
        ({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1}, True),
        ({"observedGeneration": 2, "replicas": 2, "updatedReplicas": 1}, True),
        ({"observedGeneration": 2, "replicas": 1}, True),
        ({"observedGeneration": 2, "replicas": 2, "conditions": [{"type": "Progressing", "status": "False"}]}, False),
    ],
)
def test_a_service_rolls_while_old_pods_run_and_kubernetes_has_not_given_up(status, is_rolling):
    router = fission.deployment("fission", "router", {"svc": "router"}, wanted=1, ready=1)
    router["metadata"]["generation"] = 2
    router["status"] = {"availableReplicas": 1} | status
    plane = judge_services([project(FissionService, router)], [], UP, NOW)
    assert (plane.state(ServiceName.ROUTER), plane.rolling) == ("up", ["router"] if is_rolling else [])


def test_a_new_executor_has_time_to_make_its_pools_again_although_the_old_one_never_left():
    rolling = judge_services(services(is_rolling=True), [], UP, NOW)
    rolled = judge_services(services(), [], rolling, NOW + 60)
    later = judge_services(services(), [], rolled, NOW + 70)
    planes = (UP, rolling, rolled, later)
    assert [each.deployments_due_at(ServiceName.EXECUTOR) for each in planes] == [0, NOW + 15, NOW + 75, NOW + 75]
    assert {each.settled_at(ServiceName.EXECUTOR) for each in planes} == {0}  # Failed requests still count.


def test_an_outage_starts_with_the_loss_of_the_last_pod_however_long_there_were_too_few():
    stopped = services(wanted=0, available=0, unavailable_since=NOW - 3600)
    assert judge_services(stopped, [], UP, NOW).services["executor"].since == NOW
    assert judge_services(stopped, [], ControlPlane(), NOW).services["executor"].since == NOW - 3600


def test_a_missing_core_service_is_an_outage_unless_all_of_fission_is_missing():
    assert judge_services_once(services()[1:], [], NOW).down == ["executor"]
    assert judge_services(services()[1:], [], UP, NOW).down == []  # Helm may be about to create it.
    assert judge_services_once([], [], NOW).services == {}


@pytest.mark.parametrize(
    ("seen", "needed"),
    [
        ([], ""),
        ([make(Function, "f")], "router executor"),
        ([make(Package, "p", status="pending")], "buildermgr storagesvc"),
        (
            [make(Package, "p", status="none", unmarked=False, urls=["http://storagesvc.fission/v1/archive?id=x"])],
            "storagesvc",
        ),
        ([make(Package, "p", status="none", unmarked=False, urls=["https://example.com/code.zip"])], ""),
        ([make(TimeTrigger, "t")], "timer"),
        ([make(MessageQueueTrigger, "q", keda=True)], "mqtrigger-keda"),
        ([make(MessageQueueTrigger, "q", keda=True), make(Connector, "q")], ""),
    ],
)
def test_a_tenant_depends_only_on_the_services_that_it_uses(seen, needed):
    assert dependencies.of_tenant(view(*seen)) == set(needed.split())


def test_the_stored_bits_keep_their_meaning():
    assert [as_bits([name]) for name in ("router", "executor", "timer", "mqtrigger-keda")] == [1, 2, 16, 1024]
    chance = random.Random(1)
    for _ in range(50):
        chosen = [name for name in ServiceName if chance.random() < 0.5]
        assert from_bits(as_bits(chosen)) == chosen


@pytest.mark.parametrize(
    ("version", "tested"), [("1.21.9", False), ("1.22.0", True), ("1.27.3", True), ("1.28.0", False), ("", False)]
)
def test_a_version_outside_the_tested_ones_is_said(version, tested):
    assert (not Install(found=True, version=version).untested) == tested


def test_a_router_that_is_a_daemon_set_is_judged_by_its_pods():
    others = [each for each in services() if each.service != "router"]

    def router(pods):
        return judge_services_once(others, pods, NOW)

    crashing = make(FissionPod, "router-x", "fission", service="router", trouble="crash", cause="crashes")
    assert router([crashing, make(FissionPod, "router-y", "fission", service="router", ready=True)]).down == []
    assert router([crashing]).outage(ServiceName.ROUTER).object == "DaemonSet/router"
    assert router(None).state(ServiceName.ROUTER) == "unknown"


def test_the_gap_between_two_pods_of_a_restart_is_no_outage():
    plane = UP
    for after, pods in ((0, [pod(deleting=NOW)]), (5, []), (6, [pod(created=NOW + 6)])):
        plane = judge_services(services(available=0), pods, plane, NOW + after)
        assert plane.down == []


def test_a_service_with_no_probe_is_not_up_between_its_crashes_and_is_missed_once_it_has_gone():
    def look(plane, after, *timer, pods=()):
        timers = [make(FissionService, "timer", "fission", service="timer", wanted=1, available=each) for each in timer]
        return judge_services([*services(), *timers], pods, plane, NOW + after)

    crashing = [make(FissionPod, "timer-x", "fission", service="timer", trouble="crash", cause="crashes")]
    plane, states = UP, []
    for after, available in ((0, 0), (10, 1), (11, 0), (40, 1), (49, 1), (50, 1)):
        plane = look(plane, after, available, pods=[] if available else crashing)
        states.append(plane.state(ServiceName.TIMER))
    assert states == ["down"] * 5 + ["up"]
    assert look(look(plane, 60), 60 + RESTART_GRACE_SECONDS).down == ["timer"]


@pytest.mark.parametrize(
    ("has_a_gap", "away", "state"), [(False, 45, "down"), (True, 45, "restarting"), (True, 91, "down")]
)
def test_an_executor_that_rolls_with_no_surge_may_be_away_for_longer(has_a_gap, away, state):
    rolling, starting = services(available=0, rolls_with_a_gap=has_a_gap), [pod(created=NOW, cause="is starting")]
    before = judge_services(rolling, starting, UP, NOW)
    assert judge_services(rolling, starting, before, NOW + away).state("executor") == state


def test_neither_of_two_consumers_hides_the_outage_of_the_other():
    def consumer(queue, ready):
        labels = {"svc": "mqtrigger", "messagequeue": queue}
        return project(FissionService, fission.deployment("fission", f"mqtrigger-{queue}", labels, ready, ready))

    plane = judge_services([*services(), consumer("kafka", 1), consumer("statestore", 0)], [], UP, NOW)
    assert plane.down == [ServiceName.STATESTORE_CONSUMER] and plane.state(ServiceName.KAFKA) == "up"
