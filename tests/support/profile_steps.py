"""What tests do with profiles on a running nsdash, and how they read the result."""

from tests.support.cluster import in_parallel
from tests.support.waiting import until


def add(cluster, app, *profiles):
    for each in profiles:
        cluster.create(each)
    names = {each["metadata"]["name"] for each in profiles}
    until(lambda: names <= {each["name"] for each in app.get("/profiles")["items"]})


def edit(cluster, changed):
    cluster.patch("TenantProfile", changed["metadata"]["name"], spec=changed["spec"])


def tenants(cluster, app, tier, count):
    names = [f"{tier}-{number}" for number in range(count)]
    in_parallel(lambda name: cluster.namespace(name, tier=tier), names)
    app.wait_count("active", count, q=f"{tier}-")
    return names


def pods_allowed(cluster, name):
    return (cluster.get("ResourceQuota", "tenant", name) or {"spec": {"hard": {}}})["spec"]["hard"].get("pods")


def said(app, name, reason):
    return [event["message"] for event in app.history(name) if event["reason"] == reason]


def faults(record):
    return {each["object"]: each for each in record["findings"] if each["component"] == "tenant.profiles"}


def wait_status(cluster, name, **counts):
    def reached():
        live = cluster.get("TenantProfile", name)
        status = live.get("status", {})
        assert status.get("observedGeneration") == live["metadata"]["generation"], status
        assert {key: status[key] for key in counts} == counts, status
        return status

    return until(reached)
