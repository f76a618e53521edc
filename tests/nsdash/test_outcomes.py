"""Rule 20: an action reports its outcome, and if nothing happened, why."""

import pytest

from controller.dispatch.jobs import AttemptResult
from controller.models import Cluster, Event
from nsdash.access.tokens import create_token
from tests.nsdash.conftest import Fleet

COUNTS = ("succeeded", "failed", "blocked", "waiting")


@pytest.fixture
def operator(as_token):
    return as_token("operator")


def post(client, path, actor="", **body):
    headers = {"Authorization": f"Bearer {create_token(actor, 'operator')}"} if actor else {}
    response = client.post(f"/api/v1{path}", body, "application/json", headers=headers)
    assert response.status_code == 202, response.text
    return response.json()


def outcome(client, answer):
    found = client.get(f"/api/v1/receipts/{answer['receipt']}").json()
    assert sum(found[each] for each in COUNTS) == found["total"]
    return {each: found[each] for each in COUNTS if found[each]}, found


def test_rule_20_a_resync_waits_then_fails_then_succeeds_with_the_retry(operator, fleet):
    fleet.failing.add(("mine", "accounts"))
    answer = post(operator, "/resync")
    assert outcome(operator, answer)[0] == {"waiting": 2}
    fleet.advance(5)
    fleet.dispatch()
    counts, found = outcome(operator, answer)
    assert counts == {"succeeded": 1, "failed": 1}
    assert found["problems"] == [
        {"name": "mine", "outcome": "failed", "message": "accounts: Told. It was told to fail."}
    ]
    listed = operator.get(f"/api/v1/namespaces?receipt={answer['receipt']}&outcome=failed").json()["items"]
    assert [row["name"] for row in listed] == ["mine"]

    again = post(operator, "/namespaces/mine/resync")
    assert outcome(operator, again)[0] == {"waiting": 1}, "The failure is from before this resync"
    fleet.failing.clear()
    fleet.advance(5)
    fleet.dispatch()
    assert outcome(operator, answer)[1]["message"] == "Resynced 2 of 2. 2 namespaces still have errors."


def test_an_api_server_that_stays_away_fails_the_resync_and_no_tenant(operator, fleet, monkeypatch):
    away = AttemptResult("ready", "ApiUnreachable", "Connection refused.", retry=True, api_unavailable=True)
    monkeypatch.setattr(Fleet, "outcome", lambda *_: away)
    answer, seen = post(operator, "/resync"), []
    for _ in range(3):
        fleet.advance(10)
        fleet.dispatch()
        seen.append(outcome(operator, answer)[0])
    assert seen == [{"waiting": 2}, {"waiting": 2}, {"failed": 2}]
    assert fleet.record("mine").phase == "active"


def test_a_resync_that_may_not_repair_is_blocked(operator, fleet, monkeypatch):
    monkeypatch.setattr(Fleet, "outcome", lambda *_: AttemptResult("ready", reason="WritesBlocked", message="Paused."))
    answer = post(operator, "/namespaces/mine/resync")
    fleet.advance(5)
    fleet.dispatch()
    assert outcome(operator, answer)[1]["problems"] == [{"name": "mine", "outcome": "blocked", "message": "Paused."}]


def test_a_receipt_shows_a_limited_caller_only_its_own(operator, as_token, as_user):
    everyones, others = post(operator, "/resync"), post(operator, "/namespaces/hidden-tenant/resync")
    assert outcome(as_token("viewer", "mine"), everyones)[1]["total"] == 1
    browser = as_user("viewer", "mine")
    for receipt in (others["receipt"], "resync-1", "resync-" + "9" * 17, "pause-1", "x"):
        assert browser.get(f"/api/v1/receipts/{receipt}").status_code == 404
        assert browser.get(f"/actions/receipts/{receipt}/").status_code == 404
        assert "hidden-" not in browser.get(f"/namespaces/?receipt={receipt}&outcome=waiting").text


@pytest.mark.parametrize(
    ("block", "said"),
    [
        ("/namespaces/mine/pause", "It is paused by token:ana"),
        ("/pause", "All of nsdash is paused by token:ana"),
        ("observe", "nsdash only observes"),
    ],
)
def test_rule_20_a_release_says_when_the_namespace_stays(operator, fleet, block, said):
    fleet.set("mine", {})
    Cluster.objects.update(observe=True) if block == "observe" else post(operator, block, "ana")
    answer = post(operator, "/namespaces/mine/release")
    assert f"Not removed yet: mine. {said}" in answer["message"]
    assert outcome(operator, answer)[0] == {"blocked": 1}


def test_a_release_is_followed_to_its_end(operator, fleet):
    for name in ("mine", "hidden-tenant"):
        fleet.set(name, {})
    answer = post(operator, "/release", names=["mine", "hidden-tenant"])
    assert outcome(operator, answer)[0] == {"waiting": 2}
    fleet.set("hidden-tenant")
    fleet.failing.add(("mine", "accounts"))
    fleet.advance(5)
    fleet.dispatch()
    counts, found = outcome(operator, answer)
    assert counts == {"failed": 1, "blocked": 1} and "label came back" in found["problems"][1]["message"]
    fleet.failing.clear()
    fleet.advance(5)
    fleet.dispatch()
    assert outcome(operator, answer)[1]["message"] == "Removed 1 of 2; 1 blocked."
    fleet.set("mine")
    assert outcome(operator, answer)[0] == {"succeeded": 1, "blocked": 1}, "Onboarding it again undoes no release"


@pytest.mark.parametrize("scope", ["own", "everything"])
def test_rule_19_a_resume_that_would_start_a_removal_asks_first(as_user, operator, fleet, scope):
    post(operator, "/namespaces/mine/pause" if scope == "own" else "/pause")
    fleet.set("mine", {})
    form = {"action": "resume"} | ({"uid": fleet.record("mine").uid} if scope == "own" else {"everything": "yes"})
    browser = as_user("operator")
    question = browser.post("/actions/", form).text
    assert "<strong>mine</strong>" in question and "nsdash deletes its objects there" in question
    assert not Event.objects.filter(reason="Resumed").exists()
    assert browser.post("/actions/", form | {"confirmed_at": ""}).status_code == 302
    assert Event.objects.filter(reason="Resumed").exists()


def test_the_api_can_release_exactly_the_uids_that_were_looked_at(operator, fleet):
    for name in ("mine", "hidden-tenant"):
        fleet.set(name, {})
    assert list(post(operator, "/release", uids=[fleet.record("mine").uid])["generations"]) == ["mine"]
    assert post(operator, "/release", uids=[])["count"] == 0
    for body, status in (({"uids": None}, 422), ({"uids": ["unknown"]}, 404), ({"uids": [], "all": True}, 422)):
        assert operator.post("/api/v1/release", body, "application/json").status_code == status


def test_rule_20_nothing_done_is_said_with_the_cause(operator):
    post(operator, "/pause", "ana")
    assert post(operator, "/resume", names=["mine"])["message"] == (
        "Nothing was resumed. Left alone (no pause of its own): mine. "
        "All of nsdash is still paused by token:ana, so nothing is written until that ends."
    )
    answer = post(operator, "/release", names=["mine"])
    assert (answer["skipped"], answer["receipt"]) == ({"mine": "not leaving"}, None)
    assert post(operator, "/resync", phase="failed")["message"].startswith("Nothing was resynced. No namespace")
    assert post(operator, "/resume")["message"] == "Resumed all of nsdash."
    assert post(operator, "/resume")["message"].startswith("Nothing was resumed")


@pytest.mark.parametrize("path", ["/namespaces/mine/pause", "/pause"])
@pytest.mark.parametrize(
    ("first", "actor", "second", "replaces"),
    [
        (None, "bo", 900, False),
        (None, "bo", None, False),
        (3600, "bo", 900, False),
        (900, "bo", 3600, True),
        (900, "bo", None, True),
        (None, "ana", 900, True),
    ],
)
def test_nobodys_pause_is_cut_short_by_someone_elses(operator, fleet, path, first, actor, second, replaces):
    post(operator, path, "ana", reason="first", expires_in=first)
    message = post(operator, path, actor, reason="second", expires_in=second)["message"]
    holder = Cluster.load() if path == "/pause" else fleet.record("mine")
    assert (holder.pause_reason, holder.paused_until is None) == (
        ("second", second is None) if replaces else ("first", first is None)
    )
    assert ("replaces the pause by token:ana" if replaces else "already paused by token:ana") in message
    assert Event.objects.filter(reason="Paused").count() == 1 + replaces


@pytest.mark.parametrize("reason", ["", "   ", "\u200b", "\t.\n"])
def test_a_button_wants_a_reason_for_a_pause(as_user, fleet, reason):
    form = {"action": "pause", "uid": fleet.record("mine").uid, "reason": reason}
    response = as_user("operator").post("/actions/", form)
    assert (response.status_code, fleet.record("mine").paused) == (400, False)
