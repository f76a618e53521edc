"""Whose fault a slow attempt is, and when an access review may be trusted."""

import asyncio
import threading

import pytest

from controller.components import Access, Finding, Result
from controller.config import Config
from controller.contract.workspace import Workspace
from controller.dispatch import attempts, threads
from controller.dispatch.attempts import attempt
from controller.dispatch.threads import Threads
from controller.kube.deadline import deadline_paused
from controller.kube.errors import ApiError
from controller.kube.objects import RoleBinding, RoleRef, Subject
from controller.models import ComponentStatus
from tests.support.components import Moody
from tests.support.objects import job, make, view


def component(attach):
    return type("Odd", (Moody,), {"attach": lambda self, context: attach(context)})()


def async_component(attach):
    async def method(self, context):
        return await attach(context)

    return type("Odd", (Moody,), {"attach": method})()


async def run(odd, name="a", pool=None, client=None, status=None, timeout=10, seen=(), now=0):
    snapshot = view(*seen, name=name, now=now, config=Config(component_timeout=timeout))
    claimed = job(snapshot, **({"moody": status} if status else {}))
    return await attempt(odd, claimed, Workspace(client, snapshot, writable=True), pool or Threads())


@pytest.fixture
def hanging():
    """A blocking component that hangs, until the test ends, in every namespace but `quiet`."""
    release = threading.Event()
    yield component(lambda context: None if context.snapshot.name == "quiet" else release.wait())
    release.set()


def test_rule_22_hung_calls_take_no_other_namespace_with_them(hanging):
    async def main():
        pool = Threads()
        hung = [
            asyncio.create_task(run(hanging, f"n{n}", pool, timeout=600)) for n in range(3 * threads.CONCURRENT_CALLS)
        ]
        await asyncio.sleep(0)
        quiet = await run(hanging, "quiet", pool, timeout=0.4)  # Less than it waits for a place.
        return quiet.state, [task.done() for task in hung]

    assert asyncio.run(main()) == ("ready", [False] * 3 * threads.CONCURRENT_CALLS)


def test_past_the_limit_on_threads_others_wait_and_do_not_fail(hanging, monkeypatch):
    monkeypatch.setattr(threads, "MOST_THREADS", 2)

    async def main():
        pool = Threads()
        outcomes = [await run(hanging, name, pool, timeout=0.05) for name in ("a", "b", "a", "quiet")]
        return [(outcome.state, outcome.reason) for outcome in outcomes]

    assert asyncio.run(main()) == [("failed", "Timeout")] * 3 + [("pending", "ComponentBusy")]


async def slow_request(seconds):
    with deadline_paused():
        await asyncio.sleep(seconds)


def test_the_deadline_does_not_run_while_requests_are_waiting():
    async def attach(context):
        await asyncio.gather(slow_request(0.1), slow_request(0.6))

    assert asyncio.run(run(async_component(attach), timeout=0.3)).state == "ready"


def test_it_runs_on_after_them():
    async def attach(context):
        await slow_request(0.01)
        await asyncio.Event().wait()

    assert asyncio.run(run(async_component(attach), timeout=0.05)).reason == "Timeout"


def test_requests_without_end_are_cut_off_and_blamed_on_the_server(monkeypatch):
    monkeypatch.setattr(attempts, "LONGEST_ATTEMPT", 0.05)
    outcome = asyncio.run(run(async_component(lambda context: slow_request(600)), timeout=0.05))
    assert (outcome.state, outcome.reason, outcome.api_unavailable) == ("pending", "ApiUnreachable", True)


@pytest.mark.parametrize(
    ("status", "state"), [(0, "pending"), (429, "pending"), (503, "pending"), (403, "failed"), (500, "failed")]
)
def test_only_a_refusal_fails_the_tenant(status, state):
    async def attach(context):
        raise ApiError(status, "Reason", "message")

    outcome = asyncio.run(run(async_component(attach)))
    assert (outcome.state, outcome.retry) == (state, True)


@pytest.mark.parametrize(("status", "findings"), [(429, 0), (504, 1)])
def test_lasting_throttling_is_no_finding_of_each_tenant_but_a_timeout_that_may_be_its_own_is(status, findings):
    async def attach(context):
        raise ApiError(status, "Reason", "message")

    assert len(asyncio.run(run(async_component(attach), status=ComponentStatus(attempts=9))).findings) == findings


def test_a_delete_that_waits_too_long_after_its_check_is_not_sent(monkeypatch):
    class Queue:
        """It answers reads at once, and holds every write back."""

        async def find(self, path):
            labels = {"app.kubernetes.io/managed-by": "nsdash"}
            return {"metadata": {"uid": "a", "resourceVersion": "1", "labels": labels}}

        async def request(self, method, path, body):
            await slow_request(600)

    monkeypatch.setattr("controller.contract.remover.CHECK_VALID_SECONDS", 0.05)
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "x", "namespace": "a"}}
    odd = async_component(lambda context: context.remove())
    odd.objects = lambda snapshot: [account]
    outcome = asyncio.run(run(odd, client=Queue()))
    assert (outcome.reason, outcome.retry, outcome.made) == ("ApiUnreachable", True, [])


def test_a_flood_of_findings_is_cut_short_without_hiding_a_cause():
    flood = [Finding("error", "Common", str(number), "", "") for number in range(2000)]
    outcome = asyncio.run(run(component(lambda context: Result([*flood, Finding("warning", "Rare", "", "", "")]))))
    assert len(outcome.findings) == attempts.MOST_FINDINGS + 1
    assert {finding.reason for finding in outcome.findings} == {"Common", "Rare", "TooManyFindings"}
    assert outcome.findings[-1].message.startswith("1,501 more")


class Authorizer:
    allowed, reviews = True, 0

    async def request(self, method, path, body):
        self.reviews += 1
        return {"status": {"allowed": self.allowed}}


def test_an_approval_just_after_a_revocation_is_asked_again_and_any_other_is_kept(monkeypatch):
    odd = async_component(lambda context: context.prove([Access("a", "account", "get", "pods", "a")], fix=""))
    server, status = Authorizer(), ComponentStatus(state="ready")
    subjects = [Subject(namespace="a", name="account")]

    def prove(now, *roles):
        bindings = [make(RoleBinding, role, role_ref=RoleRef(name=role), subjects=subjects) for role in roles]
        outcome = asyncio.run(run(odd, client=server, status=status, now=now, seen=bindings))
        status.proof = outcome.proof
        return outcome.state, outcome.recheck_in, server.reviews

    assert prove(0, "one") == prove(1, "one") == ("ready", None, 1)
    assert prove(2, "one", "two") == ("ready", None, 2)
    assert prove(10, "one") == ("ready", 2, 3)
    assert prove(11, "one") == ("ready", 1, 4)
    assert prove(12, "one") == prove(13, "one") == ("ready", None, 5)
    assert prove(20) == ("ready", 2, 6)  # The authorizer has not heard yet.
    server.allowed = False
    monkeypatch.setattr("controller.contract.proof.PROPAGATION_SECONDS", 0)
    assert prove(22)[0] == "failed"
