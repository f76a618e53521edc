"""The chart's PrometheusRule, as helm renders it, under promtool."""

import json
import shutil
import subprocess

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


def broken(count, reason="PoolUnavailable", severity="error", pod="web-1"):
    labels = f'reason="{reason}",severity="{severity}",pod="{pod}"'
    series = {f'nsdash_finding{{tenant="t{number}",owner="search",{labels}}}': "1x60" for number in range(count)}
    return series | {f"nsdash_finding_tenants{{{labels}}}": f"{count}x60"}


def case(name, series, *firing):
    """Exactly these alerts fire after 20 minutes."""
    samples = [{"labels": "{" + labels + "}", "value": 1} for labels in firing]
    query = 'sum by (alertname, tenant, owner, reason, service) (ALERTS{alertstate="firing"})'
    return {
        "name": name,
        "interval": "30s",
        "input_series": [{"series": each, "values": values} for each, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": "20m", "exp_samples": samples}],
    }


def tenant(name, reason="PoolUnavailable"):
    return f'alertname="NsdashTenantBroken",tenant="{name}",owner="search",reason="{reason}"'


CASES = [
    case("a warning pages nobody", FRESH | broken(2, severity="warning")),
    case("two tenants, seen by two pods", FRESH | broken(2) | broken(2, pod="web-2"), tenant("t0"), tenant("t1")),
    case("a brief fault", FRESH | dict.fromkeys(broken(1), "_x38 1x4")),
    case(
        "a fault of the fleet fires once, and hides no other",
        FRESH | broken(50, "ClusterRoleMissing") | broken(1),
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
    case("a hold", FRESH | {"nsdash_held_removals": "11x60"}, 'alertname="NsdashRemovalsHeld"'),
    case("stale", {"nsdash_stale": "1x60"}, 'alertname="NsdashStale"'),
    case("not scraped", {"up": "0x60"}, 'alertname="NsdashDown"'),
    case("a dead receiver", FRESH | {"nsdash_receiver_failing": "1x60"}, 'alertname="NsdashNotificationsFailing"'),
]


def test_each_situation_fires_exactly_its_alerts(tmp_path):
    promtool = shutil.which("promtool") or missing("promtool is not on PATH")
    (tmp_path / "rules.json").write_text(json.dumps(rendered_rules(tmp_path)))
    (tmp_path / "tests.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": CASES}))
    for arguments in (["check", "rules", "rules.json"], ["test", "rules", "tests.json"]):
        done = subprocess.run([promtool, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_rule_is_the_plain_file_less_what_is_disabled(tmp_path):
    plain = yaml.safe_load((CHART / "alerts.yaml").read_text())["groups"][0]["rules"]
    rules = rendered_rules(tmp_path, "--set=prometheusRule.disabled={NsdashLeftPaused}")["groups"][0]["rules"]
    assert rules == [rule for rule in plain if rule["alert"] != "NsdashLeftPaused"] != plain
