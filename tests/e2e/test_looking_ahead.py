"""`scan`, `check`, `plan --offboard` and `fission-values`, as commands, on a real API server."""

import json
import subprocess

import pytest
import yaml

from controller.kube.errors import ApiError
from controller.kube.paths import collection_of
from controller.sandbox import fission
from controller.specs import prediction
from controller.specs.spec import Spec, strip_manifest
from tests.support import kubeconfigs
from tests.support.cluster import Cluster
from tests.support.fission import apply, moved, set_env, working_function
from tests.support.product import COMMAND, Nsdash, environment
from tests.support.waiting import until

pytestmark = pytest.mark.also_real


@pytest.fixture(scope="module")
def site(fission_source, tmp_path_factory):
    """Static Fission that serves `shop` and `team-listed`, and not `123`. Nothing has nsdash's label."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        fission.install_crds(cluster, fission_source.crds("1.27.0"))
        install = fission_source.install("1.27.0", "static")
        theirs = [each for each in install if each["metadata"].get("namespace") == "team-listed"]
        for name in ("shop", "123"):
            cluster.namespace(name, labelled=False)
        apply(cluster, [*install, *json.loads(json.dumps(theirs).replace("team-listed", "shop"))])
        set_env(cluster, "FISSION_RESOURCE_NAMESPACES=default,team-listed,shop")
        for name in ("shop", "team-listed", "123"):
            working_function(cluster, name, path="/123" if name == "123" else "/cart")
        cluster.create(fission.trigger("shop", "typo", "/typo", "helo"))
        yield cluster


def run(folder, *arguments, stdin=None, **variables):
    variables = environment(NSDASH_DATA_DIR=folder / "data", **variables)
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=variables, cwd=folder, input=stdin, capture_output=True, text=True, timeout=120)


def reasons(done):
    return {
        row["name"]: (row["served"], [each["reason"] for each in row["findings"]]) for row in json.loads(done.stdout)
    }


def test_scan_needs_only_a_kubeconfig_and_writes_nothing(site, tmp_path):
    done = run(tmp_path, "scan", "--kubeconfig", site.kubeconfig, "-o", "json")
    assert (done.returncode, reasons(done)) == (
        1,
        {
            "123": ("no", ["NotServed"]),
            "shop": ("yes", ["FunctionNotFound"]),
            "team-listed": ("yes", ["RouteConflict"]),
        },
    )
    assert all(path.endswith("accessreviews") for _, path in site.nsdash_writes())
    assert list(tmp_path.iterdir()) == []
    said = run(tmp_path, "scan", "-n", "shop", KUBECONFIG=site.kubeconfig).stdout
    assert "Fission 1.27.0, in static mode" in said and "kubectl edit -n shop httptrigger/typo" in said
    assert "team-listed" not in said


def test_with_the_rights_to_one_namespace_scan_judges_that_and_says_what_it_could_not(site, tmp_path):
    rules = [{"apiGroups": ["fission.io"], "resources": ["*"], "verbs": ["list"]}]
    site.make("ClusterRole", "developer", rules=rules)
    site.make("ServiceAccount", "ana", "team-listed")
    site.bind("ana", "team-listed", "developer", "ana")
    server = {"server": site.server, "certificate-authority": str(site.certificate)}
    theirs = kubeconfigs.write(tmp_path / "config", server, {"token": site.account_token("ana", "team-listed")})
    refused = run(tmp_path, "scan", KUBECONFIG=theirs)
    assert refused.returncode == 3 and "may not list Functions cluster-wide or in default" in refused.stderr
    theirs.write_text(theirs.read_text().replace("user: u", "user: u\n    namespace: team-listed"))
    done = run(tmp_path, "scan", "-o", "json", KUBECONFIG=theirs)
    assert (done.returncode, reasons(done)) == (0, {"team-listed": ("unknown", [])})
    [row] = json.loads(done.stdout)
    assert row["health"] == "unknown"
    assert [each["what"] for each in row["unchecked"]] == ["Fission", "Traffic", "Other namespaces", "Objects"]

    site.bind("ana", "", "developer", "ana", "team-listed")
    site.make("ClusterRole", "pods", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}])
    site.bind("pods", "team-listed", "pods", "ana")
    until(lambda: site.allowed("team-listed:ana", "list", "pods", "team-listed"))
    assert "FunctionNotFound" in reasons(run(tmp_path, "scan", "-o", "json", KUBECONFIG=theirs))["shop"][1]


def test_check_refuses_an_application_exactly_if_the_api_server_does(site, fission_source):
    for name in fission_source.applications_1_22:
        for manifest in fission_source.application(name):
            manifest["metadata"]["namespace"] = "default"
            findings = prediction.offline(
                prediction.Change([Spec(strip_manifest(manifest), "", 1)], "default"), "1.27.0", 0
            ).findings
            foretold = any(each.finding.reason == "InvalidObject" for each in findings)
            try:
                site.request("POST", f"{collection_of(manifest)}?dryRun=All", manifest)
                assert not foretold, findings
            except ApiError as error:
                assert foretold, error


def test_from_a_check_in_ci_to_an_offboarding(site, fission_source, tmp_path):
    for name in ("shop", "123"):
        site.label(name)
    with Nsdash(tmp_path, site.kubeconfig) as app:
        app.start().wait("shop")
        until(lambda: "FaultsFound" in str(app.get("/notices")))
        token = app.run("token", "create", "ci", "--namespace", "shop").stdout.strip()

        def check(*arguments, stdin=None):
            return run(tmp_path, "check", *arguments, "-n", "shop", stdin=stdin, NSDASH_URL=app.url, NSDASH_TOKEN=token)

        application = [moved(each, "shop") for each in fission_source.application(fission_source.applications_1_27[0])]
        assert json.loads(check("-", "-o", "json", stdin=yaml.safe_dump_all(application)).stdout)["findings"] == []
        takeover = fission.trigger("shop", "new", "/cart", "hello", host="shop.example")
        nightly = fission.time_trigger("shop", "nightly", "50%\n::error::", "hello")
        (tmp_path / "a,b.json").write_text(f"{json.dumps(takeover)}\n{json.dumps(nightly)}")
        done = check("a,b.json", "-o", "github")
        assert done.returncode == 1 and "team-listed" not in done.stdout
        assert [line.split("::")[1] for line in done.stdout.splitlines()[:-1]] == [
            "warning file=a%2Cb.json,line=1,title=RouteShadowed",
            "error file=a%2Cb.json,line=2,title=InvalidCron",
        ]

        assert yaml.safe_load(app.run("fission-values").stdout) == {
            "additionalFissionNamespaces": ["123", "shop", "team-listed"]
        }
        assert app.run("fission-values", "--check").returncode == 1
        set_env(site, "FISSION_RESOURCE_NAMESPACES=default,team-listed,shop,123")
        until(lambda: not app.get("/fission-values")["missing"])
        assert app.run("fission-values", "--check").returncode == 0

        foretold = json.loads(app.run("plan", "--offboard", "shop", "-o", "json").stdout)
        going, heir = site.our_names("shop"), foretold["routes"][0]["heirs"][0]["namespace"]
        assert {each["object"] for each in foretold["changes"] if each["action"] == "delete"} == going
        assert foretold["keeps_running"] == ["Deployment/pool-hello (1 pod)"]
        site.unlabel("shop")
        app.wait("shop", "leaving")
        assert f"go to {heir}/hello" in app.run("release", "shop").stderr
        app.wait("shop", "removed")
        set_env(site, "FISSION_RESOURCE_NAMESPACES=default,team-listed,123")
        until(lambda: app.get("/explain", path="/cart")["route"]["namespace"] == heir)
        assert site.our_names("shop") == set()
