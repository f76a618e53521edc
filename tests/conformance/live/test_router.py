"""Records which trigger the real router chooses, for random tables and requests. test_routing.py replays it."""

import json
import threading
import time
from contextlib import closing, contextmanager
from datetime import datetime
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from controller.kube.kinds import project
from controller.sandbox import fission
from tests.conformance import routing
from tests.conformance.cutting import cut, list_path
from tests.conformance.lab.network import GATEWAY
from tests.conformance.lab.site import ROUTER
from tests.conformance.live.conftest import RELEASE
from tests.conformance.routing import NAMESPACES, Request
from tests.support.cluster import in_parallel
from tests.support.objects import KINDS
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(not RELEASE.has_tenancy, reason="Older routers have no defined order.")


class Executor(BaseHTTPRequestHandler):
    """Notes each function that the router wants a pod for, and refuses. So no pod is needed."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/v2/getServiceForFunction":
            self.server.wanted.append(json.loads(body)["metadata"]["uid"])
        self.send_response(400)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def executor_replaced(site):
    """Yields the list that the stand-in adds to. The router itself stays as its chart made it."""
    site.delete("Deployment", "executor", "fission")
    pods = f"{site.path('Pod', '', 'fission')}?labelSelector=svc%3Dexecutor"
    until(lambda: not site.request("GET", pods)["items"], 60, "the executor to stop")
    with ThreadingHTTPServer((GATEWAY, 0), Executor) as server:
        server.wanted = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        [port] = site.get("Service", "executor", "fission")["spec"]["ports"]
        labels = {"kubernetes.io/service-name": "executor"}
        site.create(
            fission.manifest("discovery.k8s.io/v1", "EndpointSlice", "stand-in", "fission", labels)
            | {
                "addressType": "IPv4",
                "ports": [{"name": port.get("name", ""), "port": server.server_port}],
                "endpoints": [{"addresses": [GATEWAY], "conditions": {"ready": True}}],
            }
        )
        try:
            yield server.wanted
        finally:
            server.shutdown()


class Router:
    def __init__(self, site, wanted):
        self._site, self._wanted = site, wanted
        self._owners = {}  # The title of a trigger, by the uid of each of its functions.

    def play(self, table):
        """Fills in the table's creation times, reasons and answers."""
        self._create_functions(table.triggers)
        for wave in sorted({each.created for each in table.triggers}):
            time.sleep(1 - time.time() % 1)  # Creation times are in whole seconds.
            in_parallel(self._site.create, [each.manifest() for each in table.triggers if each.created == wave])
        until(self._conditions, 60, "the router to see every trigger")
        self._catch_up()

        answers = [self._ask(request) for request in table.requests]
        assert answers == [self._ask(request) for request in table.requests], "The router had not settled"
        for request, answer in zip(table.requests, answers, strict=True):
            request.answer = answer
        conditions = self._conditions()
        first = min(created for created, _ in conditions.values())
        for trigger in table.triggers:
            created, trigger.reason = conditions[trigger.title]
            trigger.created = int((created - first).total_seconds())
        self._clear()

    def _create_functions(self, triggers):
        wanted = [(each.title, manifest) for each in triggers for manifest in each.function_manifests()]
        created = in_parallel(self._site.create, [manifest for _, manifest in wanted])
        self._owners |= {raw["metadata"]["uid"]: title for (title, _), raw in zip(wanted, created, strict=True)}

    def _conditions(self):
        """Each trigger's creation time, and the reason that the router gave it."""
        found = {}
        for raw in self._site.request("GET", self._site.path("HTTPTrigger"))["items"]:
            metadata, conditions = raw["metadata"], raw.get("status", {}).get("conditions", ())
            reasons = [each["reason"] for each in conditions if each["type"] == "RouteAdmitted"]
            assert reasons, metadata["name"]
            created = datetime.fromisoformat(metadata["creationTimestamp"])
            found[f"{metadata['namespace']}/{metadata['name']}"] = created, reasons[0]
        return found

    def _catch_up(self):
        """Until a last trigger in each namespace answers. No request of the table has their host."""
        markers = []
        for name in NAMESPACES:
            spec = fission.trigger(name, "last", f"/{name}/last/of/all", "last", host="marker.test")["spec"]
            markers.append(routing.Trigger(name, "last", spec, [f"{name}/last"], 0))
        self._create_functions(markers)
        in_parallel(self._site.create, [each.manifest() for each in markers])
        asks = [Request("GET", "marker.test", each.spec["relativeurl"]) for each in markers]
        until(lambda: list(map(self._ask, asks)) == [each.title for each in markers], 60, "the router to catch up")

    def _clear(self):
        for kind in ("HTTPTrigger", "Function"):
            for name in NAMESPACES:
                self._site.delete(kind, "", name)
        self._owners.clear()

    def _ask(self, request):
        """With http.client, since `requests` would tidy the path."""
        self._wanted.clear()
        with closing(HTTPConnection(urlsplit(ROUTER).netloc, timeout=30)) as connection:
            connection.request(request.method, request.path, headers={"Host": request.host})
            response = connection.getresponse()
            response.read()
        if self._wanted:
            [title] = {self._owners[uid] for uid in self._wanted}
            return title
        # This header would mean that it chose a trigger, and failed before it reached the stand-in.
        assert response.status in (200, 400, 404, 405) and not response.getheader("X-Fission-Component"), request
        return response.status


def listed(site, kind):
    found = site.request("GET", list_path(KINDS[kind].kind))["items"]
    return [cut(kind, raw) for raw in found if project(KINDS[kind], raw)]


def test_the_routers_choices_are_recorded(lab):
    added = [name for name in NAMESPACES if name != "default"]
    with lab("static", {"additionalFissionNamespaces": added}, added) as (site, app):
        app.stop()
        install = {kind: listed(site, kind) for kind in ("Namespace", "FissionService")}
        tables = [routing.generate(seed) for seed in range(routing.TABLES)]
        with executor_replaced(site) as wanted:
            router = Router(site, wanted)
            for table in tables:
                router.play(table)
    routing.write(routing.RECORDINGS / f"{RELEASE.name}.ndjson", install, tables)
