"""The chart's PrometheusRule, as helm renders it, under promtool."""

import json
import shutil
import subprocess

import pytest
import yaml

from controller.sandbox import programs
from tests.support.chart import CHART, PACKAGING
from tests.support.needs import missing

FRESH = {"nsdash_stale": "0x60"}


def rendered_rules(tmp_path, *values):
    helm = [programs.fetch(PACKAGING) / "bin" / "helm", "--kubeconfig", "/nonexistent", "template", CHART]
    options = ["--set=prometheusRule.enabled=true", *values, "--show-only", "templates/prometheusrule.yaml"]
    done = subprocess.run([*helm, *options], env={"HOME": str(tmp_path)}, capture_output=True, text=True, check=True)
    return yaml.safe_load(done.stdout)["spec"]


def broken(count, reason="PoolUnavailable", pod="web-1"):
    labels = f'owner="search",reason="{reason}",object="Function/f",pod="{pod}",namespace="nsdash"'
    return {f'nsdash_tenant_alert{{tenant="t{number}",{labels}}}': "1x60" for number in range(count)}


def case(name, series, *firing):
    """Exactly these alerts fire after 20 minutes."""
    samples = [{"labels": "{" + labels + "}", "value": 1} for labels in firing]
    query = 'sum by (alertname, cluster, namespace, tenant, owner, reason, service) (ALERTS{alertstate="firing"})'
    return {
        "name": name,
        "interval": "30s",
        "input_series": [{"series": each, "values": values} for each, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "20m", "exp_samples": samples}],
    }


def tenant(name, reason="PoolUnavailable"):
    return f'alertname="NsdashTenantBroken",tenant="{name}",namespace="{name}",owner="search",reason="{reason}"'


CASES = [
    case("a finding with no alert pages nobody", FRESH | {'nsdash_finding{severity="error"}': "1x60"}),
    case("two tenants, seen by two pods", FRESH | broken(2) | broken(2, pod="web-2"), tenant("t0"), tenant("t1")),
    case("a brief fault", FRESH | dict.fromkeys(broken(1), "_x36 1 stale")),
    case("a fault with brief recoveries", FRESH | dict.fromkeys(broken(1), "1 1 stale " * 20), tenant("t0")),
    case(
        "a fault of the fleet fires once, and hides no other",
        FRESH | {'nsdash_shared_alert{reason="ClusterRoleMissing"}': "50x60"} | broken(1),
        'alertname="NsdashManyTenantsBroken",reason="ClusterRoleMissing"',
        tenant("t0"),
    ),
    *(
        case(
            f"an outage, with {labels}",
            FRESH | {f"nsdash_fission_service_down{{{labels}}}": "1x60"},
            'alertname="FissionServiceDown",service="router"',
        )
        for labels in ('service="router"', 'service="nsdash",exported_service="router"')
    ),
    case("a failed tenant", FRESH | {"nsdash_failed_namespaces_alert": "1x60"}, 'alertname="NsdashNamespacesFailed"'),
    case("a slow scrape", FRESH | dict.fromkeys(broken(1), "1 _ _ _ " * 15), tenant("t0")),
    case("a hold", FRESH | {"nsdash_held_removals_alert": "11x60"}, 'alertname="NsdashRemovalsHeld"'),
    case("stale", {"nsdash_stale": "1x60"}, 'alertname="NsdashStale"'),
    case("not scraped", {"up": "0x60"}, 'alertname="NsdashDown"'),
    case(
        "of two clusters, one is stale and one has gone",
        {'nsdash_stale{cluster="eu",namespace="nsdash"}': "1x60", 'nsdash_stale{cluster="us"}': "0x5 stale"},
        'alertname="NsdashStale",cluster="eu",namespace="nsdash"',
        'alertname="NsdashDown",cluster="us"',
    ),
    case(
        "a silence covers only its own cluster",
        {f'nsdash_stale{{cluster="{each}"}}': "1x60" for each in ("eu", "us")}
        | {'nsdash_silenced{cluster="eu"}': "1x60"},
        'alertname="NsdashStale",cluster="us"',
    ),
    case(
        "a silence of outages",
        FRESH | dict.fromkeys(("nsdash_fission_service_down", 'nsdash_silenced{reason="FissionUnavailable"}'), "1x60"),
    ),
    case("a dead receiver", FRESH | {"nsdash_receiver_failing": "1x60"}, 'alertname="NsdashNotificationsFailing"'),
]


def run_promtool(tmp_path, cases):
    promtool = shutil.which("promtool") or missing("promtool is not on PATH")
    (tmp_path / "rules.json").write_text(json.dumps(rendered_rules(tmp_path)))
    (tmp_path / "tests.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": cases}))
    for arguments in (["check", "rules", "rules.json"], ["test", "rules", "tests.json"]):
        done = subprocess.run([promtool, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_each_situation_fires_exactly_its_alerts(tmp_path):
    run_promtool(tmp_path, CASES)


def test_the_rule_is_the_plain_file_less_what_is_disabled(tmp_path):
    plain = yaml.safe_load((CHART / "alerts.yaml").read_text())["groups"][0]["rules"]
    rules = rendered_rules(tmp_path, "--set=prometheusRule.disabled={NsdashLeftPaused}")["groups"][0]["rules"]
    assert rules == [rule for rule in plain if rule["alert"] != "NsdashLeftPaused"] != plain


@pytest.mark.parametrize(("observing", "firing"), [(0, ['alertname="NsdashLeftPaused"']), (1, [])])
def test_only_a_pause_counts_as_left_paused(tmp_path, observing, firing):
    series = {"nsdash_stale": "0x200", "nsdash_paused": "1x200", "nsdash_observing": f"{observing}x200"}
    paused = case("for 13 hours", series, *firing) | {"interval": "4m"}
    paused["promql_expr_test"][0]["eval_time"] = "13h"
    run_promtool(tmp_path, [paused])


def test_severities_come_from_values_by_alert_or_by_their_usual_one(tmp_path):
    values = "--set=prometheusRule.severities.critical=page,prometheusRule.severities.NsdashTenantBroken=ticket"
    severities = {
        rule["alert"]: rule["labels"]["severity"] for rule in rendered_rules(tmp_path, values)["groups"][0]["rules"]
    }
    assert [severities[each] for each in ("NsdashTenantBroken", "NsdashDown", "NsdashRemovalsHeld")] == [
        "ticket",
        "page",
        "warning",
    ]
