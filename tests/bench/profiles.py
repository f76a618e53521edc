"""1,000 tenants with four objects of a profile each: what they cost once in order, and one edit of that profile."""

import time

from controller.profiles.shipped import definition
from controller.sandbox.fission import install_crds
from tests.bench.stage import Product, all_at_once, requests_served, send_all, stage
from tests.support.product import Nsdash
from tests.support.profiles import binding, deny_all, limits, profile, quota

PROFILE = "/apis/nsdash.io/v1alpha1/tenantprofiles/all"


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
            rest(cluster, product)
            took = edit(cluster, product)
        paths = [f"/api/v1/namespaces/{name}/resourcequotas/tenant" for name in cluster.names]
        patches = timed(cluster, [("PATCH", path, {"spec": {"hard": {"pods": "3"}}}) for path in paths])
        reads = timed(cluster, [("GET", path) for path in paths])
        yield {
            "profiles: one edit, s": took,
            "profiles: 1,000 bare patches, s": patches,
            "profiles: 1,000 bare reads, s": reads,
            "profiles: edit over patches": took / patches,
            "profiles: edit over reads and patches": took / (reads + patches),
        }


def timed(cluster, requests):
    started = time.perf_counter()
    send_all(cluster, requests)
    return time.perf_counter() - started


def rest(cluster, product):
    time.sleep(3)  # The watches of its kinds begin at the leader's next heartbeat.
    product.settle()
    while cluster.request("GET", PROFILE).get("status", {}).get("inOrder") != len(cluster.names):
        time.sleep(0.5)


def edit(cluster, product):
    """Until every quota is patched, and nsdash has stored that."""
    updated = "SELECT count(*) FROM controller_event WHERE reason = 'Updated'"
    started = time.perf_counter()
    cluster.request("PATCH", PROFILE, {"spec": with_pods(2)["spec"]})
    while product.database.execute(updated).fetchone()[0] < len(cluster.names):
        time.sleep(0.02)
    return time.perf_counter() - started


def repair(cluster, name):
    path, started = f"/api/v1/namespaces/{name}/resourcequotas/tenant", time.perf_counter()
    cluster.request("PATCH", path, {"spec": {"hard": {"pods": "999"}}})
    while cluster.request("GET", path)["spec"]["hard"]["pods"] == "999":
        time.sleep(0.01)
    return time.perf_counter() - started


def writes(cluster):
    return requests_served(cluster, "resourcequotas", "limitranges", "networkpolicies", "tenantprofiles")
