"""Reads TenantStatuses and nsdash's Events from a test cluster."""

from tests.support.waiting import until

DEFINITION = "tenantstatuses.nsdash.io"
EMPTY = "apiVersion: nsdash.io/v1alpha1\nkind: TenantStatus\nmetadata: {name: nsdash}\n"


def conditions(status):
    return {each["type"]: each for each in status.get("conditions", ())}


def wait_status(cluster, namespace, timeout=45, **expected):
    """The status, once it has these fields and conditions, as in `phase="active", Ready="True"`."""

    def reached():
        found = cluster.get("TenantStatus", "nsdash", namespace)
        assert found, "There is none"
        status = found["status"]
        flat = status | {name: each["status"] for name, each in conditions(status).items()}
        assert status["observedGeneration"] > 0 and all(flat[key] == value for key, value in expected.items()), status
        return status

    return until(reached, timeout, f"the TenantStatus of {namespace}")


def wait_statuses(cluster, app):
    """Until each active tenant's TenantStatus says that it is ready, if the cluster has that kind."""

    def reached():
        items = cluster.request("GET", cluster.path("TenantStatus"))["items"]
        ready = {
            item["metadata"]["namespace"]: item["status"]["health"]
            for item in items
            if conditions(item["status"]).get("Ready", {}).get("status") == "True"
        }
        active = {row["name"]: row["health"] for row in app.get("/namespaces", phase="active", limit=1000)["items"]}
        assert ready == active, ready.items() ^ active.items()
        return True

    if cluster.get("CustomResourceDefinition", DEFINITION):
        until(reached, 120, "every TenantStatus", every=0.5)


def events(cluster, namespace):
    items = cluster.request("GET", cluster.path("Event", "", namespace))["items"]
    return [each for each in items if each["source"].get("component") == "nsdash"]
