"""The commands that `plan --offboard` gives finish the job as they stand, and `wait --for removed` tells when."""

import json

import pytest
import yaml

from controller.sandbox import fission
from tests.support.cluster import Cluster
from tests.support.fission import apply, set_env, working_function
from tests.support.manual import Terminal
from tests.support.product import Nsdash
from tests.support.waiting import until


@pytest.fixture(scope="module")
def site(fission_source, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        fission.install_crds(cluster, fission_source.crds("1.27.0"))
        apply(cluster, fission_source.install("1.27.0", "static"))
        cluster.kubectl("annotate", "-n", "fission", "deployment/executor", "meta.helm.sh/release-name=faas")
        yield cluster


@pytest.fixture(scope="module")
def app(site, tmp_path_factory):
    with Nsdash(tmp_path_factory.mktemp("nsdash"), site.kubeconfig, NSDASH_REMOVAL_GRACE=1) as product:
        yield product.start()


def run_steps(app, site, folder, name):
    """In a shell, where `helm` only notes its arguments and leaves Fission with no additional namespace."""
    terminal = Terminal(folder, site.kubeconfig, app.settings)
    terminal.provide(
        "helm", 'echo "$@" > helm.txt; kubectl set env -n fission deployment --all FISSION_RESOURCE_NAMESPACES=default'
    )
    for step in json.loads(app.run("plan", "--offboard", name, "-o", "json").stdout)["steps"]:
        done = terminal.run(step["command"])
        assert step["command"] and done.returncode == 0, (step, done.stdout, done.stderr)
    assert done.stdout == f"{name} is removed.\n"
    assert site.our_names(name) == set() and not site.get("FissionTenant", name)
    assert app.get("/routes", namespace=name, unrouted=True)["count"] == 0
    saved = yaml.safe_load((folder / f"{name}-fission.yaml").read_text())["items"]
    assert [each["kind"] for each in saved] == ["HTTPTrigger", "Function", "Environment"]


def onboard(app, site, name):
    site.namespace(name)
    working_function(site, name, path=f"/{name}")
    until(lambda: app.get("/routes", namespace=name, unrouted=True)["count"])


def test_in_static_mode(app, site, tmp_path):
    set_env(site, "FISSION_RESOURCE_NAMESPACES=default,shop")
    onboard(app, site, "shop")
    until(lambda: app.get("/namespaces/shop")["served"] == "yes")
    run_steps(app, site, tmp_path, "shop")
    assert (tmp_path / "helm.txt").read_text().startswith("upgrade faas fission-all ")
    assert yaml.safe_load((tmp_path / "namespaces.yaml").read_text()) == {"additionalFissionNamespaces": []}


@pytest.mark.parametrize("mode", ["dynamic", "cluster"])
def test_in_a_mode_with_fission_tenants(app, site, tmp_path, mode):
    set_env(site, f"FISSION_TENANCY_MODE={mode}")
    until(lambda: app.get("/summary")["fission"]["mode"] == mode)
    if mode == "cluster":  # As Fission's tenant controller would.
        site.make("FissionTenant", mode, spec={"namespace": mode})
    onboard(app, site, mode)
    until(lambda: site.get("FissionTenant", mode))
    run_steps(app, site, tmp_path, mode)


def test_waiting_for_a_removal_ends_only_for_a_tenant_that_is_removed(app, site):
    def wait(name, goals="removed"):
        return app.run("wait", name, "--for", goals, "--timeout", 0.1)

    site.namespace("again")
    until(lambda: app.get("/namespaces", q="again")["count"])
    still_there, misspelt = wait("again"), wait("agian")
    assert still_there.returncode == 1 and "nsdash plan --offboard again" in still_there.stdout
    assert misspelt.returncode == 1 and "no record of agian" in misspelt.stdout
    assert wait("again", "removed,healthy").returncode == 2

    site.destroy("again")
    app.wait("again", "removed")
    site.namespace("again", labelled=False)
    until(lambda: app.request("GET", "/namespaces/again").status_code == 404)
    assert wait("again").returncode == 0
    assert "again exists, and nsdash does not manage it" in app.run("status", "again").stderr
