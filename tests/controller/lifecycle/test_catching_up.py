from datetime import timedelta

import pytest

from controller.lifecycle import records
from controller.lifecycle.catching_up import CatchingUp
from controller.models import Namespace, Priority
from tests.support.fleet import Fleet
from tests.support.simulation import LABELLED

pytestmark = pytest.mark.django_db


@pytest.fixture
def world():
    fleet = Fleet()
    fleet.set("a", LABELLED)
    fleet.set("b", LABELLED)
    fleet.dispatch()
    return fleet


def sweep(name, now):
    records.request_all(Namespace.objects.filter(name=name), now, Priority.SWEEP)


def test_work_that_is_asked_for_again_is_still_awaited_and_later_work_is_not(world):
    catching_up, later = CatchingUp(), world.now + timedelta(seconds=1)
    sweep("a", world.now)
    assert not catching_up.is_over(world.now, fresh=True)
    sweep("a", later)
    assert not catching_up.is_over(later, fresh=True)
    world.advance(1)
    world.dispatch()
    sweep("b", later)
    assert catching_up.is_over(later, fresh=True)


def test_a_slow_component_is_awaited_but_not_one_that_hangs(world):
    catching_up = CatchingUp()
    sweep("a", world.now)
    [(job, names)] = world.claim()
    world.answer(job, names[1:], running=names[:1])
    assert not catching_up.is_over(world.now, fresh=True)
    assert not catching_up.is_over(world.now + timedelta(seconds=9), fresh=True)
    assert catching_up.is_over(world.now + timedelta(seconds=11), fresh=True)
