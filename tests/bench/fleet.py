"""A whole fleet under `nsdash up`: five Fission objects in each namespace, two of them triggers."""

import asyncio
import json
import threading
import time
from datetime import datetime

import psutil
import uvloop
from websockets.asyncio.client import connect

from controller.kube.client import KubeClient
from controller.kube.paths import resource_path
from controller.sandbox import fission
from tests.bench.stage import Product, all_at_once, create_all, label_one, p95, requests_served, stage
from tests.support.objects import KINDS
from tests.support.product import Nsdash
from tests.support.waiting import until

PAGES = {
    "list": "/namespaces/",
    "overview": "/",
    "list by requests": "/namespaces/?sort=-requests",
    "list by functions": "/namespaces/?sort=-functions",
    "tenant": "/namespaces/tenant-00007/",
    "offboarding": "/namespaces/tenant-00007/?tab=offboarding",
    "function": "/namespaces/tenant-00007/functions/f/",
    "functions": "/functions/",
    "functions by image": "/functions/?image=env&sort=-requests",
    "report": "/report/",
    "routes": "/routes/",
    "route problems": "/routes/?problems=1",
    "activity": "/activity/",
    "search": "/namespaces/?q=nt-000",
    "explain": "/api/v1/explain?path=/tenant-00007/items/1",
}


def api_metric(cluster, name, *having):
    lines = cluster.request("GET", "/metrics")["message"].splitlines()
    return sum(
        float(line.split()[-1])
        for line in lines
        if line.startswith(name + "{") and any(part in line for part in having)
    )


def watches(cluster):
    return max(api_metric(cluster, "apiserver_longrunning_requests", 'verb="WATCH"') for _ in range(3))


def objects_of(name):
    yield from (
        fission.environment(name, "env"),
        fission.package(name, "pkg", "env"),
        fission.function(name, "f", "env", "pkg"),
    )
    yield from (
        fission.trigger(name, "home", f"/{name}", "f"),
        fission.trigger(name, "item", f"/{name}/items/{{id}}", "f"),
    )


def fleet(count):
    with stage(count) as cluster:
        fission.install_crds(cluster)
        others = watches(cluster)
        with Product(app := Nsdash(cluster.folder / "nsdash", cluster.kubeconfig)) as product:
            for _ in range(10):
                label_one(cluster, product)
            figures = {"watches at 10": watches(cluster) - others, "at once, s": all_at_once(cluster, product)}
            create_all(cluster, (each for name in cluster.names for each in objects_of(name)))
            until(lambda: app.get("/routes", limit=1)["count"] == 2 * count, 900, every=1)
            product.settle()
            figures |= pages(app) | changed_trigger(cluster, product)
            if count <= 1000:
                figures |= {
                    "new one during a resync, s": during_resync(cluster, product),
                    "to 50 sockets, p95 ms": sockets(cluster, product),
                }
            figures |= idle(cluster, app) | {"watches": watches(cluster) - others}
            figures |= restart(cluster, product)
            yield {f"fleet of {count:,}: {name}": value for name, value in figures.items()}


def pages(app):
    client, figures = app.sign_in(), {}
    for name, path in PAGES.items():
        times = []
        for _ in range(65):
            started = time.perf_counter()
            client.get(app.url + path).raise_for_status()
            times.append(time.perf_counter() - started)
        figures[f"{name}, p95 ms"] = 1000 * p95(times[5:])
    return figures


def changed_trigger(cluster, product):
    before = dict(product.database.execute("SELECT name, generation FROM controller_namespace"))
    winner, loser = cluster.names[0], cluster.names[-1]
    started = time.perf_counter()
    cluster.request(
        "PATCH", f"/apis/fission.io/v1/namespaces/{winner}/httptriggers/home", {"spec": {"relativeurl": f"/{loser}"}}
    )
    until(lambda: "RouteConflict" in product.app.get(f"/namespaces/{loser}")["reasons"], every=0.005)
    took = time.perf_counter() - started
    product.settle()
    after = dict(product.database.execute("SELECT name, generation FROM controller_namespace"))
    return {
        "trigger to finding, ms": 1000 * took,
        "namespaces re-judged": sum(before[name] != after[name] for name in after),
    }


def during_resync(cluster, product):
    product.app.post("/resync")
    times = []
    for _ in range(3):
        time.sleep(0.3)
        assert product.count("observed_generation < generation") > 100
        times.append(label_one(cluster, product))
    product.settle()
    return max(times)


def sockets(cluster, product):
    """From the time stamped on `active`, which is taken before its transaction, to each client's receipt."""
    app, arrivals, connected = product.app, [], threading.Semaphore(0)

    async def listen():
        async with connect(
            f"ws://127.0.0.1:{app.port}/ws/updates",
            additional_headers={"Authorization": f"Bearer {app.token}"},
            proxy=None,
        ) as socket:
            connected.release()
            first = {}
            while len(first) < 20:
                for each in json.loads(await socket.recv()).get("namespaces", ()):
                    if each["phase"] == "active":
                        first.setdefault(each["name"], time.time())
            arrivals.extend(first.items())

    async def main():
        await asyncio.gather(*(listen() for _ in range(50)))

    thread = threading.Thread(target=uvloop.run, args=[main()], daemon=True)
    thread.start()
    assert all(connected.acquire(timeout=30) for _ in range(50))
    for _ in range(20):
        label_one(cluster, product)
        time.sleep(0.15)
    thread.join(30)
    stored = {
        row["name"]: datetime.fromisoformat(row["phase_since"]).timestamp()
        for row in app.get("/namespaces", q="single")["items"]
    }
    return 1000 * p95([at - stored[name] for name, at in arrivals])


def peak_memory(app):
    with open(f"/proc/{app.processes['up'].child.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e6


def idle(cluster, app, seconds=30):
    process, before = psutil.Process(app.processes["up"].child.pid), requests_served(cluster)
    return {
        "idle, % of a core": process.cpu_percent(seconds),
        "idle writes": requests_served(cluster) - before,
        "peak memory, MB": peak_memory(app),
    }


def bare_lists(cluster, kinds):
    """Seconds to list these kinds at once, and parse the answers."""

    async def main():
        async def read(kind):
            if not kind.only_with and (found := await client.discovery.resource(kind.api_version, kind.api_kind)):
                path = resource_path(kind.api_version, found.plural, "fission" if kind.in_fission_namespace else "")
                async for _ in client.pages(path, kind.query, names_only=kind.names_only):
                    pass

        async with KubeClient(str(cluster.kubeconfig)) as client:
            await asyncio.gather(*(read(each.kind) for each in kinds))

    started = time.perf_counter()
    uvloop.run(main())
    return time.perf_counter() - started


def restart(cluster, product):
    before = requests_served(cluster)
    product.app.stop()
    lists, listed = bare_lists(cluster, KINDS.values()), time.perf_counter()
    product.app.start(fresh=False).wait_fresh(600)
    figures = {"bare lists, s": lists, "restart to fresh, s": time.perf_counter() - listed}
    product.settle()
    return figures | {
        "restart writes": requests_served(cluster) - before,
        "peak memory after a restart, MB": peak_memory(product.app),
    }
