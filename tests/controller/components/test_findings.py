"""Verdicts that depend on time or on one field, from snapshots made by hand."""

import pytest

from controller.components import Snapshot, tenancy
from controller.components.accounts import needed_access
from controller.components.buildermgr import Environments
from controller.components.executor import PoolManager
from controller.components.storagesvc import Storage
from controller.config import Config
from controller.fission.install import Install

CREATED = 1000


def snapshot(*objects, now=CREATED, **install):
    filed = {}
    for each in ({"kind": "Namespace", "name": "a", "labels": {}}, *objects):
        filed.setdefault(each["kind"], {})[each["name"]] = {"namespace": "a", "created": CREATED} | each
    return Snapshot(
        "a", "", Config(), now, {"a": filed}, install=Install(**{"found": True, "mode": "dynamic"} | install)
    )


@pytest.mark.parametrize(("age", "said"), [(119, ("warning", "TenantNotReady")), (120, ("error", "NotServed"))])
def test_a_tenant_that_fission_never_marks_ready_becomes_an_error(age, said):
    seen = snapshot({"kind": "FissionTenant", "name": "a", "conditions": []}, now=CREATED + age)
    finding = tenancy.judge(seen, seen.all("FissionTenant"))
    assert (seen.served, finding.severity, finding.reason) == ("no", *said)


@pytest.mark.parametrize(
    ("pod_created", "now", "stale"),
    [(CREATED - 1, CREATED, True), (CREATED, CREATED, False), (CREATED - 1, CREATED + 3600, False)],
)
def test_a_pod_older_than_its_account_is_reported_until_its_token_is_renewed(pod_created, now, stale):
    pod = {"name": "pod", "created": pod_created, "environment": "", "function": "", "tenant": ""}
    seen = snapshot(
        *({"kind": "ServiceAccount", "name": f"fission-{account}"} for account in ("fetcher", "builder")),
        pod | {"kind": "Pod", "account": "fission-fetcher", "executor": "poolmgr", "specialised": False},
        pod | {"kind": "BuilderPod", "account": "fission-builder"},
        now=now,
    )
    for result in (PoolManager().judge(seen), Environments().judge(seen)):
        assert [finding.reason for finding in result.findings] == ["StaleToken"] * stale
        assert result.recheck_in == (pytest.approx(3600.1) if stale else None)


@pytest.mark.parametrize(("age", "reasons"), [(1, []), (4, ["BuilderUnavailable"])])
def test_fission_gets_a_moment_to_create_a_deployment(age, reasons):
    environment = {"kind": "Environment", "name": "e", "builder": True, "resourceVersion": "1"}
    result = Environments().judge(snapshot(environment, now=CREATED + age, listed=["a"]))
    assert ([finding.reason for finding in result.findings], bool(result.recheck_in)) == (reasons, not reasons)


def test_a_stale_token_is_reported_already_by_the_round_that_creates_the_account_again():
    pod = {"kind": "BuilderPod", "name": "pod", "account": "fission-builder"}
    assert [finding.reason for finding in Environments().judge(snapshot(pod, now=CREATED + 5)).findings] == [
        "StaleToken"
    ]


@pytest.mark.parametrize(
    ("mode", "pruner_knows", "severities"),
    [
        ("dynamic", ["default"], ["error"]),
        ("label", ["default"], ["warning"]),
        ("dynamic", ["a"], []),
        ("dynamic", None, []),
    ],
)
def test_an_archive_is_at_risk_where_a_pruner_runs_and_does_not_know_the_namespace(mode, pruner_knows, severities):
    package = {"kind": "Package", "name": "p", "urls": ["http://storagesvc.fission/v1/archive?id=x"]}
    findings = Storage().judge(snapshot(package, mode=mode, pruner_knows=pruner_knows)).findings
    assert [finding.severity for finding in findings] == severities


def test_the_right_to_read_its_account_is_proved_only_where_a_package_is_an_image():
    plain, image = (set(needed_access(snapshot({"kind": "Package", "name": "p", "oci": oci}))) for oci in (False, True))
    assert len(plain) == 8
    assert [str(access) for access in image - plain] == ["fission-fetcher may not get serviceaccounts in a"]
