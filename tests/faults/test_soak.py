"""`make faults COUNT=1000 SEED=1`: an upgrade from the first release, and then faults drawn at random."""

import signal
import subprocess
import time
from collections import Counter
from contextlib import ExitStack

import psutil
import pytest

from controller.sandbox import fission
from tests.faults.brief import FAULTS, SPARED
from tests.faults.world import World, listening
from tests.support.chart import install_chart_account
from tests.support.needs import ROOT
from tests.support.production import Production
from tests.support.proxy import Proxy
from tests.support.services import Services
from tests.support.waiting import until

FIRST_RELEASE = "c3f3f59"
BATCH = 50
NO_DATABASE = "nsdash: Cannot use the database"
MOST_GROWTH = {"MB": 25, "descriptors": 12, "threads": 6}  # Pools fill lazily, and a leader holds more.


@pytest.fixture
def first_release(tmp_path):
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, f"The soak needs a clone that has the commit {FIRST_RELEASE}."
    (tmp_path / "first").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path / "first", check=True)
    return tmp_path / "first"


@pytest.fixture
def world(cluster, first_release, tmp_path, pytestconfig):
    """It runs the first release, in `label` mode and under the chart's account."""
    install_chart_account(cluster, "bindableRoles={view}")
    with (
        Services(on_a_small_disk=True) as services,
        Proxy(cluster, cluster.account_token("nsdash", "nsdash")) as proxy,
        listening(tmp_path) as (receivers, settings),
        Production(tmp_path / "nsdash", proxy.kubeconfig, services, workers=3) as app,
    ):
        for each in fission.control_plane():
            cluster.create(each)
        app.start(PYTHONPATH=first_release, **settings)
        world = World(cluster, proxy, app, receivers, pytestconfig)
        world.provisioned = world.provisioned | {f"RoleBinding/nsdash-{each}" for each in fission.SERVICES}
        world.churn.install_profiles()
        yield world


@pytest.mark.timeout(0)  # It lasts in step with the count, and each of its waits has a limit.
def test_the_cluster_and_the_database_agree_after_each_batch_and_nothing_grows(world, pytestconfig):
    with world.churn:
        upgrade(world)
    world.wait_for_agreement()
    injected, usages = Counter({"upgrade": 1}), []
    while (left := pytestconfig.getoption("--fault-count") - injected.total()) > 0:
        started, goal = time.monotonic(), injected.total() + min(BATCH, left)
        with world.churn:
            while injected.total() < goal:
                injected.update(some_at_once(world, goal - injected.total()))
        stopped = time.monotonic()
        until(lambda: workers_are_up(world.app), what="every worker to be up")
        world.wait_for_agreement()
        usages.append(usage(world))
        took = f"{stopped - started:.0f} s, agreed {time.monotonic() - stopped:.0f} s later"
        print(f"{injected.total()} faults: {took}. {usages[-1]}", flush=True)
    print(f"{world.churn.steps} changes under {dict(injected.most_common())}")
    third = len(usages) // 3
    for name in usages[0] if third else ():
        early, late = (max(each[name] for each in part) for part in (usages[:third], usages[-third:]))
        assert late - early <= MOST_GROWTH[name.split()[-1]], f"{name} grew from {early} to {late}"


def upgrade(world):
    """As the chart does it: every old process stops, and the new ones start after the migration."""
    app = world.app
    world.let_changes_happen(60)
    app.stop(signal.SIGTERM)
    del app.settings["PYTHONPATH"]
    migrated = app.run("migrate")
    assert migrated.returncode == 0, migrated.stderr
    world.let_changes_happen(30)
    app.launch()
    [(world.churn.upgraded_at,)] = app.query("SELECT max(id) FROM controller_event")


def some_at_once(world, most):
    """One, two or three faults of different parts. Returns their names."""
    drawn = world.random.choices(
        list(FAULTS), [each.weight for each in FAULTS.values()], k=world.random.choice([1, 1, 2, 3])
    )
    names = list({FAULTS[name].part: name for name in drawn}.values())[:most]
    with ExitStack() as stack:
        for name in names:
            stack.enter_context(FAULTS[name].inject(world))
        time.sleep(world.random.uniform(0.1, 0.5))  # How long they last, while the churn goes on.
    world.let_changes_happen(world.random.choice([1, 2, 8]))
    return names


def workers_are_up(app):
    """A worker that starts while PostgreSQL is down exits and says so. Like Kubernetes, this starts it again.

    That must be the first thing it said. A worker that ended in any other way stays down, and fails the soak.
    """
    for name in app.workers:
        process = app.processes[name]
        if process.child.poll() == 1 and app.said_since_start(name).startswith(NO_DATABASE):
            print(f"{name} found no database when it started, and is started again.", flush=True)
            process.stop()
            app.start_worker(name)
    return all(map(app.is_alive, app.workers))


def usage(world):
    """Links to the API server are left out, since only the leader has its watches."""
    found = {}
    for name in (SPARED, "web"):
        process = psutil.Process(world.app.processes[name].child.pid)
        links = sum(
            bool(each.raddr) and each.raddr.port == world.proxy.server_port for each in process.net_connections()
        )
        found[f"{name} MB"] = process.memory_info().rss // 10**6
        found[f"{name} descriptors"] = process.num_fds() - links
        found[f"{name} threads"] = process.num_threads()
    return found
