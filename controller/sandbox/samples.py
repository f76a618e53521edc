"""The demo's sample tenants. Their workloads' statuses are written here: no pod really runs."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from controller.sandbox import fission
from controller.sandbox.cluster import Sandbox
from controller.sandbox.router import StandInRouter

UNLABELLED = "sample-unlabelled"
FAILING = "sample-failing-requests"
_TIERS_AND_TEAMS = {
    "sample-healthy": ("large", "shop"),
    "sample-failed-build": ("small", "finance"),
    "sample-route-conflict": ("small", "growth"),
    "sample-missing-function": ("small", "search"),
    UNLABELLED: ("small", "search"),
}
# Each has a tenant, a function, the status that it answers, its requests in a second, and the seconds that one takes.
_TRAFFIC = (
    ("sample-healthy", "catalog", 200, 12, 0.03),
    ("sample-healthy", "checkout", 200, 3, 0.2),
    ("sample-healthy", "profile", 200, 5, 0.05),
    ("sample-healthy", "profile", 404, 1, 0.01),
    ("sample-route-conflict", "me", 200, 2, 0.04),
    ("sample-missing-function", "search", 200, 6, 0.1),
    (FAILING, "invoice", 500, 4, 0.02),
)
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


@contextmanager
def live_traffic(sandbox: Sandbox) -> Iterator[None]:
    """Run a router that counts made-up requests, and add a tenant whose fault shows only in those."""
    _tenant(sandbox, FAILING, {"invoice": "/invoice"})
    _label(sandbox, FAILING, "small", "billing")
    stopping = threading.Event()
    with StandInRouter() as router:
        sandbox.create(router.pod())
        threading.Thread(target=_count_requests, args=(router, stopping), name="sample-traffic", daemon=True).start()
        try:
            yield
        finally:
            stopping.set()


def _count_requests(router: StandInRouter, stopping: threading.Event) -> None:
    chance = random.SystemRandom()
    while not stopping.wait(1):
        for tenant, function, status, rate, seconds in _TRAFFIC:
            times = round(rate * chance.uniform(0.5, 1.5))
            router.count(tenant, function, status, times, seconds * chance.uniform(0.5, 1.5))


def _label(sandbox: Sandbox, name: str, tier: str, team: str) -> None:
    sandbox.request("PATCH", f"/api/v1/namespaces/{name}", {"metadata": {"labels": {"tier": tier, "team": team}}})


def _tenant(
    sandbox: Sandbox, name: str, paths: dict[str, str], *, build: str = "succeeded", labelled: bool = True
) -> None:
    labels = {"nsdash/sample": "true"} | ({"fission.io/managed": "true"} if labelled else {})
    sandbox.create(fission.manifest("v1", "Namespace", name, labels=labels))
    environment = sandbox.create(fission.environment(name, "python", builder={"image": "sample"}))
    version = environment["metadata"]["resourceVersion"]
    of_builder = {"owner": "buildermgr", "envName": "python", "envNamespace": name, "envResourceVersion": version}
    sandbox.create(fission.deployment(name, f"python-{version}", of_builder))
    sandbox.create(fission.deployment(name, "poolmgr-python", fission.workload_labels("poolmgr", environment)))
    sandbox.create(fission.package(name, "source", "python", build, _BUILD_LOG if build == "failed" else ""))
    for index, (function, path) in enumerate(paths.items()):
        created = sandbox.create(fission.function(name, function, "python", "source"))
        sandbox.create(fission.trigger(name, function, path, function))
        if index == 0 and build == "succeeded":
            owners = fission.workload_labels("poolmgr", environment, created)
            sandbox.create(fission.specialised_pod(name, "poolmgr-python-0", owners, "192.0.2.10"))
