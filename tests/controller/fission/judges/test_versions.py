"""Versions and aliases. The lab's `alias-*` scenarios confirm the main cases on running Fission."""

import pytest
from msgspec.structs import replace

from controller.fission.control_plane import ControlPlane, ServiceHealth
from controller.fission.judges import dependencies
from controller.fission.judges.builds import judge_packages
from controller.fission.judges.executors import judge_executor
from controller.fission.judges.traffic import revision_of
from controller.fission.judges.triggers import judge_trigger, judge_triggers
from controller.fission.objects import Environment, Function, HTTPTrigger, Package, Reference
from controller.fission.traffic.window import Symptom
from controller.fission.triggers import CanaryConfig, TimeTrigger
from controller.fission.versions import FunctionAlias, FunctionVersion
from controller.fission.workloads import Deployment, Service
from controller.sandbox import fission
from tests.support.objects import CREATED, from_manifest, make, view, without

LATER = CREATED + 1000
PRESENT = make(
    Function, "f", executor="newdeploy", min_scale=1, environment=Reference("a", "env"), package=Reference("a", "next")
)
BASICS = [make(Environment, "env"), make(Package, "next", status="none"), make(Package, "f-v1-pkg", status="none")]
ALIAS = make(FunctionAlias, "prod", function="f", versions=["f-v1"])
TO_ALIAS = make(HTTPTrigger, "pinned", functions=["f"], alias="prod")
TO_PRESENT = make(TimeTrigger, "plain", function="f")


def version(name="f-v1", function="f", **spec):
    snapshot = fission.function("a", function, "env", "f-v1-pkg", "newdeploy", 1)["spec"] | spec
    manifest = fission.manifest("fission.io/v1", "FunctionVersion", name, "a")
    return from_manifest(manifest | {"spec": {"functionName": function, "snapshot": snapshot}})


def workload(of, available):
    owners = {"executor": "newdeploy", "function": "f", "version": of}
    name = of or "present"
    return [
        make(Deployment, name, **owners, wanted=1, available=available, since=CREATED),
        make(Service, name, **owners),
    ]


def judged(*seen):
    result = judge_executor(view(PRESENT, *BASICS, *seen, now=LATER), "newdeploy")
    return result.details["functions"][0]["state"], *(f"{each.severity} {each.object}" for each in result.findings)


@pytest.mark.parametrize(
    ("present", "pinned", "callers", "verdict"),
    [
        (1, 1, [ALIAS, TO_ALIAS], ("serving",)),
        (1, 0, [ALIAS, TO_ALIAS], ("broken", "error FunctionVersion/f-v1")),
        (1, 0, [make(TimeTrigger, "t", function="f", version="f-v1")], ("broken", "error FunctionVersion/f-v1")),
        (1, 0, [TO_PRESENT], ("serving",)),  # Nothing pins the version.
        (1, 0, [ALIAS, TO_PRESENT], ("serving", "warning FunctionVersion/f-v1")),  # Nothing names the alias.
        (0, 1, [ALIAS, TO_ALIAS], ("serving", "warning Function/f")),
        (0, 1, [ALIAS, TO_ALIAS, TO_PRESENT], ("broken", "error Function/f")),
        (0, 1, [], ("broken", "error Function/f")),
    ],
)
def test_each_spec_that_is_invoked_is_judged_by_its_own_pods(present, pinned, callers, verdict):
    assert judged(version(), *workload("", present), *workload("f-v1", pinned), *callers) == verdict


def test_the_secondary_version_of_an_alias_counts_too():
    alias = make(FunctionAlias, "prod", function="f", versions=["f-v1", "f-v2"])
    running = [*workload("", 1), *workload("f-v1", 1), *workload("f-v2", 0)]
    assert judged(version(), version("f-v2"), alias, TO_ALIAS, *running) == ("broken", "error FunctionVersion/f-v2")


def test_a_version_that_was_never_requested_has_no_deployment_and_is_idle():
    assert judged(version(), ALIAS, TO_ALIAS, *workload("", 1)) == ("idle",)


def test_no_advice_is_to_edit_a_version():
    seen = view(PRESENT, *BASICS, version(secrets=[{"name": "gone", "namespace": "a"}]), ALIAS, *workload("", 1))
    [finding] = judge_executor(seen, "newdeploy").findings
    assert (finding.reason, finding.fix.command) == ("SecretNotFound", "kubectl edit -n a functionalias/prod")


@pytest.mark.parametrize(
    ("callers", "severity"),
    [([ALIAS, TO_ALIAS], "warning"), ([ALIAS, TO_ALIAS, TO_PRESENT], "error"), ([ALIAS], "error")],
)
def test_a_failed_build_is_an_error_only_if_the_spec_that_needs_it_is_invoked(callers, severity):
    seen = view(PRESENT, *BASICS, make(Package, "next", status="failed"), version(), *callers)
    assert [each.severity for each in judge_packages(seen).findings] == [severity]


def test_what_requests_showed_ends_when_the_alias_moves_and_not_when_the_draft_changes():
    def revision(function, alias):
        return revision_of(view(function, version(), version("f-v2"), alias, TO_ALIAS), function)

    moved, edited = make(FunctionAlias, "prod", function="f", versions=["f-v2"]), replace(PRESENT, spec_generation=9)
    assert revision(PRESENT, moved) != revision(PRESENT, ALIAS) == revision(edited, ALIAS)


def with_failing_requests(*seen):
    seen = (PRESENT, *BASICS, *workload("", 1), *seen)
    symptom = Symptom("RequestsFailing", "error", revision_of(view(*seen), PRESENT), status=504, times_out=True)
    return judge_executor(view(*seen, now=LATER, symptoms={"f": symptom}), "newdeploy").findings


def test_failing_requests_are_held_against_the_version_that_gets_them():
    [finding] = with_failing_requests(version(functionTimeout=2), ALIAS, TO_ALIAS, *workload("f-v1", 1))
    assert finding.object == "Function/f" and "after 2 s" in finding.message
    assert finding.fix.command == "kubectl edit -n a functionalias/prod"


def test_a_broken_version_that_gets_no_requests_hides_no_failing_ones():
    findings = with_failing_requests(version(), ALIAS, TO_PRESENT, *workload("f-v1", 0))
    assert [each.reason for each in findings if each.severity == "error"] == ["RequestsFailing"]


def test_the_state_and_the_destinations_of_a_pinned_version_are_judged():
    spec = {"state": {}, "invocation": {"onSuccess": {"function": {"name": "none"}}}}
    plane = ControlPlane({"router": ServiceHealth("up", "router")})
    seen = view(PRESENT, *BASICS, version(**spec), ALIAS, TO_ALIAS, *workload("", 1), control_plane=plane)
    assert {each.reason for each in judge_executor(seen, "newdeploy").findings} == {
        "FeatureDisabled",
        "FunctionNotFound",
    }
    assert "statesvc" in dependencies.of_tenant(seen)


@pytest.mark.parametrize(
    ("names", "unreadable", "reason"),
    [
        ({"alias": "prod"}, (), None),
        ({"alias": "prd"}, (), "VersionNotFound"),
        ({"alias": "prd"}, (FunctionAlias,), None),
        ({"version": "f-v9"}, (), "VersionNotFound"),
        ({"version": "g-v1"}, (), "VersionNotFound"),
        ({"version": "f-v9"}, (FunctionVersion,), None),
    ],
)
def test_an_event_trigger_needs_the_alias_or_version_that_it_names(names, unreadable, reason):
    trigger = make(TimeTrigger, "t", function="f", **names)
    seen = view(PRESENT, version(), version("g-v1", "g"), ALIAS, trigger, kinds=without(*unreadable))
    finding = judge_trigger(seen, trigger).finding
    assert (finding and finding.reason) == reason


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("f-v1", "f-v2", None),
        ("f-v2", "f-v1", None),  # Its last step has just moved the alias.
        ("f-v1", "f-v9", "VersionNotFound"),
        ("f-v2", "f-v3", "TriggerNotReady"),
    ],
)
def test_a_canary_over_an_alias_names_versions(old, new, reason):
    canary = make(CanaryConfig, "c", trigger="pinned", old_function=old, new_function=new, increment=10, interval="1m")
    result = judge_triggers(view(PRESENT, *map(version, ("f-v1", "f-v2", "f-v3")), ALIAS, TO_ALIAS, canary))
    assert [each.reason for each in result.findings] == ([reason] if reason else [])
    assert result.details["triggers"][0]["function"] == "f"
