"""1,000 namespaces at once and one at a time, for each contender on a cluster of its own."""

import signal
import time

from tests.bench.stage import (
    Product,
    Rival,
    all_at_once,
    install_the_fork,
    label_one,
    one_by_one,
    requests_served,
    stage,
)
from tests.support.product import Nsdash
from tests.support.production import Production
from tests.support.services import Services
from tests.support.waiting import until


def race(cluster, contender, name):
    label_one(cluster, contender)  # Until it is up.
    return {
        f"{name}: one, ms": 1000 * one_by_one(cluster, contender),
        f"{name}: 1,000 at once, s": all_at_once(cluster, contender),
    }


def contest():
    for kind in ("floor", "kopf"):
        with stage(1000) as cluster, Rival(kind, cluster) as rival:
            yield race(cluster, rival, kind)
    with stage(1000) as cluster, Product(Nsdash(cluster.folder / "nsdash", cluster.kubeconfig)) as product:
        yield race(cluster, product, "nsdash")


def label_mode():
    """As with the fork: each namespace also gets four bindings, and 13 more rights are proved."""
    for name in ("label-floor", "nsdash"):
        with stage(1000) as cluster:
            install_the_fork(cluster)
            app = Nsdash(cluster.folder / "nsdash", cluster.kubeconfig)
            with Product(app) if name == "nsdash" else Rival(name, cluster) as contender:
                label_one(cluster, contender)
                before = requests_served(cluster)
                figures = {"1,000 at once, s": all_at_once(cluster, contender)}
                figures["requests for each"] = (requests_served(cluster) - before) / 1000
                figures["one, ms"] = 1000 * one_by_one(cluster, contender)
                yield {f"label mode, {name}: {figure}": value for figure, value in figures.items()}


def production():
    for workers in (1, 2):
        with (
            Services() as services,
            stage(1000) as cluster,
            Product(Production(cluster.folder / "nsdash", cluster.kubeconfig, services, workers)) as product,
        ):
            yield race(cluster, product, f"production, {workers} worker(s)")
            for how in (signal.SIGTERM, signal.SIGKILL) if workers > 1 else ():
                yield {f"takeover after {how.name}, s": takeover(product.app, how)}


def takeover(app, how):
    """From the signal until another worker holds the lease and has listed the cluster."""
    old = until(app.leader)
    until(lambda: app.is_alive(app.follower()))
    started = time.perf_counter()
    app.processes[old].child.send_signal(how)
    until(lambda: app.leader() not in (old, None), 60, every=0.05)
    took = time.perf_counter() - started
    app.processes[old].stop()
    app.start_worker(old)
    return took
