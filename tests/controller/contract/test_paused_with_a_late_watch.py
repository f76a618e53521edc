"""A pause can come before the watch shows what onboarding has just made, and then no write tells that it is wrong."""

import asyncio

import pytest

from controller.components.accounts import Accounts
from controller.contract.workspace import Workspace
from controller.dispatch.attempts import attempt
from controller.dispatch.threads import Threads
from controller.models import ComponentStatus
from tests.support.objects import from_manifest, job, view

BINDING = "/apis/rbac.authorization.k8s.io/v1/namespaces/a/rolebindings/nsdash-builder"
ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/nsdash-builder"


class Tenant:
    """Its own API server, which allows any access until the binding is deleted."""

    def __init__(self):
        self.objects, self.status = {}, ComponentStatus()
        assert self.round(writable=True).state == "ready"

    async def find(self, path):
        await asyncio.sleep(0)
        return self.objects.get(path)

    async def request(self, method, path, body):
        if path.endswith("accessreviews"):
            return {"status": {"allowed": BINDING in self.objects}}
        body["metadata"]["uid"] = path = f"{path}/{body['metadata']['name']}"
        self.objects[path] = body
        return body

    def watched(self):
        return [from_manifest(each) for each in self.objects.values()]

    def round(self, *seen, writable=False):
        snapshot = view(*seen)
        workspace = Workspace(self, snapshot, writable=writable)
        outcome = asyncio.run(attempt(Accounts(), job(snapshot, accounts=self.status), workspace, Threads()))
        self.status.state, self.status.proof = outcome.state, outcome.proof
        return outcome


class Dependant(Accounts):
    """It needs the accounts' access, and writes nothing itself."""

    def objects(self, snapshot):
        return []


def drift(outcome):
    assert outcome.state == "ready"
    return [finding.object for finding in outcome.findings]


def test_an_object_that_the_watch_has_yet_to_show_is_neither_missing_nor_unverified():
    outcome = Tenant().round()
    assert (drift(outcome), outcome.reason) == ([], "")


@pytest.mark.parametrize(("deleted", "reason"), [(False, ""), (True, "WritesBlocked")])
def test_a_component_that_needs_anothers_object_waits_until_that_has_been_read(deleted, reason):
    async def main():
        snapshot = view()
        shared, claimed = Workspace(tenant, snapshot, writable=False), job(snapshot, accounts=tenant.status)
        return await asyncio.gather(*(attempt(each, claimed, shared, Threads()) for each in (Accounts(), Dependant())))

    tenant = Tenant()
    if deleted:
        del tenant.objects[BINDING]
    assert [(each.state, each.reason) for each in asyncio.run(main())] == [("ready", reason)] * 2


def test_a_rule_that_was_narrowed_by_adding_to_it_is_drift_and_fails_nothing():
    tenant = Tenant()
    role = tenant.objects[ROLE]
    tenant.objects[ROLE] = role | {"rules": [rule | {"resourceNames": ["other"]} for rule in role["rules"]]}
    assert drift(tenant.round(*tenant.watched())) == ["ClusterRole/nsdash-builder"]


def test_a_deletion_is_drift_and_fails_nothing_in_whichever_order_the_watch_catches_up():
    tenant = Tenant()
    before_the_deletion = tenant.watched()
    del tenant.objects[BINDING]
    assert "RoleBinding/nsdash-builder" in drift(tenant.round())
    assert tenant.round(*before_the_deletion).state == "ready"
    assert drift(tenant.round(*tenant.watched())) == ["RoleBinding/nsdash-builder"]
