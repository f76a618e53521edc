"""`check`, the preview of an offboarding, Fission's Helm list and unlabelled namespaces, from the stored cluster."""

import pytest

from controller.database.db import writing
from controller.fission.workloads import FissionService
from controller.models import Cluster, ClusterObject, Namespace, Notice
from controller.sandbox import fission
from nsdash.access.principal import Principal
from nsdash.api import previews
from nsdash.reading import ScopedQueries, ending_routes
from tests.support.fleet import Fleet
from tests.support.objects import event, make
from tests.support.simulation import LABELLED


def list_in_fission(world, *names):
    env = {"FISSION_DEFAULT_NAMESPACE": "default", "FISSION_RESOURCE_NAMESPACES": ",".join(["default", *names])}
    state = {"version": "1.27.0", "env": env, "available": 1, "has_status": True}
    services = [make(FissionService, each, "fission", service=each, **state) for each in fission.SERVICES]
    world.handler.apply(list(map(event, services)), world.now)
    world.dispatch()


def sound(world, name, *paths, created="2020-01-01T00:00:00Z"):
    manifests = [
        fission.environment(name, "e"),
        fission.package(name, "p", "e"),
        fission.function(name, "f", "e", "p"),
        *(fission.trigger(name, f"t{number}", path, "f") for number, path in enumerate(paths)),
    ]
    world.add(*(each | {"metadata": each["metadata"] | {"creationTimestamp": created}} for each in manifests))
    world.dispatch()


@pytest.fixture
def fleet(db):
    world = Fleet()
    for name in ("mine", "hidden", "unlisted"):
        world.set(name)
    list_in_fission(world, "mine", "hidden")
    sound(world, "mine", "/mine", "/both")
    sound(world, "hidden", "/theirs", "/both", "/items/{id}", created="2021-01-01T00:00:00Z")
    return world


def check(client, *manifests, name="mine"):
    objects = [{"manifest": each, "file": "f.yaml", "line": line} for line, each in enumerate(manifests, 1)]
    return client.post(f"/api/v1/namespaces/{name}/check", {"objects": objects}, "application/json")


def found(response):
    return [(each["severity"], each["reason"], each["line"]) for each in response.json()["findings"]]


@pytest.mark.parametrize(
    ("name", "spec", "expected"),
    [
        ("new", {"relativeurl": "/free"}, []),
        ("t1", {"relativeurl": "/both"}, []),  # It already wins there.
        ("t1", {"relativeurl": "/both", "methods": ["GET", "PUT"]}, []),
        ("new", {"relativeurl": "/theirs"}, [("error", "RouteConflict", 1)]),
        ("new", {"relativeurl": "/items/7"}, [("error", "RouteShadowed", 1)]),
        ("new", {"relativeurl": "/theirs", "methods": ["PUT"]}, []),
        ("t0", {"relativeurl": "/theirs"}, [("error", "RouteConflict", 1)]),  # An edit keeps its age, and so wins.
        ("new", {"relativeurl": "/theirs", "host": "a.example"}, [("warning", "RouteShadowed", 1)]),
    ],
)
def test_a_route_that_loses_or_takes_names_the_other_tenant_only_to_those_who_see_it(as_token, name, spec, expected):
    trigger = fission.trigger("mine", name, "", "f", **spec)
    limited, whole = check(as_token("viewer", "mine"), trigger), check(as_token("viewer"), trigger)
    assert found(limited) == found(whole) == expected
    assert "hidden" not in limited.text.replace("is hidden by", "")
    assert ("HTTPTrigger hidden/t" in whole.text) == bool(expected)
    assert ("would take" in whole.text) == (name == "t0" or "host" in spec)


def test_only_what_the_files_cause_is_reported_and_nothing_is_stored(fleet, as_token):
    fleet.add(fission.trigger("mine", "old", "/old", "gone"), fission.trigger("mine", "asleep", "/theirs", "soon"))
    fleet.add(fission.package("mine", "source", "built", "pending"))
    fleet.add(fission.environment("mine", "built", builder={"image": "builder"}))
    client, stored = as_token("viewer", "mine"), list(ClusterObject.objects.values_list())
    unrelated = fission.function("mine", "g", "e", "p")
    assert found(check(client, unrelated)) == []
    assert found(check(client, unrelated, fission.environment("mine", "built"))) == [("error", "NoBuilder", 2)]
    woken = check(client, unrelated, fission.function("mine", "soon", "e", "p"))
    assert found(woken) == [("error", "RouteConflict", 2)] and "HTTPTrigger/asleep" in woken.text
    assert list(ClusterObject.objects.values_list()) == stored


def test_a_limited_viewer_cannot_probe_another_namespace(fleet, as_token):
    client, function = as_token("viewer", "mine"), fission.function("mine", "g", "e", "p")
    assert check(client, function, name="hidden").text == check(client, function, name="nowhere").text
    Cluster.objects.update(install=Cluster.load().install | {"version": "1.22.0"})  # It follows such references.
    fleet.add(fission.environment("hidden", "theirs"))
    answers = []
    for environment in ("theirs", "nobodys"):
        function["spec"]["environment"] = {"namespace": "hidden", "name": environment}
        answers.append(check(client, function).json())
    assert answers[0] == answers[1] and answers[0]["findings"]


def test_a_namespace_that_is_not_served_is_an_error_with_the_command_for_the_list(as_token):
    [finding] = check(as_token("viewer"), fission.environment("unlisted", "e"), name="unlisted").json()["findings"]
    assert (finding["reason"], finding["command"], finding["file"]) == ("NotServed", "nsdash fission-values", "f.yaml")


@pytest.mark.parametrize("manifest", [{}, {"kind": "Pod"}, {"kind": []}])
def test_an_object_of_another_kind_is_refused(as_token, manifest):
    assert check(as_token("viewer"), manifest).status_code == 422


def test_the_preview_names_the_heir_to_those_who_see_it_and_so_does_the_question(fleet, as_token, as_user):
    def preview(client):
        return client.get("/api/v1/namespaces/mine/offboarding")

    whole = preview(as_token("viewer")).json()
    assert [(each["path"], each["heirs"]) for each in whole["routes"]] == [
        ("/both", [{"namespace": "hidden", "trigger": "t1"}]),
        ("/mine", []),
    ]
    assert "still lists it" in whole["held"] and "1 Function" in whole["stays"][1]
    assert "hidden" not in preview(as_token("viewer", "mine")).text
    theirs = as_token("viewer").get("/api/v1/namespaces/hidden/offboarding").json()
    assert [each["then"] for each in theirs["routes"] if each["heirs"]] == ["Its requests then go to mine/t1."]
    fleet.set("mine", {})
    form = {"action": "release", "uid": fleet.record("mine").uid}
    assert "go to hidden/t1" in as_user("operator").post("/actions/confirm/", form).text
    limited = as_user("operator", "mine").post("/actions/confirm/", form).text
    assert "go to a trigger in another namespace" in limited and "hidden/" not in limited


def test_a_route_that_would_get_nothing_is_no_heir(fleet):
    fleet.add(fission.trigger("hidden", "first", "/m", "f"))
    for namespace, name, methods, year in (("mine", "m", ["GET", "POST"], 2022), ("hidden", "last", ["GET"], 2023)):
        trigger = fission.trigger(namespace, name, "/m", "f", methods=methods)
        fleet.add(trigger | {"metadata": trigger["metadata"] | {"creationTimestamp": f"{year}-01-01T00:00:00Z"}})
    routes = ending_routes.of(ScopedQueries(Principal("ana", "viewer")), fleet.record("mine"), 5).in_order(10)
    assert [each.heirs for each in routes if each.path == "/m"] == [[]]


@pytest.mark.parametrize(
    ("mine", "theirs", "which"),
    [
        ({"methods": ["GET", "POST"]}, {}, "Some or all of its"),
        ({}, {"methods": ["GET", "POST"]}, "Its"),
        ({"relativeurl": "/m/{any}"}, {}, "Some or all of its"),
        ({}, {"relativeurl": "/m/{any}"}, "Its"),
        ({"relativeurl": "", "prefix": "/m/n"}, {"relativeurl": "", "prefix": "/m"}, "Its"),
        ({"host": "shop.example"}, {}, "Its"),
    ],
)
def test_the_preview_says_when_an_heir_may_get_only_some_requests(fleet, mine, theirs, which):
    for namespace, spec, year in (("mine", mine, 2022), ("hidden", theirs, 2023)):
        trigger = fission.trigger(namespace, "m", "/m/n", "f", **spec)
        fleet.add(trigger | {"metadata": trigger["metadata"] | {"creationTimestamp": f"{year}-01-01T00:00:00Z"}})
    routes = ending_routes.of(ScopedQueries(Principal("ana", "viewer")), fleet.record("mine"), 5).in_order(10)
    assert [each.then for each in routes if each.trigger == "m"] == [f"{which} requests then go to hidden/m."]


def test_rule_22_one_caller_cannot_take_every_slot(as_token):
    huge = fission.environment("mine", "huge", poolsize=10**30)
    assert found(check(as_token("viewer"), huge)) == [("error", "InvalidObject", 1)]
    slot = previews.limiter.slot
    with slot("token:ci"), slot("token:ci"):
        assert check(as_token("viewer"), huge).status_code == 429
    with slot("token:other"), slot("token:other"):
        assert check(as_token("viewer"), huge).status_code == 200
        with slot("token:third"), slot("token:third"):
            assert check(as_token("viewer"), huge).status_code == 429


def test_routes_that_take_too_long_to_compare_are_not_said_to_have_no_heir(fleet):
    queries = ScopedQueries(Principal("ana", "viewer"))
    routes = ending_routes.of(queries, fleet.record("mine"), seconds=-1)
    assert [(each.path, "too costly" in each.then) for each in routes.not_compared] == [("/both", True)]
    assert [each.path for each in routes.uninherited] == ["/mine"]  # No other tenant's path starts like it.


def test_an_offboarded_namespace_is_not_advised_to_be_labelled(fleet):
    fleet.set("mine", {})
    list_in_fission(fleet, "hidden")
    fleet.advance(601)
    fleet.dispatch()
    assert fleet.record("mine").phase == "removed"
    [notice] = Notice.objects.filter(namespace="mine")
    assert notice.reason == "Offboarded" and "label" not in f"{notice.message} {notice.fix}".lower()


def test_the_helm_list_drops_only_what_is_sure_to_go(fleet, as_token):
    def values():
        answer = as_token("viewer").get("/api/v1/fission-values").json()
        return answer["namespaces"], answer["missing"], answer["extra"]

    fleet.set("default", LABELLED)
    fleet.set("stranger", {})
    list_in_fission(fleet, "mine", "hidden", "stranger", "deleted")
    fleet.set("mine", {})
    assert values() == (["hidden", "mine", "stranger", "unlisted"], ["unlisted"], ["deleted"])
    Namespace.objects.filter(name="mine").update(remove_at="2020-01-01T00:00:00Z")
    assert values() == (["hidden", "stranger", "unlisted"], ["unlisted"], ["deleted", "mine"])
    assert as_token("operator", "hidden").get("/api/v1/fission-values").status_code == 403


def test_a_served_namespace_with_no_label_shows_its_faults_until_they_end(fleet, as_user, monkeypatch):
    monkeypatch.setattr("controller.leader.unlabelled.SHARE_OF_TIME", float("inf"))

    def notices():
        fleet.controllers.notices.judge_unlabelled(fleet.now, writing)
        return dict(Notice.objects.filter(namespace="stranger").values_list("reason", "message"))

    fleet.set("stranger", {})
    fleet.add(fission.trigger("stranger", "t", "/stranger", "typo"))
    assert notices().keys() == {"NotLabelled"}
    list_in_fission(fleet, "mine", "hidden", "stranger")
    assert notices()["FaultsFound"] == "Fission serves it, and it has 1 error: FunctionNotFound in HTTPTrigger/t."
    assert "names the Function typo, which does not exist" in as_user("viewer").get("/namespaces/stranger/").text
    assert as_user("viewer", "mine").get("/namespaces/stranger/").status_code == 404
    fleet.remove("HTTPTrigger", "stranger", "t")
    fleet.add(fission.environment("stranger", "e"))
    assert notices().keys() == {"NotLabelled"}
