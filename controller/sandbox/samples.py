"""The demo's sample tenants. Their workloads' statuses are written here: no pod really runs."""

from controller.sandbox import fission
from controller.sandbox.cluster import Sandbox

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
        sandbox.request("PATCH", f"/api/v1/namespaces/{name}", {"metadata": {"labels": {"tier": tier, "team": team}}})


def _tenant(
    sandbox: Sandbox, name: str, paths: dict[str, str], *, build: str = "succeeded", labelled: bool = True
) -> None:
    labels = {"nsdash/sample": "true"} | ({"fission.io/managed": "true"} if labelled else {})
    sandbox.create(fission.manifest("v1", "Namespace", name, labels=labels))
    environment = sandbox.create(fission.environment(name, "python"))
    sandbox.create(fission.deployment(name, "poolmgr-python", fission.workload_labels("poolmgr", environment)))
    sandbox.create(fission.package(name, "source", "python", build, _BUILD_LOG if build == "failed" else ""))
    for index, (function, path) in enumerate(paths.items()):
        created = sandbox.create(fission.function(name, function, "python", "source"))
        sandbox.create(fission.trigger(name, function, path, function))
        if index == 0 and build == "succeeded":
            owners = fission.workload_labels("poolmgr", environment, created)
            sandbox.create(fission.specialised_pod(name, "poolmgr-python-0", owners, "192.0.2.10"))
