"""Who is told what, and what a silence holds back."""

from datetime import timedelta

import pytest

from controller.lifecycle import silences
from controller.models import Event, Silence
from controller.sandbox import fission
from tests.support.on_call import AFTER, OnCall
from tests.support.simulation import LABELLED

pytestmark = pytest.mark.django_db


@pytest.fixture
def world():
    world = OnCall(audiences=("", "payments", "search"))
    assert world.titles() == []
    return world


def told(world, seconds=AFTER):
    return [(each.audience, each.title.removeprefix("eu: ")) for each in world.let_pass(seconds)]


def serve(world, name, owner, path, function="f"):
    world.set(name, LABELLED | {"team": owner})
    world.add(fission.environment(name, "env"), fission.package(name, "pkg", "env"))
    world.add(fission.function(name, "f", "env", "pkg"))
    world.write(fission.trigger(name, "t", path, function))


def silence(world, name, finding="", minutes=30):
    until = world.now + timedelta(minutes=minutes)
    silences.begin([name and world.record(name)], finding, "ana", "Known", world.now, until)


def test_an_owner_hears_only_of_its_own_tenants(world):
    for name, owner in (("shop", "Payments"), ("finder", "search"), ("stray", "nobody")):
        world.break_in(name, owner)
    messages = {each.audience: f"{each.title} {each.body}" for each in world.let_pass(AFTER)}
    named = {
        audience: [name for name in ("shop", "finder", "stray") if name in text] for audience, text in messages.items()
    }
    assert named == {"": ["shop", "finder", "stray"], "payments": ["shop"], "search": ["finder"]}
    world.mend("shop")
    everyone, owner = world.let_pass(AFTER)
    assert "2 other tenants" in everyone.body and not everyone.incidents
    assert owner.audience == "payments" and "other tenant" not in owner.body and owner.incidents


def test_a_new_owner_is_told_and_the_old_one_is_let_go(world):
    world.break_in("shop", "payments")
    told(world)
    world.set("shop", LABELLED | {"team": "search"})
    assert told(world) == [("search", "FunctionNotFound in shop"), ("payments", "Over: FunctionNotFound in shop")]


def test_an_outage_reaches_the_owners_that_it_hits_and_staleness_only_everyone(world):
    serve(world, "shop", "payments", "/shop")
    serve(world, "other", "nobody", "/other")
    world.service("router", "down")
    assert told(world) == [
        ("", "Fission's router is down for 2 tenants (FissionUnavailable)"),
        ("payments", "Fission's router is down for shop (FissionUnavailable)"),
    ]
    world.stale = "The API server cannot be reached."
    assert told(world) == [("", "nsdash is stale")]


def test_a_tag_that_is_added_gets_one_summary(world):
    world.break_in("one", "late")
    told(world)
    world.break_in("two", "late")
    told(world)
    world.audiences += ("late",)
    world.start()
    world.dispatch()
    assert told(world, 2 * AFTER) == [("late", "Summary of 1 existing problem")]


def test_rule_21_a_url_that_passes_to_another_tenant_is_announced_and_no_owner_learns_the_other(world):
    serve(world, "shop", "payments", "/checkout")
    world.break_in("shop", "payments", "stale")
    serve(world, "zealot", "search", "/checkout")
    messages = world.let_pass(AFTER)
    world.write(fission.trigger("shop", "t", "/checkout", "typo"))
    messages += (later := world.let_pass(AFTER))
    assert {(each.audience, each.title.removeprefix("eu: ")) for each in later if each.tone == "error"} == {
        ("", "A URL has passed from shop to zealot (RouteTaken)"),
        ("payments", "A URL has passed from shop to another tenant (RouteTaken)"),
        ("search", "A URL has passed from another tenant to zealot (RouteTaken)"),
        ("", "FunctionNotFound in shop"),
        ("payments", "FunctionNotFound in shop"),
    }
    for audience, other in (("payments", "zealot"), ("search", "shop")):
        assert not any(other in each.title + each.body for each in messages if each.audience == audience)
    assert told(world, 3600) == []


@pytest.mark.parametrize(("how", "tone"), [("leaving", "warning"), ("silenced", "error")])
def test_a_url_that_passes_pages_no_owner_who_expects_that(world, how, tone):
    serve(world, "shop", "payments", "/checkout")
    serve(world, "zealot", "search", "/checkout")
    told(world)
    world.set("shop", {"team": "payments"}) if how == "leaving" else silence(world, "shop")
    world.remove("HTTPTrigger", "shop", "t")
    taken = [(each.audience, each.tone) for each in world.let_pass(AFTER) if "RouteTaken" in each.title]
    assert taken == [("", tone), ("search", tone)]


@pytest.mark.parametrize("how", ["it comes back", "the loser moves"])
def test_no_url_has_passed_if_its_holder_keeps_it(world, how):
    serve(world, "shop", "payments", "/checkout")
    serve(world, "zealot", "search", "/checkout")
    told(world)
    if how == "it comes back":
        world.write(fission.trigger("shop", "t", "/checkout", "typo"))
        told(world, 5)
        world.write(fission.trigger("shop", "t", "/checkout", "f"))
    else:
        world.write(fission.trigger("zealot", "t", "/own", "f"))
    assert "RouteTaken" not in str(told(world, 3600))


@pytest.mark.parametrize(
    ("name", "finding"), [("shop", ""), ("shop", "FunctionNotFound"), (None, "FunctionNotFound"), (None, "")]
)
def test_what_is_still_wrong_at_the_end_of_a_silence_is_announced(world, name, finding):
    world.set("shop", LABELLED | {"team": "payments"})
    silence(world, name, finding)
    world.break_in("shop")
    world.break_in("shop", trigger="brief")
    assert told(world, 600) == []
    world.mend("shop", "brief")
    assert told(world, 600) == [] and world.record("shop").health == "error"
    assert told(world, 601) == [(audience, "FunctionNotFound in shop") for audience in ("", "payments")]
    assert not Silence.objects.exists() and Event.objects.filter(reason="SilenceEnded", actor="nsdash").count() == 1


def test_a_silence_covers_no_other_tenant_and_no_other_reason(world):
    for name in ("a", "b"):
        world.set(name)
    silence(world, "a")
    silence(world, "b", "PackageNotFound")
    for name in ("a", "b"):
        world.break_in(name, "nobody")
    assert told(world) == [("", "FunctionNotFound in b")]


def test_after_a_silence_an_announced_problem_is_repeated_or_closed_under_its_own_incident(world):
    begun = []
    for name in ("stays", "ends"):
        world.break_in(name, "nobody")
        begun += world.let_pass(AFTER)
    silence(world, None)
    world.mend("ends")
    assert told(world, 600) == []
    silences.end(Silence.objects.all(), "ana", world.now)
    repeated, over = world.let_pass(1)
    assert (repeated.title, over.title) == ("eu: FunctionNotFound in stays", "eu: Over: FunctionNotFound in ends")
    assert [repeated.incidents, over.incidents] == [each.incidents for each in begun]
    assert told(world, 3600) == []


def test_a_finding_that_becomes_ignored_is_not_called_cured(world):
    world.break_in("shop", "nobody")
    told(world)
    trigger = fission.trigger("shop", "t", "/shop/t", "missing")
    trigger["metadata"]["annotations"] = {"nsdash.io/ignore": "FunctionNotFound"}
    world.write(trigger)
    [over] = world.let_pass(AFTER)
    assert "It may only be ignored now, by annotation: shop." in over.body
    assert Event.objects.get(reason="FindingResolved").message.endswith("is now ignored, by annotation.")
