"""A tenant that was deleted, and a new namespace that has its name and no label."""

import pytest

from controller.sandbox import fission


def recreate(fleet):
    fleet.remove("HTTPTrigger", "mine", "t")
    for kind, name in (("Function", "f"), ("Package", "pkg"), ("Environment", "env")):
        fleet.remove(kind, "mine", name)
    fleet.delete("mine")
    fleet.advance(5)
    fleet.dispatch()
    fleet.set("mine", {})


@pytest.mark.parametrize("objects", [[], [fission.environment("mine", "new")]])
def test_it_is_not_shown_as_deleted_and_the_old_history_is_in_reach(fleet, as_user, objects):
    old, client = fleet.record("mine").uid, as_user("viewer")
    recreate(fleet)
    fleet.add(*objects)
    page = client.get("/namespaces/mine/").text
    assert "does not manage this namespace" in page and "was deleted" not in page and f"?uid={old}" in page
    assert "The namespace was deleted" in client.get(f"/namespaces/mine/?uid={old}").text
    answer = client.get("/api/v1/namespaces/mine")
    assert answer.status_code == 404 and "mine exists" in answer.json()["detail"]
    assert client.get("/api/v1/namespaces/mine/events").json()["count"]
    fleet.delete("mine")
    assert client.get("/api/v1/namespaces/mine").json()["gone"]


def test_rule_08_the_old_tenants_viewer_learns_nothing_of_the_new_namespace(fleet, as_user):
    client = as_user("viewer", "mine")
    recreate(fleet)
    assert "The namespace was deleted" in client.get("/namespaces/mine/").text
    assert client.get("/api/v1/namespaces/mine").json()["gone"]
