import pytest
from django.utils import timezone

from controller.leader import lease
from controller.models import Cluster

pytestmark = pytest.mark.django_db


def test_a_leader_that_wakes_up_late_cannot_write_or_release():
    now = timezone.now()
    Cluster.load()
    old = lease.acquire("old", now)
    assert lease.acquire("new", now + lease.DURATION / 2) is None
    new = lease.acquire("new", now + lease.DURATION * 1.1)
    with pytest.raises(lease.LeaseLost), old.fenced():
        Cluster.objects.update(problem="overwritten")
    old.release()
    assert not Cluster.load().problem and lease.acquire("third", now) is None
    new.release()
    assert lease.acquire("third", now)
