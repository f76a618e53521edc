"""1,000 tenants with four objects of a profile each: what they cost once in order, and one edit of that profile."""

import time
from collections import namedtuple
from operator import sub

import psutil

from controller.profiles.shipped import definition
from controller.sandbox.fission import install_crds
from tests.bench.stage import Product, all_at_once, cpu_seconds, request_counts, requests_served, send_all, stage
from tests.support.product import Nsdash
from tests.support.profiles import binding, deny_all, limits, profile, quota

PROFILE = "/apis/nsdash.io/v1alpha1/tenantprofiles/all"
PAIRS = 5

Cost = namedtuple("Cost", "seconds client servers")  # The last two are seconds of CPU.


def with_pods(count):
    return profile("all", quota(str(count)), limits(), deny_all(), binding(group="${namespace}"))


def profiles():
    with stage(1000) as cluster:
        install_crds(cluster, [definition()])
        cluster.create(with_pods(1))
        with Product(Nsdash(cluster.folder / "nsdash", cluster.kubeconfig)) as product:
            yield {"profiles: 1,000 at once, s": all_at_once(cluster, product)}
            rest(cluster, product)
            before = writes(cluster)
            time.sleep(35)  # Longer than the reconcile interval.
            yield {"profiles: writes and reviews while idle": writes(cluster) - before}
            product.app.restart()
            rest(cluster, product)
            yield {"profiles: writes and reviews across a restart": writes(cluster) - before}
            yield {"profiles: slowest of 10 repairs, s": max(repair(cluster, name) for name in cluster.names[:10])}
        for pods in range(2, 2 + PAIRS):  # In turns, since the machine's speed drifts.
            yield edit_and_bare_calls(cluster, product.app, pods)


def edit_and_bare_calls(cluster, app, pods):
    """The bare patches end at the profile's value, so the next start of nsdash finds nothing to repair."""
    paths = [f"/api/v1/namespaces/{name}/resourcequotas/tenant" for name in cluster.names]

    def patch_all(count):
        send_all(cluster, [("PATCH", path, {"spec": {"hard": {"pods": str(count)}}}) for path in paths])

    with Product(app) as product:
        rest(cluster, product)
        read_before = single_reads(cluster)
        edited = measured(cluster, product.process, lambda: edit(cluster, product, pods))
        read = single_reads(cluster) - read_before
    patches = measured(cluster, psutil.Process(), lambda: patch_all(0))
    reads = measured(cluster, psutil.Process(), lambda: send_all(cluster, [("GET", path) for path in paths]))
    patch_all(pods)
    return {
        "profiles: one edit, s": edited.seconds,
        "profiles: one edit, nsdash's CPU, s": edited.client,
        "profiles: one edit, the cluster's CPU, s": edited.servers,
        "profiles: one edit, single quotas read": read,
        "profiles: 1,000 bare patches, s": patches.seconds,
        "profiles: 1,000 bare patches, the client's CPU, s": patches.client,
        "profiles: 1,000 bare patches, the cluster's CPU, s": patches.servers,
        "profiles: 1,000 bare reads, s": reads.seconds,
        "profiles: edit over patches": edited.seconds / patches.seconds,
        "profiles: edit over reads and patches": edited.seconds / (reads.seconds + patches.seconds),
    }


def measured(cluster, client, work):
    servers = [psutil.Process(each.child.pid) for each in (cluster.apiserver, cluster.etcd)]

    def clocks():
        return time.perf_counter(), cpu_seconds(client), sum(map(cpu_seconds, servers))

    before = clocks()
    work()
    return Cost(*map(sub, clocks(), before))


def rest(cluster, product):
    time.sleep(3)  # The watches of its kinds begin at the leader's next heartbeat.
    product.settle()
    while cluster.request("GET", PROFILE).get("status", {}).get("inOrder") != len(cluster.names):
        time.sleep(0.5)


def edit(cluster, product, pods):
    """Until every quota is patched, and nsdash has stored that."""

    def updates():
        return product.database.execute("SELECT count(*) FROM controller_event WHERE reason = 'Updated'").fetchone()[0]

    goal = updates() + len(cluster.names)
    cluster.request("PATCH", PROFILE, {"spec": with_pods(pods)["spec"]})
    while updates() < goal:
        time.sleep(0.02)


def repair(cluster, name):
    path, started = f"/api/v1/namespaces/{name}/resourcequotas/tenant", time.perf_counter()
    cluster.request("PATCH", path, {"spec": {"hard": {"pods": "999"}}})
    while cluster.request("GET", path)["spec"]["hard"]["pods"] == "999":
        time.sleep(0.01)
    return time.perf_counter() - started


def writes(cluster):
    return requests_served(cluster, "resourcequotas", "limitranges", "networkpolicies", "tenantprofiles")


def single_reads(cluster):
    wanted = ('resource="resourcequotas"', 'verb="GET"')
    return sum(count for labels, count in request_counts(cluster) if all(part in labels for part in wanted))
