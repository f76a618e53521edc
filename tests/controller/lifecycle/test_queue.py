"""The invariants that `controller.lifecycle.queue` states, under random orders of events and with no database."""

import random
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta

import pytest

from controller.lifecycle import queue, records
from controller.models import Namespace, Priority

START = datetime(2030, 1, 1, tzinfo=UTC)
NAMES = ("first", "second", "third")


@dataclass
class Entry:
    generation: int = 0
    judged_generation: int = 0
    observed_generation: int = 0
    due_at: datetime | None = None
    priority: int = Priority.SWEEP
    dirty: bool = False
    due_components: str = ""
    claim: str = ""
    claim_until: datetime | None = None


@dataclass
class Part:
    due_at: datetime | None = None
    behind: int | None = None
    claim: str = ""


class World:
    """Workers that are slow, that die, and that meet a server which gives no answer."""

    def __init__(self, seed):
        self.random, self.now = random.Random(seed), START
        self.entry, self.parts = Entry(), {name: Part() for name in NAMES}
        self.rounds, self.stragglers, self.claims = [], [], 0
        self.answered_for = dict.fromkeys(NAMES, 0)  # The newest generation that each has really seen.
        self.concerned = {}  # The components that each generation is for.
        self.calm = False
        self.request()

    def request(self):
        before = self.entry.generation
        queue.request(self.entry, self.now, self.random.choice(list(Priority)))
        if self.entry.generation > before:
            self.concerned[self.entry.generation] = NAMES

    def request_one(self):
        some = self.random.choice([NAMES[:1], NAMES[1:]])
        queue.request_components(self.entry, some, self.now, Priority.FLEET)
        self.concerned[self.entry.generation] = some

    def has_answered_for_all_that_is_observed(self):
        observed = (each for each in self.concerned.items() if each[0] <= self.entry.observed_generation)
        return all(self.answered_for[name] >= generation for generation, names in observed for name in names)

    def wait(self):
        self.now += timedelta(seconds=self.random.choice([1, 5, 16]))
        if self.entry.claim and self.entry.claim_until < self.now:
            queue.release_claim(self.entry, self.now)

    def claim(self):
        if self.entry.due_at and self.entry.due_at <= self.now and not self.entry.claim:
            self.claims += 1
            started = queue.claim(self.entry, f"token-{self.claims}", self.now)
            names = [name for name in NAMES if queue.is_due(self.parts[name], self.now, asked=started.concerns(name))]
            for name in names:  # Invariant 4.
                assert not self.parts[name].claim or self.parts[name].due_at <= self.now
            self.rounds.append((started, names))

    def end_round(self):
        if not self.rounds:
            return
        started, names = self.rounds.pop(self.random.randrange(len(self.rounds)))
        if self.entry.claim != started.token:
            return
        running = [name for name in names if not self.calm and self.random.random() < 0.3]
        finished = [name for name in names if name not in running]
        queue.end_round(self.entry, self.parts, started, self.now, finished=finished, running=running, attaching=True)
        for name in finished:
            self.answer(name, started)
        self.stragglers += [(name, started) for name in running]
        queue.reschedule(self.entry, self.parts.values(), self.now)

    def answer_late(self):
        if not self.stragglers:
            return
        name, started = self.stragglers.pop(self.random.randrange(len(self.stragglers)))
        if self.parts[name].claim == started.token:
            self.answer(name, started)
            if queue.is_outdated(self.entry, started):
                queue.mark_behind(self.entry, self.parts[name], self.now)
            queue.reschedule(self.entry, self.parts.values(), self.now)

    def die(self):
        self.rounds, self.stragglers = [], []

    def answer(self, name, started):
        soon = self.now + timedelta(seconds=2)
        if not self.calm and self.random.random() < 0.2:
            queue.mark_behind(self.entry, self.parts[name], soon)
            return
        queue.accept(self.parts[name], None if self.calm else self.random.choice([None, soon]))
        self.answered_for[name] = max(self.answered_for[name], started.generation)


@pytest.mark.parametrize("first_seed", range(0, 2000, 500))
def test_no_order_of_events_breaks_an_invariant(first_seed):
    for seed in range(first_seed, first_seed + 500):
        world = World(seed)
        entry = world.entry
        steps = [
            world.request,
            world.request_one,
            world.wait,
            world.die,
            *[world.claim, world.end_round, world.answer_late] * 3,
        ]
        for _ in range(60):
            before = (entry.observed_generation, entry.judged_generation, entry.generation)
            world.random.choice(steps)()
            after = (entry.observed_generation, entry.judged_generation, entry.generation)
            assert list(after) == sorted(after) and all(old <= new for old, new in zip(before, after, strict=True)), (
                seed
            )
            assert world.has_answered_for_all_that_is_observed(), seed
            has_work = entry.observed_generation < entry.generation or any(p.due_at for p in world.parts.values())
            assert entry.claim or entry.due_at or not has_work, seed

        world.calm = True
        world.die()
        for _ in range(40):
            for step in (world.wait, world.claim, world.end_round):
                step()
        assert (entry.observed_generation, entry.due_at) == (entry.generation, None), seed


def test_requests_merge_and_the_higher_priority_wins():
    entry = Entry()
    for priority in (Priority.FLEET, Priority.URGENT, Priority.SWEEP):
        queue.request(entry, START, priority)
    assert (entry.generation, entry.priority) == (2, Priority.URGENT)
    assert queue.claim(entry, "token", START).generation == 2 and entry.due_at is None


@pytest.mark.django_db
@pytest.mark.parametrize("asked", list(Priority))
@pytest.mark.parametrize("present", list(Priority))
@pytest.mark.parametrize("due_at", [None, START - timedelta(seconds=1), START + timedelta(seconds=1)])
def test_the_statement_for_many_rows_does_what_the_rule_does(due_at, present, asked):
    entry = Entry(generation=3, priority=present, due_at=due_at)
    Namespace.objects.create(uid="a", name="a", first_seen=START, phase_since=START, **asdict(entry))
    records.request_all(Namespace.objects.all(), START, asked)
    queue.request(entry, START, asked)
    assert Namespace.objects.values(*asdict(entry)).get() == asdict(entry)
    entry.dirty = False
    Namespace.objects.update(dirty=False)
    for names, is_dirty in ((["a", "b"], False), (["a", "b"], False), (["c"], True), (["c"], True)):
        records.request_components(Namespace.objects.all(), names, START, asked)
        queue.request_components(entry, names, START, asked)
        assert Namespace.objects.values(*asdict(entry)).get() == asdict(entry) and entry.dirty == is_dirty
