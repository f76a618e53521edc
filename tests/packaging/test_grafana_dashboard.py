"""Every query of the Grafana dashboard, on a real Prometheus that scrapes two web replicas. Grafana does not run."""

import json
import re

import pytest

from controller.sandbox import fission
from controller.sandbox.router import StandInRouter
from tests.support import prometheus
from tests.support.chart import CHART
from tests.support.fission import wait_findings, working_function
from tests.support.product import Nsdash
from tests.support.waiting import until

DASHBOARD = json.loads((CHART / "grafana-dashboard.json").read_text())
PANELS = {panel["title"]: [target["expr"] for target in panel["targets"]] for panel in DASHBOARD["panels"]}
VARIABLES = {"cluster": ".*", "owner": ".*", "tenant": ".*", "__rate_interval": "5m", "__range": "5m"}
SETTINGS = {"NSDASH_OWNER_LABEL": "team", "NSDASH_TRAFFIC": "direct", "NSDASH_TRAFFIC_INTERVAL": 0.3}


def filled_in(query, **chosen):
    return re.sub(r"\$(\w+)", lambda match: (VARIABLES | chosen)[match[1]], query)


@pytest.fixture(scope="module")
def site(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dashboard")
    fission.install_crds(cluster)
    for manifest in fission.control_plane():
        cluster.create(manifest)
    for name in ("shop", "blog"):
        cluster.namespace(name, team=f"{name}-team")
        working_function(cluster, name, path=f"/{name}")
    with StandInRouter() as router, Nsdash(folder / "nsdash", cluster.kubeconfig, **SETTINGS) as app:
        cluster.create(router.pod())
        app.start().wait("shop")
        with prometheus.scraping(app, folder, replicas=2) as ask:
            until(lambda: len(ask("query", query="nsdash_tenant_requests_total == 0")["result"]) == 4)
            router.count("shop", "hello", 500, times=30)
            router.count("shop", "hello", 200, times=10)
            router.count("blog", "hello", 200, times=100)
            wait_findings(app, "shop", ("RequestsFailing", "Function/hello"))
            yield ask, router


def shown(ask, title, by="", query=0, **chosen):
    """A panel's values, by one label."""
    rows = ask("query", query=filled_in(PANELS[title][query], **chosen))["result"]
    return {row["metric"].get(by, ""): float(row["value"][1]) for row in rows}


def test_each_panel_shows_what_happened_and_counts_no_replica_twice(site):
    ask, _ = site
    about = pytest.approx  # Prometheus extrapolates a counter to the ends of its window.

    def agrees():
        assert shown(ask, "Tenants") == {"": 2}
        assert [shown(ask, title) for title in ("In error", "With warnings")] == [{"": 1}, {"": 0}]
        assert shown(ask, "Tenants by health", "health") == {"ok": 1, "error": 1}
        assert shown(ask, "Open findings", "reason") == {"RequestsFailing": 1}
        assert shown(ask, "Share of failed requests", "tenant") == {"shop": about(0.75)}
        assert shown(ask, "Requests by owner", "owner") == about({"shop-team": 40, "blog-team": 100}, rel=0.3)
        assert shown(ask, "Busiest tenants", "tenant") == about({"shop": 40 / 300, "blog": 100 / 300}, rel=0.3)
        rates = [shown(ask, "Requests", query=query)[""] for query in range(3)]
        assert rates == about([140 / 300, 30 / 300, 0], rel=0.3)
        for title in ("Fission services down", "Stale clusters", "Tenants not shown"):
            assert shown(ask, title) == {"": 0}, title
        assert shown(ask, "Cold starts") == {}
        assert shown(ask, "In error", owner="blog-team") == {"": 0}
        assert list(shown(ask, "Busiest tenants", "tenant", tenant="shop")) == ["shop"]
        return True

    until(agrees, every=0.5)
    assert len(PANELS) == 13


def test_every_metric_and_label_that_it_names_exists(site):
    ask, _ = site
    until(lambda: "nsdash_finding" in ask("label/__name__/values"))
    named = set(re.findall(r"nsdash_\w+", json.dumps(DASHBOARD)))
    assert named <= set(ask("label/__name__/values"))
    offered = {}
    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        offered[variable["name"]] = ask(f"label/{label}/values", **{"match[]": filled_in(selector)})
    assert offered == {"cluster": [], "owner": ["blog-team", "shop-team"], "tenant": ["blog", "shop"]}


def test_traffic_that_cannot_be_read_is_a_gap_and_not_a_zero(site):
    ask, router = site
    router.status = 503
    until(lambda: not shown(ask, "Requests", __rate_interval="2s"), every=0.5)
    assert shown(ask, "Tenants") == {"": 2}
