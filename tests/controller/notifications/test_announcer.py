"""What is announced, and when, on a pretend clock."""

import pytest

from controller.findings import Finding
from controller.lifecycle import findings
from controller.models import Event, history
from controller.sandbox import fission
from tests.support.objects import KINDS, without
from tests.support.on_call import AFTER, OnCall
from tests.support.simulation import LABELLED

pytestmark = pytest.mark.django_db


@pytest.fixture
def unbriefed():
    return OnCall(removal_hold=2)


@pytest.fixture
def world(unbriefed):
    assert unbriefed.titles() == []
    return unbriefed


def test_one_message_for_a_cause_and_one_for_its_recovery(world):
    world.write(fission.trigger("a", "t", "/a/t", "f"))
    world.break_in("a")
    assert world.titles(AFTER - 1) == []
    [begun] = world.let_pass(1)
    assert (begun.title, begun.tone) == ("eu: FunctionNotFound in a", "error")
    for part in (
        "HTTPTrigger/t",
        "Tenants: a (payments).",
        "kubectl edit -n a httptrigger/t",
        "function was f, and is",
    ):
        assert part in begun.body
    assert begun.body.endswith("\nhttps://dash.test/ns/namespaces/a/")
    assert world.titles(3600) == []
    world.mend("a")
    assert world.titles(AFTER - 1) == []
    assert world.titles(1) == ["Over: FunctionNotFound in a"]
    assert world.titles(3600) == [] and Event.objects.filter(reason="Announced", namespace=None).count() == 2


def test_what_heals_or_returns_within_the_waiting_time_sends_nothing(world):
    for _ in range(3):
        world.break_in("a")
        assert world.titles(AFTER - 1) == []
        world.mend("a")
        assert world.titles(AFTER) == []
    world.break_in("a")
    assert world.titles() == ["FunctionNotFound in a"]
    for _ in range(3):
        world.mend("a")
        assert world.titles(AFTER - 1) == []
        world.break_in("a")
        assert world.titles() == []


def test_rule_21_a_tenant_that_is_broken_for_45_seconds_of_every_46_is_announced_once(world):
    titles = []
    for _ in range(5):
        world.break_in("a")
        titles.append(world.titles(45))
        world.mend("a")
        assert world.titles(1) == []
    assert titles == [[], ["FunctionNotFound in a"], [], [], []]


def test_rule_21_a_new_object_is_announced_beside_an_old_one_as_an_incident_of_its_own(world):
    world.break_in("a", trigger="stale")
    [old] = world.let_pass(AFTER)
    world.break_in("a", trigger="checkout")
    [new] = world.let_pass(AFTER)
    assert new.body.startswith("HTTPTrigger/checkout: ") and "httptrigger/checkout" in new.body
    world.mend("a", "checkout")
    [over] = world.let_pass(AFTER)
    assert over.title == "eu: Over: FunctionNotFound in a, only for HTTPTrigger/checkout"
    assert "It goes on there for HTTPTrigger/stale." in over.body
    assert over.incidents == new.incidents != old.incidents


def test_an_incident_of_several_tenants_closes_with_the_last(world):
    for name in ("a", "b"):
        world.break_in(name)
    [begun] = world.let_pass(AFTER)
    closed = []
    for name in ("a", "b"):
        world.mend(name)
        closed += [each.incidents for each in world.let_pass(AFTER)]
    assert closed == [[], begun.incidents]


def test_a_tenant_that_leaves_on_purpose_is_not_announced_unless_it_stays_after_all(world):
    world.set("a")
    world.dispatch()
    world.set("a", {})
    world.write(fission.trigger("a", "t", "/a", "missing"))
    assert world.record("a").findings.filter(severity="error").exists() and world.titles() == []
    world.set("a")
    world.dispatch()
    assert world.titles() == ["FunctionNotFound in a"]


def test_a_group_is_one_message_and_a_later_tenant_gets_its_own(world):
    for number in range(25):
        world.break_in(f"t{number:02}", f"team-{number % 2}")
        assert world.titles(0.8) == []
    assert world.titles(AFTER - 10) == []
    [group] = world.let_pass(10)
    assert group.title == "eu: FunctionNotFound in 25 tenants"
    assert "t19 (team-1) and 5 more.\nOwners: team-0, team-1." in group.body
    assert group.body.endswith("/ns/namespaces/?reason=FunctionNotFound&severity=error")
    world.break_in("late")
    assert world.titles() == ["FunctionNotFound in late"]
    world.mend("late")
    assert "It goes on in 25 other tenants." in world.let_pass(AFTER)[0].body


def test_a_restart_repeats_nothing_and_waits_until_the_fleet_is_judged_again(world):
    world.break_in("told")
    assert world.titles() == ["FunctionNotFound in told"]
    world.break_in("healed")
    world.start()
    world.add(fission.trigger("healed", "t", "/healed/t", "f"), fission.function("healed", "f", "", "", "container"))
    assert world.titles(2 * AFTER) == []
    world.dispatch()
    assert "FunctionNotFound" not in str(world.titles(2 * AFTER))


def test_the_first_start_sends_one_summary_and_then_each_recovery(unbriefed):
    world = unbriefed
    for name in ("a", "b", "brief"):
        world.break_in(name)
    world.write(fission.function("a", "f", "no-env", "no-pkg"))
    assert world.titles(1) == []
    world.mend("brief")
    [summary] = world.let_pass(AFTER)
    assert summary.title == "eu: Summary of 3 existing problems"
    assert "FunctionNotFound in 2 tenants.\nTenants: a (payments), b (payments).\nFix: " in summary.body
    world.mend("a")
    [over] = world.let_pass(AFTER)
    assert over.title == "eu: Over: FunctionNotFound in a" and "Still in error for another cause: a." in over.body


def test_rule_21_an_outage_is_one_message_and_silences_no_other_cause(world):
    for name in ("a", "b"):
        world.set(name, LABELLED | {"team": "search"})
        world.write(fission.function(name, "f", "", "", "container"))
    world.break_in("a", "search")
    world.titles()
    world.service("router", "down")
    [outage] = world.let_pass(AFTER)
    assert outage.title == "eu: Fission's router is down for 2 tenants (FissionUnavailable)"
    assert "a (search), b (search)" in outage.body and "Fix: Start it: kubectl scale" in outage.body
    world.mend("a")
    assert world.titles(3600) == ["Over: FunctionNotFound in a"]
    world.service("timer", "up")
    [over] = world.let_pass(AFTER)
    assert "router was down" in over.title and "it is no longer installed" in over.body


def test_rule_18_what_an_outage_hides_is_not_over_until_fission_has_caught_up(world):
    def judged(*found):
        history.record(findings.replace({world.record("a"): {"executor.poolmgr": found}}, world.now))

    world.set("a")
    world.dispatch()
    world.start(notify_after=1)
    world.dispatch()
    judged(broken := Finding("error", "PoolUnavailable", "Environment/e", "It has no Deployment.", ""))
    assert world.titles() == ["PoolUnavailable in a"]
    world.service("executor", "down")
    judged()
    assert Event.objects.get(reason="FindingResolved").message.endswith("only hidden by an outage of Fission.")
    assert "Pool" not in str(world.titles(3600))
    world.service("executor", "up")
    assert "Pool" not in str(world.titles(15))
    judged(broken)
    assert world.titles(3600) == []
    judged()
    assert world.titles() == ["Over: PoolUnavailable in a"]


def test_rule_21_while_stale_only_that_is_announced(world):
    world.break_in("a")
    world.stale = "The API server cannot be reached."
    assert world.titles(3600) == ["nsdash is stale"]
    world.stale = ""
    assert world.titles() == ["FunctionNotFound in a", "Over: nsdash was stale"]


def test_staleness_that_comes_and_goes_is_announced(world):
    titles = []
    for stale, seconds in [("It is slow.", 45), ("", 1)] * 2:
        world.stale = stale
        titles += world.titles(seconds)
    assert titles == ["nsdash is stale"]


def test_a_hold_is_announced_with_both_ways_out(world):
    for labels in (LABELLED, {}):
        for name in ("a", "b", "c"):
            world.set(name, labels)
        world.dispatch()
    [held] = world.let_pass(AFTER)
    assert held.title == "eu: A removal is held in 3 tenants (MassRemoval)"
    assert "nsdash release" in held.body and "kubectl label namespace a b c fission.io/managed=true" in held.body
    for name in ("a", "b", "c"):
        world.set(name)
    assert world.titles() == ["Over: A removal was held in 3 tenants (MassRemoval)"]


def test_rule_18_an_end_that_may_be_no_cure_says_so(world):
    world.break_in("a")
    world.titles()
    world.set("a", {})
    world.advance(601)
    world.controllers.kinds.store(without(KINDS["HTTPTrigger"]))
    [over] = world.let_pass(AFTER)
    assert "No longer managed: a." in over.body and "nsdash cannot read: HTTPTrigger." in over.body


def test_warnings_can_be_left_out_without_seeming_to_recover(world):
    world.set("a")
    world.dispatch()
    world.set("a", deleting=1, finalizers=["example.com/keep"])
    assert world.titles() == ["TerminationBlocked in a (warning)"]
    world.start(notify_severity="error")
    world.dispatch()
    assert world.titles(3600) == []


def test_a_tenant_cannot_mention_link_or_format(world):
    world.set("a")
    world.write(fission.trigger("a", "t", "/a", "f"))
    world.write(fission.trigger("a", "t", "/a", "<!channel> @everyone [x](http://evil.test)\n# *big*"), "@here")
    [message] = world.let_pass(AFTER)
    *lines, link = message.body.split("\n")
    assert "everyone" in lines[0] and "here" in lines[-1] and link.startswith("https://dash.test/")
    assert not set("<>@[]*") & set("".join(lines)) and "://" not in "".join(lines)
