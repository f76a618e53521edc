"""Label, unlabel and delete, on the real API server through the real worker."""

import signal
from concurrent.futures import ThreadPoolExecutor

from tests.support.cluster import PROVISIONED, in_parallel
from tests.support.tenant_status import wait_statuses
from tests.support.waiting import until


def shape(app, site, name):
    """Everything about a namespace that should not depend on its name or on when it came."""
    record = app.wait(name)
    objects = [
        (
            item["kind"],
            item["metadata"]["name"],
            item["metadata"]["labels"],
            item.get("roleRef"),
            item.get("subjects"),
        )
        for item in site.ours(name)
    ]
    judged = [record[field] for field in ("phase", "health", "served", "components")]
    judged += [finding | {"since": None} for finding in record["findings"]]
    return repr((objects, judged, app.phases(name))).replace(name, "NAME")


def test_a_label_gives_working_accounts_and_its_removal_takes_them_away(app, site):
    site.kubectl("create", "namespace", "team-a")
    site.kubectl("label", "namespace", "team-a", "fission.io/managed=true")
    app.wait("team-a")
    assert site.our_names("team-a") == PROVISIONED
    assert site.allowed("team-a:fission-fetcher", "get", "secrets", "team-a")
    assert site.allowed("team-a:fission-builder", "get", "packages", "team-a", "fission.io")
    assert not site.allowed("team-a:fission-fetcher", "get", "secrets", "default")

    site.kubectl("label", "namespace", "team-a", "fission.io/managed-")
    record = app.wait("team-a", "removed")
    assert site.our_names("team-a") == set()
    assert (record["components"], record["findings"]) == ([], [])
    assert app.phases("team-a") == ["pending", "active", "leaving", "removing", "removed"]


def test_rule_08_re_adding_works_and_a_reused_name_inherits_nothing(app, site):
    first = site.namespace("again")
    site.namespace("deleted")
    app.wait("again")
    site.unlabel("again")
    app.wait("again", "removed")
    site.label("again")
    app.wait("again", uid=first)
    assert site.our_names("again") == PROVISIONED

    site.destroy("again", "deleted")
    app.wait("deleted", "removed")
    assert app.phases("deleted") == ["pending", "active", "terminating", "removed"]
    app.wait("again", uid=site.namespace("again"))
    assert app.phases("again") == ["pending", "active"]
    assert site.our_names("again") == PROVISIONED


def test_rule_01_and_11_whatever_happens_while_stopped_ends_as_it_would_have(app, site):
    for name in ("off-unlabel", "off-relabel", "off-delete", "off-recreate"):
        site.namespace(name)
        app.wait(name)
    site.unlabel("off-relabel")
    app.wait("off-relabel", "removed")
    app.stop()

    site.namespace("early")
    site.unlabel("off-unlabel")
    site.label("off-relabel")
    site.destroy("off-delete", "off-recreate")
    recreated = site.namespace("off-recreate")
    app.start()

    site.namespace("late")
    assert shape(app, site, "early") == shape(app, site, "late") == shape(app, site, "off-recreate")
    assert app.wait("off-recreate")["uid"] == recreated
    app.wait("off-unlabel", "removed")
    app.wait("off-delete", "removed")
    app.wait("off-relabel")
    assert (site.our_names("off-unlabel"), site.our_names("off-relabel")) == (set(), PROVISIONED)


def test_rule_07_removal_is_complete_and_later_events_cause_nothing(app, site):
    site.namespace("quiet")
    app.wait("quiet")
    site.unlabel("quiet")
    removed, history = app.wait("quiet", "removed"), app.history("quiet")
    site.make("ServiceAccount", "fission-fetcher", "quiet")
    site.label("quiet", "x", "other")
    app.wait_ticks()
    assert (app.get("/namespaces/quiet"), app.history("quiet")) == (removed, history)
    assert app.request("POST", "/namespaces/never-seen/resync").status_code == 404
    assert app.post("/resync", names=[])["count"] == 0


def test_an_object_from_a_late_worker_reopens_removal(app, site):
    site.namespace("late-worker")
    app.wait("late-worker")
    site.unlabel("late-worker")
    app.wait("late-worker", "removed")
    site.make("ServiceAccount", "fission-fetcher", "late-worker", {"app.kubernetes.io/managed-by": "nsdash"})
    until(lambda: app.phases("late-worker")[-3:] == ["removed", "removing", "removed"])
    assert site.our_names("late-worker") == set()


def test_rule_17_system_namespaces_are_never_onboarded_by_label(app, site):
    site.namespace("fission")
    site.label("kube-public")

    def protected():
        return {n["namespace"] for n in app.get("/summary")["notices"] if n["reason"] == "ProtectedNamespace"}

    until(lambda: protected() == {"fission", "kube-public"})
    assert site.our_names("fission") == site.our_names("kube-public") == set()
    assert app.request("GET", "/namespaces/fission").status_code == 404


def test_kill_9_in_mid_burst_converges(app, site):
    names = [f"burst-{number}" for number in range(200)]
    in_parallel(lambda name: site.namespace(name, labelled=False), names)
    with ThreadPoolExecutor() as pool:
        pool.submit(in_parallel, site.label, names)
        until(lambda: all(app.get("/namespaces", q="burst-", phase=p)["count"] for p in ("active", "pending")))
        app.stop(signal.SIGKILL)
    app.start().wait_count("active", 200, q="burst-")
    assert sum(item["metadata"]["namespace"] in names for item in site.ours()) == 800
    assert all(app.phases(name) == ["pending", "active"] for name in names)


def test_rule_13_a_converged_fleet_causes_no_writes_reviews_or_history_even_across_a_restart(app, site):
    site.namespace("still")
    app.wait("still")
    wait_statuses(site, app)
    app.wait_ticks()
    writes, history = site.nsdash_writes(), app.history("still")
    app.restart()
    site.label("still", "x", "unrelated")
    app.wait_ticks()
    app.wait("still")
    assert (site.nsdash_writes(), app.history("still")) == (writes, history)

    generation = app.post("/namespaces/still/resync")["generation"]
    app.wait("still", observed_generation=generation)
    reviews = [("create", "/apis/authorization.k8s.io/v1/namespaces/still/localsubjectaccessreviews")] * 8
    until(lambda: site.nsdash_writes()[len(writes) :] == reviews)
    assert app.phases("still") == ["pending", "active"]
