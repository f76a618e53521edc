"""TenantStatuses and Events, with nsdash under the chart's account and its users on real kubectl."""

import json
import subprocess

import pytest

from controller.sandbox import fission, programs
from tests.support.chart import install_chart_account
from tests.support.cluster import Cluster, in_parallel
from tests.support.fission import working_function
from tests.support.product import Nsdash
from tests.support.tenant_status import EMPTY, conditions, events, wait_status, wait_statuses
from tests.support.waiting import until

SETTINGS = {"NSDASH_FISSION_MODE": "label", "NSDASH_TRAFFIC": "off", "NSDASH_RECONCILE_INTERVAL": 1}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        fission.install_crds(cluster)
        for manifest in fission.control_plane():
            cluster.create(manifest)
        yield cluster


@pytest.fixture(scope="module")
def app(site, tmp_path_factory):
    account = install_chart_account(site, "starterProfiles=true")
    with Nsdash(tmp_path_factory.mktemp("nsdash"), account, **SETTINGS) as product:
        yield product.start()


def tenant(site, name):
    site.namespace(name)
    return wait_status(site, name, Ready="True", Served="True", Healthy="True")


def dangling_trigger(site, namespace, name="cart"):
    return site.create(fission.trigger(namespace, name, f"/{namespace}/{name}", "missing"))


def writes_in(site, name):
    paths = (path for _, path in site.nsdash_writes() if f"/namespaces/{name}/" in path)
    return [path for path in paths if "tenantstatuses" in path or path.endswith("/events")]


def scale_router(site, replicas):
    site.patch("Deployment", "router", "fission", spec={"replicas": replicas})
    counts = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas"), replicas)
    site.set_status("Deployment", "router", "fission", **counts)


def test_a_team_member_with_only_the_starter_role_waits_for_and_diagnoses_their_tenant(app, site):
    def kubectl(*arguments, namespace="shop"):
        command = [programs.find("kubectl"), "--kubeconfig", site.kubeconfig, "--cache-dir", site.folder / "cache"]
        as_a_member = ["--as=ana", "--as-group=shoppers", "-n", namespace]
        return subprocess.run([*command, *as_a_member, *arguments], capture_output=True, text=True)

    tenant(site, "neighbour")
    site.namespace("shop", tier="small", team="shoppers")
    until(lambda: kubectl("auth", "can-i", "watch", "tenantstatuses.nsdash.io").returncode == 0)
    for goal in ("create", "condition=Ready", "condition=Healthy"):
        done = kubectl("wait", f"--for={goal}", "tenantstatus/nsdash", "--timeout=45s")
        assert done.returncode == 0, done.stderr

    trigger = dangling_trigger(site, "shop")
    assert kubectl("wait", "--for=condition=Healthy=False", "tenantstatus/nsdash", "--timeout=45s").returncode == 0
    assert kubectl("wait", "--for=condition=Healthy", "tenantstatus/nsdash", "--timeout=0").returncode == 1
    header, row = (line.split() for line in kubectl("get", "tenantstatus").stdout.splitlines())
    assert header == ["NAME", "PHASE", "HEALTH", "READY", "SERVED", "FINDINGS", "REASON", "AGE"]
    assert row[:-1] == ["nsdash", "active", "error", "True", "True", "1", "FunctionNotFound"]
    [finding] = json.loads(kubectl("get", "tenantstatus/nsdash", "-o", "json").stdout)["status"]["findings"]
    assert finding["object"] == "HTTPTrigger/cart" and "kubectl edit -n shop httptrigger/cart" in finding["fix"]

    [event] = until(lambda: events(site, "shop"))
    assert (event["type"], event["involvedObject"]["uid"]) == ("Warning", trigger["metadata"]["uid"])
    described = kubectl("describe", "httptrigger/cart").stdout.partition("Events:")[2]
    assert all(text in described for text in ("Warning", "FunctionNotFound", "names the Function missing", "Fix: "))

    assert "Forbidden" in kubectl("get", "tenantstatus", namespace="neighbour").stderr
    assert kubectl("auth", "can-i", "patch", "tenantstatuses.nsdash.io", "--subresource=status").returncode == 1
    assert kubectl("delete", "httptrigger/cart").returncode == 0
    assert kubectl("wait", "--for=condition=Healthy", "tenantstatus/nsdash", "--timeout=45s").returncode == 0


@pytest.mark.parametrize("role", ["view", "edit", "admin"])
def test_the_built_in_roles_select_the_role_that_reads_statuses(app, site, role):
    reader = site.get("ClusterRole", "nsdash-status-reader")
    [selector] = site.get("ClusterRole", role)["aggregationRule"]["clusterRoleSelectors"]
    assert selector["matchLabels"].items() <= reader["metadata"]["labels"].items()
    assert [rule["verbs"] for rule in reader["rules"]] == [["get", "list", "watch"]]


def test_neither_a_status_nor_an_event_names_the_tenant_that_took_a_url(app, site):
    for name in ("first-claimant", "second-claimant"):
        tenant(site, name)
        working_function(site, name, path="/contested")
        until(lambda name=name: app.get("/routes", namespace=name)["items"])
    status = wait_status(site, "second-claimant", health="error")
    assert "first-claimant" in app.get("/namespaces/second-claimant")["findings"][0]["message"]
    said = json.dumps([status, until(lambda: events(site, "second-claimant"))])
    assert "a trigger in another namespace" in said and "first-claimant" not in said


def test_rule_13_a_restart_and_a_resync_write_nothing_and_a_new_finding_moves_only_its_own_condition(app, site):
    before = tenant(site, "steady")
    dangling_trigger(site, "steady")
    broken = wait_status(site, "steady", findingCount=1)
    assert conditions(broken)["Ready"] == conditions(before)["Ready"]
    until(lambda: events(site, "steady"))
    app.wait_ticks()
    writes = writes_in(site, "steady")

    app.restart()
    app.wait("steady", observed_generation=app.post("/namespaces/steady/resync")["generation"])
    tenant(site, "after-the-restart")
    app.wait_ticks()
    assert writes_in(site, "steady") == writes and wait_status(site, "steady") == broken


def test_a_status_that_is_overwritten_or_deleted_is_put_right(app, site):
    tenant(site, "tampered")
    dangling_trigger(site, "tampered")
    wait_status(site, "tampered", health="error")
    site.set_status("TenantStatus", "nsdash", "tampered", health="ok", findings=[], conditions=[])
    assert len(wait_status(site, "tampered", health="error", Healthy="False")["findings"]) == 1
    site.delete("TenantStatus", "nsdash", "tampered")
    wait_status(site, "tampered", health="error", Healthy="False")


def test_an_object_that_is_created_again_gets_an_event_with_its_new_uid(app, site):
    tenant(site, "again")
    for _ in range(2):
        uid = dangling_trigger(site, "again")["metadata"]["uid"]
        until(lambda uid=uid: uid in [each["involvedObject"]["uid"] for each in events(site, "again")])
        site.delete("HTTPTrigger", "cart", "again")


def test_many_findings_give_a_bounded_list_that_hides_no_cause(app, site):
    tenant(site, "many")
    site.create(fission.function("many", "orphan", "no-environment", "no-package"))
    reasons = {each["reason"] for each in wait_status(site, "many", health="error")["findings"]}
    in_parallel(lambda number: dangling_trigger(site, "many", f"t{number}"), range(40))

    def listed():
        status = wait_status(site, "many")
        assert status["findingCount"] == len(app.get("/namespaces/many")["findings"]) > 40
        return status["findings"]

    findings = until(listed)
    assert len(findings) == 20 and {each["reason"] for each in findings} == {*reasons, "FunctionNotFound"}


def test_an_object_from_git_only_has_its_status_written_and_outlives_offboarding(app, site):
    site.namespace("from-git", labelled=False)
    site.kubectl("apply", "-n", "from-git", "-f", "-", stdin=EMPTY)
    applied = site.get("TenantStatus", "nsdash", "from-git")
    assert applied["status"] == {"observedGeneration": -1}  # So kstatus waits for it.

    site.label("from-git")
    status = wait_status(site, "from-git", Ready="True", observedGeneration=applied["metadata"]["generation"])
    assert {each["observedGeneration"] for each in status["conditions"]} == {1}
    site.unlabel("from-git")
    wait_status(site, "from-git", phase="removed", Ready="False", Healthy="Unknown", findings=[])
    metadata = site.get("TenantStatus", "nsdash", "from-git")["metadata"]
    assert metadata["uid"] == applied["metadata"]["uid"] and "labels" not in metadata
    assert all(path.endswith("/status") for path in writes_in(site, "from-git"))


def test_an_object_that_git_took_over_from_nsdash_outlives_offboarding_too(app, site):
    tenant(site, "taken-over")
    site.kubectl("apply", "-n", "taken-over", "-f", "-", stdin=EMPTY)
    dangling_trigger(site, "taken-over")
    wait_status(site, "taken-over", health="error")
    site.unlabel("taken-over")
    wait_status(site, "taken-over", phase="removed", Ready="False")


def test_rule_12_its_own_is_deleted_at_offboarding_even_without_its_label_and_leaves_no_trace(app, site):
    tenant(site, "going")
    site.patch("TenantStatus", "nsdash", "going", metadata={"labels": None})
    site.unlabel("going")
    app.wait("going", "removed")
    until(lambda: site.get("TenantStatus", "nsdash", "going") is None)
    app.wait_ticks()
    assert app.phases("going") == ["pending", "active", "leaving", "removing", "removed"]
    assert [each for each in app.get("/notices")["items"] if each["namespace"] == "going"] == []
    site.label("going")
    wait_status(site, "going", Ready="True")


@pytest.mark.parametrize("scope", ["tenant", "all"])
def test_a_pause_holds_statuses_and_events_back_until_it_ends(app, site, scope):
    name = f"paused-{scope}"
    tenant(site, name)
    prefix = f"/namespaces/{name}" if scope == "tenant" else ""
    app.wait_ticks()
    app.post(f"{prefix}/pause")
    try:
        writes = writes_in(site, name)
        dangling_trigger(site, name)
        app.wait(name, health="error")
        app.wait_ticks()
        assert writes_in(site, name) == writes
    finally:
        app.post(f"{prefix}/resume")
    wait_status(site, name, health="error")
    until(lambda: events(site, name))


def test_rule_21_an_outage_shows_in_the_tenants_that_depend_on_it_and_sends_no_event(app, site):
    tenant(site, "bystander")
    tenant(site, "dependent")
    working_function(site, "dependent")
    until(lambda: app.wait("dependent", health="ok")["functions"])
    scale_router(site, 0)
    try:
        [finding] = wait_status(site, "dependent", health="error", Ready="True", Healthy="False")["findings"]
        assert (finding["reason"], finding["object"]) == ("FissionUnavailable", "Deployment/router")
        wait_status(site, "bystander", Healthy="True")
    finally:
        scale_router(site, 1)
    wait_status(site, "dependent", Healthy="True")
    for namespace in ("dependent", "fission"):
        assert "FissionUnavailable" not in [each["reason"] for each in events(site, namespace)]


@pytest.mark.parametrize("missing", ["tenantstatuses", "tenantstatuses/status", "events"])
def test_without_a_right_nsdash_goes_on_and_doctor_says_so(app, site, missing):
    name = f"without-{missing.replace('/', '-')}"
    tenant(site, name)
    wait_statuses(site, app)
    rules = site.get("ClusterRole", "nsdash-controller")["rules"]
    site.patch("ClusterRole", "nsdash-controller", rules=[each for each in rules if each["resources"] != [missing]])
    try:
        check = until(lambda: (found := doctor(app))["status"] == "warning" and found)
        assert missing.partition("/")[0] in check["message"]
        app.restart()
        dangling_trigger(site, name)
        record = app.wait(name, health="error", stale=False)
        assert "TenantStatus" not in str(record["unchecked"])
        if missing == "events":
            wait_status(site, name, health="error")
        else:
            until(lambda: events(site, name))
        site.delete("HTTPTrigger", "cart", name)
        app.wait(name, health="ok")
        assert "hidden, since nsdash cannot read" not in str(app.history(name))
        uid = dangling_trigger(site, name, "later")["metadata"]["uid"]
        app.wait(name, health="error")
    finally:
        site.patch("ClusterRole", "nsdash-controller", rules=rules)
    until(lambda: [each["object"] for each in wait_status(site, name)["findings"]] == ["HTTPTrigger/later"])
    until(lambda: uid in [each["involvedObject"]["uid"] for each in events(site, name)])


def test_without_the_crd_nsdash_goes_on_and_uses_it_once_it_is_back(app, site):
    assert doctor(app)["status"] == "ok"
    definition = site.get("CustomResourceDefinition", "tenantstatuses.nsdash.io")
    site.kubectl("delete", "crd", "tenantstatuses.nsdash.io")
    try:
        site.namespace("no-crd")
        app.wait("no-crd", health="ok", stale=False)
        until(lambda: "CRD of TenantStatus is not installed" in doctor(app)["message"])
    finally:
        fission.install_crds(site, [definition | {"metadata": {"name": "tenantstatuses.nsdash.io"}}])
    wait_status(site, "no-crd", Ready="True")


def doctor(app):
    done = app.run("doctor", "-o", "json")
    assert done.returncode == 0, done.stdout
    return next(each for each in json.loads(done.stdout)["items"] if each["name"] == "tenant status")
