"""What the components of one round wait for, and what they share."""

import asyncio
from collections import Counter
from types import SimpleNamespace

import pytest

from controller.components import catalog
from controller.config import Config
from controller.contract import workspace
from controller.contract.workspace import Workspace
from controller.dispatch import dispatcher
from controller.dispatch.attempts import attempt
from controller.dispatch.threads import Threads
from controller.lifecycle.queue import CLAIM_LASTS
from controller.models import ComponentStatus
from tests.support.components import Blocking, Moody
from tests.support.objects import job, view, without
from tests.support.simulation import LABELLED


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
    monkeypatch.setattr(workspace, "_SETTLING", 600)

    async def main():
        tasks = await start_a_round(Server(hanging="fission-builder"))
        async with asyncio.timeout(30):
            await asyncio.wait([task for name, task in tasks.items() if name != "accounts"])
        return tasks["router"].result().state, tasks["accounts"].done()

    assert asyncio.run(main()) == ("ready", False)


@pytest.mark.django_db
@pytest.mark.parametrize("is_queueing", [True, False])
def test_a_round_waits_longer_only_while_requests_are_queueing(monkeypatch, is_queueing):
    waits = []

    async def wait(attempts, timeout):
        waits.append(timeout)
        return set(), attempts

    monkeypatch.setattr(dispatcher.asyncio, "wait", wait)
    rounds = dispatcher.Dispatcher(Config(), {}, SimpleNamespace(is_queueing=is_queueing), None)
    rounds.stop()
    asyncio.run(rounds._wait_for(["slow"]))
    assert (len(waits) > 1) == is_queueing and sum(waits) < CLAIM_LASTS.seconds / 2


@pytest.mark.django_db
def test_rule_05_a_round_does_not_wait_for_a_component_that_failed_last_time(monkeypatch):
    monkeypatch.setattr(dispatcher, "PATIENCE", 600)
    hanging = view(labels={"behave": "hang"})
    claimed = job(hanging, moody=ComponentStatus(state="failed"))
    claimed.record.phase, answers = "failed", []
    rounds = dispatcher.Dispatcher(Config(), {"moody": Moody(), "blocking": Blocking()}, None, None)
    rounds.stop()
    monkeypatch.setattr(rounds, "_put", answers.append)
    asyncio.run(asyncio.wait_for(rounds._run_round(claimed), 30))
    assert (list(answers[0].outcomes), answers[0].running) == (["blocking"], ["moody"])
