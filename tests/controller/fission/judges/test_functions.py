import pytest

from controller.fission.judges.executors import judge_executor
from controller.fission.objects import Environment, Executor, FissionTenant, Function, Package, Reference
from controller.fission.workloads import Deployment, Pod, Service
from controller.kube.objects import Condition, ServiceAccount
from controller.sandbox import fission
from tests.support.objects import CREATED, from_manifest, make, view, without

LATER = CREATED + 1000
ENVIRONMENT, PACKAGE = make(Environment, "env", poolsize=1), make(Package, "pkg", status="succeeded")
POOL = {"executor": "poolmgr", "environment": "env"}
OWN = {"executor": "newdeploy", "function": "f"}


def function(executor="poolmgr", **fields):
    usual = {"environment": Reference("a", "env"), "package": Reference("a", "pkg")}
    return make(Function, "f", executor=executor, **usual | fields)


def judged(*seen, executor=Executor.POOLMGR, now=LATER, **fields):
    """The function's state, and each finding as its reason and object."""
    result = judge_executor(view(*seen, now=now, **fields), executor)
    states = [row["state"] for row in (result.details or {}).get("functions", ())]
    return *states, *(f"{finding.reason} {finding.object}" for finding in result.findings)


@pytest.mark.parametrize(
    ("workloads", "verdict"),
    [
        ([make(Pod, "p", **POOL, ready=True)], ("idle",)),
        ([make(Pod, "p", **POOL, ready=True, specialised=True, function="f")], ("serving",)),
        ([make(Deployment, "d", **POOL, since=LATER - 1)], ("starting",)),
        ([make(Deployment, "d", **POOL, since=CREATED)], ("broken", "PoolUnavailable Environment/env")),
        (
            [make(Deployment, "d", **POOL, since=LATER, failure="No quota.")],
            ("broken", "PoolUnavailable Environment/env"),
        ),
        ([], ("broken", "PoolUnavailable Environment/env")),
        # The pool of an earlier Environment of the same name.
        (
            [make(Deployment, "d", executor="poolmgr", environment="old", available=1)],
            ("broken", "PoolUnavailable Environment/env", "OrphanWorkload Deployment/d"),
        ),
    ],
)
def test_a_pooled_function_is_judged_by_its_pool(workloads, verdict):
    assert judged(function(), ENVIRONMENT, PACKAGE, *workloads) == verdict


@pytest.mark.parametrize(
    ("min_scale", "rollout", "has_service", "verdict"),
    [
        (0, {"wanted": 0}, True, ("idle",)),
        (1, {"wanted": 1, "available": 1}, True, ("serving",)),
        (2, {"wanted": 2, "available": 1}, True, ("serving", "WorkloadUnavailable Function/f")),
        (2, {"wanted": 2, "available": 1, "since": LATER}, True, ("serving",)),
        (1, {"wanted": 1}, True, ("broken", "WorkloadUnavailable Function/f")),
        (1, {"wanted": 1, "available": 1}, False, ("broken", "WorkloadUnavailable Function/f")),
    ],
)
def test_a_function_with_its_own_deployment(min_scale, rollout, has_service, verdict):
    workloads = [make(Deployment, "d", **OWN, **rollout), *([make(Service, "s", **OWN)] if has_service else [])]
    seen = (function("newdeploy", min_scale=min_scale), ENVIRONMENT, PACKAGE, *workloads)
    assert judged(*seen, executor=Executor.NEWDEPLOY) == verdict


def test_missing_references_are_both_named_and_a_build_comes_before_the_pool():
    assert judged(function()) == ("broken", "EnvironmentNotFound Function/f", "PackageNotFound Function/f")
    building = make(Package, "pkg", status="running", environment=Reference("a", "env"))
    assert judged(function(), make(Environment, "env", builder=True, created=LATER), building) == ("starting",)
    assert judged(function(), ENVIRONMENT, building) == ("broken",)  # That one has no builder.
    assert judged(function(), ENVIRONMENT, make(Package, "pkg", status="failed")) == ("broken",)


@pytest.mark.parametrize("strategy", [{"MinScale": "two"}, {"ExecutorType": "magic"}, "fast"])
def test_an_object_that_does_not_fit_is_a_finding_on_that_object(strategy):
    odd = fission.function("a", "odd", "env", "pkg")
    odd["spec"]["InvokeStrategy"]["ExecutionStrategy"] = strategy
    seen = (function(), from_manifest(odd), ENVIRONMENT, PACKAGE, make(Pod, "p", **POOL, ready=True))
    assert judged(*seen) == ("idle", "broken", "InvalidObject Function/odd")


def test_a_missing_workload_is_not_the_fault_of_a_tenant_that_fission_does_not_serve():
    assert judged(function(), ENVIRONMENT, PACKAGE, install={"listed": []}) == ("unknown",)


@pytest.mark.parametrize("unreadable", [Environment, Package, Deployment, Service])
def test_rule_18_a_kind_that_cannot_be_read_gives_neither_green_nor_blame(unreadable):
    needed = (ENVIRONMENT, PACKAGE, make(Deployment, "d", **OWN, wanted=1, available=1), make(Service, "s", **OWN))
    seen = [each for each in needed if not isinstance(each, unreadable)]
    kinds = without(unreadable)
    assert judged(function("newdeploy"), *seen, executor=Executor.NEWDEPLOY, kinds=kinds) == ("unknown",)


def test_a_pool_is_no_orphan_just_because_environments_cannot_be_read():
    assert judged(make(Deployment, "d", **POOL), kinds=without(Environment)) == ()


@pytest.mark.parametrize(
    ("pod_created", "now", "stale"),
    [(CREATED - 1, CREATED, True), (CREATED, CREATED, False), (CREATED - 1, CREATED + 3600, False)],
)
def test_a_pod_older_than_its_account_is_reported_until_its_token_is_renewed(pod_created, now, stale):
    pod = make(Pod, "p", **POOL, ready=True, account="fission-fetcher", created=pod_created)
    verdict = judged(function(), ENVIRONMENT, PACKAGE, pod, make(ServiceAccount, "fission-fetcher"), now=now)
    assert verdict == (("broken", "StaleToken ServiceAccount/fission-fetcher") if stale else ("idle",))


def test_a_pool_from_before_the_tenants_key_looks_ready_and_is_not():
    tenant = make(FissionTenant, "a", conditions=[Condition("AuthKeyProvisioned", "True", "", "")])
    seen = (function(), ENVIRONMENT, PACKAGE, make(Deployment, "d", **POOL, available=1, unkeyed=True))
    assert judged(*seen, install={"mode": "dynamic"}) == ("idle",)
    assert judged(*seen, tenant, install={"mode": "dynamic"}) == ("broken", "PoolUnavailable Environment/env")


def test_another_tenants_pool_is_not_described():
    theirs = (make(Environment, "env", "b", poolsize=1), make(Deployment, "secret-name", "b", **POOL))
    seen = view(function(environment=Reference("b", "env")), PACKAGE, *theirs, now=LATER)
    [finding] = judge_executor(seen, Executor.POOLMGR).findings
    assert finding.reason == "PoolUnavailable" and "secret-name" not in str(finding)


@pytest.mark.parametrize(
    ("executor", "package_in", "refused"), [("poolmgr", "a", True), ("poolmgr", "b", False), ("newdeploy", "b", True)]
)
def test_on_1_22_a_pod_can_read_only_the_packages_of_the_namespace_that_it_runs_in(executor, package_in, refused):
    theirs = (make(Environment, "env", "b", poolsize=1), make(Package, "pkg", "b", status="succeeded"))
    ours = function(executor, environment=Reference("b", "env"), package=Reference(package_in, "pkg"))
    found = judged(ours, PACKAGE, *theirs, executor=Executor(executor), now=CREATED, install={"version": "1.22.0"})
    assert ("InvalidReference Function/f" in found) == refused


def test_a_pooled_functions_own_pod_that_was_killed_is_named_although_the_pool_is_warm():
    killed = make(Pod, "p", **POOL, function="f", specialised=True, trouble="memory", cause="was OOMKilled")
    seen = (function(), ENVIRONMENT, PACKAGE, make(Deployment, "d", **POOL, available=1), killed)
    assert judged(*seen) == ("idle", "WorkloadUnavailable Function/f")


@pytest.mark.parametrize(
    ("level", "install", "workloads", "warns"),
    [
        ("restricted", {}, [], True),
        ("baseline", {}, [], False),
        ("restricted", {"with_podspec": ["executor"]}, [], False),
        ("restricted", {}, [make(Deployment, "d", **POOL, available=1)], False),
    ],
)
def test_the_level_restricted_is_a_warning_before_the_first_pod_is_refused(level, install, workloads, warns):
    said = judged(ENVIRONMENT, *workloads, labels={"pod-security.kubernetes.io/enforce": level}, install=install)
    assert said == ("PodSecurityTooStrict Namespace/a",) * warns
