import csv
import io
import re

import pytest
import yaml
from django.db import connection
from django.template import Engine
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from controller.basics import counters
from controller.lifecycle import actions
from controller.models import Cluster, Counter, history, totals
from controller.sandbox import fission
from tests.support.needs import ROOT


@pytest.mark.parametrize(
    "path", ["/", "/namespaces/", "/routes/", "/activity/", "/api/v1/namespaces", "/api/v1/routes", "/metrics"]
)
def test_the_query_count_does_not_grow_with_the_rows(as_user, fleet, path):
    client = as_user("operator")

    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert client.get(path).status_code == 200
        return len(captured)

    few = queries()
    for number in range(8):
        fleet.tenant(f"more-{number}", "/same")
    assert queries() == few


def test_the_overview_groups_problems_by_cause(as_user):
    page = as_user("viewer").get("/").text
    assert "2 namespaces: Package build failed" in page and "1 namespace: Route conflict" in page
    assert "hidden-unlabelled" in page


def test_search_filter_and_sort_come_from_the_url(as_user, fleet):
    fleet.set("zebra")
    fleet.dispatch()
    client = as_user("viewer")

    def names(query):
        return re.findall(r'href="/namespaces/([^/"]+)/"', client.get(f"/namespaces/?{query}").text)

    assert names("sort=-name") == ["zebra", "mine", "hidden-tenant"]
    assert names("sort=-health")[0] == "zebra"
    assert names("q=+MIN") == names("reason=RouteConflict") == ["mine"]
    assert names("q=%25") == []
    assert names("health=ok&sort=nonsense&page=x") == ["zebra"]


def test_rule_15_stale_never_looks_healthy(as_token, fleet):
    fleet.set("fine")
    fleet.dispatch()
    Cluster.objects.update(problem="Cannot reach the cluster")
    client = as_token("viewer")
    assert client.get("/api/v1/summary").json()["health"] == {"ok": 0, "warning": 0, "error": 0, "unknown": 3}
    assert client.get("/api/v1/namespaces?health=ok").json()["count"] == 0
    assert "nsdash_stale 1.0" in client.get("/metrics").text
    assert "dot good" not in client.get("/namespaces/").text


@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@SUM(A1)", " =1", "\t=1", "\uff1d1"])
def test_the_export_is_safe_in_a_spreadsheet(as_user, text):
    history.record([history.NewEvent(None, timezone.now(), "Test", f'{text},"\r\n=2', actor=text)])
    response = as_user("viewer").get("/activity/export.csv?reason=Test")
    [row] = csv.DictReader(io.StringIO(b"".join(response.streaming_content).decode("utf-8-sig")))
    assert (row["actor"], row["message"]) == (f"'{text}", f"'{text},\"\\r\n=2")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", row["at"])


def test_metrics_add_up_across_processes_and_back_the_alerts(as_token):
    totals.flush()
    Counter.objects.all().delete()
    Counter.objects.create(name="api_requests", labels="PUT 200", value=5)  # Another process's share.
    counters.add("api_requests", "PUT", "200")
    counters.add_onboarding(0.3)
    totals.flush()
    text = as_token("viewer").get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    values = {(sample.name, *sorted(sample.labels.values())): sample.value for sample in samples}
    assert values["nsdash_api_requests_total", "200", "PUT"] == 6
    assert (values["nsdash_onboarding_seconds_bucket", "0.25"], values["nsdash_onboarding_seconds_bucket", "0.5"]) == (
        0,
        1,
    )
    rules = yaml.safe_load((ROOT / "docker/chart/alerts.yaml").read_text())["groups"][0]["rules"]
    used = {name for rule in rules for name in re.findall(r"nsdash_\w+", rule["expr"])}
    assert used <= {family.name for family in text_string_to_metric_families(text)}


def test_a_resync_that_loses_the_race_with_removal_is_not_accepted(as_token, monkeypatch):
    resync = actions.resync
    monkeypatch.setattr(
        actions, "resync", lambda records, actor: records.update(phase="removed") and resync(records, actor)
    )
    assert as_token("operator").post("/api/v1/namespaces/mine/resync").status_code == 409


def test_the_route_search_finds_any_function_of_a_trigger_and_no_punctuation_of_json(as_user, fleet):
    weights = {"type": "function-weights", "functionweights": {"blue": 50, "green": 50}}
    fleet.add(
        fission.trigger("mine", "one", "/1", "solo"), fission.trigger("mine", "two", "/2", "", functionref=weights)
    )
    client = as_user("viewer")

    def found(text):
        answer = client.get("/api/v1/routes", {"q": text, "unrouted": True}).json()
        return [each["trigger"] for each in answer["items"]]

    assert [found(text) for text in ("OLO", "blu", "reen", '"', "]", ",")] == [["one"], ["two"], ["two"], [], [], []]


class Undefined(str):
    """As Django's `string_if_invalid`. A template shows an unknown variable as nothing, so this collects them."""

    def __new__(cls):
        self = super().__new__(cls, "%s")
        self.names = []
        return self

    def __mod__(self, variable):
        self.names.append(str(variable))
        return ""


def test_no_page_prints_a_variable_that_it_was_not_given(as_user, fleet, monkeypatch):
    undefined = Undefined()
    monkeypatch.setattr(Engine.get_default(), "string_if_invalid", undefined)
    fleet.tenant("leaver", "/leaver")
    fleet.set("leaver", {})
    fleet.dispatch()
    client = as_user("operator")
    receipt = client.post("/api/v1/resync", {"all": True}, content_type="application/json").json()["receipt"]
    lists = ["/", "/namespaces/", f"/namespaces/?receipt={receipt}", "/profiles/", "/activity/", "/routes/?url=/leaver"]
    for path in [*lists, *(f"/namespaces/{name}/" for name in ("mine", "leaver", "hidden-unlabelled"))]:
        assert client.get(path).status_code == 200
    for action in ("release", "pause"):
        form = {"action": action, "uid": fleet.record("leaver").uid}
        assert "leaver" in client.post("/actions/confirm/", form).text
    assert set(undefined.names) == set()
