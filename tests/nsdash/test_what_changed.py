"""Periods of history, the changes before a finding, what `explain` recalls, and what a limited viewer learns."""

import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from controller.basics.text import utc
from controller.models import Event, Notification, Receiver
from controller.sandbox import fission
from nsdash.reading import finding_counts
from nsdash.text.periods import Period
from tests.support.simulation import LABELLED

NOW = datetime(2030, 1, 2, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "hours_ago"),
    [
        ("2h", 2),
        (" 1 day ago", 24),
        ("now", 0),
        ("2030-01-02", 12),
        ("2030-01-02 10:00", 2),
        ("2030-01-02 10:00:00 UTC", 2),
        ("2030-01-02t10:00:00.000z", 2),
        ("2030-01-02T12:00:00+01:00", 1),
        ("2030-01-02T12:00:00 01:00", 1),
    ],
)
def test_times_as_people_type_them(text, hours_ago):
    assert Period.read(text, "", NOW).since == NOW - timedelta(hours=hours_ago)


@pytest.mark.parametrize(
    ("text", "next_moment"),
    [
        ("2030-01-02", "2030-01-03T00:00:00Z"),
        ("2030-01-02 UTC", "2030-01-03T00:00:00Z"),
        ("2030-01-02T10", "2030-01-02T11:00:00Z"),
        ("2030-01-02 10:00", "2030-01-02T10:01:00Z"),
        ("2030-01-02T10:00+01:00", "2030-01-02T09:01:00Z"),
        ("2030-01-02 10:00:00 UTC", "2030-01-02T10:00:01Z"),
        ("2030-01-02T10:00:00.250Z", "2030-01-02T10:00:00.251Z"),
    ],
)
def test_until_includes_all_of_the_unit_that_was_typed(text, next_moment):
    assert Period.read(text, text, NOW).until == datetime.fromisoformat(next_moment) - timedelta(microseconds=1)


@pytest.mark.parametrize("text", ["2020-03-01", "2020-03-01 14:30:05 UTC", "2020-03-01 14:30:05"])
def test_a_time_copied_from_a_line_finds_that_line(as_user, text):
    client, period = as_user("viewer"), {"since": text, "until": text}
    Event.objects.create(at="2020-03-01T14:30:05.700Z", reason="Held", message="the-line")
    assert client.get("/api/v1/events", period).json()["count"] == 1
    assert "the-line" in client.get("/activity/", period).text
    assert b"the-line" in b"".join(client.get("/activity/export.csv", period).streaming_content)


def test_a_period_applies_to_both_routes_the_page_and_the_export(as_user, fleet):
    client, record = as_user("viewer"), fleet.record("mine")
    for hours in (1, 3, 5):
        at = fleet.now - timedelta(hours=hours)
        Event.objects.create(namespace=record, at=at, reason="Held", message=f"hours-{hours}")
    period = {"since": "4h", "until": "2h"}
    for route in ("/api/v1/events", "/api/v1/namespaces/mine/events"):
        [line] = client.get(route, period).json()["items"]
        assert line["message"] == "hours-3"
        assert client.get(route, {"since": line["at"], "until": line["at"]}).json()["count"] == 1
    assert client.get("/activity/", period).text.count("hours-") == 1
    export = b"".join(client.get("/activity/export.csv", period).streaming_content).decode("utf-8-sig")
    assert [row["message"] for row in csv.DictReader(io.StringIO(export))] == ["hours-3"]


@pytest.mark.parametrize(
    "query",
    [
        {"since": "yesterday"},
        {"until": "2030-13-01"},
        {"since": "20300101"},
        {"since": "0001-01-01T00:00+14:00"},
        {"since": "1h", "until": "2h"},
    ],
)
def test_a_time_that_cannot_be_used_is_refused_by_name(as_user, query):
    client, name = as_user("viewer"), f"`{next(iter(query))}`"
    for route, status in (("/api/v1/events", 422), ("/activity/export.csv", 400)):
        answer = client.get(route, query)
        assert answer.status_code == status and name in answer.text
    assert 'id="mistake"' in client.get("/activity/", query).text


def test_a_finding_shows_its_start_and_only_the_changes_just_before_it(as_user, fleet):
    for path, function, wait in (("/a", "f", 0), ("/old", "f", 3600), ("/old", "typo", 10), ("/later", "typo", 0)):
        fleet.write(fission.trigger("mine", "own", path, function))
        fleet.now += timedelta(seconds=wait)
    client = as_user("viewer", "mine")
    findings = client.get("/api/v1/namespaces/mine").json()["findings"]
    [finding] = [each for each in findings if each["object"] == "HTTPTrigger/own"]
    said = "HTTPTrigger/own was changed by kubectl: function was f, and is typo."
    assert [each["message"] for each in finding["changes"]] == [said]
    assert (
        finding["since"] == finding["changes"][0]["at"]
        and f"Just before:</b> {said}" in client.get("/namespaces/mine/").text
    )


def test_a_finding_lists_the_changes_in_its_own_chain_first(as_user, fleet):
    names = [f"f{number}" for number in range(12)]
    for name in names:
        fleet.write(fission.package("mine", name, "env"))
        fleet.write(fission.function("mine", name, "env", name))
    code = fission.package("mine", "f0", "env", url="https://store.test/new.zip")
    functions = [fission.function("mine", name, "typo" if name == "f0" else "env", name, min_scale=1) for name in names]
    for manifest in (code, *functions):
        manifest["metadata"]["generation"] = 2
        fleet.add(manifest)
    fleet.dispatch()
    findings = as_user("viewer", "mine").get("/api/v1/namespaces/mine").json()["findings"]
    [finding] = [each for each in findings if each["object"] == "Function/f0"]
    listed = [each["data"]["object"] for each in finding["changes"]]
    assert listed == ["Function/f0", "Package/f0", "Function/f11", "Function/f10", "Function/f9"]


def route_link(client, path):
    answer = client.get("/api/v1/explain", {"path": path}).json()
    return next(check for check in answer["checks"] if check["name"] == "route")["message"], answer["near_misses"]


def test_explain_says_when_a_trigger_gave_a_url_up(as_user, fleet):
    client = as_user("viewer", "mine")
    for path in ("/items/{id}", "/moved"):
        fleet.write(fission.trigger("mine", "own", path, "f"), "argocd")
    fleet.remove("HTTPTrigger", "mine", "own")
    had_it = "HTTPTrigger mine/own had this request until it was"
    assert route_link(client, "/items/7")[0].endswith(
        f"{had_it} changed by argocd at {utc(fleet.now)}. It was for GET /items/{{id}}, and named the Function f."
    )
    message, [miss] = route_link(client, "/moved")
    was = "It was for GET /moved, and named the Function f."
    assert message == f"No route matches GET /moved. {had_it} deleted at {utc(fleet.now)}. {was}"
    assert miss["kind"] == "deleted" and miss["at"]
    assert route_link(client, "/never") == ("No route matches GET /never.", [])
    by_name = client.get("/api/v1/explain", {"object": "httptrigger/own", "namespace": "mine"}).text
    assert f"It was deleted at {utc(fleet.now)}." in by_name
    fleet.write(fission.trigger("mine", "successor", "/moved", "f"))
    assert route_link(client, "/moved") == ("HTTPTrigger mine/successor matches.", [])


def test_explain_says_when_another_tenant_got_a_url_and_names_it_only_to_those_who_may_know(as_user, fleet):
    fleet.write(fission.trigger("mine", "inherited", "/shop/cart", "f"))
    fleet.write(fission.trigger("mine", "beaten", "/pay", "f"))
    fleet.write(fission.trigger("hidden-tenant", "heir", "", "f", prefix="/shop"))
    fleet.write(fission.trigger("hidden-tenant", "winner", "/pay", "f"))
    fleet.write(fission.trigger("hidden-tenant", "gone", "/theirs", "f"))
    fleet.remove("HTTPTrigger", "mine", "inherited")
    fleet.remove("HTTPTrigger", "hidden-tenant", "gone")
    everyone, limited = as_user("viewer"), as_user("viewer", "mine")
    for path, what in (("/shop/cart", "until it was deleted at"), ("/pay", "losing requests since")):
        for client in (everyone, limited):
            message, misses = route_link(client, path)
            assert f"{what} {utc(fleet.now)}" in message
            assert ("hidden-" in message + str(misses)) == (client is everyone)
    assert route_link(limited, "/theirs") == ("No route matches GET /theirs.", [])


def test_explain_says_when_the_tenant_that_had_a_url_left(as_user, fleet):
    fleet.write(fission.trigger("mine", "own", "/shop/cart", "f"))
    fleet.write(fission.trigger("hidden-tenant", "heir", "", "f", prefix="/shop"))
    fleet.set("mine", {})
    left = fleet.now
    fleet.advance(601)
    assert f"its namespace left at {utc(left)}" in route_link(as_user("viewer"), "/shop/cart")[0]


@pytest.mark.parametrize("first", ["function", "terminating", "namespace", "namesake", "label"])
def test_explain_recalls_a_trigger_whose_function_or_namespace_went_first(as_user, fleet, first):
    client = as_user("viewer", "mine")
    trigger = fission.trigger("mine", "own", "/cart", "f")
    trigger["metadata"]["creationTimestamp"] = (fleet.now - timedelta(hours=1)).isoformat()
    fleet.write(trigger)
    if first == "function":
        fleet.remove("Function", "mine", "f")
    elif first == "terminating":
        fleet.set("mine", deleting=1)
    elif first == "label":
        fleet.set("mine", {})
        fleet.advance(601)
    else:
        fleet.delete("mine")
    if first == "namesake":
        fleet.set("mine", created=int(fleet.now.timestamp()))
    fleet.dispatch()
    fleet.remove("HTTPTrigger", "mine", "own")
    message, [miss] = route_link(client, "/cart")
    assert f"until it was deleted at {utc(fleet.now)}. It was for GET /cart, and named the Function f." in message
    assert ("its Function was missing" in message) == (first == "function") and miss["kind"] == "deleted"
    if first == "namesake":
        assert route_link(as_user("viewer", "mine"), "/cart") == ("No route matches GET /cart.", [])


def test_rule_8_a_former_tenant_learns_nothing_of_a_namesakes_triggers(as_user, fleet):
    client = as_user("viewer", "mine")
    fleet.delete("mine")
    fleet.dispatch()
    fleet.advance(60)
    fleet.set("mine", {}, created=int(fleet.now.timestamp()))
    trigger = fission.trigger("mine", "theirs", "/theirs", "f")
    trigger["metadata"]["creationTimestamp"] = fleet.now.isoformat()
    fleet.write(trigger)
    fleet.delete("mine")
    fleet.remove("HTTPTrigger", "mine", "theirs")
    assert route_link(client, "/theirs") == ("No route matches GET /theirs.", [])


@pytest.mark.parametrize("heir", ["mine", "hidden-tenant"])
@pytest.mark.parametrize("deleted", ["HTTPTrigger", "Function"])
def test_explain_is_not_green_when_a_url_fell_to_another_route(as_user, fleet, heir, deleted):
    client = as_user("viewer")
    fleet.write(fission.function("mine", "cart", "env", "pkg"))
    fleet.write(fission.trigger("mine", "cart", "/shop/cart", "cart"))
    fleet.write(fission.trigger(heir, "rest", "", "f", prefix="/shop"))
    fleet.advance(5)
    fleet.remove(deleted, "mine", "cart")
    fallen, untouched = (
        next(each for each in client.get("/api/v1/explain", {"path": path}).json()["checks"] if each["name"] == "route")
        for path in ("/shop/cart", "/shop/other")
    )
    assert not fallen["verified"] and "mine/cart" in fallen["message"] and "in its place" in fallen["message"]
    assert "in its place" not in untouched["message"]


def samples(client, name):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return [(*each.labels.items(), each.value) for family in families for each in family.samples if each.name == name]


def test_the_gauge_names_the_tenant_and_its_owner(as_token, fleet):
    fleet.set("mine", LABELLED | {"team": "payments"})
    for name in ("one", "two"):
        fleet.write(fission.trigger("mine", name, f"/{name}", "missing"))
    labels = (("owner", "payments"), ("reason", "FunctionNotFound"), ("severity", "error"), ("tenant", "mine"))
    assert (*labels, 2) in samples(as_token("viewer"), "nsdash_finding")


def test_past_its_limit_the_gauge_keeps_rare_errors_and_counts_the_rest(as_token, fleet, monkeypatch):
    client = as_token("viewer")
    everything = samples(client, "nsdash_finding")
    monkeypatch.setattr(finding_counts, "MAX_SERIES", 1)
    [kept] = samples(client, "nsdash_finding")
    assert ("reason", "RouteConflict") in kept
    assert samples(client, "nsdash_finding_series_left_out") == [(len(everything) - 1,)]
    assert (("reason", "PackageBuildFailed"), ("severity", "error"), 2) in samples(client, "nsdash_finding_tenants")


def test_a_limited_viewer_learns_nothing_of_deliveries_or_of_other_tenants_findings(as_user, as_token, fleet):
    message = Notification.objects.create(at=fleet.now, title="hidden-tenant")
    Event.objects.create(at=fleet.now, reason="Announced", message="Broken in hidden-tenant.")
    receiver = Receiver.objects.create(key="k", name="1 (JSON)", problem="It is down.", failing_since=fleet.now)
    receiver.backlog.create(notification=message)
    assert "owes it 1 message." in as_user("viewer").get("/").text
    limited = as_user("viewer", "mine")
    for route in ("/", "/metrics", "/api/v1/summary", "/api/v1/events", "/activity/", "/namespaces/mine/"):
        text = limited.get(route).text
        assert "hidden-" not in text and "(JSON)" not in text, route
    assert {each[-1] for each in samples(limited, "nsdash_finding_tenants")} == {1}


@pytest.mark.parametrize("way", ["one", "many", "page"])
def test_a_release_keeps_its_reason(as_user, fleet, way):
    fleet.set("mine", {})
    client, reason = as_user("operator"), {"reason": " Moved to eu-2. "}
    if way == "page":
        client.post("/actions/", {"action": "release", "uid": fleet.record("mine").uid} | reason)
    else:
        route, body = ("/namespaces/mine/release", {}) if way == "one" else ("/release", {"names": ["mine"]})
        client.post(f"/api/v1{route}", body | reason, content_type="application/json")
    line = Event.objects.get(reason="Released")
    assert (line.message, line.data["reason"]) == ("Removal may go ahead now. Reason: Moved to eu-2.", "Moved to eu-2.")
