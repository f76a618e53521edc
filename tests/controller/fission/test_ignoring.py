import pytest

from controller.findings import Finding, Result
from controller.fission.ignoring import without_ignored
from controller.fission.objects import HTTPTrigger
from controller.kube.kinds import project
from controller.kube.objects import KubeNamespace
from controller.sandbox import fission
from controller.specs import prediction
from controller.specs.spec import Spec, strip_manifest
from tests.support.objects import view


def annotated(kind, name, text):
    metadata = {"name": name, "annotations": {"nsdash.io/ignore": text}}
    return project(kind, {"metadata": metadata | ({} if kind is KubeNamespace else {"namespace": "a"})})


def is_ignored(seen, reason="FunctionNotFound", title="HTTPTrigger/t", **fields):
    result = without_ignored(view(seen), Result([Finding("error", reason, title, "", "", **fields)], broken=1))
    assert len(result.findings) + len(result.ignored) == 1 and result.broken == len(result.findings)
    return bool(result.ignored)


@pytest.mark.parametrize("text", ["FunctionNotFound", "NoMethods, functionnotfound ", "NoMethods\nFunctionNotFound\n"])
def test_an_object_ignores_its_own_findings_and_a_namespace_all(text):
    trigger, namespace = annotated(HTTPTrigger, "t", text), annotated(KubeNamespace, "a", text)
    assert is_ignored(trigger) and not is_ignored(trigger, title="HTTPTrigger/other")
    assert is_ignored(namespace, title="HTTPTrigger/other") and not is_ignored(namespace, "PackageNotFound")


@pytest.mark.parametrize("text", ["", "*", "all", "true", "FunctionNot"])
def test_only_a_whole_reason_counts(text):
    assert not is_ignored(annotated(KubeNamespace, "a", text))


@pytest.mark.parametrize(
    ("reason", "other"), [("CrashesRouter", ""), ("RouteConflict", "b"), ("Drift", ""), ("NameTaken", "")]
)
def test_what_harms_others_or_undoes_nsdashs_work_cannot_be_ignored(reason, other):
    assert not is_ignored(annotated(KubeNamespace, "a", reason), reason, other=other)


def test_check_lists_an_ignored_finding_and_sends_no_other_annotation():
    trigger = fission.trigger("a", "t", "/t", "missing")
    trigger["metadata"]["annotations"] = {"nsdash.io/ignore": "FunctionNotFound", "token": "private"}
    found = prediction.offline(prediction.Change([Spec(sent := strip_manifest(trigger), "t.yaml", 1)], "a"), "1.27", 0)
    assert (found.findings, [each.finding.reason for each in found.ignored]) == ([], ["FunctionNotFound"])
    assert "private" not in str(sent)
