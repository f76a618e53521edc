"""A fresh cluster with namespaces waiting for their label, and the clock for onboarding them."""

import asyncio
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import psycopg
import uvloop

from controller.components import manifests
from controller.kube.client import KubeClient
from controller.kube.paths import collection_of
from controller.sandbox import fission
from controller.sandbox.cluster import Sandbox
from controller.sandbox.fission import manifest

LABEL = {"metadata": {"labels": {"fission.io/managed": "true"}}}
SINGLES = 30


def send_all(cluster, requests):
    async def main():
        async with KubeClient(str(cluster.kubeconfig)) as client:
            pending = iter(requests)

            async def send():
                for request in pending:
                    await client.request(*request)

            await asyncio.gather(*(send() for _ in range(32)))

    uvloop.run(main())


def create_all(cluster, objects):
    send_all(cluster, (("POST", collection_of(each), each) for each in objects))


@contextmanager
def stage(count):
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder) / "cluster") as cluster:
        cluster.controllers.stop()  # Nothing is deleted here, and its watches would blur the count of ours.
        cluster.names = [f"tenant-{number:05}" for number in range(count)]
        singles = [f"single-{number}" for number in range(3 * SINGLES)]
        create_all(
            cluster,
            [*manifests.tenant_roles(), *(manifest("v1", "Namespace", name) for name in cluster.names + singles)],
        )
        cluster.singles = iter(singles)
        yield cluster


def install_the_fork(cluster):
    fission.install_crds(cluster)
    for each in fission.control_plane():
        cluster.create(each)


def request_counts(cluster):
    """The API server's own counts of requests, each with its labels as text."""
    lines = cluster.request("GET", "/metrics")["message"].splitlines()
    counters = (line.rpartition(" ") for line in lines if line.startswith("apiserver_request_total{"))
    return [(labels, float(count)) for labels, _, count in counters]


def requests_served(cluster, *resources):
    """Writes and access reviews, as the API server counts them. Its own upkeep touches none of these kinds."""
    resources = ("serviceaccounts", "rolebindings", "clusterroles", "accessreviews", *resources)
    total = 0
    for labels, count in request_counts(cluster):
        is_a_write = any(f'verb="{verb}"' in labels for verb in ("POST", "PUT", "PATCH", "DELETE"))
        if is_a_write and any(f'{each}"' in labels for each in resources):
            total += count
    assert total, "The server's metrics show none of the writes that were made"
    return total


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def p95(values):
    return statistics.quantiles(values, n=20)[-1]


def label_one(cluster, contender):
    name, started = next(cluster.singles), time.perf_counter()
    cluster.request("PATCH", f"/api/v1/namespaces/{name}", LABEL)
    contender.wait_for(name)
    return time.perf_counter() - started


def one_by_one(cluster, contender):
    times = []
    for _ in range(SINGLES):
        time.sleep(0.1)  # Each finds the system quiet.
        times.append(label_one(cluster, contender))
    return statistics.median(times[5:])


def all_at_once(cluster, contender):
    goal, started = contender.done() + len(cluster.names), time.perf_counter()
    send_all(cluster, (("PATCH", f"/api/v1/namespaces/{name}", LABEL) for name in cluster.names))
    while contender.done() < goal:
        time.sleep(contender.poll)
        assert time.perf_counter() - started < 0.2 * len(cluster.names), "Some never became active"
    return time.perf_counter() - started


class Rival(ExitStack):
    poll = 0

    def __init__(self, kind, cluster):
        super().__init__()
        command = [
            sys.executable,
            Path(__file__).with_name("rivals.py"),
            kind,
            cluster.server,
            cluster.certificate,
            cluster.token,
        ]
        self.process = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={}))
        self.callback(self.process.kill)
        self.count = self.awaited = 0

    def wait_for(self, name):
        assert self.process.stdout.readline().strip() == name

    def done(self):
        """The first call marks the start of the burst, and each later one waits for one more name."""
        if self.awaited:
            self.count += bool(self.process.stdout.readline())
        self.awaited = True
        return self.count


class Product(ExitStack):
    """nsdash with a WebSocket client attached. A namespace is done when `active` can be read from its database."""

    poll = 0.05

    def __init__(self, app):
        super().__init__()
        self.app = app
        self.callback(app.stop)
        app.start()
        self.enter_context(app.socket(max_queue=None))
        url = app.settings.get("DATABASE_URL")
        self.database = (
            psycopg.connect(url, autocommit=True)
            if url
            else sqlite3.connect(app.settings["NSDASH_DATA_DIR"] / "nsdash.sqlite3")
        )
        self.callback(self.database.close)

    @property
    def process(self):
        return psutil.Process(self.app.processes["up"].child.pid)

    def cpu_seconds(self):
        return cpu_seconds(self.process)

    def count(self, where):
        return self.database.execute(f"SELECT count(*) FROM controller_namespace WHERE {where}").fetchone()[0]

    def wait_for(self, name):
        while not self.count(f"name = '{name}' AND phase = 'active'"):
            time.sleep(0.001)

    def done(self):
        return self.count("phase = 'active'")

    def settle(self):
        quiet = 0
        while quiet < 4:
            time.sleep(0.3)
            quiet = 0 if self.count("due_at IS NOT NULL") or self.count("claim_until IS NOT NULL") else quiet + 1
