"""A change to one of nsdash's objects starts a round, unless a round has recorded that very version."""

import pytest

from controller.contract.writes import Address
from controller.kube.kinds import MANAGED_BY, OWNER, encode, project, revision_of
from controller.kube.objects import Owned
from controller.leader.cache import Delta
from controller.leader.echoes import Echoes
from controller.models import ComponentStatus, Namespace, OwnedObject
from tests.support.profiles import quota
from tests.support.simulation import Simulation

QUOTAS = Owned.of("v1", "ResourceQuota")


def live(pods, uid="u"):
    found = quota(pods, labels={MANAGED_BY: OWNER})
    found["metadata"] |= {"namespace": "a", "uid": uid}
    return found


@pytest.fixture
def hear(db):
    """Of a tenant whose last round recorded a quota of 50 pods."""
    world = Simulation()
    world.set("a")
    world.dispatch()
    recorded = {"uid": "u", "revision": revision_of(live("50"))}
    OwnedObject.at(world.record("a").uid, "moody", Address.of(live("50")), **recorded).save()

    def hear(manifest):
        echoes = Echoes()
        echoes.add("a", Delta(QUOTAS.kind.name, "a", "tenant", None, encode(project(QUOTAS, manifest))))
        return echoes

    return hear


@pytest.mark.parametrize(("seen", "due"), [("100", []), ("50", ["a"]), ("7", ["a"])])
def test_a_change_during_a_round_is_judged_by_what_that_round_wrote(hear, seen, due):
    Namespace.objects.update(claim="under way")
    echoes = hear(live(seen))
    assert echoes.changed_by_others() == []
    OwnedObject.objects.update(revision=revision_of(live("100")))
    Namespace.objects.update(claim="")
    assert (echoes.changed_by_others(), echoes.changed_by_others()) == (due, [])


def test_a_new_object_with_the_same_content_is_no_echo(hear):
    assert hear(live("50")).changed_by_others() == []
    assert hear(live("50", uid="another")).changed_by_others() == ["a"]


def test_nothing_is_an_echo_while_a_slow_component_may_be_writing(hear):
    ComponentStatus.objects.update(claim="slow")
    assert hear(live("50")).changed_by_others() == ["a"]
