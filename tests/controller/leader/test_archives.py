"""Archive checks, against a stand-in for storagesvc that checks signatures as Fission's source describes."""

import asyncio
import hashlib
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from controller.components.storagesvc import Storage
from controller.leader.archives import Archives
from controller.lifecycle.snapshots import load_snapshots
from controller.models import Archive, Cluster
from controller.sandbox import fission
from tests.support.objects import event, from_manifest
from tests.support.simulation import Simulation
from tests.support.waiting import until

pytestmark = pytest.mark.django_db


class Storagesvc(BaseHTTPRequestHandler):
    def do_GET(self):
        key = hmac.digest(hmac.digest(b"", b"master", "sha256"), b"fission-internal-v1:storagesvc\x01", "sha256")
        minute = int(self.headers["X-Fission-Auth-Timestamp"]) // 60 * 60
        signed = f"GET\n{self.path}\n{hashlib.sha256().hexdigest()}\n{minute}"
        valid = self.headers["X-Fission-Auth-Signature"] == hmac.digest(key, signed.encode(), "sha256").hex()
        self.send_response(200 if valid else 401)
        self.end_headers()
        self.wfile.write(self.server.body)


@pytest.fixture
def world():
    server, loop = HTTPServer(("127.0.0.1", 0), Storagesvc), asyncio.new_event_loop()
    server.body = json.dumps(["/local/used", "sub/in-s3", "/local/unused"]).encode()
    for run in (server.serve_forever, loop.run_forever):
        threading.Thread(target=run, daemon=True).start()
    world = Simulation(storagesvc_url=f"http://127.0.0.1:{server.server_port}", storagesvc_key="master")
    world.server, world.loop = server, loop
    world.set("team")
    urls = {
        ("team", "used"): "http://storagesvc.fission/v1/archive?id=%2Flocal%2Fused",
        ("team", "lost"): "http://storagesvc.fission/v1/archive?id=%2Flocal%2Flost",
        ("unlabelled", "s3"): "https://bucket.s3.amazonaws.com/sub/in-s3",
        ("team", "elsewhere"): "https://example.com/download?id=7",
    }
    for (namespace, name), url in urls.items():
        world.handler.apply([event(from_manifest(fission.package(namespace, name, "env", url=url)))], world.now)
    yield world
    server.shutdown()
    loop.call_soon_threadsafe(loop.stop)


def check(world, complete=True):
    answered = threading.Event()
    archives = Archives(world.controllers, world.loop, answered)
    archives.step(world.now, packages_complete=complete)
    until(answered.is_set)
    archives.step(world.now, packages_complete=complete)
    return dict(Archive.objects.values_list("id", "state"))


def findings(world):
    [snapshot] = load_snapshots([world.record("team")], Cluster.load(), world.config, world.now)
    return [(finding.reason, finding.object) for finding in Storage().judge(snapshot).findings]


def test_an_orphan_is_named_only_after_an_hour_and_from_a_complete_list(world):
    expected = {
        "/local/used": "referenced",
        "sub/in-s3": "referenced",
        "/local/lost": "missing",
        "/local/unused": "new",
    }
    assert check(world) == expected
    assert findings(world) == [("ArchiveMissing", "Package/lost")]
    world.advance(3601)
    assert check(world, complete=False)["/local/unused"] == "unchecked"
    assert check(world) == expected | {"/local/unused": "orphan"}


@pytest.mark.parametrize("body", [b"", b"{}", b"[1]"])
def test_a_failed_backend_does_not_make_archives_missing(world, body):
    world.server.body = body
    assert set(check(world).values()) == {"unchecked"}
    assert findings(world) == [("ArchivesUnchecked", "Namespace/team")]


def test_a_wrong_key_is_named(world):
    world.start(storagesvc_key="wrong")
    check(world)
    assert "NSDASH_STORAGESVC_KEY" in Cluster.load().archives_problem
