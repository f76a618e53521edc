"""The words of a TenantStatus, and what Argo CD's health check makes of them."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from lupa.lua51 import LuaRuntime

from controller.kube.kinds import project
from controller.tenant_status import shipped
from controller.tenant_status.content import PublicFinding, Verdict, status_of
from controller.tenant_status.kinds import TenantStatus
from tests.support.tenant_status import conditions

NOW = datetime(2030, 1, 1, tzinfo=UTC)
WORKING = Verdict("active", "ok", "yes")


def finding(severity="error", reason="FunctionNotFound", name="cart", since=NOW):
    return PublicFinding(severity, reason, f"HTTPTrigger/{name}", "It has no route.", "Correct it.", since)


def stored(status):
    return {"metadata": {"name": "nsdash", "generation": 1, "resourceVersion": "1"}, "status": status}


def after(*verdicts):
    """The status once each of these verdicts has been written, an hour apart."""
    status = {}
    for hours, verdict in enumerate(verdicts):
        status = status_of(verdict, project(TenantStatus, stored(status)), NOW + timedelta(hours=hours))
    return status


def test_the_same_verdict_gives_the_same_status_at_any_later_time():
    broken = replace(WORKING, health="error", findings=[finding(), finding(name="other")])
    assert after(broken, replace(broken, findings=broken.findings[::-1])) == after(broken)


def test_a_check_that_is_under_way_keeps_a_condition_from_turning_true_but_not_from_staying_so():
    checking = replace(WORKING, is_current=False)
    assert [each["status"] for each in after(checking)["conditions"]] == ["False", "True", "Unknown"]
    assert after(WORKING, checking) == after(WORKING)


@pytest.mark.parametrize(("served", "ready"), [("yes", "True"), ("unknown", "True"), ("no", "False")])
def test_an_active_tenant_is_ready_unless_it_is_known_to_be_unserved(served, ready):
    assert conditions(after(replace(WORKING, served=served)))["Ready"]["status"] == ready


def test_old_errors_hide_neither_a_new_one_nor_a_warning():
    old = [finding(name=f"old-{number}", since=NOW - timedelta(days=1)) for number in range(50)]
    status = after(replace(WORKING, health="error", findings=[*old, finding("warning", "Drift"), finding(name="new")]))
    listed = status["findings"]
    assert (status["findingCount"], len(listed)) == (52, 20)
    assert (listed[0]["object"], listed[-1]["reason"]) == ("HTTPTrigger/new", "Drift")


@pytest.mark.parametrize(
    ("status", "health", "said"),
    [
        (None, "Progressing", "Waiting for nsdash"),
        ({"observedGeneration": -1}, "Progressing", "Waiting for nsdash"),
        (after(WORKING) | {"observedGeneration": 0}, "Progressing", "Waiting for nsdash"),
        (after(Verdict("pending")), "Progressing", "not finished onboarding"),
        (after(replace(WORKING, served="no", health="warning", findings=[finding("warning")])), "Progressing", "serve"),
        (after(replace(WORKING, starting=["Function/hello"])), "Progressing", "Function/hello"),
        (after(WORKING), "Healthy", "nothing wrong"),
        (after(replace(WORKING, health="warning", findings=[finding("warning")])), "Healthy", "HTTPTrigger/cart"),
        (after(replace(WORKING, health="error", findings=[finding()])), "Degraded", "It has no route."),
        (after(replace(WORKING, phase="leaving")), "Degraded", "offboarded"),
        (after(WORKING, Verdict()), "Degraded", "does not manage"),
    ],
)
def test_argo_cds_health_check(status, health, said):
    """As in Argo CD, the script runs in Lua 5.1, without the standard libraries, and finds its object in `obj`."""
    script = yaml.safe_load(shipped.argocd_patch())["data"]["resource.customizations.health.nsdash.io_TenantStatus"]
    lua = LuaRuntime()
    lua.execute("string, table, math, os, io = nil")
    obj = {field: value for field, value in stored(status).items() if value is not None}
    lua.globals().obj = lua.table_from(obj, recursive=True)
    result = lua.execute(script)
    assert result.status == health and said in result.message
