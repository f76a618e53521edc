import asyncio

import pytest

from controller.components import Component, Finding, Result, Snapshot, catalog
from controller.components.changes import needed
from controller.components.workspace import Workspace
from controller.config import Config
from controller.dispatch.attempts import attempt
from controller.dispatch.jobs import Job
from controller.dispatch.threads import Threads
from controller.models import Namespace
from tests.support.components import Moody


class Half(Component):
    name = "half"

    def attach(self, context):
        pass


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        (Half, "must implement detach"),
        (dict, "not a subclass"),
        (type("Odd", (Moody,), {"name": "A b"}), "needs a `name`"),
        (Moody, "taken"),
    ],
)
def test_rule_10_an_incomplete_component_cannot_be_registered(kind, said):
    with pytest.raises((TypeError, ValueError), match=said):
        catalog.register({"moody": Moody()}, kind)


def outcome_of(attach):
    component = type("Odd", (Moody,), {"attach": lambda self, context: attach()})()
    snapshot = Snapshot("a", "uid", Config(), 0, {})
    job = Job(Namespace(name="a"), {}, snapshot, "token", "")
    return asyncio.run(attempt(component, job, Workspace(None, snapshot, writable=True), Threads()))


@pytest.mark.parametrize(
    "attach",
    [
        lambda: "fine",
        lambda: Result(details={"x": object()}),
        lambda: Result([Finding("fatal", "", "", "", "")]),
        lambda: exit(1),
        lambda: next(iter([])),
    ],
)
def test_a_nonsensical_answer_fails_that_component_alone(attach):
    outcome = outcome_of(attach)
    assert (outcome.state, outcome.reason, outcome.retry) == ("failed", "ComponentError", True)


def test_text_that_postgresql_refuses_is_made_storable():
    outcome = outcome_of(lambda: Result([Finding("error", "R", "o\x00", "m\ud800", "")], details={"k": ["\x00"]}))
    assert (outcome.findings[0].object, outcome.findings[0].message, outcome.details) == (
        "o\ufffd",
        "m?",
        {"k": ["\ufffd"]},
    )


def test_only_fields_that_we_set_count_as_drift():
    manifest = {"apiVersion": "v1", "kind": "X", "metadata": {"name": "x"}, "spec": {"size": 1}}
    assert needed(manifest, {"ours": True, "spec": {"size": 1, "added": 2}, "status": {}}) is None
    assert needed(manifest, {"spec": {"size": 2}}) is None
    assert needed(manifest, {"ours": True, "spec": {"size": 2}}).detail == "spec.size was 2"
