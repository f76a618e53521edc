"""10,000 functions on two routers, which serve as many lines as Fission 1.27 does, with the default settings."""

import asyncio
import time
from itertools import product

import uvloop

from controller.kube.client import KubeClient
from controller.kube.paths import collection_of
from controller.sandbox import fission
from controller.sandbox.router import StandInRouter
from tests.bench.stage import Product, all_at_once, install_the_fork, stage
from tests.support.product import Nsdash
from tests.support.waiting import until

TENANTS, FUNCTIONS = 500, 20
INTERVAL, READINGS = 15, 2
BOUNDS = ("0.005", "0.01", "0.025", "0.05", "0.1", "0.25", "0.5", "1", "2.5", "5", "10", "+Inf")


class LargeRouter(StandInRouter):
    """The first `busy` functions get one more request for each reading. A metrics library would be too slow here."""

    def __init__(self, name, tenants):
        super().__init__(name)
        self.busy, self.failures = 0, {}
        self._functions = [(tenant, f"f{number}") for tenant, number in product(tenants, range(FUNCTIONS))]
        self._counts = [1] * len(self._functions)
        self._texts = [series(*function, 200, 1) for function in self._functions]

    def answer(self):
        for place in range(self.busy):
            self._counts[place] += 1
            self._texts[place] = series(*self._functions[place], 200, self._counts[place])
        self.readings += 1
        failing = [series(*function, 500, count) for function, count in self.failures.items()]
        return 200, "".join([*self._texts, *failing]).encode()


def series(tenant, name, code, count):
    labels = f'code="{code}",function_name="{name}",function_namespace="{tenant}",method="GET",path="/{tenant}/{name}"'
    seconds = "fission_function_overhead_seconds"
    buckets = "".join(f'{seconds}_bucket{{{labels},le="{bound}"}} {count}\n' for bound in BOUNDS)
    totals = f"{seconds}_sum{{{labels}}} {count / 50}\n{seconds}_count{{{labels}}} {count}\n"
    return f"fission_function_calls_total{{{labels}}} {count}\n{buckets}{totals}"


def traffic():
    with stage(TENANTS) as cluster:
        furnish(cluster)
        app = Nsdash(
            cluster.folder / "nsdash", cluster.kubeconfig, NSDASH_FISSION_MODE="label", NSDASH_TRAFFIC="direct"
        )
        with LargeRouter("a", cluster.names) as one, LargeRouter("b", cluster.names) as other, Product(app) as running:
            for router in (one, other):
                cluster.create(router.pod())
            all_at_once(cluster, running)
            running.settle()
            until(lambda: one.readings >= 2, 60)
            for busy in (1000, TENANTS * FUNCTIONS):
                one.busy = other.busy = busy
                yield {f"traffic: CPU with {busy:,} busy functions, % of a core": cpu_share(running, one)}
            next_reading(one)  # The worst case: the failures come just after a reading.
            started, one.failures = time.perf_counter(), {(cluster.names[-1], f"f{FUNCTIONS - 1}"): 50}
            app.wait(cluster.names[-1], health="error")
            yield {"traffic: until a failing function shows, s": time.perf_counter() - started}
            started = time.perf_counter()
            assert app.get("/functions")["count"] == TENANTS * FUNCTIONS
            yield {"traffic: GET /functions, ms": 1000 * (time.perf_counter() - started)}
            yield {"traffic: memory, MB": running.process.memory_info().rss / 2**20}


def next_reading(router):
    before = router.readings
    until(lambda: router.readings > before, 4 * INTERVAL, every=0.05)


def cpu_share(running, router):
    next_reading(router)
    started, before = time.perf_counter(), running.cpu_seconds()
    for _ in range(READINGS):
        next_reading(router)
    return 100 * (running.cpu_seconds() - before) / (time.perf_counter() - started)


def furnish(cluster):
    install_the_fork(cluster)

    async def fill(client, names):
        async def create(manifest):
            return await client.request("POST", collection_of(manifest), manifest)

        for name in names:
            environment = await create(fission.environment(name, "env"))
            await create(fission.package(name, "pkg", "env"))
            for number in range(FUNCTIONS):
                await create(fission.function(name, f"f{number}", "env", "pkg"))
            pool = fission.deployment(name, "pool", fission.workload_labels("poolmgr", environment))
            await create(pool)
            await client.request("PATCH", f"{collection_of(pool)}/pool/status", {"status": pool["status"]})

    async def main():
        async with KubeClient(str(cluster.kubeconfig)) as client:
            names = iter(cluster.names)
            await asyncio.gather(*(fill(client, names) for _ in range(32)))

    uvloop.run(main())
