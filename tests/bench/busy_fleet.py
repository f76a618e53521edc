"""A fleet as people run one: in `label` mode, each tenant with a profile, a pool, a pod and every kind of trigger."""

import asyncio
import random
import threading
import time

import uvloop

from controller.kube.client import KubeClient
from controller.kube.paths import collection_of
from controller.profiles.shipped import definition
from controller.sandbox import fission
from controller.scan import survey
from tests.bench.fleet import bare_lists, idle, objects_of, pages, restart
from tests.bench.profiles import with_pods
from tests.bench.stage import Product, all_at_once, install_the_fork, label_one, stage
from tests.support.product import Nsdash
from tests.support.waiting import until

ROUTER = "/apis/apps/v1/namespaces/fission/deployments/router"
SERVICES = {"timer": "timer", "kubewatcher": "kubewatcher", "mqtrigger": "kafka"}
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
UPDATES_A_SECOND, FOR_SECONDS = 200, 20


def busy_fleet(count):
    with stage(count) as cluster:
        furnish(cluster)
        app = Nsdash(cluster.folder / "nsdash", cluster.kubeconfig, NSDASH_FISSION_MODE="label")
        with Product(app) as product:
            steps = (onboarding, reading, pod_updates, outage, scan, restart)
            for step in steps:
                yield {f"busy fleet of {count:,}: {name}": value for name, value in step(cluster, product).items()}


def furnish(cluster):
    install_the_fork(cluster)
    kinds = ("TimeTrigger", "KubernetesWatchTrigger", "MessageQueueTrigger")
    fission.install_crds(cluster, [definition(), *map(fission.schemaless_crd, kinds)])
    for service, account in SERVICES.items():
        cluster.create(fission.manifest("v1", "ServiceAccount", f"fission-{account}", "fission"))
        cluster.create(fission.deployment("fission", service, {"svc": service}))
    cluster.create(with_pods(10))

    async def main():
        async with KubeClient(str(cluster.kubeconfig)) as client:
            names = iter(cluster.names)

            async def fill():
                for name in names:
                    await application(client, name)

            await asyncio.gather(*(fill() for _ in range(32)))

    uvloop.run(main())


async def application(client, name):
    async def create(manifest):
        return await client.request("POST", collection_of(manifest), manifest)

    environment, _, function, *_ = [await create(each) for each in objects_of(name)]
    spec = {"functionref": {"type": "name", "name": "f"}}
    await create(fission.time_trigger(name, "t", "@daily", "f"))
    for kind, more in (("KubernetesWatchTrigger", {"type": "pod"}), ("MessageQueueTrigger", {"mqtkind": "fission"})):
        await create(fission.manifest("fission.io/v1", kind, "t", name) | {"spec": spec | more, "status": READY})
    pool = fission.deployment(name, "pool", fission.workload_labels("poolmgr", environment))
    pod = fission.specialised_pod(name, "pod", fission.workload_labels("poolmgr", environment, function), "10.0.0.1")
    for each in (pool, pod):
        await create(each)
        path = f"{collection_of(each)}/{each['metadata']['name']}/status"
        await client.request("PATCH", path, {"status": each["status"]})


def onboarding(cluster, product):
    took = all_at_once(cluster, product)
    product.settle()
    assert product.count("health = 'ok'") == len(cluster.names), product.app.get(f"/namespaces/{cluster.names[0]}")
    return {"at once, s": took}


def reading(cluster, product):
    time.sleep(10)  # The profile's status is still being counted.
    return idle(cluster, product.app) | pages(product.app)


def pod_updates(cluster, product):
    """Of a field that no judge reads, as most are. Then of the pod's address, so that each is judged and stored."""
    figures = {}
    for what, change in (
        ("that change nothing judged", lambda n: {"message": f"update {n}"}),
        (
            "that each change a verdict",
            lambda n: {"podIP": (ip := f"10.1.{n // 250}.{n % 250}"), "podIPs": [{"ip": ip}]},
        ),
    ):
        updating = threading.Thread(target=uvloop.run, args=[update_pods(cluster, change)])
        started, used, waits = time.perf_counter(), product.cpu_seconds(), []
        updating.start()
        for _ in range(4):
            time.sleep(FOR_SECONDS / 5)
            waits.append(label_one(cluster, product))
        updating.join()
        seconds = time.perf_counter() - started
        product.settle()
        figures |= {
            f"pod updates {what}, a second": UPDATES_A_SECOND * FOR_SECONDS / seconds,
            f"pod updates {what}, % of a core": 100 * (product.cpu_seconds() - used) / seconds,
            f"pod updates {what}, slowest of 4 new tenants, s": max(waits),
        }
    return figures


async def update_pods(cluster, change):
    chance, started = random.Random(1), time.perf_counter()
    async with KubeClient(str(cluster.kubeconfig)) as client, asyncio.TaskGroup() as group:
        for number in range(UPDATES_A_SECOND * FOR_SECONDS):
            await asyncio.sleep(started + number / UPDATES_A_SECOND - time.perf_counter())
            path = f"/api/v1/namespaces/{chance.choice(cluster.names)}/pods/pod/status"
            group.create_task(client.request("PATCH", path, {"status": change(number)}))


def outage(cluster, product):
    started = time.perf_counter()
    cluster.request("PATCH", ROUTER, {"spec": {"replicas": 0}})
    until(lambda: product.app.get("/summary")["health"]["error"] >= len(cluster.names), every=0.02)
    took = time.perf_counter() - started
    cluster.request("PATCH", ROUTER, {"spec": {"replicas": 1}})
    product.settle()
    return {"the router's outage is shown after, s": took}


def scan(cluster, product):
    product.app.stop()
    lists = bare_lists(cluster, survey.KINDS)
    started = time.perf_counter()
    done = product.app.run("scan", timeout=900)
    took = time.perf_counter() - started
    assert f"{len(cluster.names):,} ok" in done.stdout, done.stdout + done.stderr
    return {"the bare lists of scan's kinds, s": lists, "scan, s": took}
