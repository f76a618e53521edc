"""Silences through the API and the pages, and what the alert rules then see."""

from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from controller.models import Event, Silence
from controller.sandbox import fission
from nsdash.reading import alerting

TERMS = {"reason": "Known, see the ticket", "expires_in": 3600}


def post(client, path, status=202, **body):
    response = client.post(f"/api/v1{path}", body, content_type="application/json")
    assert response.status_code == status, response.text
    return response.json()


def series(client, name, *labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (each for family in families for each in family.samples if each.name == f"nsdash_{name}")
    return sorted(tuple(each.labels[label] for label in labels) for each in samples)


def alerts(client):
    return series(client, "tenant_alert", "tenant", "reason")


def test_a_silence_stops_only_its_alerts_and_changes_no_health(as_token):
    operator = as_token("operator")
    before, healths = alerts(operator), series(operator, "tenant_health", "tenant", "health")
    post(operator, "/silence", names=["mine"], finding="packagebuildfailed", **TERMS)
    assert set(before) - set(alerts(operator)) == {("mine", "PackageBuildFailed")}
    assert (
        series(operator, "tenant_health", "tenant", "health")
        == healths
        == [("hidden-tenant", "error"), ("mine", "error")]
    )
    [shown] = operator.get("/api/v1/namespaces/mine").json()["silences"]
    assert (shown["finding"], shown["by"], shown["reason"]) == ("PackageBuildFailed", "token:ci", TERMS["reason"])
    post(operator, "/silence", all=True, **TERMS)
    assert (alerts(operator), series(operator, "silenced", "reason")) == ([], [("",)])
    assert "in all namespaces, by token:ci, goes on" in post(operator, "/unsilence", names=["mine"])["message"]
    post(operator, "/unsilence", all=True)
    assert alerts(operator) == before
    assert [each.reason for each in Event.objects.filter(actor="token:ci")] == ["Silenced"] * 2 + ["SilenceEnded"] * 2


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (TERMS, "Give `names`"),
        (TERMS | {"names": None}, "is null"),
        (TERMS | {"all": True, "finding": "FunctionNotFund"}, "No finding has the reason 'FunctionNotFund'"),
        (TERMS | {"names": ["mine"], "finding": "FissionUnavailable"}, "only in all namespaces"),
        (TERMS | {"all": True, "reason": " "}, "Give a reason"),
        (TERMS | {"all": True, "expires_in": 1e300}, "at most 90 days"),
        ({"all": True, "reason": "For ever"}, "expires_in"),
    ],
)
def test_a_silence_in_doubt_is_refused(as_token, body, words):
    assert words in str(post(as_token("operator"), "/silence", 422, **body)) and not Silence.objects.exists()


def test_a_team_silences_and_sees_only_its_own(as_token):
    everyone, team = as_token("operator"), as_token("operator", "mine")
    post(as_token("viewer"), "/silence", 403, all=True, **TERMS)
    post(team, "/silence", 404, names=["hidden-tenant"], **TERMS)
    post(everyone, "/silence", names=["hidden-tenant"], **TERMS)
    post(everyone, "/silence", all=True, reason="Because of hidden-tenant", expires_in=60)
    post(team, "/silence", all=True, **TERMS)
    seen = team.get("/api/v1/silences")
    assert [each["namespace"] for each in seen.json()["items"]] == [None, "mine"] and "hidden" not in seen.text
    post(team, "/unsilence", all=True)
    assert {each.namespace and each.namespace.name for each in Silence.objects.all()} == {None, "hidden-tenant"}


def test_a_page_begins_shows_and_ends_a_silence(as_user, fleet):
    client, form = as_user("operator", "mine"), {"action": "silence", "uid": fleet.record("mine").uid}
    assert "Only PackageBuildFailed" in client.post("/actions/confirm/", form).text
    client.post("/actions/", form | {"reason": "<b>Known</b>", "expires_in": "2h"})
    for page in ("/", "/namespaces/mine/"):
        assert "&lt;b&gt;Known" in client.get(page).text
    client.post("/actions/", {"action": "unsilence", "silence": Silence.objects.get().pk})
    assert not Silence.objects.exists()


def break_trigger(fleet, name, trigger="stale"):
    fleet.set(name)
    fleet.write(fission.trigger(name, trigger, f"/{name}/{trigger}", "missing"))


def test_rule_21_many_at_once_are_one_alert_which_hides_no_later_error(as_token, fleet):
    for number in range(11):
        break_trigger(fleet, f"t{number}")
    fleet.now += timedelta(minutes=5)
    break_trigger(fleet, "late")
    break_trigger(fleet, "t0", "checkout")
    client = as_token("viewer")
    own = [
        each[1:]
        for each in series(client, "tenant_alert", "reason", "tenant", "object")
        if each[0] == "FunctionNotFound"
    ]
    assert own == [("late", "HTTPTrigger/stale"), ("t0", "HTTPTrigger/checkout")]
    assert series(client, "shared_alert", "reason") == [("FunctionNotFound",)]


def test_eleven_errors_that_began_apart_each_have_their_alert(as_token, fleet):
    for number in range(11):
        fleet.now += timedelta(minutes=5)
        break_trigger(fleet, f"t{number}")
    assert sum(reason == "FunctionNotFound" for _, reason in alerts(as_token("viewer"))) == 11


def test_a_tenant_that_leaves_on_purpose_has_no_alert(as_token, fleet):
    fleet.set("mine", {})
    fleet.dispatch()
    client = as_token("viewer")
    assert ("mine",) in series(client, "finding", "tenant") and "mine" not in dict(alerts(client))


def test_past_the_limit_the_healthy_tenants_lose_their_gauge_first(as_token, fleet, monkeypatch):
    fleet.set("a-sound-one")
    fleet.dispatch()
    client = as_token("viewer")
    assert ("a-sound-one", "ok") in series(client, "tenant_health", "tenant", "health")
    monkeypatch.setattr(alerting, "MAX_SERIES", 2)
    assert series(client, "tenant_health", "health") == [("error",)] * 2
    assert "nsdash_tenant_health_left_out 1.0" in client.get("/metrics").text
