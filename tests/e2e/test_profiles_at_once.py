"""An edit that concerns many tenants is patched from one list, which is out of date as soon as it is made."""

import re
from itertools import count

import pytest
import yaml

from controller.contract.workspace import LARGEST_LISTED
from controller.kube.kinds import MANAGED_BY
from tests.support.chart import install_chart_account
from tests.support.product import Nsdash
from tests.support.profile_steps import add, edit, faults, pods_allowed, said, tenants, wait_status
from tests.support.profiles import profile, quota
from tests.support.proxy import Proxy
from tests.support.waiting import until

COUNT = 40
ONE_QUOTA = re.compile(r"/api/v1/namespaces/([^/]+)/resourcequotas/tenant")


def is_a_shared_list(path):
    return "/resourcequotas?" in path and "fieldSelector" in path


@pytest.fixture(scope="module")
def proxy(cluster):
    account = yaml.safe_load(install_chart_account(cluster).read_text())
    with Proxy(cluster, account["users"][0]["user"]["token"]) as running:
        yield running


@pytest.fixture(scope="module")
def app(proxy, tmp_path_factory):
    with Nsdash(tmp_path_factory.mktemp("nsdash"), proxy.kubeconfig) as product:
        yield product.start()


@pytest.fixture(scope="module")
def fleet(app, cluster):
    add(cluster, app, profile("many", quota("1"), tier="many"))
    return Fleet(cluster, tenants(cluster, app, "many", COUNT))


class Fleet:
    def __init__(self, cluster, names):
        self.cluster, self.names = cluster, names
        self._numbers = count(2)

    def edit(self, **annotations):
        """Returns the new number of pods, once every tenant has answered for it."""
        pods = str(next(self._numbers))
        wanted = quota(pods)
        wanted["metadata"]["annotations"] = annotations
        edit(self.cluster, profile("many", wanted, tier="many"))
        until(lambda: (status := wait_status(self.cluster, "many"))["inOrder"] + status["failed"] == COUNT)
        return pods

    def edit_and_overtake(self, proxy, change):
        """Make a change just before a patch that no read came before. On a slow machine an edit may have none."""
        read, overtaken = set(), {}

        def look(method, path):
            found = ONE_QUOTA.match(path)
            if found and method == "GET":
                read.add(found[1])
            elif found and found[1] not in read and overtaken.setdefault("name", found[1]) == found[1]:
                read.add(found[1])
                change(found[1])

        def edited():
            read.clear()
            pods = self.edit()
            return overtaken and (overtaken["name"], pods)

        proxy.fault = look
        return until(edited, 120)


def test_a_change_since_the_list_is_seen_and_recorded(app, cluster, proxy, fleet):
    name, pods = fleet.edit_and_overtake(
        proxy, lambda name: cluster.patch("ResourceQuota", "tenant", name, spec={"hard": {"secrets": "9"}})
    )
    assert cluster.get("ResourceQuota", "tenant", name)["spec"] == {"hard": {"pods": pods}}
    assert 'spec.hard.secrets was "9"' in said(app, name, "Updated")[-1]
    for other in set(fleet.names) - {name}:
        assert pods_allowed(cluster, other) == pods
        assert said(app, other, "Updated")[-1] == f'ResourceQuota/tenant (spec.hard.pods was "{int(pods) - 1}").'


def test_an_object_deleted_since_the_list_is_made_again(cluster, proxy, fleet):
    name, pods = fleet.edit_and_overtake(proxy, lambda name: cluster.delete("ResourceQuota", "tenant", name))
    assert pods_allowed(cluster, name) == pods


def test_rule_22_large_objects_are_not_listed(cluster, proxy, fleet):
    proxy.seen.clear()
    pods = fleet.edit(note="x" * LARGEST_LISTED)
    assert [path for _, _, path, _ in proxy.seen if is_a_shared_list(path)] == []
    assert {pods_allowed(cluster, name) for name in fleet.names} == {pods}


def test_a_refused_list_fails_nobody(app, cluster, proxy, fleet):
    proxy.fault = lambda _, path: 500 if is_a_shared_list(path) else None
    pods = until(lambda: (pods := fleet.edit()) and proxy.faults_served() and pods, 120)
    assert {pods_allowed(cluster, name) for name in fleet.names} == {pods}
    assert app.get("/events", reason="ComponentFailed")["count"] == 0


def test_rule_12_an_object_that_changed_hands_since_the_list_is_left_alone(app, cluster, proxy, fleet):
    name, pods = fleet.edit_and_overtake(
        proxy, lambda name: cluster.patch("ResourceQuota", "tenant", name, metadata={"labels": {MANAGED_BY: "them"}})
    )
    assert pods_allowed(cluster, name) == str(int(pods) - 1)
    assert faults(app.wait(name))["ResourceQuota/tenant"]["reason"] == "NameTaken"
    fleet.names.remove(name)
