"""The lists of tenants and functions, the map, and a function's own page."""

import csv
import io
import re
from datetime import timedelta

import msgspec
import pytest
from django.utils import timezone

from controller.config import Config
from controller.database.db import writing
from controller.fission.control_plane import ControlPlane, ServiceHealth, as_bits
from controller.fission.traffic.counts import Counts
from controller.kube.kinds import project
from controller.kube.objects import QuotaUse
from controller.models import Cluster, FleetSeries, FunctionStatus, FunctionTraffic, Namespace, Silence
from controller.sandbox import fission
from controller.traffic.storing import TrafficStore
from nsdash.reading import tenant_map
from tests.support.fleet import MARKUP
from tests.support.objects import event


@pytest.fixture
def busy(fleet):
    """`mine` has the most functions, `hidden-tenant` the most requests, and `min` the fullest quota."""
    fleet.set("min")
    fleet.add(
        fission.function("mine", "f-two", "env", "pkg"), fission.environment("mine", "env", runtime={"image": "=old:1"})
    )
    fleet.dispatch()
    for name, used in (("min", "9"), ("mine", "1")):
        status = {"hard": {"pods": "10", "cpu": "2"}, "used": {"pods": used, "cpu": "100m"}}
        quota = fission.manifest("v1", "ResourceQuota", "q", name) | {"status": status}
        fleet.handler.apply([event(project(QuotaUse, quota))], fleet.now)
    for name, owner in (("mine", "shop"), ("min", "Shop-ops"), ("hidden-tenant", "hidden-team")):
        Namespace.objects.filter(name=name).update(owner=owner)
    Cluster.objects.update(traffic_problem="")
    store = TrafficStore(Config(), writing, dict)
    store.add(
        {("hidden-tenant", "f"): Counts(90, 89, failed=1)}, timezone.now() - timedelta(minutes=5), is_complete=True
    )
    store.add({("mine", "f-two"): Counts(9, 4, failed=5, status=500)}, timezone.now(), is_complete=True)
    return fleet


def tenants(client, query):
    return re.findall(r'id="open-[^"]+" href="[^"]+">([^<]+)', client.get(f"/namespaces/?{query}").text)


def functions(client, query=""):
    return re.findall(r'<tr id="function-([^_]+)_([^_]+)_', client.get(f"/functions/?{query}").text)


@pytest.mark.parametrize(
    ("sort", "order"),
    [
        ("-functions", ["mine", "hidden-tenant", "min"]),
        ("-requests", ["hidden-tenant", "mine", "min"]),
        ("-failed", ["mine", "hidden-tenant", "min"]),
        ("-quota", ["min", "mine", "hidden-tenant"]),
        ("used", ["min", "hidden-tenant", "mine"]),
    ],
)
def test_tenants_are_sorted_by_what_they_use(busy, as_user, sort, order):
    assert tenants(as_user("viewer"), f"sort={sort}") == order


def test_an_exact_name_comes_first(busy, as_user):
    busy.set("a-mine")
    busy.add(fission.function("hidden-tenant", "a-f-two", "env", "pkg"))
    busy.dispatch()
    client = as_user("viewer")
    assert tenants(client, "q=Mine") == ["mine", "a-mine"]
    assert functions(client, "q=f-two") == [("mine", "f-two"), ("hidden-tenant", "a-f-two")]


@pytest.mark.parametrize(("typed", "found"), [("SHOP", ["mine"]), ("sho", ["min", "mine"]), (" ops ", ["min"])])
def test_a_part_of_an_owner_matches_unless_it_is_a_whole_one(busy, as_user, typed, found):
    assert tenants(as_user("viewer"), f"owner={typed}") == found


def test_each_choice_of_a_filter_counts_what_the_other_filters_leave(busy, as_user):
    page = as_user("viewer").get("/namespaces/?owner=sho&health=error").text
    assert all(f">{text}<" in page for text in ("error (1)", "ok (1)", "active (1)", "PackageBuildFailed (1)"))


def test_each_outage_links_to_only_its_own_tenants(busy, as_user):
    down = {name: ServiceHealth("down", name, "is scaled to 0", since=1) for name in ("timer", "storagesvc")}
    Cluster.objects.update(control_plane=msgspec.to_builtins(ControlPlane(down)))
    for name, service in (("mine", "timer"), ("min", "storagesvc")):
        Namespace.objects.filter(name=name).update(depends_on=as_bits([service]))
    Namespace.objects.filter(name="hidden-tenant").update(depends_on=0)
    client = as_user("viewer")
    links = re.findall(r'href="/namespaces/\?(reason=FissionUnavailable[^"]+)"', client.get("/").text)
    assert [tenants(client, link.replace("&amp;", "&")) for link in links] == [["min"], ["mine"]]


def test_the_map_keeps_the_worst_the_paused_and_the_silenced_when_it_is_cut(busy, as_user, monkeypatch):
    for name in ("plain", "quiet"):
        busy.set(name)
    busy.dispatch()
    Namespace.objects.filter(name="min").update(paused=True)
    Silence.objects.create(namespace=busy.record("quiet"), by="a", reason="r", until=busy.now + timedelta(hours=1))
    monkeypatch.setattr(tenant_map, "MOST_CELLS", 4)
    page = as_user("viewer").get("/").text
    cells = re.findall(r'tabindex="-1" aria-label="([^"]+)"', page)
    assert cells == ["hidden-tenant: error", "mine: error", "min: ok, paused", "quiet: ok, silenced"]
    assert "1 more are no worse" in page


def test_the_worst_functions_are_those_that_fail_most(busy, as_user):
    worst = re.findall(r'<tr id="worst-([^"]+)-poolmgr"', as_user("viewer").get("/").text)
    assert worst == ["mine-f-two", "hidden-tenant-f", "mine-f"]


def test_who_runs_this_image_and_what_is_unused(busy, as_user):
    client, long_ago = as_user("viewer"), timezone.now() - timedelta(days=40)
    assert functions(client, "image=OLD:") == [("mine", "f"), ("mine", "f-two")]
    FunctionStatus.objects.update(created_at=long_ago)
    FunctionTraffic.objects.filter(name="f-two").update(last_request_at=long_ago)
    assert functions(client, "unused=30d") == [("mine", "f"), ("mine", "f-two")]
    assert "may have been used" in client.get("/functions/?unused=30d").text

    FleetSeries.objects.update(since=long_ago)
    FunctionStatus.objects.filter(name="f").update(created_at=timezone.now())
    assert "may have been used" not in client.get("/functions/?unused=30d").text
    assert [each["name"] for each in client.get("/api/v1/functions?unused=30d").json()["items"]] == ["f-two"]
    assert client.get("/api/v1/functions?unused=soon").status_code == 400


def test_the_export_has_what_the_filters_leave_and_no_formula(busy, as_user):
    response = as_user("viewer", "mine").get("/functions/export.csv?sort=-requests")
    rows = list(csv.DictReader(io.StringIO(b"".join(response.streaming_content).decode("utf-8-sig"))))
    assert [(row["name"], row["image"], row["requests_24h"]) for row in rows] == [
        ("f-two", "'=old:1", "9"),
        ("f", "'=old:1", "0"),
    ]


def test_the_table_of_functions_follows_deletions_and_offboarding(busy, as_user):
    busy.remove("Function", "mine", "f-two")
    assert functions(as_user("viewer")) == [("hidden-tenant", "f"), ("mine", "f")]
    busy.delete("mine")
    busy.dispatch()
    assert list(FunctionStatus.objects.values_list("namespace__name", flat=True)) == ["hidden-tenant"]


def test_a_functions_page_marks_the_changes_of_its_own_chain_only(busy, as_user):
    for name, executor in (("f", "poolmgr"), ("f", "newdeploy"), ("f-two", "poolmgr"), ("f-two", "container")):
        busy.write(fission.function("mine", name, "env", "pkg", executor))
    page = as_user("viewer").get("/namespaces/mine/functions/f/").text
    assert page.count('<circle class="change"') == 4 and "Function/f was changed" in page
    assert "f-two" not in page[page.index('id="traffic"') :] and MARKUP not in page


def test_a_limited_viewer_learns_nothing_of_another_tenant_on_any_new_page(busy, as_user):
    client = as_user("viewer", "mine")
    tabs = [f"/namespaces/mine/?tab={tab}" for tab in ("functions", "triggers", "profiles", "history", "offboarding")]
    for path in ("/", "/namespaces/", "/functions/", "/report/", "/namespaces/mine/functions/f/", *tabs):
        response = client.get(path)
        assert response.status_code == 200 and "hidden-t" not in response.text, path
    assert client.get("/namespaces/hidden-tenant/functions/f/").status_code == 404


def test_components_with_nothing_to_do_share_one_line(busy, as_user):
    client = as_user("viewer")
    idle = {each["name"] for each in client.get("/api/v1/namespaces/mine").json()["components"] if each["idle"]}
    assert idle >= {"executor.container", "executor.newdeploy", "fission.triggers"} and "executor.poolmgr" not in idle
    assert not any(f'<tr id="component-{name}"' in client.get("/namespaces/mine/").text for name in idle)
