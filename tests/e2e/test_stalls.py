"""Rules 21 and 22 on real parts: a slow server, a lost broker and one tenant's excess stop nobody."""

import re
import subprocess
import sys
import threading
import time

import pytest

from controller.fission.routes.limits import MOST_ROUTES
from controller.sandbox import fission
from tests.support.cluster import PROVISIONED, Cluster, in_parallel
from tests.support.fission import working_function
from tests.support.product import Nsdash, environment
from tests.support.production import Production
from tests.support.proxy import Proxy
from tests.support.services import Services
from tests.support.waiting import until


@pytest.fixture
def proxy(cluster):
    with Proxy(cluster) as running:
        yield running


def failures(app):
    return app.get("/events", reason="ComponentFailed")["items"]


def test_waiting_in_our_own_queue_for_a_slow_server_fails_no_tenant(cluster, nsdash, proxy):
    """240 requests, two at a time, take six times the components' timeout."""
    nsdash.start(KUBECONFIG=proxy.kubeconfig, NSDASH_API_CONCURRENCY=2, NSDASH_COMPONENT_TIMEOUT=1)
    proxy.fault = lambda method, _: time.sleep(0.05) if method == "POST" else None
    in_parallel(cluster.namespace, [f"slow-{number}" for number in range(20)])
    nsdash.wait_count("active", 20, q="slow-")
    assert failures(nsdash) == []


def test_a_throttled_resync_fails_no_tenant_is_not_taken_for_done_and_raises_one_alarm(cluster, nsdash, proxy):
    cluster.namespace("throttled")
    nsdash.start(KUBECONFIG=proxy.kubeconfig).wait("throttled")
    proxy.fault = lambda method, _: 429 if method == "POST" else None
    generation = nsdash.post("/namespaces/throttled/resync")["generation"]
    until(lambda: nsdash.component("throttled", "accounts")["attempts"])
    record = nsdash.get("/namespaces/throttled")
    assert record["phase"] == "active" and record["observed_generation"] < generation
    until(lambda: "throttling" in nsdash.get("/summary")["controller"]["reason"])
    proxy.fault = lambda *_: None
    nsdash.wait("throttled")
    nsdash.wait_fresh()
    assert "HealthChanged" not in [event["reason"] for event in nsdash.history("throttled")]
    assert failures(nsdash) == [] and nsdash.component("throttled", "accounts")["reason"] == ""


def test_a_request_that_takes_longer_than_a_claim_lasts_is_not_sent_twice(cluster, nsdash, proxy):
    nsdash.start(KUBECONFIG=proxy.kubeconfig, NSDASH_COMPONENT_TIMEOUT=1)
    slow = "/api/v1/namespaces/patient/serviceaccounts"
    proxy.fault = lambda _, path: time.sleep(17) if path == slow else None
    cluster.namespace("patient")
    nsdash.wait("patient")
    assert nsdash.phases("patient") == ["pending", "active"]
    assert sum("namespaces/patient/rolebindings" in path for _, _, path, _ in proxy.seen) == 2
    assert sum("namespaces/patient/localsubject" in path for _, _, path, _ in proxy.seen) == 8


def test_a_binding_that_is_put_back_by_hand_during_a_pause_ends_the_drift(cluster, nsdash):
    cluster.namespace("by-hand")
    nsdash.start().wait("by-hand")
    for resume, pause in (("/namespaces/by-hand/resume", "/namespaces/by-hand/pause"), ("/resume", "/pause")):
        nsdash.post(pause)
        cluster.delete("RoleBinding", "nsdash-builder", "by-hand")
        until(lambda: "Drift" in nsdash.wait("by-hand")["reasons"])
        ours = {"app.kubernetes.io/managed-by": "nsdash"}
        cluster.bind("nsdash-builder", "by-hand", "nsdash-builder", "fission-builder", labels=ours)
        until(lambda: "Drift" not in nsdash.wait("by-hand")["reasons"], 10)
        nsdash.post(resume)


def test_with_the_broker_down_work_goes_on_and_the_outage_is_logged_once(cluster, tmp_path):
    with Services() as services, Production(tmp_path, cluster.kubeconfig, services, workers=1) as app:
        app.start()
        with app.socket():  # So that the channel layer is listening.
            services.valkey.stop()
            cluster.namespace("no-broker")
            app.wait("no-broker")
            app.wait("no-broker", observed_generation=app.post("/namespaces/no-broker/resync")["generation"])
            cluster.unlabel("no-broker")
            app.wait("no-broker", "removed")
        app.restart()  # It starts without the broker too.
        cluster.label("no-broker")
        app.wait("no-broker")
        assert cluster.our_names("no-broker") == PROVISIONED and app.is_alive("worker-0")
        app.wait_ticks()
        for name in ("web", "worker-0"):
            for start in re.split("Dashboard:|Cluster:", app.processes[name].log.read_text()):
                complaints = re.findall(r"(?:WARNING|ERROR) (.{20})", start)
                assert len(complaints) == len(set(complaints)) and "Traceback" not in start, start


def test_a_plain_celery_worker_refuses_to_take_the_messages(nsdash):
    command = [sys.executable, "-m", "celery", "--app", "nsdash.celery", "worker"]
    done = subprocess.run(command, env=environment(**nsdash.settings), capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "`nsdash worker`" in done.stderr and "Traceback" not in done.stderr


@pytest.fixture(scope="module")
def with_fission(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as site:
        fission.install_crds(site)
        for manifest in fission.control_plane():
            site.create(manifest)
        yield site


def test_the_leader_goes_on_while_the_forks_hint_does_not_answer(with_fission, tmp_path):
    site, answer = with_fission, threading.Event()

    def hang_on_the_hint(_, path):
        if path.endswith("v1/subjectaccessreviews"):
            answer.wait()

    with Proxy(site) as proxy, Nsdash(tmp_path, proxy.kubeconfig) as app:
        assert app.start().get("/summary")["fission"]["mode"] == "label"
        proxy.fault = hang_on_the_hint
        site.make("ClusterRole", "fission-another")
        site.namespace("meanwhile")
        app.wait("meanwhile", served="yes")
        until(lambda: "Cannot tell whether Fission is the fork" in app.log())
        assert "The leader's loop failed" not in app.log() and app.get("/summary")["fission"]["mode"] == "label"
        answer.set()


def test_a_flood_of_overlapping_routes_is_reported_and_a_new_leader_serves_others_first(with_fission, tmp_path):
    site, triggers = with_fission, MOST_ROUTES + 500
    site.namespace("flood")
    working_function(site, "flood")
    in_parallel(lambda n: site.create(fission.trigger("flood", f"t{n:04}", f"/x/{{v{n}}}", "hello")), range(triggers))
    site.namespace("quiet")
    working_function(site, "quiet", path="/quiet")
    with Nsdash(tmp_path, site.kubeconfig) as app:
        app.start().wait("quiet", health="ok")
        assert app.get("/routes", namespace="quiet")["count"] == 1
        assert app.get("/routes", namespace="flood")["count"] < triggers
        until(lambda: app.get("/routes", namespace="flood", limit=1)["count"] == triggers, 120, every=0.5)
        record = app.wait("flood")
        assert sorted(record["reasons"]) == ["RouteShadowed", "TooManyFindings", "TooManyRoutes"]
        assert app.log().count("now runs the watcher") == 1


def test_a_flapping_function_adds_few_rows_of_history(with_fission, tmp_path):
    site = with_fission
    site.namespace("flapping")
    working_function(site, "flapping")
    with Nsdash(tmp_path, site.kubeconfig) as app:
        app.start().wait("flapping", health="ok")
        for number in range(40):
            name, health = (("absent", "error"), ("hello", "ok"))[number % 2]
            site.patch("Function", "hello", "flapping", spec={"environment": {"name": name}})
            app.wait("flapping", health=health)
        changes = [event["message"] for event in app.history("flapping") if event["reason"] == "HealthChanged"]
        assert len(changes) == 20 and changes[-1].startswith("Health is ok. (The last of 11 ")
