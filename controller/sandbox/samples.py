"""The demo's sample tenants. Their workloads' statuses are written here: no pod really runs."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from controller.sandbox import fission
from controller.sandbox.cluster import Sandbox
from controller.sandbox.router import StandInRouter
from controller.sandbox.sample_traffic import FAILING, ORDINARY, PYTHON, RATES, requests

UNLABELLED = "sample-unlabelled"
_TIERS_AND_TEAMS = {
    "sample-healthy": ("large", "shop"),
    "sample-failed-build": ("small", "finance"),
    "sample-route-conflict": ("small", "growth"),
    "sample-missing-function": ("small", "search"),
    UNLABELLED: ("small", "search"),
}
_BUILD_LOG = """\
Sample build log
Collecting pandas==9.9.9 (from -r requirements.txt, line 2)
ERROR: No matching distribution found for pandas==9.9.9
Build exited with status 1"""


def install(sandbox: Sandbox) -> None:
    fission.install_crds(sandbox, [fission.schemaless_crd(kind) for kind in (*fission.KINDS, "TimeTrigger")])
    for manifest in fission.control_plane():
        sandbox.create(manifest)
    sandbox.create(fission.manifest("v1", "ServiceAccount", "fission-timer", "fission"))
    sandbox.create(fission.deployment("fission", "timer", {"svc": "timer"}))

    _tenant(sandbox, "sample-healthy", {"catalog": "/catalog", "checkout": "/checkout", "profile": "/users/{id}"})
    sandbox.create(fission.time_trigger("sample-healthy", "nightly", "0 3 * * *", "catalog"))
    _tenant(sandbox, "sample-failed-build", {"report": "/reports/daily"}, build="failed")
    _tenant(sandbox, "sample-route-conflict", {"checkout": "/checkout", "me": "/users/me"})
    _tenant(sandbox, "sample-missing-function", {"search": "/search"})
    sandbox.create(fission.trigger("sample-missing-function", "suggest", "/suggest", "suggest"))
    _tenant(sandbox, UNLABELLED, {"hello": "/hello"}, labelled=False)
    for name, (tier, team) in _TIERS_AND_TEAMS.items():
        _label(sandbox, name, tier, team)


def install_the_rest(sandbox: Sandbox) -> None:
    """The tenants that only the demo has: many that are well, and one whose fault shows only in its requests."""
    _tenant(sandbox, FAILING, {"invoice": "/invoice"})
    _label(sandbox, FAILING, "small", "billing")
    for name, tenant in ORDINARY.items():
        paths = {function: f"/{name.removeprefix('sample-')}/{function}" for function in tenant.rates}
        _tenant(sandbox, name, paths, image=tenant.image)
        _label(sandbox, name, "large" if sum(tenant.rates.values()) > 10 else "small", tenant.team)


@contextmanager
def live_traffic(sandbox: Sandbox, first: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run a router that counts made-up requests, once `first` has returned. That is given the signal to stop."""
    stopping = threading.Event()

    def run(router: StandInRouter) -> None:
        first(stopping)
        if not stopping.is_set():
            sandbox.create(router.pod())
        chance, started = random.SystemRandom(), time.time()
        while not stopping.wait(1):
            for each in requests(chance, time.time(), 1, started):
                router.count(*each)

    with StandInRouter() as router:
        threading.Thread(target=run, args=(router,), name="sample-traffic", daemon=True).start()
        try:
            yield
        finally:
            stopping.set()


def _label(sandbox: Sandbox, name: str, tier: str, team: str) -> None:
    sandbox.request("PATCH", f"/api/v1/namespaces/{name}", {"metadata": {"labels": {"tier": tier, "team": team}}})


def _tenant(
    sandbox: Sandbox,
    name: str,
    paths: dict[str, str],
    *,
    build: str = "succeeded",
    labelled: bool = True,
    image: str = PYTHON,
) -> None:
    labels = {"nsdash/sample": "true"} | ({"fission.io/managed": "true"} if labelled else {})
    sandbox.create(fission.manifest("v1", "Namespace", name, labels=labels))
    language = image.rpartition("/")[2].partition("-")[0]
    images = {"runtime": {"image": image}, "builder": {"image": image.replace("-env", "-builder")}}
    environment = sandbox.create(fission.environment(name, language, **images))
    version = environment["metadata"]["resourceVersion"]
    of_builder = {"owner": "buildermgr", "envName": language, "envNamespace": name, "envResourceVersion": version}
    sandbox.create(fission.deployment(name, f"{language}-{version}", of_builder))
    sandbox.create(fission.deployment(name, f"poolmgr-{language}", fission.workload_labels("poolmgr", environment)))
    sandbox.create(fission.package(name, "source", language, build, _BUILD_LOG if build == "failed" else ""))
    for index, (function, path) in enumerate(paths.items()):
        created = sandbox.create(fission.function(name, function, language, "source"))
        sandbox.create(fission.trigger(name, function, path, function))
        if RATES.get(name, {}).get(function, 0) >= 0.01:  # A quieter one would have given its pod back.
            owners = fission.workload_labels("poolmgr", environment, created)
            sandbox.create(
                fission.specialised_pod(name, f"poolmgr-{language}-{index}", owners, f"192.0.2.{10 + index}")
            )
