"""What explain, the list of functions and the tenant's page say about requests."""

from datetime import timedelta

import msgspec
import pytest
from django.conf import settings
from django.utils import timezone

from controller.findings import Reason
from controller.fission.judges.traffic import revision_of
from controller.fission.objects import Function
from controller.fission.traffic.counts import Counts
from controller.fission.traffic.series import Series
from controller.fission.traffic.window import Symptom, Window
from controller.lifecycle.snapshots import load_snapshots
from controller.models import Cluster, FunctionTraffic, history
from controller.sandbox import fission
from controller.specs.prediction import Change
from controller.specs.spec import Spec, strip_manifest
from nsdash.access.models import Role
from nsdash.access.principal import Principal
from nsdash.reading import ScopedQueries
from nsdash.reading.spec_check import check

FAILING = Counts(requests=12, failed=12, status=500, seconds=6)


@pytest.fixture(autouse=True)
def traffic_is_read(fleet):
    fleet.add(fission.package("mine", "pkg", "env"), fission.trigger("mine", "own", "/own", "f"))
    fleet.add(fission.environment("mine", "env", poolsize=0), fission.function("mine", "f", "env", "pkg", "newdeploy"))
    Cluster.objects.update(traffic_problem="")


def view_of(fleet):
    return load_snapshots([fleet.record("mine")], Cluster.load(), settings.CONTROLLER, timezone.now())[0]


def store(fleet, counts, *, severity=None, minutes_ago=0, namespace="mine"):
    at, window, series, symptom = timezone.now() - timedelta(minutes=minutes_ago), Window(), Series(), ""
    window.add(at.timestamp(), counts)
    series.add(at.timestamp(), counts)
    if severity:
        view = view_of(fleet)
        revision = revision_of(view, view.get(Function, "f"))
        symptom = msgspec.json.encode(Symptom(Reason.REQUESTS_FAILING, severity, revision, status=500)).decode()
    FunctionTraffic.objects.create(
        namespace=fleet.record(namespace),
        name="f",
        last_request_at=at,
        window=msgspec.json.encode(window).decode(),
        series=msgspec.json.encode(series).decode(),
        symptom=symptom,
    )


def last_link(client):
    link = client.get("/api/v1/explain", {"path": "/own"}).json()["checks"][-1]
    assert link["name"] == "traffic" and link["command"].startswith("kubectl logs -n mine")
    return link


def listed(client, **query):
    return client.get("/api/v1/functions", query).json()["items"]


@pytest.mark.parametrize(("severity", "ok"), [("error", False), ("warning", True)])
def test_explain_ends_with_the_finding_and_the_counts(as_user, fleet, severity, ok):
    store(fleet, FAILING, severity=severity)
    link = last_link(as_user("viewer"))
    assert (link["ok"], link["verified"]) == (ok, not ok)
    assert link["message"].endswith("fail with 500. In the last 5 minutes: 12 requests, of which 12 failed with 500.")


@pytest.mark.parametrize(
    ("minutes_ago", "verified", "words"),
    [(20, True, "In the last hour: 1 request, of which 1 succeeded."), (90, False, "The last one was at")],
)
def test_explain_looks_further_back_for_a_quiet_function(as_user, fleet, minutes_ago, verified, words):
    store(fleet, Counts(requests=1, succeeded=1), minutes_ago=minutes_ago)
    link = last_link(as_user("viewer"))
    assert link["ok"] and link["verified"] == verified and words in link["message"]


def test_explain_says_that_a_404_is_the_functions_own(as_user, fleet):
    store(fleet, Counts(requests=3))
    link = last_link(as_user("viewer"))
    assert link["ok"] and not link["verified"] and "X-Fission-Full-Url" in link["message"]


def test_explain_names_three_changes_and_nothing_of_other_tenants(as_user, fleet):
    store(fleet, FAILING, namespace="hidden-tenant")
    changes = [("mine", "Function/f")] * 4 + [("mine", "Function/other"), ("hidden-tenant", "Function/f")]
    history.record(
        history.NewEvent(
            fleet.record(name).uid, fleet.now, history.EventReason.OBJECT_CHANGED, f"Edit {n}.", {"object": title}
        )
        for n, (name, title) in enumerate(changes)
    )
    message = last_link(as_user("viewer", "mine"))["message"]
    assert message.startswith("No request has been seen")
    assert [n for n in range(6) if f"Edit {n}." in message] == [1, 2, 3]


def test_unchecked_traffic_is_never_zero(as_user):
    Cluster.objects.update(traffic_problem="The router is silent.")
    client = as_user("viewer")
    link = last_link(client)
    assert link["ok"] and not link["verified"] and "The router is silent." in link["message"]
    assert [row["traffic"] for row in listed(client)] == [None, None]
    assert "Traffic is unchecked. The router is silent." in client.get("/namespaces/mine/").text


def test_check_judges_files_without_past_requests(fleet):
    store(fleet, FAILING, severity="error")
    view = view_of(fleet)
    manifest = strip_manifest(fission.function("mine", "f", "env", "pkg", "newdeploy"))
    queries = ScopedQueries(Principal("a", Role.VIEWER))
    assert view.symptoms and check(queries, Change([Spec(manifest, "f.yaml", 1)])).findings == []


def test_functions_are_listed_with_their_last_hour(as_user, fleet):
    store(fleet, FAILING)
    client = as_user("viewer")
    quiet, called = listed(client)
    assert list(called) == ["namespace", "name", "executor", "environment", "image", "state", "traffic"]
    assert (quiet["traffic"]["requests"], quiet["traffic"]["last_request_at"]) == (0, None)
    assert (called["traffic"]["failed"], called["traffic"]["mean_seconds"]) == (12, 0.5)
    assert ">12 requests, 12 failed<" in client.get("/namespaces/mine/").text


def test_functions_are_filtered_paged_and_scoped(as_user):
    client = as_user("viewer")
    hidden, mine = listed(client)
    assert listed(client, namespace="mine") == listed(client, q="MINE/") == listed(client, offset=1) == [mine]
    assert mine["image"] and listed(
        client,
        image=mine["image"][1:],
    ) == [hidden, mine]
    assert hidden in listed(client, state="broken")
    assert listed(client, image="absent") == listed(client, state="absent") == []
    limited = as_user("viewer", "mine")
    assert listed(limited) == [mine] and listed(limited, namespace="hidden-tenant") == []
