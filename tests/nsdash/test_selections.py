"""Rule 19: a selection that is null, unknown or unreadable never widens an action."""

import re
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from controller.models import Event, Namespace, Route

ACTIONS = ("resync", "pause", "resume", "release")
BOTH = {"mine", "hidden-tenant"}
DOUBTFUL = [
    "null",
    " null\n",
    '{"names": null}',
    '{"namespaces": null}',
    '{"phase": null}',
    '{"all": null}',
    '{"names": null, "phase": null, "all": null}',
    '{"names": null, "all": false}',
    '{"names": null, "reason": "why"}',
    '{"names": [null]}',
    '{"phase": ""}',
    "[]",
    "false",
    '""',
]
CLEAR = {
    "": BOTH,
    "{}": BOTH,
    '{"all": true}': BOTH,
    '{"all": true, "names": null, "phase": null}': BOTH,
    '{"names": []}': set(),
    '{"names": [], "phase": null, "all": null}': set(),
    '{"names": ["mine"], "phase": null, "all": null}': {"mine"},
    '{"names": null, "namespaces": ["mine"]}': {"mine"},
    '{"names": null, "phase": "leaving"}': BOTH,
    '{"names": null, "phase": "failed"}': set(),
}


def hold_all(paused=True):
    """Every action then has something to do."""
    earlier = timezone.now() - timedelta(minutes=1)
    Namespace.objects.update(
        phase="leaving", phase_since=earlier, holds={"StillServed": "It is."}, released=False, paused=paused
    )


def nothing_happened():
    return not Event.objects.filter(reason__in=("ResyncRequested", "Paused", "Resumed", "Released")).exists()


@pytest.mark.parametrize("action", ACTIONS)
def test_rule_19_a_null_never_means_all(as_token, action):
    client = as_token("operator")
    hold_all()
    for body in DOUBTFUL:
        assert client.post(f"/api/v1/{action}", body, "application/json").status_code == 422, body
    assert client.generic("POST", f"/api/v1/{action}?names=mine").status_code == 422
    assert nothing_happened()


@pytest.mark.parametrize("action", ACTIONS)
def test_a_clear_selection_keeps_its_meaning(as_token, action):
    client = as_token("operator")
    for body, names in CLEAR.items():
        hold_all(paused=action != "pause")
        response = client.generic("POST", f"/api/v1/{action}", body, "application/json")
        assert (response.status_code, set(response.json()["generations"])) == (202, names), body


@pytest.mark.parametrize("action", ACTIONS)
def test_rule_19_a_button_refuses_a_selection_that_it_cannot_read(as_user, action):
    client = as_user("operator")
    hold_all()
    forms = ({"matching": "yes"}, {"everything": "false"}, {"uid": ""}, {"uid": ", ,"}, {"phase": "leaving"})
    for form in forms:
        for address in ("/actions/", "/actions/confirm/"):
            response = client.post(f"{address}?phase=leaving", form | {"action": action, "reason": "why"})
            assert response.status_code == 400, form
    assert client.post("/actions/", {"action": "release", "everything": "yes"}).status_code == 400
    assert nothing_happened()


def test_a_limited_operator_cannot_reach_others_by_uid_or_by_everything(as_user, fleet):
    client, uid = as_user("operator", "mine"), fleet.record("hidden-tenant").uid
    hold_all()
    for action in ACTIONS:
        for form in ({"uid": uid}, {"everything": "yes"}):
            asked = form | {"action": action, "reason": "why"}
            for address in ("/actions/confirm/", "/actions/"):
                assert "hidden-" not in client.post(address, asked, headers={"HX-Request": "true"}).text
    assert nothing_happened()
    assert client.get("/actions/matching/").json() == {"uids": [fleet.record("mine").uid]}


@pytest.mark.parametrize("change", ["leaves", "leaves afresh", "is held too", "is recreated"])
def test_rule_19_a_release_spares_one_that_changed_after_the_question(as_user, fleet, change):
    client = as_user("operator")
    fleet.set("hidden-tenant", {})
    if change != "leaves":
        fleet.set("mine", {})
    every = ",".join(Namespace.objects.values_list("uid", flat=True))
    question = client.post("/actions/confirm/", {"action": "release", "uid": every}).text
    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', question)) | {"action": "release"}

    fleet.now = timezone.now()
    if change == "is held too":
        fleet.controllers.namespaces.hold_while_served({"mine": "Fission lists it."}, fleet.now)
    else:
        if change == "is recreated":
            fleet.delete("mine")
        fleet.set("mine")
        fleet.set("mine", {})
    assert fleet.record("mine").phase == "leaving"
    client.post("/actions/", form)
    assert [record.name for record in Namespace.objects.filter(released=True)] == ["hidden-tenant"]


def test_the_question_says_why_each_is_held_and_what_will_break(as_user, fleet):
    fleet.set("mine", {})
    fleet.set("empty")
    fleet.set("empty", {})
    fleet.controllers.namespaces.hold_while_served({"mine": "Fission lists it."}, fleet.now)
    Route.objects.filter(namespace="mine").delete()
    Route.from_row(
        replace(Route.objects.first().as_row(), namespace="mine", trigger="shop", path="/shop", live=True)
    ).save()
    asked = {"action": "release", "_selected_action": list(Namespace.objects.values_list("uid", flat=True))}
    text = " ".join(strip_tags(as_user("operator").post("/admin/controller/namespace/", asked).text).split())
    assert "Release 2 namespaces on this cluster?" in text
    assert "empty Not held: it is in its grace period. It has no function to break." in text
    assert "mine StillServed: Fission lists it. Its 1 function can no longer load or build code." in text
    assert "Expect 1 route to fail: /shop." in text
    assert "Left alone, as neither leaving nor held, or already released: hidden-tenant." in text
    assert nothing_happened()


def test_the_admin_releases_nothing_with_no_selection_or_an_unknown_filter(as_user, fleet):
    client = as_user("operator")
    hold_all()
    client.post("/admin/controller/namespace/", {"action": "release", "index": 0})
    across = {"action": "release", "index": 0, "select_across": 1, "_selected_action": fleet.record("mine").uid}
    for query in ("phse=failed", "phase__exact=Failed", "phase__exact=", "paused__exact=perhaps"):
        client.post(f"/admin/controller/namespace/?{query}", across)
        assert nothing_happened(), query
