"""A mixed fleet on 1.22 in static mode is upgraded to 1.27 in dynamic mode. What breaks must be what was foretold."""

import json
import os
from pathlib import Path

from controller.fission.archives import archive_id
from controller.kube.errors import ApiError
from controller.kube.paths import path_of
from tests.conformance.lab.site import ROUTER, Release
from tests.conformance.live.conftest import RELEASE
from tests.conformance.live.functions import build_outcome, create_environment, create_function, first_answer
from tests.support.product import session
from tests.support.waiting import until

EARLIER = Release(Path(os.environ["LAB_EARLIER_PROGRAMS"]), Path(os.environ["LAB_EARLIER_CHECKOUT"]))
LISTED = ["clean", "podspec", "borrower", "template", "reserved", "loser", "queue"]
UNLISTED = ["squatter", "late"]
VALUES = {"additionalFissionNamespaces": LISTED, "storagesvc.archivePruner.interval": 1}
KINDS = "environments,packages,functions,httptriggers,timetriggers,messagequeuetriggers"
CLEAN_KINDS = ("poolmgr", "newdeploy", "source")
URLS = {
    "clean": [f"/clean/{kind}" for kind in CLEAN_KINDS],
    "podspec": ["/podspec/poolmgr"],
    "borrower": ["/borrower/newdeploy"],
    "template": ["/template/7"],
    "reserved": ["/"],
    "loser": ["/contested"],
    "queue": ["/queue/poolmgr"],
}


def route(site, namespace, name, path, function="poolmgr"):
    spec = {"relativeurl": path, "methods": ["GET"], "functionref": {"type": "name", "name": function}}
    site.make("HTTPTrigger", name, namespace, spec=spec)


def build_the_fleet(site):
    for name in (*UNLISTED, *LISTED):
        if name != "squatter":
            site.label(name)
        if name == "podspec":
            site.make("ServiceAccount", "own", name)
            site.bind("own", name, "cluster-admin", "own")
            runtime = {"image": "lab/runtime", "podspec": {"serviceAccountName": "own", "containers": []}}
            site.make("Environment", "text", name, spec={"version": 3, "poolsize": 1, "runtime": runtime})
        else:
            create_environment(site, name)
        create_function(site, name, "poolmgr")
        if name in ("squatter", "loser"):  # The squatter's is older, and Fission does not serve it yet.
            route(site, name, "contested", "/contested")
    for kind in CLEAN_KINDS[1:]:
        create_function(site, "clean", kind)
    create_function(site, "late", "source")
    create_function(site, "borrower", "newdeploy")
    site.patch("Function", "newdeploy", "borrower", spec={"environment": {"namespace": "clean"}})
    route(site, "template", "by-id", "/template/{item-id}")
    route(site, "reserved", "root", "/")
    queue = {"topic": "in", "messageQueueType": "redis", "mqtkind": "keda"}
    site.make("MessageQueueTrigger", "q", "queue", spec=queue | {"functionref": {"type": "name", "name": "poolmgr"}})
    assert build_outcome(site, "clean", "source") == "succeeded"


def answers(site):
    return {path: site.call(path, timeout=25) for paths in URLS.values() for path in paths}


def as_a_connector(url):
    return session().post(f"{url}/fission-function/queue/poolmgr", data="a message", timeout=25).status_code


def cannot_be_applied_again(site):
    """Each object is created anew in a dry run, which validates before it finds that the name is taken."""
    for each in json.loads(site.kubectl("get", KINDS, "--all-namespaces", "--output", "json"))["items"]:
        own = {name: each["metadata"][name] for name in ("name", "namespace")}
        try:
            site.request("POST", f"{path_of(each).rpartition('/')[0]}?dryRun=All", each | {"metadata": own})
        except ApiError as error:
            if error.status != 409:
                yield own["namespace"], f"{each['kind']}/{own['name']}"


def is_stored(site, namespace):
    package = site.get("Function", "source", namespace)["spec"]["package"]["packageref"]["name"]
    return archive_id(site.get("Package", package, namespace)["spec"]["deployment"]["url"]) in site.stored_archives()


def pods(site, namespace, selector):
    listed = site.kubectl("get", "pods", "--namespace", namespace, "--selector", selector, "--output", "json")
    return [each for each in json.loads(listed)["items"] if not each["metadata"].get("deletionTimestamp")]


def pods_taken_by(site, namespace, requests):
    before = len(pods(site, namespace, "managed=false,functionName=poolmgr"))
    for _ in range(requests):
        until(lambda: site.call(f"/{namespace}/poolmgr")[0] == 200, 120)
    return len(pods(site, namespace, "managed=false,functionName=poolmgr")) - before


def test_what_breaks_is_what_was_foretold(lab):
    with lab("static", VALUES, [*LISTED, *UNLISTED], release=EARLIER) as (site, app):
        build_the_fleet(site)
        for path in (path for paths in URLS.values() for path in paths):
            until(lambda path=path: site.call(path)[0] == 200, 120, path)
        before = answers(site)
        assert as_a_connector(ROUTER) == 200 and list(cannot_be_applied_again(site)) == []
        assert {each["spec"]["serviceAccountName"] for each in pods(site, "podspec", "executorType")} >= {"own"}

        arguments = ["scan", "--kubeconfig", site.kubeconfig, "--as-fission", RELEASE.version, "--as-mode", "dynamic"]
        print(app.run(*arguments).stdout)
        done = app.run(*arguments, "-o", "json")
        foretold = {(row["name"], each["reason"]): each for row in json.loads(done.stdout) for each in row["findings"]}
        assert done.returncode == 1

        site.upgrade(RELEASE, VALUES | {"tenancy.mode": "dynamic"})
        app.wait("late", served="yes")
        site.wait_for_router_resync()
        # Pods that ran before the upgrade would hide what a new one gets.
        for name in LISTED:
            site.kubectl("delete", "pods", "--namespace", name, "--all")
        for path in URLS["clean"]:
            until(lambda path=path: site.call(path) == before[path], 180, path)
        for name in ("podspec", "queue"):
            until(lambda name=name: site.call(URLS[name][0])[0] == 200, 180, name)
        after = answers(site)
        refused = set(cannot_be_applied_again(site))
        print(after, refused)

        assert build_outcome(site, "late", "source") == "succeeded"
        until(lambda: not is_stored(site, "late"), 240, "the pruner", every=1)
        observed = {
            ("podspec", "InvalidObject"): "own"
            not in {each["spec"]["serviceAccountName"] for each in pods(site, "podspec", "executorType")},
            ("borrower", "InvalidReference"): after["/borrower/newdeploy"][0] != 200,
            ("template", "InvalidRouteTemplate"): after["/template/7"][0] == 404,
            ("reserved", "InvalidRouteTemplate"): ("reserved", "HTTPTrigger/root") in refused,
            ("loser", "RouteConflict"): after["/contested"] != before["/contested"],
            ("squatter", "RouteConflict"): after["/contested"] != before["/contested"],
            ("queue", "ConnectorRefused"): (
                as_a_connector(ROUTER),
                as_a_connector("http://router-internal.fission:8889"),
            )
            == (404, 401),
            ("late", "ArchiveAtRisk"): site.call("/late/source", timeout=20)[0] != 200,
            ("late", "PodsNotReused"): pods_taken_by(site, "late", 5) >= 4,
        }
        assert observed == dict.fromkeys(foretold, True)

        # And nothing broke that was not foretold.
        changed = {name for name, paths in URLS.items() if any(after[path] != before[path] for path in paths)}
        assert changed <= {name for name, _ in foretold} and "clean" not in changed
        assert refused <= {(name, each["object"]) for (name, _), each in foretold.items()}
        assert pods_taken_by(site, "clean", 5) <= 1 and first_answer(site, "/clean/source") == before["/clean/source"]
        assert is_stored(site, "clean")
