"""What is recorded of tenants' changes to Fission's objects, and what never is."""

import json
from datetime import UTC, datetime

import pytest

from controller.database.db import writing
from controller.fission import changes
from controller.kube.kinds import Availability
from controller.kube.reflector import ListEvent
from controller.leader import tenant_changes
from controller.models import Event, FormerRoute
from controller.sandbox import fission
from tests.support.fleet import Fleet
from tests.support.objects import KINDS, event, from_manifest, make

pytestmark = pytest.mark.django_db


@pytest.fixture
def world():
    fleet = Fleet()
    fleet.set("a")
    fleet.write(fission.function("a", "f", "env", "pkg"))
    fleet.write(fission.trigger("a", "t", "/t", "f"))
    fleet.advance(5)
    return fleet


def recorded():
    return list(Event.objects.filter(reason__startswith="Object").order_by("id"))


def test_a_change_has_its_old_and_new_values_and_its_manager(world):
    world.write(fission.trigger("a", "t", "/t", "g", methods=["GET", "POST"]), "argocd")
    [line] = recorded()
    assert line.message == (
        "HTTPTrigger/t was changed by argocd: methods was GET, and is GET, POST; function was f, and is g."
    )
    assert line.data["manager"] == "argocd" and {"field": "function", "old": "f", "new": "g"} in line.data["changes"]


def test_a_deletion_keeps_what_the_object_was(world):
    world.remove("HTTPTrigger", "a", "t")
    [line] = recorded()
    assert (line.reason, line.message) == ("ObjectDeleted", "HTTPTrigger/t was deleted.")
    assert {"field": "relativeurl", "old": "/t", "new": ""} in line.data["changes"]


def test_contents_variables_and_signatures_are_never_recorded(world):
    for secret in ("first-secret", "second-secret"):
        world.advance(1)
        function = fission.function("a", "f", "env", "pkg", "container")
        function["spec"]["podspec"] = {"containers": [{"image": "app", "env": [{"name": "KEY", "value": secret}]}]}
        literal = fission.package("a", "literal", "env")
        literal["spec"]["deployment"]["literal"] = secret
        signed = fission.package(
            "a", "signed", "env", url=f"https://user:{secret}@store.test/{len(secret)}?sig={secret}"
        )
        for each in (function, literal, signed, fission.package("a", "inline", "env", url=f"data:,{secret}")):
            world.write(each)
    world.remove("Package", "a", "literal", "signed", "inline")
    said = [line.message for line in recorded()]
    assert "Package/literal was changed by kubectl, in fields that nsdash does not keep." in said
    assert "Package/signed was changed by kubectl, in fields that nsdash does not keep." in said
    assert "-secret" not in json.dumps(list(Event.objects.values_list("message", "data")))


def test_a_build_is_no_change_even_where_status_raises_the_generation(world):
    for status in ("pending", "running", "succeeded"):
        world.write(fission.package("a", "pkg", "env", status))
    assert recorded() == []


def test_an_unmanaged_or_terminating_namespace_has_no_record_of_it(world):
    world.set("b", {})
    world.write(fission.trigger("b", "t", "/b", "f"))
    world.remove("HTTPTrigger", "b", "t")
    world.set("a", deleting=1)
    world.remove("HTTPTrigger", "a", "t")
    assert recorded() == []


def test_rule_19_a_kind_that_can_no_longer_be_read_was_not_deleted(world):
    world.handler.apply([ListEvent("HTTPTrigger", {}, Availability.UNREADABLE)], world.now)
    world.handler.forget_all_but(["Namespace"], world.now)
    assert recorded() == [] and not FormerRoute.objects.exists()


def test_what_a_list_reveals_says_that_it_may_have_been_earlier(world):
    world.handler.apply([ListEvent("HTTPTrigger", {})], world.now)
    [line] = recorded()
    assert line.data["late"] and "may have been earlier" in line.message


def test_a_projection_of_an_earlier_release_does_not_look_changed(world):
    world.handler.apply([event(make(KINDS["Environment"], "env", uid="Environment-a-env"))], world.now)
    world.write(fission.environment("a", "env"))
    assert recorded() == []


def test_rule_22_a_mass_deletion_is_bounded(world, monkeypatch):
    monkeypatch.setattr(tenant_changes, "MOST_FORMER_ROUTES", 30)
    triggers = [from_manifest(fission.trigger("a", f"t{number}", f"/{number}", "f")) for number in range(60)]
    world.handler.apply([event(each) for each in triggers], world.now)
    while world.controllers.routes.has_backlog:
        world.controllers.serving.catch_up_on_routes(world.now, writing)
    for batch in (triggers[:40], triggers[40:]):
        world.remove("HTTPTrigger", "a", *(each.name for each in batch))
    assert recorded()[tenant_changes.MOST_AT_ONCE].message == "Also deleted at the same time: 15 more objects."
    assert FormerRoute.objects.count() == 30


@pytest.mark.parametrize(
    ("before", "after", "author"),
    [
        ({"a": 9}, {"a": 9, "b": 9}, "b"),
        ({"a": 1, "b": 2}, {"a": 9, "b": 2}, "a"),
        ({"a": 9}, {"a": 9}, "a"),
        ({"a": 1}, {"a": 1}, ""),  # Someone else removed a field, which then has its default.
        ({"a": 9, "b": 9}, {"a": 9, "b": 9}, ""),
        ({"a": 1}, {"a": 9, "b": 9}, ""),
        ({}, {}, ""),
    ],
)
def test_nobody_is_named_unless_it_is_certain(before, after, author):
    dated = [{name: f"2030-01-01T00:00:0{second}Z" for name, second in each.items()} for each in (before, after)]
    old, new = (make(KINDS["Function"], "f", writers=writers) for writers in dated)
    now = datetime(2030, 1, 1, 0, 0, 10, tzinfo=UTC)
    assert changes.author(old, new, [changes.Difference("minScale", "2", "0")], now) == author


@pytest.mark.parametrize("password", ["a/secret", "secret?b", "secret#b", "a@secret", "[secret"])
def test_no_password_is_kept_however_it_is_spelt(password):
    seen = from_manifest(fission.package("a", "p", "env", url=f"https://key:{password}@store.test/p.zip?sig=a@secret"))
    plain = from_manifest(fission.package("a", "p", "env", url=f"https://key:{password}@store.test/p.zip"))
    assert "secret" not in str([changes.spec_of(seen), changes.spec_of(plain)])


def test_new_code_is_a_change_even_with_a_new_status_and_a_finalizer_is_none(world):
    package = fission.package("a", "pkg", "env", "succeeded")
    world.write(package)
    package["spec"]["source"]["literal"], package["status"]["buildstatus"] = "bmV3", "pending"
    world.write(package)
    package["metadata"]["deletionTimestamp"] = world.now.isoformat()
    world.write(package)
    assert [line.reason for line in recorded()] == ["ObjectChanged"]


def test_rule_8_a_namesake_seen_after_a_gap_tells_the_old_tenant_nothing(world):
    theirs = fission.trigger("a", "t", "/new-owner", "f")
    theirs["metadata"]["uid"] = "another"
    world.handler.apply([ListEvent("HTTPTrigger", {("a", "t"): event(from_manifest(theirs)).data})], world.now)
    [line] = recorded()
    assert "new-owner" not in line.message + str(line.data)


def test_every_journaled_kind_has_its_fields_listed():
    assert {name for name, each in KINDS.items() if each.kind.journaled} == changes.JOURNALED_KINDS.keys()
    assert all(changes.spec_of(make(kind, "x")) for kind in changes.JOURNALED_KINDS.values())
