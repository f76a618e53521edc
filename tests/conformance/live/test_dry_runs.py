"""`check` against dry runs on the real API server, with Fission's CRDs and its webhook."""

import json
import os
from copy import deepcopy
from pathlib import Path
from pprint import pformat

import pytest
import yaml

from controller.fission.install import Install
from controller.kube.errors import ApiError
from controller.kube.paths import collection_of
from controller.specs import admission, files
from controller.specs.admission.faults import RefusedBy
from controller.specs.spec import CLUSTER_KINDS
from tests.conformance.live.conftest import RELEASE
from tests.support.refusal_cases import CASES

EXAMPLES = os.environ["LAB_EXAMPLES"]


@pytest.fixture(scope="module")
def running(lab):
    with lab("static", {"additionalFissionNamespaces": ["a"]}, ["a"]) as pair:
        yield pair


def refusal(site, manifest):
    """As kubectl sends it."""
    try:
        site.request("POST", f"{collection_of(manifest)}?dryRun=All&fieldValidation=Strict", manifest)
    except ApiError as error:
        assert error.status in (400, 403, 422), error
        return str(error)
    return ""


def check(app, *arguments):
    done = app.run("check", *arguments, "-o", "json")
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def test_the_server_refuses_exactly_the_cases_that_nsdashs_rules_are_held_against(running):
    site, _ = running
    answers = {name: refusal(site, manifest) for name, (manifest, _) in CASES.items()}
    wrong = {name: answer for name, answer in answers.items() if bool(answer) != (RELEASE.version in CASES[name][1])}
    assert not wrong, pformat(wrong, width=400)


def test_with_a_kubeconfig_the_dry_run_decides_and_nothing_is_stored(running, tmp_path):
    site, app = running
    manifests = [deepcopy(manifest) for name, (manifest, _) in CASES.items() if "metadata.name" not in name]
    for number, manifest in enumerate(manifests):
        manifest["metadata"]["name"] = f"x{number}"
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(manifests))
    findings = check(app, tmp_path, "--kubeconfig", site.kubeconfig)["findings"]
    quoted = {each["object"] for each in findings if each["message"].startswith("The API server refuses")}
    assert quoted == {f"{each['kind']}/{each['metadata']['name']}" for each in manifests if refusal(site, each)}
    assert site.kubectl("get", ",".join(CLUSTER_KINDS[:4]), "--namespace", "a", "--output", "name") == ""


@pytest.mark.skipif(not EXAMPLES, reason="It needs --examples, a checkout of fission/examples.")
def test_check_agrees_with_a_dry_run_on_every_spec_folder_of_fissions_examples(running):
    site, app = running
    folders = sorted(each.parent for each in Path(EXAMPLES).rglob("fission-deployment-config.yaml"))
    wrong, counts = {}, {"objects": 0, "refused of kubectl": 0, "refused of fission spec apply": 0}
    for folder in folders:
        for spec in (each for each in files.read([str(folder)]).specs if each.kind in CLUSTER_KINDS):
            for manifest in (spec.manifest, spec.document):
                manifest["metadata"]["namespace"] = spec.namespace or "default"
            if not site.get("Namespace", spec.namespace):
                site.namespace(spec.namespace, labelled=False)
            answer, faults = refusal(site, spec.document), admission.faults_of(spec, Install(version=RELEASE.version))
            counts["objects"] += 1
            counts["refused of kubectl"] += bool(answer)
            if bool(answer) != any(each.refused_by != RefusedBy.SERVICE for each in faults):
                wrong[f"{spec.file}:{spec.line}"] = answer or faults

        def errors(*arguments, folder=folder):
            findings = check(app, folder, "-n", "default", *arguments)["findings"]
            return {each["object"]: each["message"] for each in findings if each["severity"] == "error"}

        # As `fission spec apply` sends them. A cluster also shows what it lacks, such as a Secret or KEDA.
        asked, alone = (
            errors("--kubeconfig", site.kubeconfig),
            errors("--offline", "--fission-version", RELEASE.version),
        )
        refused = {title for title, message in asked.items() if message.startswith("The API server refuses")}
        counts["refused of fission spec apply"] += len(refused)
        if not refused <= alone.keys() <= asked.keys():
            wrong[str(folder)] = asked, alone
    print(f"{len(folders)} folders: {counts}")
    assert folders and not wrong, pformat(wrong, width=400)
