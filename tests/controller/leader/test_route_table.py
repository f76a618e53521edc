"""Rule 22 for routes. Time is counted in steps here; `make bench` has the seconds."""

from itertools import count

import pytest
import re2

from controller.components.router import Router
from controller.database.db import writing
from controller.fission.routes import lookup, parsing, patterns
from controller.kube.reflector import ObjectEvent
from controller.leader import route_table
from controller.lifecycle.snapshots import load_snapshots
from controller.models import Cluster, Route
from nsdash.reading.explain import candidates
from tests.support.objects import KINDS, event, make
from tests.support.simulation import Simulation

pytestmark = pytest.mark.django_db
STEPS_IN_A_SLICE = 20


@pytest.fixture
def world(monkeypatch):
    ticks = count()
    monkeypatch.setattr(route_table, "thread_time", lambda: next(ticks) * route_table.TIME_SLICE / STEPS_IN_A_SLICE)
    return Simulation()


def put_triggers(world, namespace, paths, first=0, **fields):
    def changed(kind, name, **fields):
        return event(make(KINDS[kind], name, namespace, **fields))

    usual = {"host": "", "prefix": False, "methods": ["GET"], "functions": ["f"], "reference": "name"} | fields
    triggers = [changed("HTTPTrigger", f"t{n}", path=path, created=n, **usual) for n, path in enumerate(paths, first)]
    world.set(namespace)
    world.handler.apply([changed("Function", "f"), *triggers], world.now)


def catch_up(world):
    for _ in range(10_000):
        if not world.controllers.routes.has_backlog:
            return
        world.controllers.serving.catch_up_on_routes(world.now, writing)
    raise AssertionError("The backlog never ends")


def problems(namespace):
    return list(Route.objects.filter(namespace=namespace).order_by("created").values_list("problem", "checked"))


def findings(world, name):
    [snapshot] = load_snapshots([world.record(name)], Cluster.load(), world.config, world.now)
    return Router().judge(snapshot).findings


def test_rule_22_a_quiet_tenant_is_not_kept_behind_a_flood_and_both_end_up_right(world):
    put_triggers(world, "flood", [f"/x/{{v{n}}}" for n in range(200)])
    assert world.controllers.routes.has_backlog and Route.objects.count() <= STEPS_IN_A_SLICE
    put_triggers(world, "quiet", ["/x/mine", "/y"], first=1000)
    assert world.controllers.routes.has_backlog
    assert problems("quiet") == [("RouteShadowed", True), ("", True)]
    catch_up(world)
    assert problems("flood") == [("", True)] + [("RouteShadowed", True)] * 199


def flip_the_catch_all(world, number):
    """A trigger that takes everyone's requests for one host comes and goes."""
    if number % 2:
        world.handler.apply([ObjectEvent("HTTPTrigger", "flapping", "t0", None)], world.now)
    else:
        put_triggers(world, "flapping", ["/"], prefix=True, host="h")
    world.controllers.serving.catch_up_on_routes(world.now, writing)


def test_a_tenant_that_keeps_unsettling_others_routes_keeps_no_trigger_from_being_read_or_stored(world, monkeypatch):
    monkeypatch.setattr(route_table, "ROWS_AT_ONCE", 10)
    put_triggers(world, "victim", [f"/v{n}" for n in range(100)])
    catch_up(world)
    for number in range(4):
        flip_the_catch_all(world, number)
    put_triggers(world, "victim", ["/new"], first=100)
    for number in range(40):
        flip_the_catch_all(world, number)
    assert world.controllers.routes.has_backlog and Route.objects.filter(path="/new").exists()


@pytest.fixture
def compiled(monkeypatch):
    """The expressions that RE2 has been given."""
    expressions, compile_one = [], re2.compile
    monkeypatch.setattr(re2, "compile", lambda text, options: expressions.append(text) or compile_one(text, options))
    return expressions


def test_a_route_compiles_none_of_the_expressions_that_it_meets(world, compiled):
    put_triggers(world, "a", [f"/{{v:.*}}{{w:z{n}}}" for n in range(5)])
    catch_up(world)
    for number in range(patterns.CACHED_PROGRAMS):  # Other tenants' expressions push these out of the cache.
        patterns.patterns_of(f"/other/{{v:y{number}}}", False)[0].verify()
    compiled.clear()
    put_triggers(world, "quiet", ["/xz3"], first=100)
    assert (problems("quiet"), compiled) == ([("RouteShadowed", True)], [])


def test_a_new_leader_starts_before_it_has_read_a_flood_and_keeps_what_was_stored(world):
    put_triggers(world, "flood", [f"/x{n}" for n in range(200)])
    put_triggers(world, "loser", ["/x199"], first=1000)
    catch_up(world)
    stored = list(Route.objects.order_by("namespace", "trigger").values())
    world.start()
    assert world.handler.synced and world.controllers.routes.has_backlog
    assert list(Route.objects.order_by("namespace", "trigger").values()) == stored
    catch_up(world)
    assert list(Route.objects.order_by("namespace", "trigger").values()) == stored


def test_what_changed_while_no_leader_ran_is_stored_once_the_flood_is_read(world):
    put_triggers(world, "flood", [f"/x{n}" for n in range(200)])
    put_triggers(world, "loser", ["/x199"], first=1000)
    catch_up(world)
    world.handler.synced = False  # Objects are stored, and nothing is derived from them.
    world.handler.apply([ObjectEvent("HTTPTrigger", "flood", "t199", None)], world.now)
    world.start()
    catch_up(world)
    assert (len(problems("flood")), problems("loser")) == (199, [("", True)])


def test_triggers_past_the_limit_are_routed_and_reported_and_take_a_place_that_comes_free(world, monkeypatch):
    monkeypatch.setattr(parsing, "MOST_ROUTES", 3)
    put_triggers(world, "a", ["/1", "/2", "/3", "/2", "/5"])
    assert problems("a") == [("", True)] * 3 + [("", False)] * 2
    [finding] = findings(world, "a")
    assert (finding.reason, finding.severity) == ("TooManyRoutes", "warning") and "2 triggers" in finding.message
    assert [route.trigger for route in lookup.matching(map(Route.as_row, candidates("/5")), "/5").routes] == ["t4"]
    world.handler.apply([ObjectEvent("HTTPTrigger", "a", "t0", None)], world.now)
    assert problems("a")[2:] == [("RouteConflict", True), ("", False)]


def test_only_so_many_expressions_are_ever_compiled(world, monkeypatch, compiled):
    monkeypatch.setattr(parsing, "MOST_EXPRESSIONS", 3)
    put_triggers(world, "a", [*(f"/e{n}/{{v:z{n}+}}" for n in range(50)), *(f"/p{n}/{{v}}" for n in range(50))])
    catch_up(world)
    assert len(compiled) == 3
    assert [checked for _, checked in problems("a")] == [True] * 3 + [False] * 47 + [True] * 50


@pytest.mark.parametrize("path", [r"/{v:\pL{500}}", r"/{v:\pL\pL\pL}", "/{v:(.?){1000}}", "/a" * 33])
def test_a_costly_path_is_reported_as_unchecked_and_not_as_invalid(world, path):
    put_triggers(world, "a", [path])
    assert (problems("a"), [finding.reason for finding in findings(world, "a")]) == ([("", False)], ["TooManyRoutes"])


@pytest.mark.parametrize("expression", ["[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", r"\w{1,64}", ".*", r"\pL+"])
def test_everyday_expressions_are_within_the_limits(world, expression):
    put_triggers(world, "a", [f"/users/{{id:{expression}}}/orders"])
    assert problems("a") == [("", True)]


def test_a_lookup_says_when_it_passed_over_a_costly_route(world):
    put_triggers(world, "a", [r"/{v:\pL{500}}", "/b"])
    matches = lookup.matching(map(Route.as_row, candidates("/b")), "/b")
    assert ([route.trigger for route in matches.routes], matches.untried) == (["t1"], 1)
