"""The filters of the route table: only problems, one namespace, and the search."""

import re

import pytest

from controller.fission.control_plane import as_bits
from controller.fission.services import ServiceName
from controller.models import Cluster, ComponentStatus, Namespace, StoredFinding
from controller.sandbox import fission
from tests.nsdash.test_previews import list_in_fission, sound
from tests.support.fleet import Fleet


@pytest.fixture
def fleet(db):
    world = Fleet()
    for name in ("shop", "my-shop"):
        world.set(name)
    list_in_fission(world, "shop", "my-shop")
    sound(world, "my-shop", "/cart/old", created="2019-01-01T00:00:00Z")
    sound(world, "shop", "/cart")
    Cluster.objects.update(control_plane={})  # The pretend Fission has no pods, so it would be down.
    for status in ComponentStatus.objects.filter(component="executor.poolmgr"):
        status.details["functions"][0]["state"], status.broken = "idle", 0
        status.save()
    return world


def rows(client, **query):
    page = client.get("/routes/", query).text
    return [f"{name}/{trigger}" for trigger, name in re.findall(r"httptrigger/([\w-]+)&amp;namespace=([\w-]+)", page)]


def api_rows(client, **query):
    return [f"{each['namespace']}/{each['trigger']}" for each in client.get("/api/v1/routes", query).json()["items"]]


def status(component):
    return ComponentStatus.objects.filter(namespace__name="shop", component=component)


def finding(component, reason, title):
    where = {"namespace": Namespace.objects.get(name="shop"), "component": component, "object": title}
    StoredFinding.objects.create(**where, severity="warning", reason=reason, first_of_cause=True)


def outage(service):
    Namespace.objects.update(depends_on=as_bits([ServiceName(service)]))
    Cluster.objects.update(control_plane={"services": {service: {"state": "down", "deployment": service}}})


def lose_a_binding_in_a_pause():
    status("accounts").update(reason="WritesBlocked", message="Not repaired: it would create RoleBinding/x.")
    finding("accounts", "Drift", "RoleBinding/x")


def break_the_function():
    details = status("executor.poolmgr").get().details
    details["functions"][0]["state"] = "broken"
    status("executor.poolmgr").update(details=details, broken=1)


BOTH, SHOP = ["my-shop/t0", "shop/t0"], ["shop/t0"]


@pytest.mark.parametrize(
    ("damage", "label", "expected"),
    [
        (lambda: finding("router", "IngressNotFound", "HTTPTrigger/t0"), "IngressNotFound", SHOP),
        (lambda: outage("router"), "router down", BOTH),
        (lambda: outage("executor"), "function broken", BOTH),
        (break_the_function, "function broken", SHOP),
        (lambda: status("accounts").update(state="failed"), "namespace failed", SHOP),
        (lambda: status("executor.poolmgr").update(state="failed", details=None), "namespace failed", SHOP),
        (lose_a_binding_in_a_pause, "access broken", SHOP),
    ],
)
def test_every_problem_that_a_row_shows_is_found_by_the_filter_and_by_its_words(as_user, damage, label, expected):
    client = as_user("viewer")
    assert rows(client, problems=1) == rows(client, q=label) == []
    damage()
    assert client.get("/routes/").text.count(f"</i>{label}</span>") == len(expected)
    assert rows(client, problems=1) == api_rows(client, problems=True) == rows(client, q=label) == expected
    assert rows(as_user("viewer", "shop"), problems=1) == SHOP


def test_a_tenants_trigger_that_fission_does_not_serve_is_a_problem(fleet, as_user):
    list_in_fission(fleet, "my-shop")
    assert "shop/t0" in rows(as_user("viewer"), problems=1)


def test_an_outage_that_may_be_over_is_no_problem(as_user):
    outage("router")
    Cluster.objects.update(problem="Cannot reach the cluster")
    assert rows(as_user("viewer"), problems=1) == []


@pytest.mark.parametrize("damage", [lose_a_binding_in_a_pause, lambda: status("accounts").update(state="pending")])
def test_a_route_is_not_green_while_explain_doubts_its_access(as_user, damage):
    client = as_user("viewer")
    assert "</i>routed" in client.get("/routes/?namespace=shop").text
    damage()
    [access] = [each for each in client.get("/api/v1/explain?path=/cart").json()["checks"] if each["name"] == "access"]
    assert not (access["ok"] and access["verified"])
    assert "</i>routed" not in client.get("/routes/?namespace=shop").text


def test_the_namespace_filter_is_exact_and_can_be_cleared(as_user):
    client = as_user("viewer")
    assert rows(client, namespace="shop") == SHOP and rows(client, namespace="sho") == []
    assert 'id="namespace" class="button" href="/routes/?q=cart"' in client.get("/routes/?namespace=shop&q=cart").text
    assert rows(as_user("viewer", "shop"), namespace="my-shop") == []


@pytest.mark.parametrize("q", ["shop", "shop/t0", "SHOP/t0", "/cart"])
def test_an_exact_name_is_found_first(as_user, q):
    client = as_user("viewer")
    assert rows(client, q=q) == api_rows(client, q=q) == ["shop/t0", "my-shop/t0"]


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        ("https://fn.example:8443/cart?id=1#top", "t0"),
        ("localhost:8888/cart", "t0"),
        ("/cart?id=1", "t0"),
        ("/c%61rt", "t0"),
        ("$FISSION_ROUTER/cart", "t0"),
        ("http://fn.example/items/7", "item"),
        ("/files/a/b.txt", "files"),
        ("HTTPS://Pay.Example:443/pay?x", "pay"),
        ("https://other.example/pay", ""),
        ("curl -sX POST -H 'Host: pay.example' http://127.0.0.1/pay -d x", "pay"),
        ("GET /items/7 HTTP/1.1", "item"),
        ("files/a", ""),
        ("curl 'unclosed", ""),
        ("http://[", ""),
        ("/%00%ff", ""),
    ],
)
def test_a_whole_url_finds_the_routes_that_match_it(fleet, as_user, q, expected):
    fleet.add(
        fission.trigger("shop", "item", "/items/{id}", "f"),
        fission.trigger("shop", "files", "", "f", prefix="/files"),
        fission.trigger("shop", "pay", "/pay", "f", host="pay.example"),
    )
    client = as_user("viewer")
    assert rows(client, q=q) == api_rows(client, q=q) == [f"shop/{name}" for name in expected.split()]
    assert rows(as_user("viewer", "my-shop"), q=q) == []


def test_a_function_is_not_green_while_its_access_is_broken(as_user):
    client = as_user("viewer")
    [function] = client.get("/api/v1/functions?namespace=shop").json()["items"]
    assert function["state"] != "broken" and "access broken" not in client.get("/namespaces/shop/").text
    lose_a_binding_in_a_pause()
    broken = client.get("/api/v1/functions?state=broken").json()["items"]
    assert [(each["namespace"], each["name"]) for each in broken] == [("shop", function["name"])]
    assert "RoleBinding/x" in client.get(f"/namespaces/shop/functions/{function['name']}/").text
    assert "RoleBinding/x" not in client.get(f"/namespaces/my-shop/functions/{function['name']}/").text
