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


def test_a_period_applies_to_both_routes_the_page_and_the_export(as_user, fleet):
    client, record = as_user("viewer"), fleet.record("mine")
    for hours in (1, 3, 5):
        at = fleet.now - timedelta(hours=hours)
        Event.objects.create(namespace=record, at=at, hour=0, reason="Held", message=f"hours-{hours}")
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


def route_link(client, path):
    answer = client.get("/api/v1/explain", {"path": path}).json()
    return next(check for check in answer["checks"] if check["name"] == "route")["message"], answer["near_misses"]


def test_explain_says_when_a_trigger_gave_a_url_up(as_user, fleet):
    client = as_user("viewer", "mine")
    for path in ("/items/{id}", "/moved"):
        fleet.write(fission.trigger("mine", "own", path, "f"), "argocd")
    fleet.remove("HTTPTrigger", "mine", "own")
    had_it = "HTTPTrigger mine/own had this request until it was"
    assert route_link(client, "/items/7")[0].endswith(f"{had_it} changed by argocd at {utc(fleet.now)}.")
    message, [miss] = route_link(client, "/moved")
    assert message == f"No route matches GET /moved. {had_it} deleted at {utc(fleet.now)}."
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
    Event.objects.create(at=fleet.now, hour=0, reason="Announced", message="Broken in hidden-tenant.")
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
