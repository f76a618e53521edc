"""The faults of the soak. Each is a context manager, so that several can be in force at once."""

import random
import signal
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psycopg
from redis import Redis

from controller.kube.paths import path_of
from controller.sandbox import fission
from tests.support.waiting import until

SPARED = "worker-0"  # It is never ended, so that a leak would show in it.


class Fault(NamedTuple):
    weight: int
    part: str  # Two faults of one part are never in force together.
    inject: Callable


def a_mortal_worker(world, *, leading):
    mortal = [name for name in world.app.workers if name != SPARED]
    with suppress(psycopg.Error):
        if leading and (leader := world.app.leader()) in mortal:
            return leader
    return world.random.choice(mortal)


def answers(fault, share):
    @contextmanager
    def inject(world):
        goal, chance = world.proxy.faults_served() + 1, random.Random(world.random.random())
        world.proxy.fault = lambda _, path: (
            fault if chance.random() < share and (fault != "half" or "watch=" not in path) else None
        )
        yield
        deadline = time.monotonic() + 2  # Another fault may keep nsdash from sending anything.
        until(lambda: world.proxy.faults_served() >= goal or time.monotonic() > deadline)
        world.proxy.fault = lambda *_: None

    return inject


@contextmanager
def watches_cut(world):
    world.proxy.cut_watches()
    yield


@contextmanager
def watches_silent(world):
    world.proxy.silence_watches()
    yield
    world.proxy.cut_watches()


@contextmanager
def history_compacted(world):
    world.proxy.silence_watches()
    yield
    world.cluster.compact()
    world.proxy.cut_watches()


@contextmanager
def api_server_down(world):
    world.cluster.apiserver.stop()
    yield
    world.cluster.start_apiserver()


@contextmanager
def right_revoked(world):
    """One rule of nsdash's own role, with the watches cut so that those too are asked for anew."""
    rules = world.cluster.get("ClusterRole", "nsdash-controller")["rules"]
    lost = world.random.choice(rules)
    world.cluster.patch("ClusterRole", "nsdash-controller", rules=[each for each in rules if each is not lost])
    world.proxy.cut_watches()
    yield
    world.cluster.patch("ClusterRole", "nsdash-controller", rules=rules)


@contextmanager
def fission_reinstalled(world):
    """All of it but its namespace, in any order. Now and then its CRDs go too, and every trigger with them."""
    parts, kinds = fission.control_plane()[1:], fission.KINDS if world.random.random() < 0.2 else ()
    definitions = [fission.schemaless_crd(kind) for kind in kinds]
    for each in (*world.random.sample(parts, len(parts)), *definitions):
        world.cluster.request("DELETE", path_of(each))
    yield
    for each in definitions:
        until(lambda each=each: not world.cluster.get(each["kind"], each["metadata"]["name"]))
    if definitions:
        fission.install_crds(world.cluster, definitions)
    for each in world.random.sample(parts, len(parts)):
        world.cluster.create(each)


def worker_ended(how, *, leading=False):
    @contextmanager
    def inject(world):
        name = a_mortal_worker(world, leading=leading)
        world.crashes += 1
        world.app.processes[name].stop(how)
        yield
        world.app.start_worker(name)

    return inject


@contextmanager
def worker_frozen(world):
    child = world.app.processes[world.random.choice(list(world.app.workers))].child
    world.crashes += 1
    child.send_signal(signal.SIGSTOP)
    yield
    child.send_signal(signal.SIGCONT)


@contextmanager
def connections_ended(world):
    world.app.query(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE datname = current_database() AND pid != pg_backend_pid()"
    )
    yield


@contextmanager
def postgres_down(world):
    world.services.postgres.stop(world.random.choice([signal.SIGINT, signal.SIGQUIT]))  # The second is a crash.
    yield
    world.services.start_postgres()


@contextmanager
def disk_full(world):
    world.services.disk.fill()
    yield
    world.let_changes_happen(15)  # A table asks for room only when its last page is full.
    world.services.disk.make_room()


@contextmanager
def messages_lost(world):
    with Redis.from_url(world.app.settings["REDIS_URL"]) as valkey:
        valkey.flushall()
        valkey.client_kill_filter(_type=world.random.choice(["normal", "pubsub"]))
    yield


@contextmanager
def valkey_down(world):
    world.services.valkey.stop()
    yield
    world.services.start_valkey(empty=True)


@contextmanager
def receiver_down(world):
    world.receiver.status = 503
    yield
    world.receiver.status = 200


FAULTS = {
    "500s": Fault(90, "link", answers(500, 0.5)),
    "503s": Fault(70, "link", answers(503, 1)),
    "429s": Fault(40, "link", answers(429, 1)),
    "replies cut in half": Fault(90, "link", answers("half", 0.5)),
    "watches cut": Fault(80, "watches", watches_cut),
    "watches silent": Fault(60, "watches", watches_silent),
    "history compacted": Fault(25, "cluster", history_compacted),
    "API server down": Fault(6, "cluster", api_server_down),
    "a right revoked": Fault(60, "cluster", right_revoked),
    "Fission reinstalled": Fault(30, "cluster", fission_reinstalled),
    "worker frozen": Fault(120, "workers", worker_frozen),
    "worker killed": Fault(15, "workers", worker_ended(signal.SIGKILL)),
    "leader killed": Fault(8, "workers", worker_ended(signal.SIGKILL, leading=True)),
    "leader stopped": Fault(12, "workers", worker_ended(signal.SIGTERM, leading=True)),
    "database connections ended": Fault(50, "database", connections_ended),
    "PostgreSQL down": Fault(20, "database", postgres_down),
    "disk full": Fault(20, "database", disk_full),
    "messages lost": Fault(90, "broker", messages_lost),
    "Valkey down": Fault(50, "broker", valkey_down),
    "receiver down": Fault(64, "receiver", receiver_down),
}
