import pytest

from controller.components.accounts import needed_access
from controller.fission.judges.archives import judge_archives
from controller.fission.judges.builds import STUCK_AFTER, judge_builders, judge_packages
from controller.fission.objects import Environment, Package, Reference
from controller.fission.workloads import Builder, BuilderPod
from tests.support.objects import CREATED, make, view

ENVIRONMENT = make(Environment, "env", builder=True, resource_version="2")
STORED = make(Package, "p", urls=["http://storagesvc.fission/v1/archive?id=x"])


def reasons(result):
    return [finding.reason for finding in result.findings]


@pytest.mark.parametrize(("age", "found"), [(1, []), (4, ["BuilderUnavailable"])])
def test_fission_gets_a_moment_to_create_a_deployment(age, found):
    result = judge_builders(view(ENVIRONMENT, now=CREATED + age))
    assert (reasons(result), bool(result.recheck_in)) == (found, not found)


@pytest.mark.parametrize(("version", "found"), [("2", []), ("1", ["BuilderUnavailable"])])
def test_only_the_builder_of_the_present_version_counts(version, found):
    builder = make(Builder, "b", environment="env", resource_version=version, available=1)
    assert reasons(judge_builders(view(ENVIRONMENT, builder, now=CREATED + 9))) == found


def test_a_stale_token_is_reported_already_by_the_round_that_creates_the_account_again():
    result = judge_builders(view(make(BuilderPod, "pod", account="fission-builder"), now=CREATED + 5))
    assert (reasons(result), result.recheck_in) == (["StaleToken"], pytest.approx(3600.1))


@pytest.mark.parametrize(
    ("status", "environment", "age", "found"),
    [
        ("succeeded", "gone", STUCK_AFTER, []),
        ("failed", "env", 0, ["PackageBuildFailed"]),
        ("pending", "gone", 0, ["EnvironmentNotFound"]),
        ("running", "env", STUCK_AFTER - 1, []),
        ("running", "env", STUCK_AFTER, ["BuildStuck"]),
    ],
)
def test_a_build(status, environment, age, found):
    package = make(Package, "p", status=status, environment=Reference("a", environment))
    builder = make(Builder, "b", environment="env", resource_version="2", available=1)
    assert reasons(judge_packages(view(ENVIRONMENT, builder, package, now=CREATED + age))) == found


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
    findings = judge_archives(view(STORED, install={"mode": mode, "pruner_knows": pruner_knows})).findings
    assert [finding.severity for finding in findings] == severities


def test_a_lost_archive_and_a_silent_storagesvc():
    assert reasons(judge_archives(view(STORED, missing_archives=frozenset("x")))) == ["ArchiveMissing"]
    assert reasons(judge_archives(view(STORED, archives_problem="No answer."))) == ["ArchivesUnchecked"]
    assert reasons(judge_archives(view(archives_problem="No answer."))) == []


def test_the_right_to_read_its_account_is_proved_only_where_a_package_is_an_image():
    plain, image = (set(needed_access(view(make(Package, "p", oci=oci)))) for oci in (False, True))
    assert len(plain) == 8
    assert [str(access) for access in image - plain] == ["fission-fetcher may not get serviceaccounts in a"]


@pytest.mark.parametrize(("status", "again"), [("pending", False), ("running", True)])
def test_a_build_with_no_builder_is_an_error_at_once_and_a_running_one_must_be_started_again(status, again):
    package = make(Package, "p", status=status, environment=Reference("a", "env"))
    [finding] = judge_packages(view(make(Environment, "env"), package)).findings
    assert (finding.severity, finding.reason, "buildstatus" in finding.fix.advice) == ("error", "NoBuilder", again)
