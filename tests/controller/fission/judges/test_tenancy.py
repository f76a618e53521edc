import pytest

from controller.config import Config, Mode
from controller.fission.judges.tenancy import judge_tenancy
from controller.fission.judges.termination import judge_termination
from controller.fission.objects import FissionTenant
from controller.kube.objects import Condition, KubeNamespace
from tests.support.objects import CREATED, make, view


def judged(mode, *tenants, found=True, **fields):
    seen = view(*tenants, install={"mode": mode, "listed": [], "found": found}, **fields)
    return seen.served, *(f"{each.severity} {each.reason}" for each in judge_tenancy(seen, tenants).findings)


@pytest.mark.parametrize(
    ("mode", "labels", "verdict"),
    [
        ("static", {"fission.io/managed": "true"}, ("no", "error NotServed")),
        ("label", {"fission.io/managed": "true"}, ("yes",)),
        ("label", {}, ("no", "error NotServed")),
        ("dynamic", {}, ("no", "error NotServed")),
        ("cluster", {}, ("no", "warning TenantNotReady")),
        ("cluster", {"fission.io/enabled": "false"}, ("no", "error NotServed")),
    ],
)
def test_an_unlisted_namespace_with_no_tenant(mode, labels, verdict):
    assert judged(mode, labels=labels) == verdict


@pytest.mark.parametrize(
    ("ready", "age", "verdict"),
    [
        ("True", 0, ("yes",)),
        ("False", 0, ("no", "error NotServed")),
        ("Unknown", 119, ("no", "warning TenantNotReady")),
        ("Unknown", 120, ("no", "error NotServed")),
    ],
)
def test_a_tenant_is_served_once_fission_marks_it_ready(ready, age, verdict):
    tenant = make(FissionTenant, "a", conditions=[Condition("Ready", ready, "Why", "Because.")])
    assert judged("dynamic", tenant, now=CREATED + age) == verdict


def test_with_no_fission_nothing_is_known():
    assert judged("", found=False) == ("unknown", "warning FissionNotInstalled")


def test_a_deletion_is_blocked_only_when_something_says_so_and_fissions_finalizer_gets_a_command():
    assert judge_termination(make(KubeNamespace, "a", deleting=1)) is None
    other, fissions = (
        judge_termination(make(KubeNamespace, "a", deleting=1, blockers=[f"Finalizers remain: {name}"]))
        for name in ("example.com/x", "fission.io/function-cleanup")
    )
    assert other.fix.command.startswith("kubectl api-resources") and other.fix.command.endswith("-n a")
    assert fissions.fix.command.startswith("kubectl get functions")


def test_a_fork_that_is_only_guessed_is_unchecked():
    def unchecked(config):
        seen = view(labels={"fission.io/managed": "true"}, config=config, install={"mode": "label", "listed": []})
        return [each.what for each in judge_tenancy(seen, []).unchecked]

    assert (unchecked(Config()), unchecked(Config(fission_mode=Mode.LABEL))) == (["Fission's mode"], [])


@pytest.mark.parametrize(
    ("name", "ours", "reasons"),
    [("default", "", ["RemapMismatch"]), ("default", "other", ["RemapMismatch"]), ("default", "fn", []), ("a", "", [])],
)
def test_default_is_broken_where_fission_runs_its_pods_elsewhere_than_nsdash_expects(name, ours, reasons):
    seen = view(name=name, config=Config(function_namespace=ours), install={"function_namespace": "fn"})
    assert [each.reason for each in judge_tenancy(seen, []).findings] == reasons


@pytest.mark.parametrize("finalizer", ["fission.io/state-cleanup", "fission.io/workflow-gc"])
def test_the_advice_for_a_stuck_deletion_never_skips_the_deletion_of_stored_data(finalizer):
    def command(*finalizers):
        blockers = [f"Some content has finalizers remaining: {', '.join(finalizers)}"]
        return judge_termination(make(KubeNamespace, "a", deleting=1, blockers=blockers)).fix.command

    assert "patch" in command("fission.io/function-cleanup")
    assert "patch" not in command("fission.io/function-cleanup", finalizer)
