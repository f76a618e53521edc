"""No order of labels, deletions, failures, resyncs, slow answers and restarts breaks the rules."""

from datetime import timedelta
from itertools import pairwise
from unittest.mock import patch

import pytest
from django.db import transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from controller.dispatch.jobs import Purpose
from controller.lifecycle import actions
from controller.models import ComponentStatus, Event, Namespace
from controller.models.states import WANTED
from tests.support.simulation import LABELLED, Simulation

GRACE = 30
NAMES = st.sampled_from("abc")
COMPONENTS = st.sampled_from(list(Simulation.components))
NEXT = {
    "pending": {"active", "failed", "leaving", "terminating"},
    "active": {"failed", "leaving", "terminating"},
    "failed": {"pending", "active", "leaving", "terminating"},
    "leaving": {"pending", "active", "failed", "removing", "terminating"},
    "removing": {"pending", "removed", "terminating"},
    "terminating": {"removed"},
    "removed": {"pending"},
}


class Lifecycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.savepoint = transaction.savepoint()
        self.world = Simulation(removal_grace=GRACE, removal_hold=2)
        self.clock = patch("django.utils.timezone.now", lambda: self.world.now)
        self.clock.start()
        self.rounds, self.stragglers = [], []
        self.promised, self.observed, self.unlabelled_at, self.released = {}, {}, {}, set()

    @rule(name=NAMES)
    def label(self, name):
        self.world.set(name)
        self.note_labels()

    @rule(name=NAMES)
    def unlabel(self, name):
        seen = self.world.cluster.get(name)
        if seen and seen["labels"]:
            # A stopped nsdash sees it later, which only makes the wait longer.
            self.unlabelled_at.setdefault(seen["uid"], self.world.now)
        self.world.set(name, {})

    @rule(name=NAMES, at_once=st.booleans())
    def delete(self, name, at_once):
        if at_once:
            self.world.delete(name)
        elif name in self.world.cluster:
            self.world.set(name, self.world.cluster[name]["labels"], deleting=1, finalizers=[])

    @rule(name=NAMES, component=COMPONENTS)
    def fail_or_recover(self, name, component):
        self.world.failing ^= {(name, component)}

    @rule(name=NAMES)
    def resync(self, name):
        if record := self.world.record(name):
            accepted = actions.resync(Namespace.objects.filter(uid=record.uid), "test").generations
            self.promised[record.uid] = accepted.get(name, 0)

    @rule(name=NAMES)
    def release(self, name):
        if (record := self.world.record(name)) and actions.release(
            Namespace.objects.filter(uid=record.uid), "test"
        ).generations:
            self.released.add(record.uid)

    @rule()
    def stop_or_start(self):
        """Answers under way are kept, as those of a worker that was frozen and wakes up late."""
        if self.world.running:
            self.world.running = False
        else:
            self.world.start()
            self.note_labels()

    def note_labels(self):
        """A label that nsdash has seen ends the grace period and the release. One that it missed does not."""
        if self.world.running:
            for seen in self.world.cluster.values():
                if seen["labels"]:
                    self.unlabelled_at.pop(seen["uid"], None)
                    self.released.discard(seen["uid"])

    @rule(seconds=st.sampled_from([1, 16, GRACE]))
    def wait(self, seconds):
        self.world.advance(seconds)

    @precondition(lambda self: self.world.running)
    @rule()
    def claim(self):
        for job, names in self.world.claim():
            uid = job.record.uid
            if job.purpose == Purpose.DETACH and names and not job.record.gone:
                assert self.world.cluster[job.record.name]["labels"] != LABELLED
                waited = self.world.now - self.unlabelled_at[uid]
                assert uid in self.released or waited >= timedelta(seconds=GRACE)
                assert "last" not in names or job.state("moody") == "removed"
            self.rounds.append((job, names))

    @precondition(lambda self: self.rounds)
    @rule(index=st.integers(0, 9), slow=st.sets(COMPONENTS))
    def answer(self, index, slow):
        job, names = self.rounds.pop(index % len(self.rounds))
        running = [name for name in names if name in slow]
        self.world.answer(job, [name for name in names if name not in slow], running)
        self.stragglers += [(job, name) for name in running]

    @precondition(lambda self: self.stragglers)
    @rule(index=st.integers(0, 9))
    def answer_late(self, index):
        job, name = self.stragglers.pop(index % len(self.stragglers))
        self.world.answer(job, [name], late=True)

    @precondition(lambda self: self.world.running)
    @rule()
    def catch_up(self):
        self.world.dispatch()

    @invariant()
    def records_make_sense(self):
        for record in Namespace.objects.prefetch_related("statuses"):
            states = [status.state for status in record.statuses.all()]
            assert self.observed.get(record.uid, 0) <= record.observed_generation <= record.generation
            self.observed[record.uid] = record.observed_generation
            assert record.phase != "active" or states == ["ready", "ready"]
            assert record.phase != "failed" or "failed" in states
            assert record.phase != "removed" or not (states or record.due_at)
            assert record.phase == "leaving" or not record.holds
            if self.world.running:
                seen = self.world.cluster.get(record.name, {})
                wanted = seen.get("uid") == record.uid and seen["labels"] == LABELLED and not seen.get("deleting")
                assert (record.phase in WANTED) == wanted

    def teardown(self):
        try:
            self.converges()
        finally:
            self.clock.stop()
            transaction.savepoint_rollback(self.savepoint)

    def converges(self):
        """Once the trouble stops, and with every answer under way lost, everything settles."""
        world = self.world
        world.failing.clear()
        if not world.running:
            world.start()
        actions.release(Namespace.objects.all(), "test")
        for _ in range(2):
            world.advance(GRACE + 1)
            world.dispatch()
        for name, seen in world.cluster.items():
            if seen["labels"] == LABELLED and not seen.get("deleting"):
                assert (world.record(name).uid, world.record(name).phase) == (seen["uid"], "active")
        for record in Namespace.objects.all():
            deleting = not record.gone and world.cluster[record.name].get("deleting")
            assert record.phase in ("active", "removed") or (record.phase == "terminating" and deleting)
            assert record.observed_generation == record.generation >= self.promised.get(record.uid, 0)
            assert record.due_at is None
            phases = list(
                Event.objects.filter(namespace=record).exclude(phase="").order_by("id").values_list("phase", flat=True)
            )
            assert (phases[0], phases[-1]) == ("pending", record.phase)
            assert all(after in NEXT[before] for before, after in pairwise(phases)), phases
        assert not ComponentStatus.objects.exclude(claim="").exists()


@pytest.mark.django_db
def test_no_order_of_events_breaks_the_rules():
    options = settings(
        max_examples=60,
        stateful_step_count=50,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Lifecycle, settings=options)
