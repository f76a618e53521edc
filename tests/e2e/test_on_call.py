"""From a change made with kubectl to a loopback receiver, and to a real Prometheus."""

import json
import signal

import pytest
import yaml

from controller.sandbox import fission
from tests.support import prometheus
from tests.support.chart import CHART
from tests.support.fission import wait_findings, working_function
from tests.support.product import Nsdash
from tests.support.receiver import SECRET, Receiver
from tests.support.waiting import until


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture(scope="module")
def other():
    with Receiver() as running:
        yield running


@pytest.fixture(scope="module")
def app(cluster, receiver, other, tmp_path_factory):
    """It starts on a cluster where two tenants are already broken."""
    fission.install_crds(cluster)
    for manifest in fission.control_plane():
        cluster.create(manifest)
    for name in ("old-1", "old-2", "shop"):
        cluster.namespace(name, team=f"{name}-team")
        working_function(cluster, name, path=f"/{name}")
        point_at(cluster, name, "hello" if name == "shop" else "missing")
    settings = {
        "NSDASH_NOTIFY_URLS": f"{other.url} {receiver.url}",
        "NSDASH_NOTIFY_AFTER": "1s",
        "NSDASH_OWNER_LABEL": "team",
        "NSDASH_FISSION_MODE": "label",
        "NSDASH_RECONCILE_INTERVAL": 1,
        "NSDASH_LOG_FORMAT": "json",
        "NSDASH_LOG_LEVEL": "DEBUG",
    }
    with Nsdash(tmp_path_factory.mktemp("nsdash"), cluster.kubeconfig, **settings) as product:
        product.start()
        receiver.wait("Summary of 1 existing problem")
        yield product


def point_at(cluster, namespace, function):
    patch = json.dumps({"spec": {"functionref": {"name": function}}})
    cluster.kubectl("patch", "-n", namespace, "httptrigger/hello", "--type=merge", "-p", patch)


def delivered(app):
    return until(lambda: not any(each["waiting"] for each in app.get("/summary")["notifications"]))


def test_the_first_start_sends_only_the_summary(app, receiver):
    assert receiver.titles() == ["Summary of 1 existing problem"]
    assert "Tenants: old-1 (old-1-team), old-2 (old-2-team)." in receiver.messages[0]["message"]


def test_a_broken_trigger_is_told_with_its_change_and_so_is_its_recovery(app, cluster, receiver):
    point_at(cluster, "shop", "typo")
    told = receiver.wait("FunctionNotFound in shop")
    change = "HTTPTrigger/hello was changed by kubectl-patch: function was hello, and is typo."
    assert told["type"] == "failure" and change in told["message"] and "shop (shop-team)" in told["message"]
    assert told["message"].endswith(f"\n{app.url}/namespaces/shop/")
    assert f"ago: {change}" in app.run("status", "shop").stdout
    cluster.kubectl("delete", "-n", "shop", "httptrigger/hello")
    assert receiver.wait("Over: FunctionNotFound in shop")["type"] == "success"

    lines = app.run("history", "shop", "--since", "1h").stdout.splitlines()
    kinds = [line.split()[3] for line in lines[1:]]
    assert [each for each in kinds if each.startswith(("Object", "Finding"))] == [
        "ObjectChanged",
        "FindingOpened",
        "ObjectDeleted",
        "FindingResolved",
    ]
    assert json.loads(app.run("history", "--until", "1h", "-o", "json").stdout) == {"count": 0, "items": []}
    assert (app.run("history", "--since", "soon").returncode, app.run("history", "shopp").returncode) == (2, 1)
    logged = [json.loads(line) for line in app.log().splitlines() if '"namespace": "shop"' in line]
    assert [each["event"] for each in logged] == ["FindingOpened", "FindingResolved"]
    cluster.create(fission.trigger("shop", "hello", "/shop", "hello"))


def test_rule_21_an_outage_is_one_message_and_one_alert_in_a_real_prometheus(app, cluster, receiver, tmp_path):
    rules = yaml.safe_load((CHART / "alerts.yaml").read_text())
    for rule in rules["groups"][0]["rules"]:
        del rule["for"]

    def fire():
        alerts = [each["labels"] for each in ask("alerts")["alerts"]]
        assert sorted((each["alertname"], each.get("owner") or each.get("service", "")) for each in alerts) == [
            ("FissionServiceDown", "router"),
            ("NsdashTenantBroken", "old-1-team"),
            ("NsdashTenantBroken", "old-2-team"),
        ]
        return True

    before = len(receiver.messages)
    with prometheus.scraping(app, tmp_path, rules) as ask:
        cluster.patch("Deployment", "router", "fission", spec={"replicas": 0})
        until(fire, every=0.3)
    receiver.wait(begun := "Fission's router is down for 3 tenants (FissionUnavailable)")
    cluster.patch("Deployment", "router", "fission", spec={"replicas": 1})
    receiver.wait(over := "Over: Fission's router was down for 3 tenants (FissionUnavailable)")
    assert receiver.titles(before) == [begun, over]


def test_a_dead_receiver_delays_nothing_shows_and_loses_nothing_even_to_kill_9(app, cluster, receiver, other):
    delivered(app)
    before, other.status = len(receiver.messages), 503
    point_at(cluster, "old-1", "hello")
    receiver.wait(first := "Over: FunctionNotFound in old-1")
    until(lambda: "It answered with the status 503." in app.sign_in().get(app.url).text)
    assert "has 1 message waiting" in app.run("doctor").stdout

    # Now it hangs, and the good one is in mid-send when nsdash is killed.
    other.answering.clear()
    receiver.answering.clear()
    point_at(cluster, "old-2", "hello")
    receiver.wait(second := "Over: FunctionNotFound in old-2")
    cluster.namespace("undelayed")
    wait_findings(app, "undelayed")
    app.stop(signal.SIGKILL)
    other.status = 200
    other.answering.set()
    receiver.answering.set()
    app.start()
    delivered(app)
    assert other.titles(before) == [first, second]
    assert receiver.titles(before) == [first, second, second]


def test_a_restart_is_silent_doctor_sends_a_test_and_the_url_stays_secret(app, cluster, receiver, other):
    point_at(cluster, "old-1", "missing")
    receiver.wait("FunctionNotFound in old-1")
    delivered(app)
    before = len(receiver.messages)
    app.restart().wait_ticks()
    other.status = 401
    tested = app.run("doctor", "--test-notification")
    assert receiver.titles(before) == ["Test"] and tested.returncode == 1
    assert "Receiver 1 (JSON) did not take a test. It answered with the status 401." in tested.stdout
    stored = b"".join(path.read_bytes() for path in app.settings["NSDASH_DATA_DIR"].glob("nsdash.sqlite3*"))
    refused = app.run("up", "--port", 0, NSDASH_NOTIFY_URLS=f"nonsense://{SECRET}", NSDASH_DATA_DIR=app.folder / "2")
    assert refused.returncode == 1 and "NSDASH_NOTIFY_URLS is not valid" in refused.stderr
    said = app.log() + tested.stdout + tested.stderr + refused.stdout + refused.stderr + str(app.get("/summary"))
    assert SECRET not in said and SECRET.encode() not in stored
