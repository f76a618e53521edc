"""The main job, on Fission in dynamic mode: label a namespace, and its functions answer."""

import itertools
import json

import pytest

from tests.conformance.live.conftest import RELEASE
from tests.conformance.live.functions import KINDS, build_outcome, create_environment, create_function, first_answer
from tests.support.fission import wait_findings
from tests.support.waiting import until


@pytest.fixture(scope="module")
def running(lab):
    with lab("dynamic", {"storagesvc.archivePruner.enabled": False}) as pair:
        yield pair


def onboard(site, app, name):
    if not site.get("Namespace", name):
        site.kubectl("create", "namespace", name)
    site.kubectl("label", "namespace", name, "fission.io/managed=true")
    done = app.run("wait", name)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_a_function_in_a_newly_labelled_namespace_answers_and_fission_does_not_restart(running, kind):
    site, app = running
    processes, name = site.fission_processes(), f"new-{kind}"
    onboard(site, app, name)
    create_environment(site, name)
    text = create_function(site, name, kind)
    if kind == "source":
        assert build_outcome(site, name, kind) == "succeeded"
    assert first_answer(site, f"/{name}/{kind}") == (200, text)
    assert site.fission_processes() == processes
    app.wait(name, health="ok", served="yes")
    assert app.run("explain", f"/{name}/{kind}").returncode == 0


def test_wait_does_not_return_until_a_function_would_answer(running):
    site, app = running
    site.kubectl("scale", "--namespace", "fission", "deployment/tenantcontroller", "--replicas=0")
    until(lambda: not any(name.startswith("tenantcontroller") for name in site.fission_processes()))
    site.namespace("early")
    create_environment(site, "early")
    text = create_function(site, "early", "poolmgr")
    app.wait("early", served="no")
    waited = app.run("wait", "early", "--timeout", 3)
    assert waited.returncode == 1 and "TenantNotReady" in waited.stdout
    assert site.call("/early/poolmgr", timeout=5)[0] != 200

    site.kubectl("scale", "--namespace", "fission", "deployment/tenantcontroller", "--replicas=1")
    assert app.run("wait", "early").returncode == 0
    assert first_answer(site, "/early/poolmgr") == (200, text)


def test_a_held_tenant_answers_a_released_one_leaves_nothing_of_ours_and_it_can_come_back(running):
    site, app = running
    onboard(site, app, "cycle")
    create_environment(site, "cycle")
    texts = {kind: create_function(site, "cycle", kind) for kind in ("poolmgr", "newdeploy")}
    working = {kind: (200, text) for kind, text in texts.items()}
    assert {kind: first_answer(site, f"/cycle/{kind}") for kind in texts} == working

    site.kubectl("label", "namespace", "cycle", "fission.io/managed-")
    assert "router keeps their routes" in app.wait("cycle", "leaving")["hold"]["message"]
    app.wait_ticks()
    assert {kind: site.call(f"/cycle/{kind}") for kind in texts} == working

    assert app.run("release", "cycle").returncode == 0
    app.wait("cycle", "removed")
    assert site.ours("cycle") == [] and site.get("FissionTenant", "cycle") is None

    # Fission's router never drops a former tenant's routes, and the triggers are not nsdash's to delete.
    site.wait_for_router_resync()
    assert site.call("/cycle/newdeploy") == working["newdeploy"]
    [notice] = [n for n in app.get("/notices")["items"] if (n["namespace"], n["reason"]) == ("cycle", "StillRouted")]
    triggers = json.loads(site.kubectl("get", "httptriggers", "--namespace", "cycle", "--output", "json"))["items"]
    site.shell(notice["command"])
    until(lambda: all(site.call(f"/cycle/{kind}")[0] == 404 for kind in texts), 90, every=1)

    onboard(site, app, "cycle")
    findings = app.wait("cycle", reasons=["StaleToken"])["findings"]
    if RELEASE.name == "main":  # It keeps the old pool. 1.27 replaces that, and the first answer waits for a new pod.
        for finding in findings:
            site.shell(finding["command"])
    for trigger in triggers:
        site.make("HTTPTrigger", trigger["metadata"]["name"], "cycle", spec=trigger["spec"])
    assert {kind: first_answer(site, f"/cycle/{kind}") for kind in texts} == working


def test_a_tenant_whose_functions_go_first_gives_404_and_is_removed_with_no_release(running):
    site, app = running
    onboard(site, app, "orderly")
    create_environment(site, "orderly")
    text = create_function(site, "orderly", "poolmgr")
    assert first_answer(site, "/orderly/poolmgr") == (200, text)
    site.unlabel("orderly")
    app.wait("orderly", "leaving")
    site.fission("function", "delete", "--namespace", "orderly", "--name", "poolmgr")
    app.wait("orderly", "removed")
    assert site.call("/orderly/poolmgr")[0] == 404
    assert site.ours("orderly") == [] and site.get("FissionTenant", "orderly") is None


def test_pods_that_outlived_their_account_are_named_and_the_fix_works(running):
    site, app = running
    onboard(site, app, "repaired")
    create_environment(site, "repaired")
    create_function(site, "repaired", "source", "before")
    assert build_outcome(site, "repaired", "before") == "succeeded"
    app.wait_ticks()  # Creation times are in whole seconds.
    site.kubectl("delete", "serviceaccounts", "--namespace", "repaired", "fission-fetcher", "fission-builder")
    stale = [("StaleToken", f"ServiceAccount/fission-{account}") for account in ("fetcher", "builder")]
    findings = wait_findings(app, "repaired", *stale)
    attempts = itertools.count()

    def a_build_fails():
        """The API server trusts a token that it has just checked for ten seconds more."""
        create_function(site, "repaired", "source", name := f"stale-{next(attempts)}")
        return build_outcome(site, "repaired", name) == "failed"

    until(a_build_fails, 90, every=3)
    for finding in findings:
        site.shell(finding["command"])
    until(lambda: "StaleToken" not in app.wait("repaired")["reasons"])
    until(lambda: app.component("repaired", "buildermgr.environments")["message"] == "1 of 1 builder ready.")
    text = create_function(site, "repaired", "source", "after")
    assert build_outcome(site, "repaired", "after") == "succeeded"
    assert first_answer(site, "/repaired/after") == (200, text)


def test_a_deleted_namespace_that_fission_cannot_finalize_is_named_and_the_fix_works(running):
    """Kubernetes deletes the executor's binding along with the Functions. Here the binding wins that race."""
    site, app = running
    onboard(site, app, "deleted")
    create_environment(site, "deleted")
    text = create_function(site, "deleted", "newdeploy")
    assert first_answer(site, "/deleted/newdeploy") == (200, text)
    until(lambda: site.get("Function", "newdeploy", "deleted")["metadata"].get("finalizers"))
    site.delete("RoleBinding", "fission-executor-workload", "deleted")
    site.delete("Namespace", "deleted")
    wait_findings(app, "deleted", ("TerminationBlocked", "Namespace/deleted"))
    until(lambda: "xargs" in app.get("/namespaces/deleted")["findings"][0]["fix"])
    site.shell(app.get("/namespaces/deleted")["findings"][0]["command"])
    app.wait("deleted", "removed", timeout=90)
    assert site.get("FissionTenant", "deleted") is None
