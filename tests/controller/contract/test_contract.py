import asyncio

import pytest

from controller.components import Component, Finding, Kind, KubeObject, Result, catalog
from controller.contract.workspace import Workspace
from controller.dispatch.attempts import attempt
from controller.dispatch.threads import Threads
from tests.support.components import Moody
from tests.support.objects import job, view


class SecondFunction(KubeObject):
    kind = Kind("example.com/v1", "Function")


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
        (type("Odd", (Moody,), {"name": "odd", "reads": (KubeObject,)}), "needs a `kind`"),
        (type("Odd", (Moody,), {"name": "odd", "reads": (SecondFunction,)}), "Function is taken by another kind"),
    ],
)
def test_rule_10_an_incomplete_component_cannot_be_registered(kind, said):
    with pytest.raises((TypeError, ValueError), match=said):
        catalog.register({"moody": Moody()}, kind)


def outcome_of(attach):
    component = type("Odd", (Moody,), {"attach": lambda self, context: attach()})()
    snapshot = view()
    return asyncio.run(attempt(component, job(snapshot), Workspace(None, snapshot, writable=True), Threads()))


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
