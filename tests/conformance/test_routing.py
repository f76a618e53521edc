"""Replays what the real router chose, for random tables and requests, through nsdash's route table and `explain`."""

from dataclasses import replace

import pytest

from controller.findings import Reason
from controller.models import Route
from tests.conformance import routing

RECORDED = {name: routing.read(routing.RECORDINGS / f"{name}.ndjson") for name in ("1.27.0", "main")}
INSTALL, TABLES = RECORDED["1.27.0"]


@pytest.mark.parametrize("release", RECORDED)
@pytest.mark.parametrize("number", range(len(TABLES)))
def test_nsdash_chooses_the_trigger_that_the_router_chose(db, release, number):
    install, tables = RECORDED[release]
    table = tables[number]
    lens = routing.load(install, table)
    assert lens.install.version == "1.27.0"
    assert list(routing.disagreements(lens, table.requests)) == []

    # A trigger that no request reached could still be judged wrongly.
    dropped = {each.title for each in table.triggers if each.reason not in ("RouteAdmitted", "RouteConflict")}
    routes = [route.as_row() for route in Route.objects.all()]
    ours = {
        f"{each.namespace}/{each.trigger}" for each in routes if not each.live and each.problem != Reason.NO_METHODS
    }
    assert ours == dropped


def test_another_answer_would_be_noticed(db):
    table = TABLES[0]
    hit = next(each for each in table.requests if isinstance(each.answer, str))
    miss = next(each for each in table.requests if isinstance(each.answer, int))
    other = next(each.title for each in table.triggers if each.title != hit.answer)
    wrong = [replace(hit, answer=other), replace(hit, answer=404), replace(miss, answer=other)]
    assert len(list(routing.disagreements(routing.load(INSTALL, table), [hit, miss, *wrong]))) == len(wrong)


def test_the_recording_is_whole_and_varied():
    answers = [request.answer for table in TABLES for request in table.requests]
    assert len(answers) == routing.TABLES * routing.REQUESTS == 2000
    assert sum(isinstance(answer, str) for answer in answers) > 1200 and {400, 404, 405} <= set(answers)
    assert {trigger.reason for table in TABLES for trigger in table.triggers} == {
        "RouteAdmitted",
        "RouteConflict",
        "FunctionNotFound",
        "InvalidRouteTemplate",
        "InvalidCorsConfig",
    }
    for table in TABLES:
        assert 1 < len({trigger.created for trigger in table.triggers}) < len(table.triggers)
