"""Rule 13 with profiles: a fleet that is in order costs the cluster nothing. `make bench` has the same for 1,000."""

from tests.support.chart import install_chart_account
from tests.support.cluster import in_parallel
from tests.support.profiles import binding, deny_all, limits, profile, quota
from tests.support.tenant_status import wait_statuses
from tests.support.waiting import until

COUNT = 60


def test_rule_13_a_converged_fleet_makes_no_write_or_review_also_across_a_restart(cluster, nsdash):
    account = install_chart_account(cluster, "bindableRoles={view}")
    cluster.create(profile("all", quota(), limits(), deny_all(), binding(group="${namespace}")))
    nsdash.start(KUBECONFIG=account, NSDASH_RECONCILE_INTERVAL=1)
    in_parallel(cluster.namespace, [f"t{number}" for number in range(COUNT)])
    until(lambda: cluster.get("TenantProfile", "all").get("status", {}).get("inOrder") == COUNT, 120)

    def settle():
        wait_statuses(cluster, nsdash)
        for _ in range(2):
            nsdash.wait_ticks()
            until(lambda: nsdash.get("/namespaces", behind=True)["count"] == 0)
        return cluster.nsdash_writes(), nsdash.get("/events")["count"]

    before = settle()
    nsdash.restart()
    assert settle() == before
    assert nsdash.get("/plan")["items"] == []

    # As a write leaves it whose answer was lost, or that a leader sent before it was frozen.
    cluster.set_status("TenantProfile", "all", matched=1)
    until(lambda: cluster.get("TenantProfile", "all")["status"]["matched"] == COUNT)
