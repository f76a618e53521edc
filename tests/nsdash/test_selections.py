"""Rule 19: a selection that is null, unknown or unreadable never widens an action."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from controller.models import Cluster, Event, Namespace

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


def hold_all():
    """Every action then has something to do."""
    earlier = timezone.now() - timedelta(minutes=1)
    Namespace.objects.update(phase="leaving", phase_since=earlier, hold="StillServed", released=False, paused=True)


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
        hold_all()
        response = client.generic("POST", f"/api/v1/{action}", body, "application/json")
        assert (response.status_code, set(response.json()["generations"])) == (202, names), body


@pytest.mark.parametrize("action", ACTIONS)
def test_rule_19_a_button_refuses_a_selection_that_it_cannot_read(as_user, action):
    client = as_user("operator")
    hold_all()
    queries = ("phase=Failed", "health=broken", "phse=failed", "phase=failed&phase=")
    forms = ({"matching": "no"}, {"everything": "false"}, {"uid": ""}, {"matching": "yes", "phase": "failed"})
    for query, form in [*((query, {"matching": "yes"}) for query in queries), *(("", form) for form in forms)]:
        response = client.post(f"/actions/?{query}", form | {"action": action}, headers={"HX-Request": "true"})
        assert response.status_code == 400, (query, form)
    assert nothing_happened()


def test_going_stale_does_not_widen_a_selection_by_health(as_user):
    Cluster.objects.update(problem="The cluster is down.")
    as_user("operator").post("/actions/?health=unknown", {"action": "pause", "matching": "yes"})
    assert nothing_happened()


def test_rule_19_releasing_all_that_match_spares_one_that_left_after_the_page_was_drawn(as_user):
    client = as_user("operator")
    hold_all()
    shown_at = re.search(r'name="shown_at" value="([^"]+)"', client.get("/namespaces/?phase=leaving").text)[1]
    Namespace.objects.filter(name="mine").update(phase_since=timezone.now())
    client.post("/actions/?phase=leaving&sort=name", {"action": "release", "matching": "yes", "shown_at": shown_at})
    assert [record.name for record in Namespace.objects.filter(released=True)] == ["hidden-tenant"]


def test_the_admin_releases_nothing_with_no_selection_or_an_unknown_filter(as_user, fleet):
    client = as_user("operator")
    hold_all()
    client.post("/admin/controller/namespace/", {"action": "release", "index": 0})
    across = {"action": "release", "index": 0, "select_across": 1, "_selected_action": fleet.record("mine").uid}
    for query in ("phse=failed", "phase__exact=Failed", "phase__exact=", "paused__exact=perhaps"):
        client.post(f"/admin/controller/namespace/?{query}", across)
        assert nothing_happened(), query
