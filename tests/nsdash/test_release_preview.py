"""Previewing a release through the API, releasing exactly that, and telling a refusal from a repeat."""

import pytest
from django.utils import timezone

from controller.models import Namespace
from tests.nsdash.test_outcomes import post


@pytest.fixture
def operator(as_token):
    return as_token("operator")


def preview(client, **body):
    response = client.post("/api/v1/release/preview", body, "application/json")
    assert response.status_code == 200, response.text
    return response.json()


def test_a_preview_has_every_held_namespace_however_many_and_changes_nothing(operator, fleet):
    names = [f"many-{number:03}" for number in range(120)]
    for labels in ({"fission.io/managed": "true"}, {}):
        for name in names:
            fleet.set(name, labels)
        fleet.dispatch()
    shown = preview(operator, all=True)
    assert [each["name"] for each in shown["items"]] == names
    assert all(each["holds"] for each in shown["items"]) and not Namespace.objects.filter(released=True).exists()


def test_a_preview_shows_a_limited_caller_only_its_own_and_a_viewer_nothing(as_token, fleet):
    for name in ("mine", "hidden-tenant"):
        fleet.set(name, {})
    limited = as_token("operator", "mine")
    shown = preview(limited, names=["mine"])
    assert shown["count"] == 1 and "hidden-" not in str([shown, preview(limited, all=True)])
    for client, name, status in ((limited, "hidden-tenant", 404), (as_token("viewer"), "mine", 403)):
        assert client.post("/api/v1/release/preview", {"names": [name]}, "application/json").status_code == status
    assert as_token("viewer").post("/api/v1/resume/global").status_code == 403


def test_a_preview_says_that_a_pause_keeps_it_waiting(operator, fleet):
    fleet.set("mine", {})
    post(operator, "/pause", "ana")
    assert "paused by token:ana" in preview(operator, names=["mine"])["caveat"]


@pytest.mark.parametrize("path", ["/release", "/namespaces/mine/release"])
def test_rule_19_a_confirmed_release_spares_a_namespace_that_left_afresh(operator, fleet, path):
    selection = {"uids": [fleet.record("mine").uid]} if path == "/release" else {}
    fleet.set("mine", {})
    asked_at = preview(operator, names=["mine"])["at"]
    fleet.now = timezone.now()
    fleet.set("mine")
    fleet.set("mine", {})
    answer = post(operator, path, confirmed_at=asked_at, **selection)
    assert answer["refused"] and not fleet.record("mine").released
    answer = post(operator, path, confirmed_at=preview(operator, names=["mine"])["at"], **selection)
    assert not answer["refused"] and fleet.record("mine").released


@pytest.mark.parametrize(
    "moment", [None, "", "soon", "2020-01-01T00:00:00", "9999-01-01T00:00:00Z", "0001-01-01T00:00:00+12:00"]
)
def test_rule_19_a_time_that_would_spare_nothing_is_refused(operator, fleet, moment):
    fleet.set("mine", {})
    for path, selection in (("/release", {"names": ["mine"]}), ("/namespaces/mine/release", {})):
        body = selection | {"confirmed_at": moment}
        assert operator.post(f"/api/v1{path}", body, "application/json").status_code == 422
    assert not fleet.record("mine").released


def test_rule_08_a_deleted_namesake_is_neither_released_nor_taken_for_a_repeat(operator, fleet):
    fleet.set("mine", {})
    old = preview(operator, names=["mine"])
    fleet.delete("mine")
    fleet.advance(5)
    fleet.dispatch()
    fleet.set("mine")
    fleet.dispatch()
    assert post(operator, "/release", names=["mine"])["skipped"] == {"mine": "not leaving"}
    assert preview(operator, names=["mine"])["refused"] and not post(operator, "/resume", names=["mine"])["refused"]
    fleet.set("mine", {})
    assert post(operator, "/release", uids=[old["items"][0]["uid"]], confirmed_at=old["at"])["count"] == 0
    assert not fleet.record("mine").released


def test_rule_20_a_namespace_that_is_being_deleted_refuses_only_an_action_that_names_it(operator, fleet):
    fleet.set("mine", deleting=int(fleet.now.timestamp()))
    assert fleet.record("mine").phase == "terminating"
    assert [post(operator, path, names=["mine"])["refused"] for path in ("/resync", "/release")] == [True, True]
    assert [post(operator, path, all=True)["refused"] for path in ("/resync", "/release")] == [False, False]
