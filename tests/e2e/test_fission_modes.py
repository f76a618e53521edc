"""No Fission, then 1.27 static, then dynamic, then cluster mode: one nsdash follows it all with no restart."""

import pytest

from controller.sandbox import fission
from tests.support.chart import install_chart_account
from tests.support.cluster import PROVISIONED, Cluster
from tests.support.fission import (
    apply,
    install_application,
    set_env,
    wait_application,
    wait_findings,
    wait_function,
    working_function,
)
from tests.support.product import Nsdash
from tests.support.waiting import until

ARCHIVE = "http://storagesvc.fission/v1/archive?id=%2Ffission%2Ffission-functions%2Fabc"


@pytest.fixture(scope="module")
def site(fission_source, tmp_path_factory):
    """One for each source, since their CRDs have the same names."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def app(site, tmp_path_factory):
    with Nsdash(tmp_path_factory.mktemp("nsdash"), install_chart_account(site)) as product:
        yield product.start()


def use(app, site, fission_source, mode):
    if not site.get("CustomResourceDefinition", "fissiontenants.fission.io"):
        fission.install_crds(site, fission_source.crds("1.27.0"))
    apply(site, fission_source.install("1.27.0", mode))
    until(lambda: app.get("/summary")["fission"] == {"found": True, "mode": mode, "version": "1.27.0"})


def act_as_tenant_controller(site, name):
    for account in ("executor", "buildermgr"):
        site.bind(
            f"fission-{account}-workload", name, f"fission-{account}-tenant-workload", f"fission-{account}", "fission"
        )
    ready = {
        "type": "Ready",
        "status": "True",
        "reason": "Onboarded",
        "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    }
    site.set_status("FissionTenant", name, conditions=[ready])


def test_without_fission_objects_are_judged_and_crds_may_come_and_go(app, site):
    absent = ("FissionNotInstalled", "Namespace/bare")
    site.namespace("bare")
    site.create(fission.deployment("bare", "executor", {"svc": "executor", "chart": "fission-all-1.27.0"}))
    app.wait("bare", served="unknown", health="warning")

    fission.install_crds(site)  # These accept anything.
    site.create(fission.environment("bare", "env"))
    site.create(fission.package("bare", "pkg", "env"))
    site.create(fission.function("bare", "fine", "env", "pkg"))
    site.create(fission.trigger("bare", "fine", "/fine", "fine"))
    odd = {
        "Function": {"InvokeStrategy": "fast"},
        "HTTPTrigger": {"methods": 7},
        "Package": [],
        "Environment": {"version": "3"},
    }
    for kind, spec in odd.items():
        site.make(kind, "odd", "bare", spec=spec)
    wait_findings(app, "bare", absent, *(("InvalidObject", f"{kind}/odd") for kind in odd))
    wait_function(app, "bare", "fine", "unknown")
    assert app.get("/routes")["count"] == 1 and not app.get("/summary")["fission"]["found"]

    for kind in fission.KINDS:
        site.delete("CustomResourceDefinition", f"{kind.lower()}s.fission.io")
    wait_findings(app, "bare", absent)
    until(lambda: not any(site.get("CustomResourceDefinition", f"{k.lower()}s.fission.io") for k in fission.KINDS))
    app.wait_fresh()


@pytest.mark.also_real
def test_static_serves_only_what_it_lists_and_holds_removal_while_it_does(app, site, fission_source):
    use(app, site, fission_source, "static")
    site.namespace("unlisted")
    working_function(site, "unlisted", path="/unlisted")
    [finding] = wait_findings(app, "unlisted", ("NotServed", "Namespace/unlisted"))
    assert (
        "Add unlisted to the Helm value additionalFissionNamespaces" in finding["fix"] and "restarts" in finding["fix"]
    )
    app.wait("unlisted", served="no")
    until(lambda: app.get("/explain", path="/unlisted")["broken"] == "served")
    assert app.get("/routes", namespace="unlisted")["count"] == 0

    site.label("team-listed")
    app.wait("team-listed", served="yes", health="ok")
    site.delete("RoleBinding", "fission-storagesvc-fission-cr", "team-listed")
    failed = [
        (c["name"], c["reason"]) for c in app.wait("team-listed", "failed")["components"] if c["state"] != "ready"
    ]
    assert failed == [("storagesvc", "AccessDenied")]

    site.unlabel("team-listed")
    assert app.wait("team-listed", "leaving")["hold"]["reason"] == "StillServed"
    app.wait_ticks()
    assert site.our_names("team-listed") == PROVISIONED

    site.kubectl("delete", "deployments", "--all", "-n", "fission")  # As a reinstall does.
    until(lambda: not app.get("/summary")["fission"]["found"])
    app.wait_ticks()
    assert "missing" in app.wait("team-listed", "leaving")["hold"]["message"]
    use(app, site, fission_source, "static")
    app.wait_ticks()
    assert app.wait("team-listed", "leaving")["hold"]["message"].startswith("Fission still lists it")
    assert site.our_names("team-listed") == PROVISIONED

    set_env(site, "FISSION_RESOURCE_NAMESPACES=default")
    app.wait("team-listed", "removed")
    assert site.our_names("team-listed") == set()


@pytest.mark.also_real
def test_dynamic_owns_its_tenant_and_lets_go_in_order(app, site, fission_source):
    use(app, site, fission_source, "dynamic")
    site.namespace("runtime")
    wait_findings(app, "runtime", ("TenantNotReady", "FissionTenant/runtime"))
    waited = app.run("wait", "runtime", "--timeout", 1)
    assert waited.returncode == 1 and "TenantNotReady" in waited.stdout
    act_as_tenant_controller(site, "runtime")
    assert app.run("wait", "runtime").returncode == 0
    app.wait("runtime", served="yes", health="ok")
    assert app.component("runtime", "tenancy")["details"]["conditions"][0]["reason"] == "Onboarded"

    working_function(site, "runtime")
    site.create(fission.package("runtime", "stored", "hello", url=ARCHIVE))
    [at_risk] = wait_findings(app, "runtime", ("ArchiveAtRisk", "Package/stored"))
    assert at_risk["severity"] == "error" and "storagesvc.archivePruner.enabled=false" in at_risk["fix"]
    assert "storagesvc.archivePruner.enabled=false" in app.run("doctor").stdout

    site.patch("FissionTenant", "runtime", metadata={"finalizers": ["fission.io/tenant-cleanup"]})
    site.unlabel("runtime")
    assert "1 Function" in app.wait("runtime", "leaving")["hold"]["message"]
    assert "deletionTimestamp" not in site.get("FissionTenant", "runtime")["metadata"]
    site.delete("Function", "hello", "runtime")
    until(lambda: app.component("runtime", "tenancy").get("reason") == "DeletionPending")
    assert site.our_names("runtime") == PROVISIONED
    site.patch("FissionTenant", "runtime", metadata={"finalizers": None})
    app.wait("runtime", "removed")
    assert site.our_names("runtime") == set()


def test_dynamic_leaves_a_foreign_tenant_alone_and_cleans_up_after_a_deleted_namespace(app, site, fission_source):
    use(app, site, fission_source, "dynamic")
    theirs = site.make("FissionTenant", "somebody-elses", spec={"namespace": "covered"})
    site.namespace("covered")
    site.namespace("doomed")
    wait_findings(app, "covered", ("TenantNotReady", "FissionTenant/somebody-elses"))
    site.unlabel("covered")
    assert app.wait("covered", "leaving")["hold"]["reason"] == "StillServed"
    app.post("/namespaces/covered/release")
    app.wait("covered", "removed")
    assert (site.get("FissionTenant", "somebody-elses"), site.get("FissionTenant", "covered")) == (theirs, None)

    assert site.get("FissionTenant", "doomed")
    site.destroy("doomed")
    app.wait("doomed", "removed")
    assert site.get("FissionTenant", "doomed") is None


@pytest.mark.also_real
def test_the_applications_that_1_27_accepts_are_understood(app, site, fission_source):
    use(app, site, fission_source, "dynamic")
    for name in fission_source.applications_1_27:
        site.namespace(name)
        install_application(site, fission_source.application(name), name)
        wait_application(app, fission_source.application(name), name, {"TenantNotReady", "BuildStuck"})


@pytest.mark.also_real
def test_cluster_mode_serves_what_a_tenant_covers_whatever_its_labels(app, site, fission_source):
    use(app, site, fission_source, "dynamic")
    for account in ("executor", "buildermgr"):
        site.bind(f"{account}-everywhere", "", f"fission-{account}-tenant-workload", f"fission-{account}", "fission")
    set_env(site, "FISSION_TENANCY_MODE=Cluster")
    until(lambda: app.get("/summary")["fission"]["mode"] == "cluster")
    site.namespace("anywhere")
    app.wait("anywhere", served="no", reasons=["TenantNotReady"])
    site.label("anywhere", "false", "fission.io/enabled")
    app.wait("anywhere", served="no", reasons=["NotServed"])
    site.make("FissionTenant", "anywhere", spec={"namespace": "anywhere"})
    act_as_tenant_controller(site, "anywhere")
    app.wait("anywhere", served="yes", health="ok")
    site.unlabel("anywhere")
    assert app.wait("anywhere", "leaving")["hold"]["reason"] == "StillServed"
    site.delete("FissionTenant", "anywhere")
    app.wait("anywhere", "removed")
