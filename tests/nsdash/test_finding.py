"""Filters and searches find what the pages print, and one state has one look."""

import re

import pytest
from django.utils.html import strip_tags

from controller.fission.control_plane import as_bits
from controller.fission.services import ServiceName
from controller.lifecycle import actions, holds
from controller.models import Cluster, Namespace, StoredFinding
from controller.sandbox import fission
from tests.support.simulation import LABELLED


def listed(client, query):
    return re.findall(r'id="open-[^"]+" href="/namespaces/([^/"]+)/', client.get(f"/namespaces/?{query}").text)


def words(response):
    return " ".join(strip_tags(response.text).split())


@pytest.fixture
def varied(fleet):
    for name in ("calm", "held", "twice"):
        fleet.set(name, LABELLED | {"team": f"team-{name[0]}"})
    fleet.dispatch()
    actions.pause(Namespace.objects.filter(name="calm"), actions.Pause("zed", "Disk audit", None))
    for name in ("held", "twice"):
        fleet.set(name, {})
        record = fleet.record(name)
        holds.add_manual_hold(record, holds.Hold("MassRemoval", "Too many."), fleet.now)
        holds.while_served(record, "It is listed." if name == "twice" else "", fleet.now)
        record.save()
    StoredFinding.objects.filter(namespace__name="hidden-tenant").update(severity="warning")


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("paused=true", "calm"),
        ("hold=any", "held twice"),
        ("hold=MassRemoval", "held twice"),
        ("hold=StillServed", "twice"),
        ("owner=team-c", "calm"),
        ("reason=PackageBuildFailed", "hidden-tenant mine"),
        ("reason=PackageBuildFailed&severity=warning", "hidden-tenant"),
        ("reason=RouteConflict&severity=warning", ""),
        ("search=RouteConflict", "mine"),
        ("search=route+conflict", "mine"),
        ("search=stillserved", "twice"),
        ("search=disk+AUDIT", "calm"),
        ("search=zed", "calm"),
        ("search=Held:+MassRemoval", "held twice"),
        ("search=error", "hidden-tenant mine"),
        ("search=paused", "calm"),
        ("search=leaving", "held twice"),
        ("search=team-c", "calm"),
    ],
)
def test_the_list_and_the_api_filter_alike(as_user, varied, query, names):
    client = as_user("viewer")
    assert listed(client, query.replace("search=", "q=")) == names.split()
    assert [row["name"] for row in client.get(f"/api/v1/namespaces?{query}").json()["items"]] == names.split()


def test_the_apis_q_is_still_only_part_of_the_name(as_user):
    assert as_user("viewer").get("/api/v1/namespaces?q=conflict").json()["count"] == 0


def test_each_link_of_the_overview_lists_as_many_as_it_says(as_user, varied):
    client = as_user("viewer")
    links = re.findall(r'class="title" href="/namespaces/\?([^"]+)">(\d+) namespace', client.get("/").text)
    assert len(links) == 5
    assert [len(listed(client, query.replace("&amp;", "&"))) for query, _ in links] == [int(n) for _, n in links]


@pytest.mark.parametrize("path", ["/", "/namespaces/"])
def test_a_holds_reason_and_the_way_back_are_shown(as_user, varied, path):
    text = words(as_user("viewer").get(path))
    assert "2 namespaces: MassRemoval held, twice Too many." in text and "It is listed." in text
    assert "kubectl label namespace held twice fission.io/managed=true --overwrite" in text


@pytest.mark.parametrize(
    ("q", "triggers"),
    [
        ("mine/lost", "lost"),
        ("/gone", "lost"),
        ("FunctionNotFound", "t lost"),
        ("absent", "lost"),
        ("shop.example/cart", "hosted"),
        ("https://SHOP.example/cart", "hosted"),
        ("function broken", "hosted t t"),
        ('"', ""),
    ],
)
def test_route_search(as_user, fleet, q, triggers):
    fleet.add(fission.trigger("mine", "lost", "/gone", "absent"))
    fleet.add(fission.trigger("mine", "hosted", "/cart", "f", host="shop.example"))
    page = as_user("viewer").get("/routes/", {"q": q}).text
    assert re.findall(r"object=httptrigger/(\w+)", page) == triggers.split()


def test_history_tells_two_namespaces_of_one_name_apart(as_user, fleet):
    old = fleet.record("mine").uid
    fleet.delete("mine")
    fleet.dispatch()
    fleet.set("mine")
    new, client = fleet.record("mine").uid, as_user("viewer")
    assert {row["uid"] for row in client.get("/api/v1/events?namespace=mine").json()["items"]} == {old, new}
    assert [row["reason"] for row in client.get(f"/api/v1/events?uid={new}").json()["items"]] == ["Pending"]
    exported = b"".join(client.get(f"/activity/export.csv?uid={old}").streaming_content).decode()
    assert old in exported and new not in exported
    assert f'href="/namespaces/mine/?uid={old}"' in client.get("/activity/").text
    assert "The namespace was deleted" in client.get(f"/namespaces/mine/?uid={old}").text
    assert client.get(f"/namespaces/hidden-tenant/?uid={old}").status_code == 404


def verdicts(client):
    return {each["name"]: each["verdict"] for each in client.get("/api/v1/namespaces/mine").json()["components"]}


def test_a_component_has_one_word_on_every_page(as_user):
    client = as_user("operator")
    shown = verdicts(client)
    # The finding is buildermgr's, and the function that it breaks is the executor's.
    assert (shown["buildermgr.packages"], shown["executor.poolmgr"], shown["accounts"]) == ("error", "error", "ready")
    page, matrix = words(client.get("/namespaces/mine/")), words(client.get("/namespaces/?q=mine"))
    admin = words(client.get("/admin/controller/componentstatus/?q=mine"))
    for name, verdict in shown.items():
        mark = "✓" if verdict == "ready" else "✕"
        assert f"{name} {mark}{verdict}" in matrix
        assert f"{name} {mark}{verdict}" in page or (verdict == "ready" and name in page.partition("Nothing to do")[2])
        assert f"{name}{mark}{verdict}" in admin
    assert "3 component statuses" in words(client.get("/admin/controller/componentstatus/?verdict=error&q=mine"))


def test_an_outage_reddens_the_components_and_routes_that_stand_for_it(as_user):
    Namespace.objects.update(depends_on=as_bits([ServiceName.ROUTER, ServiceName.EXECUTOR]))
    down = {"state": "down", "deployment": "x", "cause": "has no pod"}
    Cluster.objects.update(control_plane={"services": {"executor": down, "router": down, "storagesvc": down}})
    client = as_user("viewer")
    assert [verdicts(client)[name] for name in ("executor.container", "storagesvc")] == ["error", "ready"]
    assert "✕router down" in words(client.get("/routes/"))


def test_nothing_of_a_tenant_is_green_while_stale(as_user):
    Cluster.objects.update(problem="Cannot reach the cluster")
    for path in ("/namespaces/hidden-tenant/", "/routes/"):
        green = re.findall(
            r'class="(?:badge|node) good"[^>]*>(?:<i[^>]*>.</i>(\w+))?', as_user("viewer").get(path).text
        )
        assert set(green) <= {"active"}, path


@pytest.mark.parametrize(
    ("model", "term", "count"),
    [
        ("controller/namespace", "active", 2),
        ("controller/namespace", "error", 2),
        ("controller/componentstatus", "poolmgr", 2),
        ("controller/componentstatus", "broken", 2),
        ("controller/storedfinding", "RouteConflict", 1),
        ("controller/storedfinding", "claimed", 1),
        ("controller/event", "Pending", 2),
        ("auth/user", "administrator", 1),
        ("access/token", "operator", 1),
        ("access/token", "live", 2),
        ("access/token", "mine", 1),
    ],
)
def test_the_admin_searches_its_visible_columns(as_user, as_token, model, term, count):
    as_token("operator", "mine")
    as_token("viewer")
    assert as_user("administrator").get(f"/admin/{model}/", {"q": term}).context["cl"].result_count == count
