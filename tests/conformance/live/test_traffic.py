"""Traffic on Fission in dynamic mode: late tenants' pods, rolling restarts, and reading through the API server."""

import pytest

from tests.conformance.live.conftest import RELEASE
from tests.conformance.live.functions import create_environment, create_function, first_answer
from tests.support.waiting import until


@pytest.fixture(scope="module")
def running(lab):
    with lab("dynamic", {"storagesvc.archivePruner.enabled": False}) as (site, app):
        site.namespace("late")
        app.wait("late", served="yes")
        create_environment(site, "late", poolsize=2)
        yield site, app


def traffic(app, name):
    by_name = {each["name"]: each for each in app.get("/functions", namespace="late")["items"]}
    assert name in by_name
    return by_name[name]["traffic"]


def cold_starts_for(site, app, name, calls):
    """Each call waits until nsdash has counted the last, so no two are at the same time."""
    before = until(lambda: traffic(app, name))
    for number in range(1, calls + 1):
        assert first_answer(site, f"/late/{name}")[0] == 200
        until(lambda number=number: traffic(app, name)["requests"] >= before["requests"] + number)
    return traffic(app, name)["cold_starts"] - before["cold_starts"]


@pytest.mark.skipif(RELEASE.name != "main", reason="1.27 has the fault that the next test shows.")
def test_after_1_27_a_late_tenant_reuses_its_pods(running):
    site, app = running
    create_function(site, "late", "poolmgr", "first")
    assert cold_starts_for(site, app, "first", 7) == 1
    assert app.get("/namespaces/late")["findings"] == []


@pytest.mark.skipif(RELEASE.name == "main", reason="Fission has mended this.")
def test_a_late_tenant_takes_a_pod_for_each_request_until_the_fix_which_also_holds_for_later_functions(running):
    site, app = running
    create_function(site, "late", "poolmgr", "first")
    assert cold_starts_for(site, app, "first", 7) == 7
    [finding] = until(lambda: app.get("/namespaces/late")["findings"])
    assert (finding["severity"], finding["reason"], finding["object"]) == ("warning", "PodsNotReused", "Function/first")

    assert "Add late to additionalFissionNamespaces" in finding["fix"]

    site.install(site.values | {"additionalFissionNamespaces": ["late"]})
    until(lambda: site.call("/late/first")[0] == 200, 120)
    assert cold_starts_for(site, app, "first", 7) <= 1
    app.wait("late", health="ok")
    create_function(site, "late", "poolmgr", "second")
    assert cold_starts_for(site, app, "second", 7) == 1
    assert app.get("/namespaces/late")["findings"] == []


def test_a_working_function_never_turns_red_while_the_router_and_the_executor_roll(running):
    site, app = running
    create_function(site, "late", "newdeploy", "steady", "--minscale", "1")
    until(lambda: site.call("/late/steady")[0] == 200, 120)
    site.kubectl("rollout", "restart", "--namespace", "fission", "deployment/router", "deployment/executor")

    def calls_and_is_ready():
        site.call("/late/steady", timeout=3)
        return site.fission_is_ready()

    until(calls_and_is_ready, 120, "Fission to restart", every=0.1)
    cold_starts_for(site, app, "steady", 3)
    opened = [event["data"]["reason"] for event in app.history("late") if event["reason"] == "FindingOpened"]
    assert not {"RequestsFailing", "ColdStartFailing", "RequestsRefused"} & set(opened)


def test_through_the_api_server_it_reads_only_with_the_right_to_proxy(running):
    site, app = running

    def unchecked():
        return [each["message"] for each in app.get("/namespaces/late")["unchecked"] if each["what"] == "Traffic"]

    create_function(site, "late", "poolmgr", "proxied")
    app.restart(NSDASH_TRAFFIC="auto")
    until(lambda: "may not get pods/proxy" in str(unchecked()))
    assert traffic(app, "proxied") is None
    app.restart(KUBECONFIG=site.kubeconfig)
    until(lambda: unchecked() == [])
    assert cold_starts_for(site, app, "proxied", 1) == 1
