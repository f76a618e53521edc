"""Components that are odd or unlucky, over several rounds against a server that only stores what it is sent."""

import asyncio
import copy
from dataclasses import replace
from itertools import count

import pytest
from django.utils.safestring import mark_safe

from controller.components import Kind, KubeObject
from controller.contract.inventory import REPAIRS_BEFORE_BACKOFF, UPDATES_BEFORE_BACKOFF
from controller.contract.workspace import Workspace
from controller.dispatch.attempts import attempt
from controller.dispatch.threads import Threads
from controller.fission.objects import Package
from controller.kube.discovery import Resource
from controller.kube.errors import ApiError
from controller.kube.kinds import project
from controller.models import ComponentStatus
from tests.support.objects import job, make, view, without
from tests.support.own_components import Writer, manifest


class Server:
    def __init__(self):
        self.objects, self.versions, self.discovery, self.refusal = {}, count(), self, None

    async def resource(self, api_version, kind):
        return Resource(kind)

    async def find(self, path):
        if path == "/api/v1/namespaces/a":
            return {"metadata": {"uid": "a"}}
        return copy.deepcopy(self.objects.get(path))

    async def request(self, method, path, body):
        if self.refusal:
            raise self.refusal
        if method == "DELETE":
            return self.objects.pop(path)
        if method == "POST":
            path = f"{path}/{body['metadata']['name']}"
        old = self.objects.get(path, {"metadata": {"uid": path}})
        metadata = old["metadata"] | body["metadata"] | {"resourceVersion": str(next(self.versions))}
        self.objects[path] = old | body | {"metadata": metadata}
        return self.objects[path]


class Rounds:
    def __init__(self, objects, **attributes):
        self.component = type("Odd", (Writer,), {"name": "odd", "objects": staticmethod(objects)} | attributes)()
        self.server, self.status, self.owned = Server(), ComponentStatus(), {}

    def run(self, *seen, phase="active", **fields):
        """The gate lets through whatever the last round found to be unwanted."""
        snapshot = view(*seen, owned={"odd": dict(self.owned)}, **fields)
        claimed = job(snapshot, odd=self.status)
        claimed.record.phase = phase
        outcome = asyncio.run(
            attempt(self.component, claimed, Workspace(self.server, snapshot, writable=True), Threads())
        )
        self.status.state, self.status.inventory = outcome.state, outcome.inventory.stored()
        self.owned |= outcome.ownership.found
        self.owned |= {each: replace(self.owned[each], removal="allowed") for each in outcome.ownership.unwanted}
        return outcome


def config_map(snapshot, name="x", **fields):
    return manifest("v1", "ConfigMap", name, snapshot, **fields)


def test_rule_22_a_manifest_that_is_never_the_same_is_slowed_down_and_reported():
    rounds = Rounds(lambda snapshot: [config_map(snapshot, data={"at": str(snapshot.now)})])
    outcomes = [rounds.run(now=1000 + step / 1000) for step in range(100)]
    assert sum(len(outcome.made) for outcome in outcomes) == 1 + UPDATES_BEFORE_BACKOFF + REPAIRS_BEFORE_BACKOFF
    assert [finding.reason for finding in outcomes[-1].findings] == ["RepairContested"] and outcomes[-1].recheck_in


@pytest.mark.parametrize(
    "objects",
    [
        lambda snapshot: [config_map(snapshot, "a\x00b")],
        lambda snapshot: [config_map(snapshot, "\ud800")],
        lambda snapshot: [config_map(snapshot, 7)],
        lambda snapshot: [None],
        lambda snapshot: [config_map(snapshot, data={"a": "1"}), config_map(snapshot, data={"a": "2"})],
    ],
)
def test_a_manifest_that_cannot_be_stored_or_met_fails_its_component_before_any_write(objects):
    rounds = Rounds(objects)
    assert (rounds.run().reason, rounds.server.objects) == ("InvalidManifest", {})


@pytest.mark.parametrize(
    "odd",
    [
        {"kind": "Secret", "stringData": {"port": 5432}},
        {"metadata": {"name": "odd", "namespace": "a", "labels": ["a=b"]}},
        {"metadata": {"name": "odd", "namespace": "a", "annotations": "text"}},
    ],
)
def test_an_odd_new_object_fails_its_component_but_stops_no_other(odd):
    rounds = Rounds(lambda snapshot: [config_map(snapshot, "odd") | odd, config_map(snapshot, "good")])
    outcome = rounds.run()
    assert outcome.state == "failed" and "ConfigMap/good" in [write.address.title for write in outcome.made]


def test_rule_12_a_patch_names_the_version_that_was_read(monkeypatch):
    async def record(method, path, body):
        sent.append((method, body))
        return await send(method, path, body)

    data, sent = {"k": "old"}, []
    rounds = Rounds(lambda snapshot: [config_map(snapshot, data=dict(data))])
    rounds.run()
    [version] = [each["metadata"]["resourceVersion"] for each in rounds.server.objects.values()]
    data["k"], send = "new", rounds.server.request
    monkeypatch.setattr(rounds.server, "request", record)
    rounds.run()
    metadata = {"resourceVersion": version, "labels": {"app.kubernetes.io/managed-by": "nsdash"}}
    assert sent == [("PATCH", {"data": {"k": "new"}, "metadata": metadata})]


def test_a_name_of_a_subclass_of_str_is_stored_as_plain_text():
    rounds = Rounds(lambda snapshot: [config_map(snapshot, mark_safe("x"))])
    assert rounds.run().state == "ready" and type(rounds.status.inventory[0]["name"]) is str


def for_each_package(snapshot):
    return [config_map(snapshot, package["name"]) for package in snapshot.all("Package")]


@pytest.mark.parametrize("phase", ["active", "removing"])
@pytest.mark.parametrize(
    ("kinds", "left"),
    [(without(), 0), (without(Package), 1), ({"Namespace": "watched"}, 1)],
    ids=["seen", "unreadable", "unheard of"],
)
def test_rule_19_nothing_is_pruned_because_its_cause_cannot_be_seen(phase, kinds, left):
    rounds = Rounds(for_each_package, prune=True, reads=(Package,))
    rounds.run(make(Package, "p"), kinds=without())
    for _ in range(2):
        rounds.run(kinds=kinds, phase=phase)
    assert len(rounds.server.objects) == left


def test_a_rotated_secret_is_no_repair_and_a_refusal_never_quotes_it():
    rounds = Rounds(lambda snapshot: [manifest("v1", "Secret", "s", snapshot, stringData=dict(snapshot.labels))])
    rounds.run(labels={"password": "first"})
    [write] = rounds.run(labels={"password": "second"}).made
    assert (write.action, write.repair) == ("update", False)
    rounds.server.refusal = ApiError(422, "Invalid", 'Invalid value: {"data": {"password": "third"}}')
    outcome = rounds.run(labels={"password": "third"})
    assert outcome.reason == "Invalid" and "third" not in str(outcome) + str(rounds.status.inventory)


def test_an_object_that_a_users_read_trips_over_is_marked_and_stops_no_watch():
    class Counted(KubeObject):
        kind = Kind("example.com/v1", "Counted")
        size: int

        @classmethod
        def read(cls, raw):
            return cls(size=int(raw.text("spec.size") or 0))

    seen = project(Counted, {"metadata": {"name": "x"}, "spec": {"size": "many"}})
    assert (seen.name, seen.invalid) == ("x", ["spec"])
