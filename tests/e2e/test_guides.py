"""The guides and the page on profiles, with their commands as they are printed."""

import json
import re
import shlex

import pytest
import yaml

from controller.sandbox import fission
from tests.support.cluster import Cluster
from tests.support.fission import apply, set_env, working_function
from tests.support.manual import Terminal
from tests.support.product import Nsdash
from tests.support.waiting import until


class StockFission:
    """The stand-in for Fission's chart. `upgrade` does to it what a `helm upgrade` command would."""

    def __init__(self, cluster, source, folder):
        self.cluster, self.source, self.folder = cluster, source, folder
        self.listed = ["shop"]
        cluster.namespace("shop", labelled=False)
        fission.install_crds(cluster, source.crds("1.22.0"))
        self.install("1.22.0", "static")

    def install(self, version, mode):
        objects = self.source.install(version, mode)
        rights = json.dumps([each for each in objects if each["metadata"].get("namespace") == "team-listed"])
        apply(self.cluster, objects)
        for name in self.listed:
            apply(self.cluster, json.loads(rights.replace("team-listed", name)))
        set_env(self.cluster, f"FISSION_RESOURCE_NAMESPACES=default,{','.join(self.listed)}")
        for each in self.cluster.request("GET", self.cluster.path("Deployment", namespace="fission"))["items"]:
            running = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas", "updatedReplicas"), 1)
            name, generation = each["metadata"]["name"], each["metadata"]["generation"]
            self.cluster.set_status("Deployment", name, "fission", observedGeneration=generation, **running)

    def upgrade(self, command):
        if "--values namespaces.yaml" in command:
            self.listed = yaml.safe_load((self.folder / "namespaces.yaml").read_text())["additionalFissionNamespaces"]
        version = re.search(r"--version (\S+)", command)[1]
        self.cluster.kubectl("wait", "crd", "--all", "--for=condition=Established")
        self.install(version, "dynamic" if "tenancy.mode=dynamic" in command else "static")
        if "tenancy.mode=dynamic" in command:
            ready = {"type": "Ready", "status": "True", "reason": "Onboarded", "message": ""}
            for name in self.listed:
                until(lambda name=name: self.cluster.get("FissionTenant", name))
                conditions = [ready | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]
                self.cluster.set_status("FissionTenant", name, conditions=conditions)


def test_from_a_first_look_to_an_upgrade_of_fission(fission_source, tmp_path):
    with Cluster(tmp_path / "cluster") as cluster, Nsdash(tmp_path / "nsdash", cluster.kubeconfig) as nsdash:
        terminal = Terminal(tmp_path / "terminal", cluster.kubeconfig, nsdash.settings)
        stock = StockFission(cluster, fission_source, terminal.folder)
        cluster.make("ServiceAccount", "fission-fetcher", "shop")
        cluster.bind("fission-fetcher", "shop", "cluster-admin", "fission-fetcher")
        working_function(cluster, "shop", "cart", "/cart")
        cluster.create(fission.trigger("shop", "basket", "/basket", "crat"))
        cluster.create(fission.trigger("shop", "item", "/items/{item-id}", "cart"))

        def up(command):
            nsdash.stop()
            arguments = [*shlex.split(command)[1:], "--port", nsdash.port]
            nsdash.spawn("up", *arguments, ready=lambda: nsdash.http.get(f"{nsdash.url}/readyz").ok)

        instead = {"nsdash up": up, "helm upgrade fission": stock.upgrade}
        terminal.follow("docs/guides/try-read-only.md", instead)
        assert [path for _, path in cluster.nsdash_writes() if "accessreviews" not in path] == []

        terminal.follow("docs/guides/adopt-tenants.md", instead)
        assert stock.listed == ["billing", "shop"]
        assert "RoleBinding/nsdash-fetcher" in cluster.our_names("shop")
        assert "ServiceAccount/fission-fetcher" not in cluster.our_names("shop")
        assert terminal.run("nsdash status --health warning").stdout.startswith("No tenant matches.\n2 active\n")

        cluster.set_status("Deployment", "router", "fission", replicas=2)
        wait = "nsdash wait billing --for served --timeout 1"
        until(lambda: "Fission's router is restarting." in terminal.run(wait).stdout)

        (crds := terminal.folder / "fission/crds/v1").mkdir(parents=True)
        (crds / "all.yaml").write_text(yaml.safe_dump_all(json.loads(json.dumps(fission_source.crds("1.27.0")))))
        (crds / "kustomization.yaml").write_text("resources: [all.yaml]")
        terminal.follow("docs/guides/upgrade-fission.md", instead)
        assert json.loads(terminal.run("nsdash status -o json").stdout)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with Nsdash(folder, "/nonexistent", NSDASH_REMOVAL_GRACE=1) as demo:
        demo.spawn("demo", "demo", "--port", demo.port, ready=lambda: "Ctrl-C stops" in demo.log())
        yield Terminal(folder / "terminal", re.search(r"Kubeconfig: (.*)", demo.log())[1], demo.settings)


def test_the_tour_in_the_readme(demo):
    demo.follow("README.md", only=["console"])


@pytest.mark.parametrize("guide", ["onboard-with-gitops", "answer-a-page", "offboard-a-team"])
def test_a_guide_for_the_demo(demo, guide):
    demo.follow(f"docs/guides/{guide}.md")


def test_the_page_on_profiles_leads_from_nothing_to_a_working_one(cluster, nsdash, tmp_path):
    nsdash.start()
    Terminal(tmp_path / "terminal", cluster.kubeconfig, nsdash.settings).follow("docs/reference/profiles.md")

    assert cluster.get("ResourceQuota", "tenant", "team-a")["spec"]["hard"]["pods"] == "30"
    assert cluster.get("RoleBinding", "developers", "team-a")["subjects"][0]["name"] == "sales"
    until(
        lambda: [each["name"] for each in nsdash.wait("team-a")["profiles"]] == ["developers", "guard-rails", "small"]
    )
