"""What is recorded of tenants' changes to Fission's objects, and what never is."""

import json
from datetime import UTC, datetime

import pytest

from controller.database.db import writing
from controller.fission import changes
from controller.kube.kinds import Availability, project
from controller.kube.reflector import ListEvent, ObjectEvent
from controller.leader import former_routes
from controller.models import Event, FormerRoute, history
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
    assert line.reason == "ObjectDeleted"
    assert line.message == "HTTPTrigger/t was deleted. It had relativeurl /t; methods GET; function f."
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
    assert "Package/literal was changed by kubectl: its code changed." in said
    assert "Package/signed was changed by kubectl: its code changed." in said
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
    monkeypatch.setattr(former_routes, "MOST_FORMER_ROUTES", 30)
    monkeypatch.setattr(history, "MOST_CHANGES", 35)
    triggers = [from_manifest(fission.trigger("a", f"t{number}", f"/{number}", "f")) for number in range(60)]
    world.handler.apply([event(each) for each in triggers], world.now)
    while world.controllers.routes.has_backlog:
        world.controllers.serving.catch_up_on_routes(world.now, writing)
    for batch in (triggers[:40], triggers[40:]):
        world.remove("HTTPTrigger", "a", *(each.name for each in batch))
    *named, rest = recorded()
    assert [line.data["object"] for line in named] == [f"HTTPTrigger/t{number}" for number in range(35)]
    assert rest.message.startswith("25 more deletions since ") and rest.data == {"count": 25}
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


def test_no_change_is_erased_by_those_of_other_objects(world):
    for function in ("f", "typo"):
        triggers = [fission.trigger("a", f"t{number}", f"/{number}", function) for number in range(150)]
        for each in triggers:
            each["metadata"]["generation"] = len(function)
        world.handler.apply([event(from_manifest(each)) for each in triggers], world.now)
    assert [line.data["object"] for line in recorded()] == [f"HTTPTrigger/t{number}" for number in range(150)]


def test_only_repeats_of_one_objects_change_are_merged(world):
    for function in ["g", "f"] * 60 + ["typo", "f"] + ["g", "f"] * 5:
        world.write(fission.trigger("a", "t", "/t", function))
    said = [line.message for line in recorded()]
    assert len(said) == 2 * history.SAME_MESSAGE + 2
    assert "HTTPTrigger/t was changed by kubectl: function was f, and is typo." in said


def test_rule_22_one_busy_object_leaves_room_for_the_others(world, monkeypatch):
    monkeypatch.setattr(history, "SAME_OBJECT", 5)
    monkeypatch.setattr(history, "MOST_CHANGES", 6)
    for number in range(20):
        world.write(fission.trigger("a", "t", f"/{number}", "f"))
    world.write(fission.function("a", "f", "env", "typo"))
    assert [line.data["object"] for line in recorded()] == [*["HTTPTrigger/t"] * 5, "Function/f"]


def with_spec(manifest, path, value):
    *steps, last = path.split(".")
    holder = manifest["spec"]
    for step in steps:
        holder = holder.setdefault(step, {})
    holder[last] = value
    return manifest


@pytest.mark.parametrize(
    ("kind", "path", "value", "part"),
    [
        ("Function", "package.functionName", "main.other", "entry point"),
        ("Function", "package.packageref.resourceversion", "77", "package revision"),
        ("Function", "resources.limits.memory", "77Mi", "resources"),
        ("Function", "podspec.containers", [{"resources": {"requests": {"cpu": "77m"}}}], "resources"),
        ("Environment", "resources.requests.cpu", "77m", "resources"),
        ("Package", "deployment.url", "https://store.test/two.zip", "code"),
        ("Package", "deployment.checksum.sum", "77", "checksum"),
    ],
)
def test_the_part_that_changed_is_named_with_no_value(world, kind, path, value, part):
    manifest = {
        "Function": fission.function("a", "x", "env", "pkg"),
        "Environment": fission.environment("a", "x"),
        "Package": fission.package("a", "x", "env", url="https://store.test/one.zip"),
    }[kind]
    world.write(manifest)
    world.advance(1)
    world.write(with_spec(manifest, path, value))
    [line] = recorded()
    assert line.message == f"{kind}/x was changed by kubectl: its {part} changed."
    assert line.data["changes"] == [{"field": part, "old": None, "new": None}]


@pytest.mark.parametrize("generation", [1, 2])
def test_an_upgrade_does_not_report_the_fields_that_it_begins_to_keep(world, generation):
    manifest = with_spec(fission.function("a", "x", "env", "pkg"), "package.functionName", "main")
    manifest["metadata"]["generation"] = 1
    earlier = json.loads(event(from_manifest(manifest)).data)
    for added in ("entryPoint", "resourcesHash", "packageRevision"):
        del earlier[added]
    world.handler.apply([ObjectEvent("Function", "a", "x", json.dumps(earlier))], world.now)
    manifest["metadata"]["generation"] = generation
    world.add(manifest)
    assert [line.data["changes"] for line in recorded()] == [[]] * (generation - 1)


def edit_settings(world, kind, name, version):
    seen = project(KINDS[f"{kind}Name"], {"metadata": {"namespace": "a", "name": name, "resourceVersion": version}})
    world.handler.apply([event(seen)], world.now)


@pytest.mark.parametrize(("kind", "field"), [("ConfigMap", "configmaps"), ("Secret", "secrets")])
def test_an_edit_of_settings_is_recorded_if_a_function_names_them_and_starts_no_round(world, kind, field):
    world.write(with_spec(fission.function("a", "x", "env", "pkg"), field, [{"namespace": "a", "name": "named"}]))
    for name in ("named", "other"):
        edit_settings(world, kind, name, "")  # As an earlier release stored it.
    world.dispatch()
    generation = world.record("a").generation
    for version in ("1", "2"):
        for name in ("named", "other"):
            edit_settings(world, kind, name, version)
    assert world.record("a").generation == generation
    world.remove(f"{kind}Name", "a", "named", "other")
    assert [(line.data["object"], line.message) for line in recorded()] == [
        (f"{kind}/named", f"{kind}/named was changed. nsdash does not read its content."),
        (f"{kind}/named", f"{kind}/named was deleted."),
    ]
