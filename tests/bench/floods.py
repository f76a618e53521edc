"""One tenant with 10,000 routes of an awkward shape, and how long a quiet one waits beside it."""

import threading
import time

from controller.sandbox import fission
from tests.bench.fleet import peak_memory
from tests.bench.stage import LABEL, Product, create_all, stage
from tests.support.product import Nsdash

ROUTES = 10_000
# Each gives the spec of the nth trigger.
SHAPES = {
    "renamed variables": lambda n: {"relativeurl": f"/x/{{v{n}}}"},
    "crossing templates": lambda n: {"relativeurl": f"/{{a}}/x{n}" if n % 2 else f"/y{n}/{{b}}"},
    "hosts over nested prefixes": lambda n: {"prefix": "/a" * (1 + n % 30), "host": f"h{n}" if n % 2 else ""},
    "costly expressions": lambda n: {"relativeurl": f"/{{v:\\pL{{{1 + n % 400}}}z{n}}}"},
    "slow matches": lambda n: {"relativeurl": f"/{'a' * 150}{n}" if n % 10 else f"/{{v:(?:a?){{40}}z{n}}}"},
    "long and deep paths": lambda n: {"relativeurl": f"/{n}" + "/{v}" * 500},
}


def floods():
    for name, shape in SHAPES.items():
        yield {f"flood of {name}: {figure}": value for figure, value in flood(shape).items()}


def flood(shape):
    with stage(400) as cluster:
        fission.install_crds(cluster)
        with Product(app := Nsdash(cluster.folder / "nsdash", cluster.kubeconfig)) as product:
            names = iter(cluster.names)
            cluster.request("PATCH", f"/api/v1/namespaces/{(name := next(names))}", LABEL)
            triggers = [fission.trigger(name, f"t{n:05}", "", "f", **shape(n)) for n in range(ROUTES)]
            creating = threading.Thread(
                target=create_all, args=[cluster, [fission.function(name, "f", "env", "pkg"), *triggers]]
            )

            def one(sql):
                return product.database.execute(sql).fetchone()[0]

            def longest_wait(busy):
                """Of the namespaces that are labelled, twice a second, for as long as the flood causes work."""
                times = []
                while len(times) < 10 or busy():
                    quiet, started = next(names), time.perf_counter()
                    cluster.request("PATCH", f"/api/v1/namespaces/{quiet}", LABEL)
                    while not product.count(f"name = '{quiet}' AND phase = 'active'"):
                        time.sleep(0.01)
                    times.append(time.perf_counter() - started)
                    time.sleep(0.5)
                return max(times)

            started = time.perf_counter()
            creating.start()
            figures = {
                "quiet tenant, worst s": longest_wait(lambda: one("SELECT count(*) FROM controller_route") < ROUTES)
            }
            figures["all stored after, s"] = time.perf_counter() - started
            creating.join()
            app.restart()
            figures["quiet tenant under a new leader, worst s"] = longest_wait(lambda: False)
            return figures | {
                "leases lost": one("SELECT term FROM controller_lease") - 2,
                "peak memory, MB": peak_memory(app),
            }
