"""`--observe` under the chart's read-only account, beside a static Fission that has its own accounts and rights."""

import json

import pytest

from controller.components.roles import rule
from controller.sandbox import fission
from controller.sandbox.router import StandInRouter
from tests.support import fission_installs
from tests.support.chart import install_chart_account
from tests.support.cluster import PROVISIONED, Cluster
from tests.support.fission import set_env, wait_findings, working_function
from tests.support.product import Nsdash
from tests.support.profiles import profile, quota
from tests.support.receiver import Receiver
from tests.support.tenant_status import wait_status
from tests.support.waiting import until

SETTINGS = {
    "NSDASH_OBSERVE": "true",
    "NSDASH_TRAFFIC": "direct",
    "NSDASH_TRAFFIC_INTERVAL": 0.3,
    "NSDASH_RECONCILE_INTERVAL": 1,
    "NSDASH_NOTIFY_AFTER": 0,
    "NSDASH_REMOVAL_HOLD": 1,
}


@pytest.fixture
def site(tmp_path):
    with Cluster(tmp_path / "cluster") as cluster:
        fission.install_crds(cluster)
        for manifest in fission_installs.install("1.27.0", "static"):
            cluster.create(manifest)
        yield cluster


@pytest.fixture
def app(site, tmp_path):
    with Nsdash(tmp_path / "nsdash", install_chart_account(site, "observe=true"), **SETTINGS) as product:
        yield product


def serve(site, *names):
    """Have Fission list these namespaces besides `default`."""
    set_env(site, f"FISSION_RESOURCE_NAMESPACES={','.join(('default', *names))}")


def working_tenant(site, name, *, labelled=False):
    """A namespace as Fission's own chart leaves it, with a function."""
    site.namespace(name, labelled)
    for service in fission.SERVICES:
        rules = [*fission_installs.fission_rules(service, "1.27.0"), *fission_installs.WORKLOAD_RULES.get(service, ())]
        for manifest in fission_installs.grant(service, f"fission-{service}", rules, name):
            site.create(manifest)
    site.make("ServiceAccount", "fission-fetcher", name)
    site.make("ClusterRole", f"fission-fetcher-{name}", rules=[rule("fission.io", "packages", "get")])
    site.bind("fission-fetcher", name, f"fission-fetcher-{name}", "fission-fetcher")
    working_function(site, name, path=f"/{name}")


def names(app):
    return {row["name"] for row in app.get("/namespaces")["items"]}


def real_writes(site):
    return [each for each in site.nsdash_writes() if "accessreviews" not in each[1]]


def test_every_served_namespace_has_true_health_traffic_metrics_and_messages(app, site):
    working_tenant(site, "shop")
    working_tenant(site, "labelled", labelled=True)
    site.namespace("unserved", labelled=False)
    site.create(profile("all", quota(), quota(name="${labels.absent}")))
    serve(site, "shop", "labelled")
    with StandInRouter() as router, Receiver() as receiver:
        site.create(router.pod())
        app.start(NSDASH_NOTIFY_URLS=receiver.url)
        for name in ("shop", "labelled", "default"):
            app.wait(name, health="ok", served="yes", only_observed=True, findings=[])
        assert names(app) == {"shop", "labelled", "default"}
        planned = {(each["namespace"], each["object"], each["blocked_by"]) for each in app.get("/plan")["items"]}
        lacking = {*PROVISIONED, "ResourceQuota/tenant", "ClusterRole/nsdash-fetcher", "ClusterRole/nsdash-builder"}
        assert planned == {("labelled", each, "observe") for each in lacking - {"ServiceAccount/fission-fetcher"}}

        until(lambda: "Traffic" not in [each["what"] for each in app.get("/summary")["unchecked"]])
        router.count("shop", "hello", 500, times=5)
        wait_findings(app, "shop", ("RequestsFailing", "Function/hello"))
        until(lambda: [each for each in receiver.messages if "RequestsFailing" in str(each) and "shop" in str(each)])
        [function] = app.get("/functions", namespace="shop")["items"]
        assert function["traffic"]["failed"] == 5
        metrics = app.http.get(f"{app.url}/metrics", headers={"Authorization": f"Bearer {app.token}"}).text
        assert '"shop"' in metrics
        assert "RequestsFailing" in app.sign_in().get(f"{app.url}/namespaces/shop/").text

        done = app.run("doctor", "-o", "json")
        unhappy = {each["name"] for each in json.loads(done.stdout)["items"] if each["status"] != "ok"}
        assert unhappy <= {"profile all"}, done.stdout
    assert real_writes(site) == []


def test_a_tenant_is_judged_by_the_accounts_and_rights_that_are_really_there(app, site):
    working_tenant(site, "shop")
    serve(site, "shop")
    app.start().wait("shop", health="ok")
    site.delete("RoleBinding", "fission-fetcher", "shop")
    [finding] = wait_findings(app, "shop", ("AccessDenied", "ServiceAccount/fission-fetcher"))
    assert "may not get packages.fission.io in shop" in finding["message"]
    site.bind("fission-fetcher", "shop", "fission-fetcher-shop", "fission-fetcher")
    app.wait("shop", health="ok")
    site.delete("ServiceAccount", "fission-fetcher", "shop")
    [finding] = wait_findings(app, "shop", ("AccessDenied", "ServiceAccount/fission-fetcher"))
    assert "does not exist" in finding["message"]

    site.make("ServiceAccount", "fission-fetcher", "shop")
    rules = site.get("ClusterRole", "nsdash-controller")["rules"]
    site.patch("ClusterRole", "nsdash-controller", rules=[each for each in rules if "create" not in each["verbs"]])
    until(
        lambda: not site.allowed("nsdash:nsdash", "create", "localsubjectaccessreviews", "shop", "authorization.k8s.io")
    )
    generation = app.post("/namespaces/shop/resync")["generation"]
    record = until(lambda: (found := app.wait("shop", health="ok"))["generation"] >= generation and found)
    assert "Access" in [each["what"] for each in record["unchecked"]]
    checks = {each["name"]: each for each in app.get("/explain", path="/shop")["checks"]}
    assert "observes" in checks["label"]["message"] and not checks["access"]["verified"]


def test_a_namespace_leaves_the_list_when_it_is_unserved_or_deleted_but_not_in_a_reinstall(app, site):
    for name in ("dropped", "deleted", "kept"):
        working_tenant(site, name)
    serve(site, "dropped", "deleted", "kept")
    app.start().wait_count("active", 4)

    site.kubectl("delete", "deployments", "-n", "fission", "--all")
    app.wait("kept", served="unknown")
    app.restart().wait_ticks()
    assert names(app) == {"default", "dropped", "deleted", "kept"}
    for service in fission.SERVICES:
        deployment = fission_installs.service_deployment(service, "1.27.0", "static")
        for variable in deployment["spec"]["template"]["spec"]["containers"][0]["env"]:
            if variable["name"] == "FISSION_RESOURCE_NAMESPACES":
                variable["value"] = "default,deleted,kept"
        site.create(deployment)
    site.destroy("deleted")
    until(lambda: names(app) == {"default", "kept"})
    app.wait("kept", served="yes")
    assert "removed" not in app.phases("kept") and app.phases("dropped")[-1] == "removed"
    assert app.get("/namespaces/dropped")["findings"] == []
    until(lambda: "NotLabelled" in [each["reason"] for each in app.get("/notices")["items"]])

    serve(site, "kept", "dropped")
    app.wait("dropped", served="yes")
    assert real_writes(site) == []


def test_dropping_the_flag_onboards_the_labelled_and_lets_the_others_go_and_adding_it_loses_nothing(app, site):
    observed = ["one", "two", "three"]
    for name in observed:
        working_tenant(site, name)
    working_tenant(site, "labelled", labelled=True)
    site.create(fission.trigger("labelled", "cart", "/cart", "missing"))
    serve(site, "labelled", *observed)
    app.start().wait_count("active", 5)
    [finding] = wait_findings(app, "labelled", ("FunctionNotFound", "HTTPTrigger/cart"))

    app.stop()
    app.start(KUBECONFIG=install_chart_account(site, "observe=false"), NSDASH_OBSERVE="")
    record = app.wait("labelled", only_observed=False)
    assert site.our_names("labelled") == PROVISIONED - {"ServiceAccount/fission-fetcher"}
    assert [each["since"] for each in record["findings"]] == [finding["since"]]
    assert "Repaired" not in [each["reason"] for each in app.history("labelled")]
    wait_status(site, "labelled", Ready="True")
    assert names(app) == {"labelled"}
    assert all(app.phases(name) == ["pending", "active", "removed"] for name in observed)
    assert [each for each in real_writes(site) if each[0] == "delete" or "/namespaces/labelled/" not in each[1]] == []
    assert set(app.get("/fission-values")["namespaces"]) == {"labelled", *observed}

    site.unlabel("labelled")
    held = until(lambda: app.wait("labelled", "leaving")["holds"])
    assert [each["reason"] for each in held] == ["StillServed"]
    app.stop()
    writes = real_writes(site)
    app.start(KUBECONFIG=install_chart_account(site, "observe=true"), NSDASH_OBSERVE="true").wait_count("active", 4)
    app.wait("labelled", "leaving", holds=held, only_observed=False)
    assert real_writes(site) == writes and site.our_names("labelled")
