"""When the leader counts a profile's tenants, which holds up everything else that it does."""

from types import SimpleNamespace

import pytest
from django.utils import timezone

from controller.config import Config
from controller.kube.reflector import ObjectEvent
from controller.leader import profile_status


@pytest.fixture
def counts_at(monkeypatch):
    """The half seconds of the first ten at which it counts, given the kind of the event that some of them have."""
    clock, counts = SimpleNamespace(now=0), []
    monkeypatch.setattr(profile_status, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(profile_status, "tallies", lambda _: counts.append(clock.now) or [])

    def run(kinds):
        statuses = profile_status.ProfileStatuses(Config(reconcile_interval=30), None, None)
        for half in range(20):
            clock.now = half / 2
            if clock.now in kinds:
                statuses.note_events([ObjectEvent(kinds[clock.now], "team", "name", None)])
            statuses.step(timezone.now())
        return counts

    return run


def test_changes_to_pods_cause_no_count(counts_at):
    assert counts_at(dict.fromkeys(range(1, 10), "Pod")) == [0]


def test_a_count_lets_the_rounds_of_a_change_go_first_and_one_follows_the_last_of_them(counts_at):
    assert counts_at({2: "Namespace"}) == [0, 2.5, 3.5, 4.5, 5.5]


def test_steady_changes_do_not_put_counting_off(counts_at):
    assert counts_at({half / 2: "Namespace" for half in range(4, 20)}) == [0, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5]
