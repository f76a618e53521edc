"""What nsdash makes of the metrics of Fission's router. The routers are stand-ins on loopback, read directly."""

import json
import sqlite3
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from controller.sandbox import fission
from controller.sandbox.router import StandInRouter
from tests.support.cluster import Cluster
from tests.support.fission import wait_findings, wait_function, working_function
from tests.support.product import Nsdash
from tests.support.production import Production
from tests.support.waiting import until

SETTINGS = {
    "NSDASH_FISSION_MODE": "label",
    "NSDASH_TRAFFIC": "direct",
    "NSDASH_TRAFFIC_INTERVAL": 0.3,
    "NSDASH_TRAFFIC_WINDOW": 5,
}
FAILING = ("RequestsFailing", "Function/hello")


def install_fission(cluster):
    fission.install_crds(cluster)
    for manifest in fission.control_plane():
        cluster.create(manifest)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        install_fission(cluster)
        yield cluster


@pytest.fixture(scope="module")
def router(site):
    with StandInRouter("router-0") as router:
        site.create(router.pod())
        yield router


@pytest.fixture(scope="module")
def replica(site):
    with StandInRouter("router-1") as router:
        site.create(router.pod())
        yield router


@pytest.fixture(scope="module")
def app(site, router, replica, tmp_path_factory):
    """The tenant `old` has failed often before nsdash starts."""
    site.namespace("old")
    working_function(site, "old", path="/old")
    router.count("old", "hello", 500, times=100)
    with Nsdash(tmp_path_factory.mktemp("nsdash"), site.kubeconfig, **SETTINGS) as product:
        product.start()
        until(lambda: not traffic_unchecked(product))
        yield product


def tenant(app, site, name):
    site.namespace(name)
    working_function(site, name, path=f"/{name}")
    wait_function(app, name, "hello", "idle")
    app.wait(name, health="ok")


def failing_tenant(app, site, router, name):
    tenant(app, site, name)
    router.count(name, "hello", 500, times=5)
    return wait_findings(app, name, FAILING)


def wait_readings(router):
    """Until a reading that began after this call has been stored, and one more after it."""
    wanted = router.readings + 3
    until(lambda: router.readings >= wanted, what="more readings")


def traffic_unchecked(app, path="/summary"):
    return [each["message"] for each in app.get(path)["unchecked"] if each["what"] == "Traffic"]


def query(app, sql, *parameters):
    path = app.settings["NSDASH_DATA_DIR"] / "nsdash.sqlite3"
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        return database.execute(sql, parameters).fetchall()


def of_tenant(app, name, columns, table):
    join = f"controller_{table} JOIN controller_namespace ON namespace_id = uid"
    return query(app, f"SELECT {columns} FROM {join} WHERE controller_namespace.name = ?", name)


def requests_and_failures(app, name):
    return of_tenant(app, name, "sum(requests), sum(failed)", "tenanttraffic")[0]


def wait_until_failures_are_old(app, name):
    until(lambda: of_tenant(app, name, "unsettled", "functiontraffic") == [(0,)], what="the window to pass")


def doctor(app, **settings):
    done = app.run("doctor", "-o", "json", **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return [check for check in json.loads(done.stdout)["items"] if check["name"] == "traffic"]


def test_old_counts_are_only_a_baseline(app, router):
    wait_function(app, "old", "hello", "idle")
    router.count("old", "hello", 500)
    until(lambda: requests_and_failures(app, "old") == (1, 1))
    app.wait("old", health="ok", findings=[])


def test_two_replicas_add_up(app, site, router, replica):
    tenant(app, site, "shared")
    for each in (router, replica):  # Neither has the three failures that a finding takes.
        each.count("shared", "hello", 500, times=2)
    wait_findings(app, "shared", FAILING)
    assert requests_and_failures(app, "shared") == (4, 4)


def test_a_failing_function_turns_its_tenant_red_in_the_api_the_metrics_and_the_history(app, site, router):
    [finding] = failing_tenant(app, site, router, "red")
    assert finding["severity"] == "error" and "fail with 500" in finding["message"]
    app.wait("red", health="error")
    wait_function(app, "red", "hello", "broken")

    def is_in_the_metrics():
        text = app.http.get(f"{app.url}/metrics", headers={"Authorization": f"Bearer {app.token}"}).text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        return any(each.name == "nsdash_finding" and {"red", FAILING[0]} <= {*each.labels.values()} for each in samples)

    until(is_in_the_metrics)
    until(lambda: FAILING[0] in json.dumps(app.history("red")))
    assert "broken 5 5 0 0 0.020s" in " ".join(app.run("functions", "-n", "red").stdout.split())


def test_scan_says_what_the_totals_show_and_what_it_could_not_read(app, site, router):
    def scanned(**settings):
        [row] = json.loads(app.run("scan", "-n", "totals", "-o", "json", **settings).stdout)
        return row

    tenant(app, site, "totals")
    router.count("totals", "hello", 500, times=5)
    [finding] = scanned()["findings"]
    assert (finding["severity"], finding["reason"], finding["object"]) == ("error", *FAILING)
    assert "since Fission's router started" in finding["message"]
    site.patch("Package", "hello", "totals", spec={"deployment": {"literal": "Zml4ZWQ="}})
    assert scanned()["health"] == "warning", "The change may have cured it"
    unread = scanned(NSDASH_TRAFFIC="proxy")  # The API server refuses to proxy to loopback.
    assert unread["findings"] == [] and "Traffic" in [each["what"] for each in unread["unchecked"]]


def test_a_quota_that_fills_up_is_reported_until_it_has_room(app, site):
    tenant(app, site, "full")
    site.make("ResourceQuota", "tenant", "full", spec={"hard": {"pods": "0"}})
    wait_findings(app, "full", ("QuotaFull", "ResourceQuota/tenant"))
    site.patch("ResourceQuota", "tenant", "full", spec={"hard": {"pods": "9"}})
    app.wait("full", health="ok", findings=[])


def test_it_stays_red_through_restarts_and_silence_until_a_success_or_a_new_package(app, site, router):
    names = ("answers-again", "new-package")
    for name in names:
        failing_tenant(app, site, router, name)

    def assert_still_red():
        wait_readings(router)
        for name in names:
            assert app.wait(name)["reasons"] == ["RequestsFailing"]

    router.restart()
    assert_still_red()
    app.restart()
    assert_still_red()
    for name in names:
        wait_until_failures_are_old(app, name)
    assert_still_red()

    router.count("answers-again", "hello")
    app.wait("answers-again", health="ok", findings=[])
    assert app.wait("new-package")["health"] == "error"
    site.patch("Package", "hello", "new-package", spec={"deployment": {"literal": "Zml4ZWQ="}})
    app.wait("new-package", health="ok", findings=[])


def test_a_failed_reading_leaves_traffic_unchecked_and_doctor_warns(app, replica):
    replica.status = 503
    try:
        [message] = until(lambda: traffic_unchecked(app))
        assert "fission/router-1: it answered 503" in message
        assert traffic_unchecked(app, "/namespaces/old") == [message]
        [check] = doctor(app)
        assert (check["status"], check["message"]) == ("warning", message) and check["fix"]
    finally:
        replica.status = 200
    until(lambda: not traffic_unchecked(app))


def test_the_overflow_series_leaves_traffic_unchecked(app, replica):
    replica.overflow()
    try:
        [message] = until(lambda: traffic_unchecked(app))
        assert "OTEL_GO_X_CARDINALITY_LIMIT" in message
    finally:
        replica.restart()
    until(lambda: not traffic_unchecked(app))


def test_a_missing_package_gets_no_second_alarm_also_once_it_is_back(app, site, router):
    tenant(app, site, "explained")
    site.delete("Package", "hello", "explained")
    wait_findings(app, "explained", ("PackageNotFound", "Function/hello"))
    router.count("explained", "hello", 500, times=10)
    until(lambda: requests_and_failures(app, "explained") == (10, 10))
    assert app.wait("explained")["reasons"] == ["PackageNotFound"]

    site.create(fission.package("explained", "hello", "hello"))
    app.wait("explained", health="ok")
    wait_readings(router)
    assert app.wait("explained")["findings"] == []
    assert FAILING[0] not in json.dumps(app.history("explained"))


def test_a_quiet_fleet_changes_no_row(app, site, router):
    tenant(app, site, "quiet")
    router.count("quiet", "hello", times=3)
    until(lambda: requests_and_failures(app, "quiet") == (3, 0))
    until(lambda: not query(app, "SELECT 1 FROM controller_functiontraffic WHERE unsettled"))
    before = query(app, "SELECT * FROM controller_functiontraffic")
    wait_readings(router)
    assert query(app, "SELECT * FROM controller_functiontraffic") == before


def test_doctor_warns_of_each_missing_right(app, site):
    for flags in ((), ("--executor-logs",)):
        site.kubectl("apply", "-f", "-", stdin=app.run("manifests", *flags).stdout)
    account = site.write_kubeconfig("limited", site.account_token("nsdash", "nsdash"))
    until(lambda: site.allowed("nsdash:nsdash", "get", "pods/log", "fission"))
    assert [check["status"] for check in doctor(app, KUBECONFIG=account)] == ["ok"]
    site.delete("RoleBinding", "nsdash-executor-logs", "fission")
    until(lambda: not site.allowed("nsdash:nsdash", "get", "pods/log", "fission"))
    proxy, log = doctor(app, KUBECONFIG=account, NSDASH_TRAFFIC="proxy")
    assert proxy["status"] == log["status"] == "warning"
    assert "pods/proxy" in proxy["fix"] and "--executor-logs" in log["fix"]


def test_on_postgresql_a_function_fails_and_recovers(services, tmp_path, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster, StandInRouter() as router:
        install_fission(cluster)
        cluster.create(router.pod())
        with Production(tmp_path, cluster.kubeconfig, services, workers=1, **SETTINGS) as app:
            app.start()
            until(lambda: not traffic_unchecked(app))
            failing_tenant(app, cluster, router, "shop")
            router.count("shop", "hello")
            app.wait("shop", health="ok", findings=[])
            assert app.query("SELECT sum(requests), sum(failed) FROM controller_tenanttraffic") == [(6, 5)]
