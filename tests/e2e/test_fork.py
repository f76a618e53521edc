"""The components on a Fission 1.22, in label mode."""

import pytest

from controller.sandbox import fission
from tests.support.chart import install_chart_account
from tests.support.cluster import Cluster, in_parallel
from tests.support.fission import (
    apply,
    install_application,
    listed_rights,
    wait_application,
    wait_findings,
    wait_function,
    working_function,
)
from tests.support.product import Nsdash
from tests.support.waiting import until

LONG_AGO = "2020-01-01T00:00:00Z"


@pytest.fixture(scope="module")
def site(fission_source, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        fission.install_crds(cluster, fission_source.crds("1.22.0"))
        apply(cluster, fission_source.install("1.22.0", "static"))
        yield cluster


@pytest.fixture(scope="module")
def app(site, tmp_path_factory):
    with Nsdash(tmp_path_factory.mktemp("nsdash"), install_chart_account(site), NSDASH_FISSION_MODE="label") as product:
        yield product.start()


@pytest.mark.also_real
def test_every_right_that_the_chart_gives_a_listed_namespace_is_given_too(app, site, fission_source):
    site.namespace("rights")
    app.wait("rights", served="yes", health="ok")
    rights = listed_rights(fission_source.install("1.22.0", "static"))
    denied = {right for right in rights if not site.allowed(*right[:3], "rights", right[3])}
    assert len(rights) > 150
    assert {right[1:3] for right in denied} == {
        ("create", each) for each in ("serviceaccounts", "roles", "rolebindings")
    }
    site.unlabel("rights")
    app.wait("rights", "removed")
    assert site.ours("rights") == []


def test_a_denied_account_fails_its_own_component_alone(app, site):
    site.namespace("denied", labelled=False)
    site.bind("nsdash-router", "denied", "view", "nobody")
    site.label("denied")
    failed = [(c["name"], c["reason"]) for c in app.wait("denied", "failed")["components"] if c["state"] != "ready"]
    assert failed == [("router", "NameTaken")]
    site.delete("RoleBinding", "nsdash-router", "denied")
    app.wait("denied")


def test_a_pooled_function_goes_from_broken_to_idle_to_serving(app, site):
    site.namespace("pool")
    function = site.create(fission.function("pool", "f", "env", "pkg"))
    wait_findings(app, "pool", ("EnvironmentNotFound", "Function/f"), ("PackageNotFound", "Function/f"))
    app.wait("pool", health="error")
    site.create(fission.package("pool", "pkg", "env"))
    environment = site.create(fission.environment("pool", "env"))
    wait_findings(app, "pool", ("PoolUnavailable", "Environment/env"))

    site.create(fission.deployment("pool", "pool", fission.workload_labels("poolmgr", environment), ready=0))
    wait_function(app, "pool", "f", "starting")
    wait_findings(app, "pool")
    site.set_status("Deployment", "pool", "pool", readyReplicas=1, availableReplicas=1)
    wait_function(app, "pool", "f", "idle")
    site.create(
        fission.specialised_pod("pool", "pod", fission.workload_labels("poolmgr", environment, function), "192.0.2.1")
    )
    assert wait_function(app, "pool", "f", "serving")["address"] == "192.0.2.1:8888"

    # The same names with new UIDs own none of it.
    site.delete("Function", "f", "pool")
    site.delete("Environment", "env", "pool")
    site.create(fission.environment("pool", "env", poolsize=0))
    site.create(fission.function("pool", "f", "env", "pkg"))
    expected = [
        ("OrphanWorkload", "Deployment/pool"),
        ("OrphanWorkload", "Pod/pod"),
        ("PoolUnavailable", "Environment/env"),
    ]
    assert "kubectl delete -n pool deployment/pool" in [f["fix"] for f in wait_findings(app, "pool", *expected)]
    assert app.phases("pool") == ["pending", "active"]


def test_a_newdeploy_function_is_healthy_at_zero_and_broken_after_its_start_up_time(app, site):
    site.namespace("deploy")
    working_function(site, "deploy")
    labels = fission.workload_labels(
        "newdeploy", site.create(fission.function("deploy", "f", "hello", "hello", "newdeploy"))
    )
    site.create(fission.deployment("deploy", "f", labels, wanted=0, ready=0))
    wait_findings(app, "deploy", ("WorkloadUnavailable", "Function/f"))
    site.create(fission.service("deploy", "f", labels))
    assert wait_function(app, "deploy", "f", "idle")["address"] == "f.deploy"
    site.patch("Deployment", "f", "deploy", spec={"replicas": 1})
    wait_function(app, "deploy", "f", "starting")
    site.set_status(
        "Deployment",
        "f",
        "deploy",
        conditions=[{"type": "Available", "status": "False", "lastTransitionTime": LONG_AGO}],
    )
    wait_function(app, "deploy", "f", "broken")
    site.set_status("Deployment", "f", "deploy", replicas=1, readyReplicas=1, availableReplicas=1)
    wait_function(app, "deploy", "f", "serving")


def test_a_reference_into_another_namespace_follows_changes_there(app, site):
    site.namespace("borrower")
    site.namespace("lender", labelled=False)
    borrowed = fission.function("lender", "f", "hello", "hello")
    borrowed["metadata"]["namespace"] = "borrower"
    site.create(borrowed)
    wait_function(app, "borrower", "f", "broken")
    working_function(site, "lender")
    wait_function(app, "borrower", "f", "idle")


def test_builders_and_builds(app, site):
    site.namespace("builds")
    environment = site.create(fission.environment("builds", "env", builder={"image": "builder"}))
    site.create(fission.package("builds", "bad", "env", "failed", "\n".join(f"line {n}" for n in range(5000))))
    site.create(fission.package("builds", "slow", "env", "running"))
    found = wait_findings(
        app, "builds", ("BuilderUnavailable", "Environment/env"), ("PackageBuildFailed", "Package/bad")
    )
    assert found[1]["message"].endswith("line 4999") and "line 4000" not in found[1]["message"]

    labels = {"owner": "buildermgr", "envName": "env", "envResourceVersion": environment["metadata"]["resourceVersion"]}
    site.create(fission.deployment("builds", "builder", labels))
    site.patch("Package", "bad", "builds", status={"buildstatus": "succeeded"})
    site.patch("Package", "slow", "builds", status={"lastUpdateTimestamp": LONG_AGO})
    wait_findings(app, "builds", ("BuildStuck", "Package/slow"))
    assert site.get("Environment", "env", "builds") == environment


def test_conflicts_cross_namespaces_and_the_loser_recovers_by_itself(app, site):
    for name in ("a-winner", "b-loser", "c-bystander"):
        site.namespace(name)
        working_function(site, name)
    site.create(fission.trigger("a-winner", "same", "/same", "hello"))
    site.create(fission.trigger("a-winner", "user", "/u/{id}", "hello"))
    wait_function(app, "c-bystander", "hello", "idle")
    untouched = app.wait("c-bystander")["generation"]
    site.create(fission.trigger("b-loser", "same", "/same", "hello"))
    site.create(fission.trigger("b-loser", "me", "/u/me", "hello"))
    found = wait_findings(app, "b-loser", ("RouteConflict", "HTTPTrigger/same"), ("RouteShadowed", "HTTPTrigger/me"))
    assert all("a-winner" in each["message"] and "undefined" in each["message"] for each in found)
    wait_findings(app, "a-winner")
    assert app.get("/explain", path="/u/me")["route"]["namespace"] == "a-winner"

    site.delete("HTTPTrigger", "same", "a-winner")
    wait_findings(app, "b-loser", ("RouteShadowed", "HTTPTrigger/me"))
    site.unlabel("a-winner")
    wait_findings(app, "b-loser")
    assert app.get("/routes", namespace="a-winner")["count"] == 0
    assert app.get("/namespaces/c-bystander")["generation"] == untouched

    # Fission serves a listed namespace whether or not it has the label.
    working_function(site, "team-listed")
    site.create(fission.trigger("team-listed", "hosted", "/same", "hello", host="example.com"))
    assert wait_findings(app, "b-loser", ("RouteShadowed", "HTTPTrigger/same"))[0]["severity"] == "warning"


@pytest.mark.also_real
def test_odd_triggers_get_findings_and_stop_nothing(app, site):
    site.namespace("odd")
    working_function(site, "odd", path="/odd/{slow:(?:a+)+$}")
    weights = {"type": "function-weights", "name": "", "functionweights": {"hello": 1, "absent": 1}}
    for name, path, spec in [
        ("braces", "/odd/{id", {}),
        ("lookahead", "/odd/{id:(?=x)}", {}),
        ("empty", "", {}),
        ("silent", "/odd/silent", {"methods": None}),
        ("weights", "/odd/weights", {"functionref": weights}),
        ("kind", "/odd/kind\x00", {"functionref": {"type": "", "name": ""}}),
    ]:
        site.create(fission.trigger("odd", name, path, "hello", **spec))
    invalid = [("InvalidRouteTemplate", f"HTTPTrigger/{name}") for name in ("braces", "lookahead", "empty")]
    others = [
        ("NoMethods", "HTTPTrigger/silent"),
        ("FunctionNotFound", "HTTPTrigger/weights"),
        ("InvalidObject", "HTTPTrigger/kind"),
    ]
    wait_findings(app, "odd", *invalid, *others)
    assert app.get("/explain", path=f"/odd/{'a' * 200}!")["route"] is None
    assert [route["trigger"] for route in app.get("/routes", namespace="odd")["items"]] == ["hello"]
    assert app.phases("odd") == ["pending", "active"]


def test_explain_names_the_first_broken_link_and_offers_near_misses(app, site):
    def broken(path, **request):
        return app.get("/explain", path=path, **request)["broken"]

    def misses(path, **request):
        return [miss["kind"] for miss in app.get("/explain", path=path, **request)["near_misses"]]

    site.namespace("why", labelled=False)
    site.create(fission.trigger("why", "t", "/why", "f"))
    until(lambda: misses("/why") == ["label"])
    site.label("why")
    app.wait("why")
    assert broken("/why") == "function"
    site.create(fission.function("why", "f", "env", "pkg"))
    until(lambda: broken("/why") == "environment")
    environment = site.create(fission.environment("why", "env"))
    until(lambda: broken("/why") == "package")
    site.create(fission.package("why", "pkg", "env"))
    until(lambda: broken("/why") == "workload")
    site.create(fission.deployment("why", "pool", fission.workload_labels("poolmgr", environment)))
    until(lambda: broken("/why") is None)
    chain = [check["name"] for check in app.get("/explain", path="/why")["checks"]]
    assert chain == ["route", "label", "served", "access", "function", "environment", "package", "workload", "traffic"]
    assert (misses("/why", method="post"), misses("/why/"), misses("/nothing")) == (["method"], ["slash"], [])


@pytest.mark.also_real
def test_whole_applications_are_understood(app, site, fission_source):
    names = fission_source.applications_1_22
    in_parallel(site.namespace, names)
    for name in names:
        install_application(site, fission_source.application(name), name)
    # Nothing builds or runs here, and two applications want the same prefix.
    expected = {"BuildStuck", "BuilderUnavailable", "PoolUnavailable", "WorkloadUnavailable", "RouteConflict"}
    for name in names:
        wait_application(app, fission_source.application(name), name, expected)
    unbuilt, contested, winner = {
        "own": ("/recipes", "/site/page", "arcade"),
        "real": ("/shorturl", "/nextapp/page", "container-next-app"),
    }[fission_source.name]
    until(lambda: app.get("/explain", path=unbuilt, method="POST")["broken"] == "package")
    assert app.get("/explain", path=contested)["route"]["namespace"] == winner


def test_a_terminating_namespace_says_what_blocks_it(app, site):
    site.namespace("blocked")
    function = fission.function("blocked", "f", "env", "pkg")
    function["metadata"]["finalizers"] = ["fission.io/function-cleanup"]
    site.create(function)
    app.wait("blocked")
    site.delete("Namespace", "blocked")
    [finding] = wait_findings(app, "blocked", ("TerminationBlocked", "Namespace/blocked"))
    record = app.wait("blocked", "terminating")
    assert "fission.io/function-cleanup" in finding["message"] and record["termination"]["seconds"] > 0
    site.patch("Function", "f", "blocked", metadata={"finalizers": None})
    app.wait("blocked", "removed", findings=[], timeout=90)
