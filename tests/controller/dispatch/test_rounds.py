"""What the components of one round wait for, and what they share."""

import asyncio
import threading
from collections import Counter
from types import SimpleNamespace

import pytest
from django.utils import timezone

from controller.components import Result, catalog
from controller.contract import workspace
from controller.contract.failures import Failure
from controller.contract.workspace import Workspace
from controller.database.db import writing
from controller.dispatch import dispatcher, results
from controller.dispatch.attempts import attempt
from controller.dispatch.threads import Threads
from controller.findings import Finding
from controller.lifecycle.queue import CLAIM_DURATION
from controller.models import ComponentStatus, Event, Namespace
from tests.support.components import Blocking, Moody
from tests.support.objects import job, view, without
from tests.support.simulation import LABELLED, Simulation
from tests.support.waiting import until


class Server:
    """A binding takes a moment to create, and only then grants. One named in `hanging` is never created."""

    def __init__(self, hanging=""):
        self.asked, self.bound, self._hanging = Counter(), set(), hanging

    async def request(self, method, path, body):
        self.asked[str(body)] += 1
        if path.endswith("accessreviews"):
            await asyncio.sleep(0)
            return {"status": {"allowed": body["spec"]["user"].rpartition("-")[2] in self.bound}}
        name = body["metadata"]["name"]
        await asyncio.sleep(600 if name == self._hanging else 0.01)
        if body["kind"] == "RoleBinding":
            self.bound.add(name.removeprefix("nsdash-"))
        return body | {"metadata": body["metadata"] | {"uid": name}}


async def start_a_round(server):
    snapshot = view(labels=LABELLED, install={"mode": "label", "listed": []}, kinds=without())
    shared, components = Workspace(server, snapshot, writable=True), catalog.load(())
    return {
        name: asyncio.create_task(attempt(component, job(snapshot), shared, Threads()))
        for name, component in components.items()
    }


def test_onboarding_in_label_mode_makes_no_request_twice():
    async def main():
        return await asyncio.gather(*(await start_a_round(server)).values())

    server = Server()
    assert {outcome.state for outcome in asyncio.run(main())} == {"ready"}
    assert set(server.asked.values()) == {1} and sum("resourceAttributes" in each for each in server.asked) == 21


def test_rule_05_a_write_that_hangs_holds_up_no_component_that_does_not_need_it(monkeypatch):
    monkeypatch.setattr(workspace, "WRITE_WAIT_SECONDS", 600)

    async def main():
        tasks = await start_a_round(Server(hanging="fission-builder"))
        async with asyncio.timeout(30):
            await asyncio.wait([task for name, task in tasks.items() if name != "accounts"])
        return tasks["router"].result().state, tasks["accounts"].done()

    assert asyncio.run(main()) == ("ready", False)


class Running:
    """A dispatcher on a loop of its own, with the tenants of a simulation."""

    def __init__(self, components, *, is_queueing=False):
        self.world, self.loop = Simulation(), asyncio.new_event_loop()
        self.world.now = timezone.now()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        client = SimpleNamespace(is_queueing=is_queueing, is_congested=False)
        self.dispatcher = dispatcher.Dispatcher(self.world.config, components, client, self.loop, lambda: None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        async def cancel_attempts():
            attempts = asyncio.all_tasks() - {asyncio.current_task()}
            for each in attempts:
                each.cancel()
            await asyncio.gather(*attempts, return_exceptions=True)

        self.dispatcher.stop()
        asyncio.run_coroutine_threadsafe(cancel_attempts(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)

    def dispatch(self):
        """The state of each component by tenant, once the rounds' first answers are stored."""
        assert self.dispatcher.dispatch()
        until(lambda: not stored(Namespace.objects.exclude(claim="")))
        rows = stored(ComponentStatus.objects.values_list("namespace__name", "component", "state", "claim"))
        return {(name, component): "running" if claim else state for name, component, state, claim in rows}


def stored(rows):
    with writing():  # SQLite in memory cannot be read while another thread writes.
        return list(rows)


class Slow(Moody):
    async def attach(self, context):
        await asyncio.sleep(0.3)


class Odd(Moody):
    async def attach(self, context):
        return ODD_RESULTS.get(context.snapshot.name)


ODD_RESULTS = {"nan": Result(recheck_in=float("nan")), "list": Result(details=["a"])}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("is_queueing", "state"), [(True, "ready"), (False, "running")])
def test_a_round_waits_longer_only_while_requests_are_queueing(monkeypatch, is_queueing, state):
    assert CLAIM_DURATION.seconds / 2 > dispatcher.SLOW_COMPONENT_WAIT * dispatcher.MOST_SLOW_WAITS
    monkeypatch.setattr(dispatcher, "SLOW_COMPONENT_WAIT", 0.01)
    monkeypatch.setattr(dispatcher, "MOST_SLOW_WAITS", 6000)
    with Running({"moody": Slow() if is_queueing else Moody()}, is_queueing=is_queueing) as running:
        running.world.set("a", LABELLED | {"behave": "hang"})
        assert running.dispatch() == {("a", "moody"): state}


@pytest.mark.django_db(transaction=True)
def test_rule_05_a_round_does_not_wait_for_a_component_that_failed_last_time(monkeypatch):
    monkeypatch.setattr(dispatcher, "SLOW_COMPONENT_WAIT", 600)
    with Running({"moody": Moody(), "blocking": Blocking()}) as running:
        running.world.set("a", LABELLED | {"behave": "fail"})
        assert running.dispatch()["a", "moody"] == "failed"
        running.world.set("a", LABELLED | {"behave": "hang"})
        assert running.dispatch() == {("a", "moody"): "running", ("a", "blocking"): "ready"}


class Fragile(Moody):
    async def attach(self, context):
        if context.snapshot.labels.get("behave") == "fail":
            raise Failure("Broken", "It cannot look.")
        return Result([Finding("error", "Dangling", "HTTPTrigger/t", "It dangles.", "Mend it.")])


@pytest.mark.django_db(transaction=True)
def test_rule_18_a_finding_is_not_called_over_when_its_component_fails():
    with Running({"moody": Fragile()}) as running:
        for labels in (LABELLED, LABELLED | {"behave": "fail"}):
            running.world.set("a", labels)
            running.dispatch()
        [ended] = stored(Event.objects.filter(reason="FindingResolved"))
        assert ended.message == "Dangling (error) on HTTPTrigger/t is no longer checked."


@pytest.mark.django_db(transaction=True)
def test_rule_22_an_odd_result_fails_only_its_own_component_and_tenant():
    with Running({"moody": Odd()}) as running:
        for name in (*ODD_RESULTS, "fine"):
            running.world.set(name)
        assert running.dispatch() == {
            ("nan", "moody"): "failed",
            ("list", "moody"): "failed",
            ("fine", "moody"): "ready",
        }


@pytest.mark.django_db(transaction=True)
def test_rule_22_an_answer_that_cannot_be_stored_costs_no_other(monkeypatch):
    def refuse_one(answers, *arguments):
        if any(answer.job.record.name == "odd" for answer in answers):
            raise ValueError("It cannot be stored")
        store(answers, *arguments)

    store = results.store
    monkeypatch.setattr(results, "store", refuse_one)
    with Running({"moody": Moody()}) as running:
        for name in ("odd", "fine"):
            running.world.set(name)
        running.dispatcher.dispatch()
        until(lambda: stored(Namespace.objects.filter(phase="active").values_list("name", flat=True)) == ["fine"])
