"""What nsdash has not met is listed as unchecked. It is never green, and never fatal."""

import pytest
import yaml

from controller.config import Config
from controller.fission.control_plane import ControlPlane
from controller.fission.install import detect
from controller.fission.judges.executors import judge_executor
from controller.fission.judges.services import judge_services
from controller.fission.kinds import TENANT_KINDS, UnknownDefinition
from controller.fission.workloads import FissionService
from controller.kube.kinds import project
from controller.sandbox import fission
from controller.specs import files, prediction
from controller.specs.parsing import Unreadable
from tests.support.objects import CREATED, from_manifest, view

CHART = {"chart": "fission-all-1.27.0"}


def service(name, ready=1, **labels):
    return project(FissionService, fission.deployment("fission", name, {"svc": name} | labels, ready, ready))


@pytest.mark.parametrize("kind", TENANT_KINDS, ids=lambda each: each.kind.name)
@pytest.mark.parametrize(
    ("status", "observed", "is_quoted"), [("False", 2, True), ("True", 2, False), ("False", 1, False)]
)
def test_a_false_condition_of_an_unknown_type_is_quoted(kind, status, observed, is_quoted):
    manifest = fission.manifest("fission.io/v1", kind.kind.api_kind, "x", "a")
    manifest["metadata"]["generation"] = 2
    condition = {
        "type": "Signed",
        "status": status,
        "reason": "NoKey",
        "message": "no key",
        "observedGeneration": observed,
    }
    result = judge_executor(view(from_manifest(manifest | {"status": {"conditions": [condition]}})), "poolmgr")
    quote = f"{kind.kind.api_kind}/x has Signed=False (NoKey: no key)."
    assert any(quote in each.message for each in result.unchecked) == is_quoted


@pytest.mark.parametrize(
    ("name", "is_kept"),
    [
        ("workflowruns.fission.io", True),
        ("jobs.batch.fission.io", True),
        ("functions.fission.io", False),
        ("a.keda.sh", False),
    ],
)
def test_only_crds_of_fission_that_have_no_type_are_kept(name, is_kept):
    assert bool(project(UnknownDefinition, {"metadata": {"name": name}})) == is_kept


def test_an_unknown_kind_is_listed():
    install = detect(Config(), [service("executor", **CHART)], (), lambda: False, ["sagas.fission.io"])
    assert [(each.what, "sagas.fission.io" in each.message) for each in install.unchecked()] == [
        ("Unknown kinds", True)
    ]


def test_an_unknown_service_is_listed_with_its_outage_and_is_no_outage_of_a_tenant():
    core = [service(name, **CHART) for name in fission.SERVICES]
    plane = judge_services([*core, service("sagas", ready=0, **CHART)], [], ControlPlane(), CREATED)
    [listed] = plane.unknown_services()
    assert "Deployment sagas is scaled to 0" in listed.message and not plane.outages()
    assert service("somebody-elses") is None


def checked(tmp_path, *manifests):
    (tmp_path / "specs.yaml").write_text(yaml.safe_dump_all(manifests))
    return prediction.offline(prediction.Change(files.read([str(tmp_path)]).specs, "a"), "1.28.0", CREATED)


@pytest.mark.parametrize(("version", "kind"), [("fission.io/v1", "WorkflowRun"), ("sagas.fission.io/v1alpha1", "Saga")])
def test_check_lists_an_unknown_kind_and_judges_the_rest(tmp_path, version, kind):
    unknown = fission.manifest(version, kind, "x", "a") | {"spec": {"input": "never-sent"}}
    said = checked(tmp_path, unknown, fission.trigger("a", "t", "/t", "none"))
    assert [each.finding.reason for each in said.findings] == ["FunctionNotFound"]
    assert f"{kind}/x at {tmp_path}/specs.yaml:1" in said.unchecked[0].message
    assert "never-sent" not in str(files.read([str(tmp_path)]))
    assert checked(tmp_path, unknown).findings == []


@pytest.mark.parametrize("kind", ["Functon", "Pakcage", "Enviroment", "HttpTrigger", "Functions", "HTTPTriggerList"])
def test_check_does_not_take_a_misspelt_kind_for_a_new_one(tmp_path, kind):
    with pytest.raises(Unreadable, match=f"Fission has no kind {kind}"):
        checked(tmp_path, fission.manifest("fission.io/v1", kind, "x", "a"))


def test_check_follows_the_tasks_of_a_workflow_into_its_branches(tmp_path):
    task = {"type": "Task", "function": {"type": "name", "name": "none"}}
    states = {"both": {"type": "Parallel", "branches": [{"states": {"command": task}}]}, "odd": "text"}
    [found] = checked(
        tmp_path, fission.manifest("fission.io/v1", "Workflow", "w", "a") | {"spec": {"states": states}}
    ).findings
    assert found.finding.message.startswith(
        "spec.states.both.branches[0].states.command.function names the Function none"
    )
