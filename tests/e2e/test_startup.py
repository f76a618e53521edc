"""`nsdash up` starts, refuses and stops as an operator would hope."""

import re
import signal
import socket

import pytest
import yaml

from controller.sandbox.processes import free_port
from tests.support.cluster import PROVISIONED, Cluster
from tests.support.waiting import until


def refusal(done):
    assert done.returncode == 1, done
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "No kubeconfig at"),
        ("", "is empty"),
        ("token: secret: [", "not valid YAML"),
        (
            "{current-context: a, contexts: [{name: a, context: {cluster: b, user: u}}], "
            "clusters: [{name: b, cluster: {}}], users: [{name: u, token: secret}]}",
            "`token` outside its `user` key",
        ),
        ("just words", "not a kubeconfig"),
        ("apiVersion: v1", "no current context"),
        ("current-context: prod", "no context 'prod'"),
        (
            "{current-context: a, contexts: [{name: a, context: {cluster: b}}], clusters: [{name: b, cluster: {}}]}",
            "no http",
        ),
    ],
)
def test_a_missing_or_broken_kubeconfig_gets_one_line(nsdash, tmp_path, content, said):
    path = tmp_path / "config"
    if content is not None:
        path.write_text(content)
    line = refusal(nsdash.run("up", "--kubeconfig", path, "--port", nsdash.port))
    assert said in line and str(path) in line and "secret" not in line


def test_a_bad_setting_component_or_port_gets_one_line(nsdash):
    assert "NSDASH_REMOVAL_GRACE='soon'" in refusal(nsdash.run("up", NSDASH_REMOVAL_GRACE="soon"))
    assert "NSDASH_COMPONENTS" in refusal(nsdash.run("up", NSDASH_COMPONENTS="no.such.Thing"))
    with socket.create_server(("127.0.0.1", nsdash.port)):
        assert f"Port {nsdash.port}" in refusal(nsdash.run("up", "--port", nsdash.port))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_it_says_where_it_is_refuses_a_twin_and_stops_cleanly(nsdash, cluster, how):
    nsdash.start(NSDASH_ADMIN_PASSWORD="")
    assert cluster.server in nsdash.log() and nsdash.url in nsdash.log()
    nsdash.sign_in("admin", re.search(r"admin / (\S+)", nsdash.log())[1])
    assert "already running" in refusal(nsdash.run("up", "--port", free_port()))
    assert nsdash.stop(how) == [0]
    assert "Traceback" not in nsdash.log() and "WARNING" not in nsdash.log()


def test_a_token_is_printed_alone_and_stored_hashed(nsdash):
    secret = nsdash.run("token", "create", "ci", "--role", "viewer").stdout
    assert re.fullmatch(r"nsd_\S+\n", secret)
    nsdash.start().token = secret.strip()
    assert nsdash.get("/summary")["phases"]["failed"] == 0
    assert nsdash.request("POST", "/resync").status_code == 403
    assert not any(nsdash.token.encode() in path.read_bytes() for path in (nsdash.folder / "data").iterdir())


def test_rule_16_another_cluster_is_refused_and_objects_with_no_record_are_only_reported(nsdash, cluster, tmp_path):
    cluster.namespace("mine")
    cluster.namespace("stray", labelled=False)
    cluster.make("ServiceAccount", "fission-fetcher", "stray", {"app.kubernetes.io/managed-by": "nsdash"})
    nsdash.start().wait("mine")
    assert [(n["namespace"], n["reason"]) for n in nsdash.get("/summary")["notices"]] == [("stray", "StrayObjects")]
    nsdash.stop()
    with Cluster(tmp_path / "other") as other:
        assert "another cluster" in refusal(nsdash.run("up", "--kubeconfig", other.kubeconfig, "--port", nsdash.port))
        # It also refuses when it learns the truth only after it has started.
        other.apiserver.stop()
        nsdash.start(fresh=False, KUBECONFIG=other.kubeconfig)
        other.start_apiserver()
        assert nsdash.processes["up"].child.wait(60) == 1
        assert "another cluster" in nsdash.log() and not other.nsdash_writes()
    nsdash.restart(KUBECONFIG=cluster.kubeconfig).wait("mine")
    assert nsdash.phases("mine") == ["pending", "active"]
    assert (cluster.our_names("mine"), cluster.our_names("stray")) == (
        PROVISIONED,
        {"ServiceAccount/fission-fetcher"},
    )


def test_an_edited_or_deleted_cluster_role_is_repaired(nsdash, cluster):
    cluster.namespace("roles")
    nsdash.start().wait("roles")
    rules = cluster.get("ClusterRole", "nsdash-builder")["rules"]
    cluster.patch("ClusterRole", "nsdash-builder", rules=[])
    until(lambda: cluster.get("ClusterRole", "nsdash-builder")["rules"] == rules)
    cluster.delete("ClusterRole", "nsdash-builder")
    assert until(lambda: cluster.get("ClusterRole", "nsdash-builder"))["rules"] == rules


def test_without_the_right_to_create_roles_it_names_the_command_and_that_command_fixes_it(nsdash, cluster):
    for name in ("nsdash-fetcher", "nsdash-builder"):
        if cluster.get("ClusterRole", name):
            cluster.delete("ClusterRole", name)
    rules = [
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch", "bind"]},
        {
            "apiGroups": ["*"],
            "resources": ["serviceaccounts", "rolebindings", "localsubjectaccessreviews"],
            "verbs": ["create"],
        },
    ]
    cluster.make("ClusterRole", "modest", rules=rules)
    cluster.make("ServiceAccount", "modest", "default")
    cluster.bind("modest", "", "modest", "modest", "default")
    nsdash.start(KUBECONFIG=cluster.write_kubeconfig("modest", cluster.account_token("modest", "default")))
    cluster.namespace("needs-roles")
    assert "nsdash manifests --roles-only | kubectl apply" in nsdash.wait("needs-roles", "failed")["findings"][0]["fix"]

    manifests = nsdash.run("manifests", "--roles-only").stdout
    assert {document["kind"] for document in yaml.safe_load_all(manifests)} == {"ClusterRole"}
    cluster.kubectl("apply", "-f", "-", stdin=manifests)
    nsdash.wait("needs-roles")


def test_rule_15_with_the_cluster_down_the_dashboard_is_served_and_marked_stale(nsdash, cluster):
    cluster.namespace("outage")
    nsdash.start().wait("outage")
    cluster.apiserver.stop()
    until(lambda: nsdash.get("/summary")["controller"]["stale"])
    nsdash.stop()
    nsdash.start(fresh=False)
    controller = nsdash.get("/summary")["controller"]
    assert controller["stale"] and cluster.server in controller["reason"] and controller["watcher_contact_at"]
    assert nsdash.get("/namespaces/outage")["health"] == "unknown"
    assert "Stale." in nsdash.sign_in().get(f"{nsdash.url}/namespaces/").text

    cluster.start_apiserver()
    cluster.namespace("after-outage")
    nsdash.wait("after-outage")
    nsdash.wait_fresh()
