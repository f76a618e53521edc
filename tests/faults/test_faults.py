"""One production install lives through every fault in turn, under churn and with a browser left open."""

import json
import signal
import time

import pytest

from controller.kube.client import PAGE_SIZE
from tests.faults.world import World, listening
from tests.support.browser import chromium, never_reloaded, signed_in_page, visit
from tests.support.cluster import in_parallel
from tests.support.production import Production
from tests.support.proxy import Proxy
from tests.support.services import Services
from tests.support.waiting import until

# One script reads every row, since the page can change between two. A badge is a glyph and then its word.
# The first is the health.
NAMES_AND_PHASES = """rows => rows.map(row => [
    row.querySelector("th a").textContent,
    row.querySelectorAll(":scope > td > .badge")[1].lastChild.textContent,
])"""


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory, pytestconfig):
    with (
        Services() as services,
        Proxy(cluster) as proxy,
        listening(tmp_path_factory.mktemp("receivers")) as (receivers, settings),
        Production(tmp_path_factory.mktemp("nsdash"), proxy.kubeconfig, services, workers=3) as app,
        chromium() as browser,
    ):
        app.start(**settings)
        world = World(cluster, proxy, app, receivers, pytestconfig)
        world.page = signed_in_page(browser, app.url)
        visit(world.page, "/namespaces/")
        world.churn.install_profiles()
        yield world


def kill(world, name):
    world.crashes += 1
    world.app.processes[name].stop(signal.SIGKILL)


def leader_killed(world):
    kill(world, leader := until(world.app.leader))
    world.takeover_from(leader, "kill -9")
    world.app.start_worker(leader)


def leader_stopped(world):
    leader = until(world.app.leader)
    assert world.app.processes[leader].stop(signal.SIGTERM) == 0
    world.takeover_from(leader, "SIGTERM")
    world.app.start_worker(leader)


def leader_frozen(world):
    world.crashes += 1
    leader = until(world.app.leader)
    world.app.processes[leader].child.send_signal(signal.SIGSTOP)
    world.takeover_from(leader, "SIGSTOP")
    world.let_changes_happen(20)
    successor = world.app.leader()
    world.app.processes[leader].child.send_signal(signal.SIGCONT)
    until(lambda: "The leader's loop failed" in world.app.processes[leader].log.read_text())
    assert world.app.leader() == successor


def worker_killed(world):
    kill(world, worker := world.app.follower())
    world.let_changes_happen()
    world.app.start_worker(worker)


def worker_frozen(world):
    world.crashes += 1
    child = world.app.processes[world.app.follower()].child
    child.send_signal(signal.SIGSTOP)
    world.let_changes_happen(170 if world.full else 20)  # In full, for longer than its claims last.
    child.send_signal(signal.SIGCONT)


def valkey_restarted(world):
    for number in range(5 if world.full else 2):
        world.services.valkey.stop(signal.SIGTERM)
        world.let_changes_happen(3)
        world.services.start_valkey(empty=number == 1)
        world.let_changes_happen(10)


def valkey_down_for_a_minute(world):
    world.services.valkey.stop()
    until_then = time.monotonic() + 70  # Liveness looks back 60 s.
    while time.monotonic() < until_then:
        world.let_changes_happen()
        assert not world.app.get("/summary")["controller"]["stale"]
        assert all(map(world.app.is_alive, world.app.workers))
    world.services.start_valkey()


def postgres_restarted(world):
    world.services.postgres.stop(signal.SIGINT)
    assert world.app.request("GET", "/summary").status_code == 503
    world.let_changes_happen()
    world.services.start_postgres()


def api_server_restarted_after_compaction(world):
    world.proxy.fault = lambda *_: 503
    world.proxy.cut_watches()
    world.let_changes_happen()
    world.cluster.compact()
    world.cluster.apiserver.stop()
    world.cluster.start_apiserver()
    world.let_changes_happen()
    world.proxy.fault = lambda *_: None


def silent_link(world):
    world.proxy.silence_watches()
    world.let_changes_happen(30)


def replies(fault, share):
    def inject(world):
        goal = world.proxy.faults_served() + 12
        world.proxy.fault = lambda _, path: (
            fault if world.random.random() < share and (fault != "half" or "watch=" not in path) else None
        )
        world.proxy.cut_watches()
        until(lambda: world.proxy.faults_served() >= goal, 90)
        world.let_changes_happen()
        world.proxy.fault = lambda *_: None

    return inject


def list_fails_on_its_second_page(world):
    # They sort first, which puts every tenant on the second page.
    in_parallel(lambda number: world.cluster.namespace(f"filler-{number}", labelled=False), range(PAGE_SIZE))
    goal, leader = world.proxy.faults_served() + 3, until(world.app.leader)
    world.proxy.fault = lambda _, path: 500 if "continue=" in path else None
    world.app.processes[leader].stop(signal.SIGTERM)
    until(lambda: world.app.get("/summary")["controller"]["stale"])
    departures = "SELECT count(*) FROM controller_event WHERE phase IN ('leaving', 'terminating')"
    before = world.app.query(departures)
    until(lambda: world.proxy.faults_served() >= goal)
    assert world.app.query(departures) == before
    world.proxy.fault = lambda *_: None
    world.app.start_worker(leader)


def receiver_down(world):
    world.receiver.status, goal = 500, world.receiver.tries + 2
    until(lambda: world.receiver.tries >= goal, 90)
    world.receiver.status = 200


def in_mid_send(fault):
    def inject(world):
        world.receiver.answering.clear()
        tries = world.receiver.tries
        until(lambda: world.receiver.tries > tries, 90, "a send")
        fault(world)
        world.receiver.answering.set()

    return inject


def all_workers_killed(world):
    for name in world.app.workers:
        world.app.processes[name].stop(signal.SIGKILL)
    world.crashes += 1
    for name in world.app.workers:
        world.app.start_worker(name)


def postgres_stops_before_the_answer(world):
    world.services.postgres.stop(signal.SIGINT)
    world.receiver.answering.set()
    world.let_changes_happen(270)  # For longer than the claim on a receiver lasts.
    world.services.start_postgres()


SHORT = {
    "leader killed": leader_killed,
    "leader frozen": leader_frozen,
    "worker killed": worker_killed,
    "valkey restarted": valkey_restarted,
    "postgres restarted": postgres_restarted,
    "api server restarted after compaction": api_server_restarted_after_compaction,
    "500s": replies(500, 0.4),
}
FULL = SHORT | {
    "leader stopped": leader_stopped,
    "worker frozen": worker_frozen,
    "receiver down": receiver_down,
    "workers killed in mid-send": in_mid_send(all_workers_killed),
    "postgres down in mid-send": in_mid_send(postgres_stops_before_the_answer),
    "valkey down for a minute": valkey_down_for_a_minute,
    "silent link": silent_link,
    "429s": replies(429, 1),
    "replies cut in half": replies("half", 0.4),
    "list fails on its second page": list_fails_on_its_second_page,
}


def pytest_generate_tests(metafunc):
    if "fault" in metafunc.fixturenames:
        faults = FULL if metafunc.config.getoption("--faults") == "full" else SHORT
        metafunc.parametrize("fault", faults.values(), ids=faults)


def test_the_cluster_and_the_database_agree_after(world, fault):
    with world.churn:
        world.let_changes_happen()
        fault(world)
        world.let_changes_happen(5)
    world.wait_for_agreement()


def test_the_browser_left_open_shows_what_the_api_says(world):
    def agrees():
        listed = [[item["name"], item["phase"]] for item in world.app.get("/namespaces")["items"]]
        assert world.page.locator("tbody tr").evaluate_all(NAMES_AND_PHASES) == listed
        return listed

    assert world.churn.resyncs and world.app.get("/events", reason="Updated")["count"]
    # The churn leaves a row in a passing phase only now and then. A finalizer keeps this one there.
    world.cluster.namespace("blocked")
    world.app.wait("blocked")
    world.cluster.patch("Namespace", "blocked", metadata={"finalizers": ["example.com/keep"]})
    world.cluster.delete("Namespace", "blocked")
    world.app.wait("blocked", "terminating")
    until(agrees, what="the page to agree with the API")
    assert never_reloaded(world.page)


def test_a_socket_that_was_idle_still_delivers(world):
    """Heartbeats come from the web process, so its link to Valkey really is idle."""
    with world.app.socket() as socket:
        for _ in range(13 if world.full else 3):  # One every five seconds.
            while json.loads(socket.recv(30))["type"] != "heartbeat":
                pass
        world.cluster.namespace("after-the-silence")
        until(lambda: "after-the-silence" in socket.recv(30))
