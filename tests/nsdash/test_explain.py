from datetime import timedelta

import msgspec
import pytest

from controller.fission.control_plane import ControlPlane, ServiceHealth
from controller.models import Cluster, ComponentStatus, Namespace
from controller.sandbox import fission


def checks(client, **query):
    return {check["name"]: check for check in client.get("/api/v1/explain", query).json()["checks"]}


def test_rule_15_no_link_keeps_its_tick_while_stale(as_user, fleet):
    client = as_user("viewer")
    assert checks(client, object="function/f", namespace="mine")["access"]["verified"]
    Cluster.objects.update(reconciler_ran_at=fleet.now - timedelta(hours=1))
    assert not any(check["verified"] for check in checks(client, object="function/f", namespace="mine").values())


def test_rule_18_access_is_not_proved_before_it_was_reviewed(as_user, fleet):
    Namespace.objects.filter(name="mine").update(phase="pending")
    ComponentStatus.objects.filter(namespace__name="mine").delete()
    access = checks(as_user("viewer"), object="function/f", namespace="mine")["access"]
    assert not access["verified"] and "proved" not in access["message"]


def test_rule_18_a_token_is_never_verified(as_user, fleet):
    fleet.add(fission.trigger("mine", "own", "/own", "f"))
    Cluster.objects.update(control_plane=msgspec.to_builtins(ControlPlane(authenticates=True)))
    link = checks(as_user("viewer"), path="/own")["authentication"]
    assert (link["ok"], link["verified"]) == (True, False)


@pytest.mark.parametrize("namespace", ["hidden-tenant", "hidden-unlabelled", "nowhere", "nul\x00"])
def test_a_namespace_out_of_sight_looks_like_one_that_does_not_exist(as_user, namespace):
    client, query = as_user("viewer", "mine"), {"object": "httptrigger/t", "namespace": namespace}
    assert client.get("/api/v1/explain", query).status_code in (400, 404)
    assert (
        "HTTPTrigger"
        not in client.get("/routes/", query).text.partition('id="explanation"')[2].partition("</section>")[0]
    )


def test_the_trigger_that_wins_is_named_only_to_those_who_may_see_it(as_user):
    query = {"object": "httptrigger/t", "namespace": "mine"}
    assert "hidden-tenant/t" in checks(as_user("viewer"), **query)["route"]["message"]
    assert "hidden-" not in as_user("viewer", "mine").get("/api/v1/explain", query).text


def test_rule_21_an_outage_counts_only_the_tenants_that_the_viewer_may_see(as_user):
    plane = ControlPlane({"executor": ServiceHealth("down", "executor", "is scaled to 0", "Start it")}, "fission")
    Cluster.objects.update(control_plane=msgspec.to_builtins(plane))
    Namespace.objects.update(depends_on=2, health="ok")
    client = as_user("viewer", "mine")
    page = client.get("/").text
    assert "executor is down: 1 namespace depends" in page and "hidden-" not in page
    assert client.get("/api/v1/summary").json()["health"]["error"] == 1
    assert 'nsdash_fission_service_down{service="executor"} 1.0' in client.get("/metrics").text
    assert client.get("/namespaces/?sort=health&health=error").text.count('href="/namespaces/mine/"') >= 1


def test_no_text_of_the_url_gets_into_a_command(as_user):
    for path in ("/fission-function/x;echo hi/f", "/fission-function/mine/x;echo hi"):
        found = checks(as_user("viewer"), path=path).values()
        assert not all(check["ok"] for check in found) and not any("echo" in check["command"] for check in found)


def test_a_catch_all_neither_owns_its_ingress_host_nor_takes_internal_urls(as_user, fleet):
    ingress = {"createingress": True, "ingressconfig": {"host": "h.example", "path": "/front"}}
    fleet.add(fission.trigger("mine", "all", "", "f", prefix="/", **ingress), fission.trigger("mine", "x", "/x", "f"))
    client = as_user("viewer")
    assert checks(client, path="/x", host="h.example")["route"]["ok"]
    assert "rewrites" in checks(client, path="/other", host="h.example")["ingress"]["message"]
    assert not checks(client, path="/fission-function/mine/gone", host="router-internal.fission:8889")["function"]["ok"]


def test_a_longer_path_with_the_same_end_is_a_near_miss_for_those_who_may_see_it(as_user, fleet):
    fleet.add(fission.trigger("mine", "a", "/C:/Git/cart", "f"), fission.trigger("hidden-tenant", "b", "/x/cart", "f"))
    answer = as_user("viewer", "mine").get("/api/v1/explain", {"path": "/cart"}).json()
    assert [(each["kind"], each["trigger"]) for each in answer["near_misses"]] == [("path", "a")]


def test_two_methods_on_one_path_are_no_near_miss(as_user, fleet):
    fleet.add(
        fission.trigger("mine", "a", "/items", "f"), fission.trigger("mine", "b", "/items", "f", methods=["POST"])
    )
    answer = as_user("viewer").get("/api/v1/explain", {"path": "/items", "method": "POST"}).json()
    assert (answer["route"]["trigger"], answer["near_misses"]) == ("b", [])
