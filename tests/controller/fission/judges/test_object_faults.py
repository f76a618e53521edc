"""Faults that objects show although Fission reports nothing about them."""

from datetime import UTC, datetime

import pytest

from controller.basics.digests import digest
from controller.findings import Fix
from controller.fission.judges.builds import judge_builders, judge_packages
from controller.fission.judges.executors import judge_executor
from controller.fission.objects import Environment, Executor, Function, Package, Reference
from controller.fission.pods import Restart
from controller.fission.traffic.executor_log import LoggedError
from controller.fission.traffic.window import Symptom
from controller.fission.workloads import Builder, Deployment, Pod, Service
from controller.kube.kinds import decode, encode, project
from controller.kube.objects import QuotaUse
from controller.specs.spec import strip_manifest
from tests.support.objects import CREATED, make, view, without

LATER = CREATED + 1000
ENVIRONMENT, PACKAGE = make(Environment, "env", poolsize=1), make(Package, "pkg", status="succeeded")
OWN = {"executor": "newdeploy", "function": "f"}
RUNNING = (make(Deployment, "d", **OWN, wanted=1, available=1, rolled_out=CREATED + 5), make(Service, "s", **OWN))


def read(kind, name, **fields):
    return project(kind, {"metadata": {"name": name, "namespace": "a", "uid": name}, **fields})


def judged(executor, *seen, **facts):
    """The state of the function f, and the findings."""
    function = make(Function, "f", executor=executor, environment=Reference("a", "env"), package=Reference("a", "pkg"))
    result = judge_executor(view(function, PACKAGE, *seen, now=LATER, **facts), Executor(executor))
    return result.details["functions"][0]["state"], result.findings


def runtime(podspec, **more):
    return read(Environment, "env", spec={"runtime": {"image": "i", "podspec": podspec, **more}})


@pytest.mark.parametrize("executor", ["poolmgr", "newdeploy"])
@pytest.mark.parametrize(
    ("podspec", "field"),
    [
        ({"containers": [{"name": "env"}, {"name": "other"}]}, "containers[1]"),
        ({"initContainers": [{"name": "env"}]}, "initContainers[0]"),
    ],
)
def test_a_runtime_container_with_no_image_is_named(executor, podspec, field):
    state, [finding] = judged(executor, runtime(podspec))
    assert (state, finding.severity, finding.reason) == ("broken", "error", "ImageMissing")
    assert finding.message.startswith(f"spec.runtime.podspec.{field} of Environment env")
    assert Fix.of(finding.fix).command == "kubectl edit -n a environment/env"


@pytest.mark.parametrize("container", [{"name": "env"}, {"name": "fetcher"}, {"name": "other", "image": "i"}])
def test_a_container_that_is_merged_or_has_an_image_is_in_order(container):
    assert runtime({"containers": [container]}).imageless is None


def test_check_sends_the_name_of_the_runtime_container_and_nothing_else_of_it():
    given = {"container": {"name": "main", "env": [{"value": "secret"}]}, "podspec": {"containers": [{"name": "main"}]}}
    sent = strip_manifest({"kind": "Environment", "metadata": {"name": "env"}, "spec": {"runtime": given}})
    assert sent["spec"]["runtime"]["container"] == {"name": "main"}
    assert project(Environment, sent).imageless is None


def test_a_missing_image_is_found_without_seeing_workloads_as_check_must():
    podspec = {"image": "i", "podspec": {"containers": [{"name": "other"}]}}
    environment = read(Environment, "env", spec={"version": 2, "runtime": podspec, "builder": podspec})
    function = make(Function, "f", environment=Reference("a", "env"), package=Reference("a", "pkg"))
    blind = view(environment, function, PACKAGE, kinds=without(Builder, Deployment, Pod, Service))
    findings = [*judge_executor(blind, Executor.POOLMGR).findings, *judge_builders(blind).findings]
    assert [(each.severity, each.reason) for each in findings] == [("error", "ImageMissing")] * 2


def test_a_missing_image_is_a_warning_while_an_earlier_deployment_serves():
    state, [finding] = judged("newdeploy", runtime({"containers": [{"name": "other"}]}), *RUNNING)
    assert (state, finding.severity, finding.reason) == ("serving", "warning", "ImageMissing")


def test_where_helm_adds_a_podspec_only_a_missing_deployment_proves_that_an_image_is_missing():
    sidecar, helm = runtime({"containers": [{"name": "other"}]}), {"install": {"with_podspec": ["executor"]}}
    assert judged("newdeploy", sidecar, *RUNNING, **helm) == ("serving", [])
    assert judged("newdeploy", sidecar, kinds=without(Deployment, Pod, Service), **helm) == ("unknown", [])
    assert [each.reason for each in judged("newdeploy", sidecar, **helm)[1]] == ["ImageMissing"]


@pytest.mark.parametrize(("name", "reason"), [("env", "ImageMissing"), ("builder", "BuilderUnavailable")])
def test_a_builder_container_with_no_image(name, reason):
    builder = {"image": "i", "podspec": {"containers": [{"name": name}]}}
    environment = read(Environment, "env", spec={"version": 2, "builder": builder})
    assert [each.reason for each in judge_builders(view(environment, now=LATER)).findings] == [reason]


@pytest.mark.parametrize(
    ("container", "advice"),
    [
        ({"name": "f"}, "Set spec.podspec.containers[0].image"),
        ({"name": "web", "image": "i"}, "Set spec.podspec.containers[0].name to f"),
    ],
)
def test_a_container_function_needs_an_image_under_its_own_name(container, advice):
    function = read(Function, "f", spec={"podspec": {"containers": [container | {"ports": [{}]}]}})
    function.executor = "container"
    [finding] = judge_executor(view(function, now=LATER), Executor.CONTAINER).findings
    assert (finding.object, Fix.of(finding.fix).advice) == ("Function/f", advice)


def status(name, started, earlier=None, ready=True):
    def stamp(seconds):
        return datetime.fromtimestamp(seconds, UTC).isoformat()

    ended = {"terminated": {"startedAt": stamp(earlier[0]), "finishedAt": stamp(earlier[1])}} if earlier else {}
    return {"name": name, "ready": ready, "state": {"running": {"startedAt": stamp(started)}}, "lastState": ended}


@pytest.mark.parametrize(
    ("statuses", "restart"),
    [
        ([status("env", 60, (10, 50)), status("fetcher", 11)], Restart(at=60, ran_for=39)),
        ([status("env", 10), status("fetcher", 11)], None),
        ([status("env", 60, (10, 50)), status("fetcher", 70, (11, 65))], None),
        ([status("env", 60, (10, 50), ready=False), status("fetcher", 11)], None),
        ([status("env", 10), status("sidecar", 60, (10, 50)), status("fetcher", 11)], None),
        ([status("f", 60, (10, 50))], None),
    ],
    ids=["restarted", "never", "fetcher too", "unready", "sidecar", "container function"],
)
def test_only_a_runtime_that_restarted_after_its_fetcher_counts(statuses, restart):
    raw = {"metadata": {"name": "p", "labels": {"environmentName": "env"}}, "status": {"containerStatuses": statuses}}
    assert decode(Pod, encode(project(Pod, raw))).restart == restart


def test_a_deployment_keeps_when_its_rollout_ended():
    done = {"type": "Progressing", "reason": "NewReplicaSetAvailable", "lastUpdateTime": "1970-01-01T00:01:00Z"}
    raw = {"metadata": {"name": "d", "labels": {"executorType": "newdeploy"}}, "status": {"conditions": [done]}}
    assert project(Deployment, raw).rolled_out == 60


@pytest.mark.parametrize(
    ("restart", "others", "verdict"),
    [
        (Restart(CREATED + 9, 3), [], ("broken", "error")),
        (Restart(CREATED + 3, 1), [], ("serving", "warning")),  # The rollout ended after the restart.
        (Restart(CREATED + 9, 3), [make(Pod, "sound", **OWN, ready=True)], ("serving", "warning")),
    ],
)
def test_a_restarted_newdeploy_runtime(restart, others, verdict):
    pod = make(Pod, "p", **OWN, ready=True, restart=restart)
    state, [finding] = judged("newdeploy", ENVIRONMENT, *RUNNING, pod, *others)
    assert (state, finding.severity) == verdict
    assert finding.reason == "RuntimeRestarted"
    assert Fix.of(finding.fix).command == "kubectl delete pods -n a p --ignore-not-found"


@pytest.mark.parametrize(("ran_for", "state"), [(3, "serving"), (500, "broken")])
def test_a_pod_from_after_the_rollout_was_specialised_if_it_ran_long(ran_for, state):
    pod = make(Pod, "p", **OWN, ready=True, created=CREATED + 100, restart=Restart(LATER, ran_for))
    assert judged("newdeploy", ENVIRONMENT, *RUNNING, pod)[0] == state


@pytest.mark.parametrize(("seconds_later", "state"), [(-60, "broken"), (15, "broken"), (45, "serving")])
def test_a_request_that_succeeds_after_the_restart_shows_that_the_runtime_reloaded(seconds_later, state):
    pod = make(Pod, "p", **OWN, ready=True, restart=Restart(LATER, 500))
    assert judged("newdeploy", ENVIRONMENT, *RUNNING, pod, succeeded_at={"f": LATER + seconds_later})[0] == state


def test_a_python_runtime_loads_its_function_again():
    pod = make(Pod, "p", **OWN, ready=True, restart=Restart(LATER, 500))
    python = make(Environment, "env", image="ghcr.io/fission/python-env")
    assert judged("newdeploy", python, *RUNNING, pod) == ("serving", [])


def test_a_restarted_pooled_runtime_is_a_warning():
    pod = make(Pod, "p", executor="poolmgr", function="f", ready=True, specialised=True, restart=Restart(LATER, 500))
    state, [finding] = judged("poolmgr", ENVIRONMENT, pod)
    assert (state, finding.severity, finding.reason) == ("serving", "warning", "RuntimeRestarted")


def test_a_pool_that_is_gone_comes_back_with_the_executor():
    _, [finding] = judged("poolmgr", ENVIRONMENT)
    assert Fix.of(finding.fix).command == "kubectl rollout restart -n fission deployment/executor"


@pytest.mark.parametrize(("executor", "title"), [("poolmgr", "Environment/env"), ("newdeploy", "Function/f")])
def test_a_missing_deployment_quotes_the_executor_and_restarts_nothing(executor, title):
    _, [finding] = judged(executor, ENVIRONMENT, executor_errors={title: LoggedError("it is invalid", CREATED)})
    assert finding.message.endswith("no Deployment for it. Its executor says: it is invalid.")
    assert Fix.of(finding.fix).command == f"kubectl edit -n a {title.lower()}"
    _, [finding] = judged(executor, ENVIRONMENT, executor_errors={title: LoggedError("of a namesake", CREATED - 1)})
    assert "namesake" not in finding.message


def quota(hard, used, **spec):
    return read(QuotaUse, "q", spec=spec, status={"hard": hard, "used": used})


@pytest.mark.parametrize(
    ("full", "is_reported"),
    [
        (quota({"pods": "1"}, {"pods": "1"}), True),
        (quota({"limits.memory": "1Gi"}, {"limits.memory": "1024Mi"}), True),
        (quota({"pods": "2"}, {"pods": "1"}), False),
        (quota({"pods": "1"}, {}), False),
        (quota({"services.loadbalancers": "0"}, {"services.loadbalancers": "0"}), False),
        (quota({"pods": "0"}, {"pods": "0"}, scopes=["BestEffort"]), False),
    ],
)
def test_a_quota_with_no_room_for_a_pod_is_a_warning_while_the_function_serves(full, is_reported):
    state, findings = judged("newdeploy", ENVIRONMENT, *RUNNING, full)
    expected = [("warning", "QuotaFull", "ResourceQuota/q")] if is_reported else []
    assert (state, [(each.severity, each.reason, each.object) for each in findings]) == ("serving", expected)


def test_a_pool_that_a_quota_keeps_empty_is_one_warning():
    failure = 'pods "p" is forbidden: exceeded quota: q, requested: pods=1'
    pool = make(Deployment, "d", executor="poolmgr", environment="env", wanted=1, failure=failure)
    pod = make(Pod, "p", executor="poolmgr", function="f", ready=True, specialised=True)
    state, [finding] = judged("poolmgr", ENVIRONMENT, pool, pod, quota({"pods": "1"}, {"pods": "1"}))
    assert (state, finding.severity, finding.reason) == ("serving", "warning", "PoolUnavailable")
    assert "exceeded quota: q" in finding.message


@pytest.mark.parametrize("used", ["1", "900m"])
def test_a_quota_that_keeps_a_pool_from_filling_is_reported_while_every_request_is_still_served(used):
    failure = 'pods "p" is forbidden: exceeded quota: q, requested: cpu=200m'
    owned = {"executor": "poolmgr", "environment": "env"}
    pool, warm = (
        make(Deployment, "d", **owned, wanted=3, available=1, failure=failure),
        make(Pod, "w", **owned, ready=True),
    )
    pod = make(Pod, "p", executor="poolmgr", function="f", ready=True, specialised=True)
    _, findings = judged("poolmgr", ENVIRONMENT, pool, warm, pod, quota({"cpu": "1"}, {"cpu": used}))
    assert [each.reason for each in findings] == ["QuotaFull"]


@pytest.mark.parametrize(("ignores", "reason"), [([], "PoolUnavailable"), (["poolunavailable"], "RequestsFailing")])
def test_a_finding_that_is_ignored_explains_no_failing_request(ignores, reason):
    environment = make(Environment, "env", poolsize=0, ignores=ignores)
    symptom = Symptom("RequestsFailing", "error", digest([(each, 0) for each in ("f", "pkg", "env")], 8), status=500)
    assert judged("poolmgr", environment, symptoms={"f": symptom})[1][0].reason == reason


RESET = """kubectl patch -n a package/p --subresource status --type merge -p '{"status":{"buildstatus":"none"}}'"""


@pytest.mark.parametrize(
    ("archive", "builder", "reason", "command"),
    [
        ("deployment", False, "PackageBuildFailed", RESET),
        ("neither", True, "PackageBuildFailed", "kubectl edit -n a package/p"),
        ("source", False, "PackageBuildFailed", "kubectl edit -n a environment/env"),
        ("source", True, "PackageBuildFailed", "fission package rebuild --name p --namespace a"),
    ],
)
def test_a_rebuild_is_advised_only_where_it_can_work(archive, builder, reason, command):
    log = "Both source and deployment are empty" if archive == "neither" else "exit status 1"
    spec = {"environment": {"name": "env", "namespace": "a"}, archive: {"literal": "eA=="}}
    package = read(Package, "p", spec=spec, status={"buildstatus": "failed", "buildlog": log})
    [finding] = judge_packages(view(make(Environment, "env", builder=builder), package)).findings
    assert (finding.reason, Fix.of(finding.fix).command) == (reason, command)
