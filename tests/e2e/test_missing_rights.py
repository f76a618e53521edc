"""nsdash under an account that lacks some rights: it goes on where it safely can, and says what it cannot check."""

import json
import re

import pytest

from controller.components import catalog, rights
from controller.config import Config
from controller.sandbox import fission
from tests.support.product import Nsdash
from tests.support.waiting import until

OWN = "tests.support.own_components"
RULES = rights.controller_rules(catalog.load(()).values(), Config())


def without(*resources):
    rules = [rule | {"resources": [each for each in rule["resources"] if each not in resources]} for rule in RULES]
    return [rule for rule in rules if rule["resources"]]


def grant(cluster, rules):
    cluster.patch("ClusterRole", "nsdash-controller", rules=rules)


@pytest.fixture(scope="module")
def kubeconfig(cluster, tmp_path_factory):
    fission.install_crds(cluster)
    for each in fission.control_plane():
        cluster.create(each)
    printed = Nsdash(tmp_path_factory.mktemp("manifests"), cluster.kubeconfig).run("manifests")
    cluster.kubectl("apply", "-f", "-", stdin=printed.stdout)
    return cluster.write_kubeconfig("limited", cluster.account_token("nsdash", "nsdash"))


@pytest.fixture
def app(cluster, kubeconfig, tmp_path):
    grant(cluster, RULES)
    with Nsdash(tmp_path, kubeconfig, NSDASH_FISSION_MODE="label") as product:
        yield product


def doctor(app):
    done = app.run("doctor", "-o", "json")
    return done.returncode, {check["name"]: check for check in json.loads(done.stdout)["items"]}


def deployed_function(cluster, name):
    cluster.namespace(name)
    cluster.create(fission.environment(name, "env"))
    cluster.create(fission.package(name, "pkg", "env"))
    function = cluster.create(fission.function(name, "f", "env", "pkg", "newdeploy", 1))
    cluster.create(fission.trigger(name, "t", f"/{name}", "f"))
    labels = fission.workload_labels("newdeploy", function)
    cluster.create(fission.deployment(name, "f", labels))
    cluster.create(fission.service(name, "f", labels))


def test_rule_18_losing_an_optional_right_makes_nothing_stale_or_red_and_is_named(app, cluster):
    deployed_function(cluster, "shop")
    app.start()
    assert [each["state"] for each in app.wait("shop", health="ok")["functions"]] == ["serving"]

    grant(cluster, without("services"))
    until(lambda: [each["state"] for each in app.get("/namespaces/shop")["functions"]] == ["unknown"], 60)
    record = app.wait("shop", health="ok", stale=False)
    assert [each["what"] for each in record["unchecked"]] == ["Traffic", "Service"]
    assert "Not checked Service" in app.run("status", "shop").stdout
    workload = app.get("/explain", path="/shop")["checks"][-2]
    assert (workload["name"], workload["verified"]) == ("workload", False)
    status, checks = doctor(app)
    assert (status, checks["rights"]["status"]) == (0, "warning") and "watch services" in checks["rights"]["message"]

    cluster.namespace("passing")
    app.wait("passing")
    cluster.unlabel("passing")
    app.wait("passing", "removed")

    grant(cluster, RULES)
    until(lambda: [each["state"] for each in app.get("/namespaces/shop")["functions"]] == ["serving"])
    assert [each["what"] for each in app.get("/summary")["unchecked"]] == ["Traffic"]
    assert "HealthChanged" not in [event["reason"] for event in app.history("shop")]


def test_a_start_before_the_rbac_is_applied_works_and_blames_no_tenant(app, cluster):
    deployed_function(cluster, "early")
    grant(cluster, without("services", "pods", "packages", "environments", "httptriggers"))
    until(lambda: not cluster.allowed("nsdash:nsdash", "list", "pods", ""))
    record = app.start().wait("early", health="ok")
    unchecked = [each["what"] for each in record["unchecked"]]
    assert unchecked == ["Traffic", "Environment", "HTTPTrigger", "Package", "Pod", "Service"]
    assert app.get("/explain", path="/early")["checks"][0]["verified"] is False


def test_rule_19_without_the_right_to_functions_nsdash_is_stale_and_doctor_fails(app, cluster):
    grant(cluster, without("functions"))
    until(lambda: not cluster.allowed("nsdash:nsdash", "list", "functions", "", "fission.io"))
    app.start(fresh=False)
    until(lambda: "Cannot watch Function" in app.get("/summary")["controller"]["reason"])
    assert doctor(app)[0] == 1


def test_doctor_prints_the_rules_that_a_component_lacks_and_they_are_enough(app, cluster):
    cluster.namespace("railed", rails="on")
    app.settings["NSDASH_COMPONENTS"] = f"{OWN}.GuardRails"
    others = without("networkpolicies")  # Profiles have those by default.
    grant(cluster, others)
    until(lambda: "networkpolicies" in doctor(app)[1]["component rails"]["fix"])
    status, checks = doctor(app)
    assert (status, checks["component rails"]["status"]) == (1, "error")
    missing = json.loads(re.search(r"\[.*\]", checks["component rails"]["fix"])[0])

    # With the rights to write and not to watch, it works as it did before there were such watches.
    unwatched = [
        rule | {"verbs": [verb for verb in rule["verbs"] if verb not in ("list", "watch")]} for rule in missing
    ]
    grant(cluster, others + unwatched)
    until(lambda: doctor(app)[1]["component rails"]["status"] == "warning")
    app.start().wait("railed")
    until(lambda: "NetworkPolicy" in [each["what"] for each in app.get("/namespaces/railed")["unchecked"]])
    cluster.delete("NetworkPolicy", "deny", "railed")
    app.post("/namespaces/railed/resync")
    until(lambda: cluster.get("NetworkPolicy", "deny", "railed"))

    grant(cluster, others + missing)
    until(lambda: [each["what"] for each in app.get("/summary")["unchecked"]] == ["Traffic"])
    assert doctor(app)[1]["component rails"]["status"] == "ok"
    cluster.delete("NetworkPolicy", "deny", "railed")
    until(lambda: cluster.get("NetworkPolicy", "deny", "railed"))


def test_the_manifests_grant_what_a_component_declares(app):
    printed = app.run("manifests", NSDASH_COMPONENTS="quota.Quota").stdout
    assert "resources: [resourcequotas]\n  verbs: [create, delete, get, list, patch, watch]" in printed


def test_the_docs_example_judges_one_more_kind_with_the_rights_that_follow_from_it(app, cluster):
    app.settings["NSDASH_COMPONENTS"] = "timers.Timers"
    cluster.kubectl("apply", "-f", "-", stdin=app.run("manifests").stdout)
    cluster.namespace("hasty")
    app.start().wait("hasty", health="ok")
    fission.install_crds(cluster, [fission.schemaless_crd("TimeTrigger")])
    cluster.create(fission.time_trigger("hasty", "tick", "@every 1s", "f"))
    [finding] = until(lambda: [f for f in app.get("/namespaces/hasty")["findings"] if f["component"] == "timers"])
    assert (finding["object"], finding["advice"]) == ("TimeTrigger/tick", "Run it less often")
