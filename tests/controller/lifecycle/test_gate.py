"""The gate under random labels, profiles, pauses and restarts, and in sequences that chance would rarely draw."""

from datetime import timedelta

import pytest

from controller.kube.kinds import MANAGED_BY
from controller.lifecycle import holds
from controller.models import ClusterObject, Event, Namespace, OwnedObject
from tests.support.cluster import LABEL
from tests.support.gate_world import BINDING, GRACE, NAMES, PROFILES, World
from tests.support.profiles import binding, profile, quota, thing

pytestmark = pytest.mark.django_db

STEPS = {"relabel": 5, "edit_profile": 5, "wait": 6, "claim": 3, "work": 3, "tamper": 2, "start_or_end_a_pod": 1}
STEPS |= {"pause": 1, "resume": 2, "release": 2, "stop": 1, "restart": 2}


@pytest.mark.parametrize("seed", range(12))
def test_rule_14_no_order_of_labels_profiles_pauses_and_restarts_gets_round_the_gate(seed):
    world = World(seed)
    for step in world.random.choices(list(STEPS), STEPS.values(), k=60):
        print(step)  # pytest shows it if the test fails.
        getattr(world, step)()

    # Nothing stays stuck either: once all is released, each tenant has just what it should.
    world.restart()
    world.resume()
    for pod in world.api.all("Pod"):
        world.api.delete(pod)
    for _ in range(4):
        world.now += GRACE
        world.work()
        world.release(NAMES)
        world.work()
    assert world.deletions and not Namespace.objects.filter(holds.ANY).exists()
    for name in NAMES:
        ours = {key for key in world.present(name) if key[2] != "copy"}
        if LABEL in world.labels(name):
            assert ours == set(world.wanted(name))
        else:
            assert ours <= {(name, "NetworkPolicy", "deny")}


def pass_minutes(world, minutes):
    world.work()
    for _ in range(3 * minutes):
        world.now += timedelta(seconds=20)
        world.work()


def bound(world):
    return [name for name in NAMES if (name, *BINDING) in world.present(name)]


def test_a_binding_is_deleted_by_the_version_that_it_was_made_with():
    world = World(0)
    mistyped = binding(group="auditors") | {"apiVersion": "rbac.authorization.k8s.io/v1beta1"}
    world.may_fail = True
    world.api.put(profile("access", mistyped, team="a"))
    world.label(NAMES[:1], {LABEL: None})
    pass_minutes(world, 1)
    assert bound(world) == []


def test_a_new_database_grants_nothing_that_the_last_one_held():
    world = World(0)
    world.api.put(PROFILES["access"][1])
    world.work()
    world.stop()
    Namespace.objects.all().delete()
    ClusterObject.objects.all().delete()
    for name in NAMES:  # The accounts' component is not part of this world.
        made = binding(name="nsdash-fetcher", group="fission-fetcher")
        world.api.put(made | {"metadata": made["metadata"] | {"namespace": name, "labels": {MANAGED_BY: "nsdash"}}})
    world.start()
    world.work()
    assert bound(world) == NAMES[:1] and Namespace.objects.filter(holds.having("ProfileAccess")).count() == 4


def test_replacing_a_profile_does_not_grant_what_a_partial_release_left_held():
    world = World(0)
    world.api.put(everyone := PROFILES["access"][1])
    world.work()
    world.release(NAMES[1:3])
    world.work()
    world.api.delete(everyone)
    world.work()
    world.api.put(everyone)
    world.work()
    assert bound(world) == NAMES[:3] and Namespace.objects.filter(holds.ANY).count() == 2


def test_a_guard_rail_that_comes_to_be_kept_reopens_its_removal_only_once():
    world = World(0)
    world.api.put(pod := thing("Pod", "job") | {"metadata": {"name": "job", "namespace": NAMES[0]}})
    world.label(NAMES[:1], {LABEL: None})
    pass_minutes(world, 1)
    world.api.put(profile("small", quota("5"), on_remove="keep", tier="small"))
    world.api.delete(pod)
    pass_minutes(world, 1)
    assert Event.objects.filter(reason="Removed").count() == 2 and (
        NAMES[0],
        "ResourceQuota",
        "tenant",
    ) in world.present(NAMES[0])


def test_an_object_behind_a_typo_leaves_the_gate_until_the_doubt_ends():
    world = World(0)
    world.api.put(profile("own", quota(name="own"), team="a"))
    world.work()
    world.api.put(profile("own", quota(name="${labels.absent}"), team="a"))
    world.may_fail = True
    pass_minutes(world, 5)
    assert OwnedObject.objects.get(name="own").removal == "in-doubt"
    assert (
        not Namespace.objects.exclude(removal_allowed_at=None)
        and Event.objects.filter(reason="NoLongerWanted").count() <= 1
    )

    world.api.delete(profile("own"))
    world.work()
    assert (NAMES[0], "ResourceQuota", "own") in world.present(NAMES[0])
    pass_minutes(world, 1)
    assert (NAMES[0], "ResourceQuota", "own") not in world.present(NAMES[0])
