"""`check --kubeconfig`, the preflight and a scan of several clusters, as commands, on a real API server."""

import json
import socket

import pytest
import yaml

from controller.sandbox import fission
from tests.e2e.test_looking_ahead import reasons, run
from tests.support import kubeconfigs
from tests.support.cluster import Cluster, in_parallel
from tests.support.fission import apply, set_env, working_function
from tests.support.waiting import until

TENANTS = [f"team-{number:02}" for number in range(30)]


@pytest.fixture(scope="module")
def site(fission_source, tmp_path_factory):
    """Fission 1.22, which lists 30 tenants and has no rights in the last. It does not list `late`."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        fission.install_crds(cluster, fission_source.crds("1.22.0"))
        install = fission_source.install("1.22.0", "static")
        theirs = json.dumps([each for each in install if each["metadata"].get("namespace") == "team-listed"])
        in_parallel(cluster.namespace, ["late", *TENANTS])
        apply(cluster, install)
        in_parallel(lambda name: apply(cluster, json.loads(theirs.replace("team-listed", name))), TENANTS[:-1])
        set_env(cluster, f"FISSION_RESOURCE_NAMESPACES=default,{','.join(TENANTS)}")
        working_function(cluster, "late", path="/team-00")
        in_parallel(lambda name: working_function(cluster, name, path=f"/{name}"), TENANTS)
        yield cluster


def with_podspec(namespace, **podspec):
    function = fission.function(namespace, "own", "hello", "hello")
    return function | {"spec": function["spec"] | {"podspec": podspec}}


def test_scan_reviews_fissions_rights_in_every_namespace(site, tmp_path):
    found = reasons(run(tmp_path, "scan", "--kubeconfig", site.kubeconfig, "-o", "json"))
    assert {name for name, (_, causes) in found.items() if "AccessDenied" in causes} == {TENANTS[-1]}


def test_scan_finds_no_fault_in_the_packages_that_an_offboarding_leaves(site, tmp_path):
    for name, build in (("former", "succeeded"), ("waiting", "pending")):
        site.namespace(name, labelled=False)
        site.create(fission.package(name, "left", "gone", build))
    found = reasons(run(tmp_path, "scan", "--kubeconfig", site.kubeconfig, "-o", "json"))
    assert "former" not in found and "NotServed" in found["waiting"][1]


def test_the_preflight_lists_only_what_is_new_and_refuses_a_move_that_there_is_not(site, tmp_path):
    def scan(*arguments):
        return run(tmp_path, "scan", "--kubeconfig", site.kubeconfig, *arguments)

    site.create(fission.trigger("team-01", "broken-already", "/typo", "helo"))
    site.create(fission.trigger("team-02", "by-id", "/items/{item-id}", "hello"))
    privileged = {"name": "own", "securityContext": {"privileged": True}}
    site.create(with_podspec("team-03", containers=[privileged]))
    site.create(fission.package("late", "uploaded", "hello", url="http://storagesvc.fission/v1/archive?id=%2Fa"))
    upgraded = {"team-02": ("yes", ["InvalidRouteTemplate"]), "team-03": ("yes", ["InvalidObject"])}
    assert reasons(scan("--as-fission", "1.27", "-o", "json")) == upgraded
    moved = scan("--as-fission", "1.27", "--as-mode", "dynamic", "-o", "json")
    assert (moved.returncode, reasons(moved)) == (
        1,
        upgraded
        | {"late": ("yes", ["RouteConflict", "ArchiveAtRisk", "PodsNotReused"]), "team-00": ("yes", ["RouteConflict"])},
    )
    said = scan("--as-fission", "1.27", "-n", "team-03").stdout
    assert (
        "From Fission 1.22.0 in static mode to 1.27.0" in said
        and "First: Take out spec.podspec.containers[0].securityContext" in said
    )
    assert (scan("--as-fission", "1.22").returncode, reasons(scan("--as-fission", "1.22", "-o", "json"))) == (0, {})
    for arguments, words in ((["--as-mode", "dynamic"], "Add --as-fission"), (["--as-fission", "1.20"], "downgrade")):
        assert (done := scan(*arguments)).returncode == 2 and words in done.stderr


def test_a_cluster_that_cannot_be_reached_is_named_and_fails_the_run(site, tmp_path):
    config = yaml.safe_load(site.kubeconfig.read_text())
    [working] = config["contexts"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # It is ours, and does not listen.
        config["clusters"].append(
            {"name": "gone", "cluster": {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}}
        )
        config["contexts"] = [
            working | {"name": "east"},
            {"name": "west", "context": working["context"] | {"cluster": "gone"}},
        ]
        (tmp_path / "config").write_text(yaml.safe_dump(config))
        arguments = ["scan", "--kubeconfig", "config", "-n", "team-05", "--context", "east", "--context", "west"]
        done, text = run(tmp_path, *arguments, "-o", "json"), run(tmp_path, *arguments)
    rows = [(row["cluster"], row["name"], row["health"]) for row in json.loads(done.stdout)]
    assert (done.returncode, rows) == (3, [("east", "team-05", "ok"), ("west", "", "unknown")])
    assert text.returncode == 3 and "Not scanned: west" in text.stderr and "Cannot reach" in text.stdout


def test_check_needs_no_server_and_lets_a_dry_run_decide_where_it_may(site, tmp_path):
    def check(kubeconfig, *manifests):
        text = yaml.safe_dump_all(manifests)
        answer = json.loads(run(tmp_path, "check", "-", "--kubeconfig", kubeconfig, "-o", "json", stdin=text).stdout)
        findings = [(each["reason"], each["message"]) for each in answer["findings"]]
        return findings, {each["what"] for each in answer["unchecked"]}

    # nsdash's own rules do not look inside a podspec.
    typo = with_podspec("team-06", containers=[], nodeSelecter={})
    taking = fission.trigger("team-06", "hello", "/team-07", "hello", host="a.example")
    [(reason, message), (shadowing, _)], unchecked = check(site.kubeconfig, typo, taking)
    assert (reason, shadowing) == ("InvalidObject", "RouteShadowed") and "nodeSelecter" in message
    assert "Dry run" not in unchecked and site.get("Function", "own", "team-06") is None
    assert site.get("HTTPTrigger", "hello", "team-06")["spec"]["relativeurl"] == "/team-06"

    site.make(
        "ClusterRole", "reader", rules=[{"apiGroups": ["fission.io"], "resources": ["*"], "verbs": ["get", "list"]}]
    )
    site.make("ServiceAccount", "ci", "team-06")
    site.bind("ci", "team-06", "reader", "ci")
    until(lambda: site.allowed("team-06:ci", "list", "functions", "team-06", "fission.io"))
    server = {"server": site.server, "certificate-authority": str(site.certificate)}
    theirs = kubeconfigs.write(tmp_path / "config", server, {"token": site.account_token("ci", "team-06")})
    findings, unchecked = check(theirs, typo, fission.trigger("team-06", "t", "/t", "helo"))
    assert [reason for reason, _ in findings] == ["FunctionNotFound"] and {"Dry run", "Other namespaces"} <= unchecked
