"""How soon a receiver hears of one broken trigger among 1,000 tenants, and how often of a fault that hits them all."""

import statistics
import time

from controller.sandbox import fission
from tests.bench.stage import Product, all_at_once, create_all, install_the_fork, send_all, stage
from tests.support.product import Nsdash
from tests.support.receiver import Receiver

AFTER = 3
ROUTER = "/apis/apps/v1/namespaces/fission/deployments/router"


def notifications():
    with stage(1000) as cluster, Receiver() as receiver:
        install_the_fork(cluster)
        create_all(cluster, (each for name in cluster.names for each in application(name)))
        settings = {"NSDASH_NOTIFY_URLS": receiver.url, "NSDASH_NOTIFY_AFTER": AFTER, "NSDASH_FISSION_MODE": "label"}
        with Product(Nsdash(cluster.folder / "nsdash", cluster.kubeconfig, **settings)) as product:
            all_at_once(cluster, product)
            quiet(product)
            delays = [delay(cluster, receiver, name) for name in cluster.names[:10]]
            yield {
                "notifications: a broken trigger, after the waiting time, median, s": statistics.median(delays),
                "notifications: the same, slowest of 10, s": max(delays),
            }
            before = len(receiver.messages)
            cluster.request("PATCH", ROUTER, {"spec": {"replicas": 0}})
            receiver.wait("Fission's router is down for 1,000 tenants (FissionUnavailable)")
            quiet(product)
            yield {"notifications: messages for an outage over 1,000": len(receiver.messages) - before}
            before = len(receiver.messages)
            send_all(cluster, (breaking(name) for name in cluster.names[10:]))
            quiet(product)
            yield {"notifications: messages for 990 triggers broken at once": len(receiver.messages) - before}


def application(name):
    function = fission.function(name, "f", "", "", "container")
    function["spec"]["podspec"] = {"containers": [{"name": "f", "image": "sample", "ports": [{"containerPort": 80}]}]}
    return function, fission.trigger(name, "t", f"/{name}", "f")


def breaking(name):
    return "PATCH", f"/apis/fission.io/v1/namespaces/{name}/httptriggers/t", {"spec": {"functionref": {"name": "typo"}}}


def delay(cluster, receiver, name):
    started = time.perf_counter()
    cluster.request(*breaking(name))
    return receiver.wait(f"FunctionNotFound in {name}")["at"] - started - AFTER


def quiet(product):
    product.settle()
    time.sleep(AFTER + 7)  # Longer than a large wave waits for more.
