"""A change to a profile's object starts a round unless it is what nsdash itself wrote."""

import pytest
from msgspec import to_builtins

from controller.components.profiles import NAME
from controller.contract.inventory import Inventory
from controller.contract.writes import Address
from controller.kube.kinds import MANAGED_BY, OWNER, PROFILE, encode, project, revision_of
from controller.kube.objects import Owned
from controller.leader.cache import Delta
from controller.leader.echoes import Echoes
from controller.models import ComponentStatus, Namespace
from tests.support.profiles import quota
from tests.support.simulation import Simulation

QUOTAS = Owned.of("v1", "ResourceQuota")


def live(pods):
    found = quota(pods, labels={MANAGED_BY: OWNER, PROFILE: "p"})
    found["metadata"] |= {"namespace": "a", "uid": "u"}
    return found


def round_stored(pods):
    inventory = Inventory([])
    inventory.item(Address.of(live(pods))).revision = revision_of(live(pods))
    ComponentStatus.objects.update_or_create(
        namespace=Namespace.objects.get(), component=NAME, defaults={"inventory": to_builtins(inventory.stored())}
    )
    Namespace.objects.update(claim="")


@pytest.mark.parametrize(("seen", "due"), [("100", []), ("50", ["a"]), ("7", ["a"])])
def test_a_change_during_a_round_is_judged_by_what_that_round_wrote(db, seen, due):
    Simulation().set("a")
    round_stored("50")
    Namespace.objects.update(claim="under way")
    echoes = Echoes()
    assert echoes.take(Delta(QUOTAS.kind.name, "a", "tenant", encode(project(QUOTAS, live(seen))), False, False))
    assert echoes.others() == []
    round_stored("100")
    assert (echoes.others(), echoes.others()) == (due, [])


def test_a_change_waits_for_a_slow_round_whose_namespace_is_no_longer_claimed(db):
    Simulation().set("a")
    round_stored("50")
    ComponentStatus.objects.update(claim="slow")
    echoes = Echoes()
    echoes.take(Delta(QUOTAS.kind.name, "a", "tenant", encode(project(QUOTAS, live("7"))), False, False))
    assert echoes.others() == []
    ComponentStatus.objects.update(claim="")
    assert echoes.others() == ["a"]


@pytest.mark.parametrize(("remembered", "due"), [(True, []), (False, ["a"])])
def test_a_new_object_that_a_later_round_has_forgotten_starts_another(db, remembered, due):
    Simulation().set("a")
    round_stored("50")
    if not remembered:
        ComponentStatus.objects.update(inventory=[])
    echoes = Echoes()
    echoes.take(Delta(QUOTAS.kind.name, "a", "tenant", encode(project(QUOTAS, live("50"))), True, True))
    assert echoes.others() == due
