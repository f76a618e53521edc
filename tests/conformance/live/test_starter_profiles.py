"""Fission under the quota and limits of the starter set's smaller tier. The lab enforces no network policy."""

import subprocess

import yaml

from tests.conformance.lab.site import STORAGESVC
from tests.conformance.live.functions import KINDS, build_outcome, create_environment, create_function, first_answer
from tests.support.chart import install_chart_account
from tests.support.waiting import until

NAME = "limited"


def onboard(site, app):
    install_chart_account(site, "checkSecrets=true", "starterProfiles=true")
    until(lambda: app.get("/profiles")["count"] == 4)
    site.kubectl("label", "namespace", NAME, "tier=small", "team=sales", "fission.io/managed=true")
    assert [each["state"] for each in app.wait(NAME, served="yes")["profiles"]] == ["in order"] * 3


def test_every_kind_of_function_builds_and_answers_under_the_small_tier(lab, mode):
    listed = [NAME] if mode == "static" else []
    values = {"additionalFissionNamespaces": listed, "storagesvc.archivePruner.enabled": False}
    with lab(mode, values, [NAME]) as (site, app):
        onboard(site, app)
        create_environment(site, NAME, poolsize=3)
        texts = {kind: create_function(site, NAME, kind) for kind in KINDS}
        assert build_outcome(site, NAME, "source") == "succeeded"
        for kind, text in texts.items():
            assert first_answer(site, f"/{NAME}/{kind}") == (200, text)

        pods = site.request("GET", site.path("Pod", "", NAME))["items"]
        assert len(pods) >= len(KINDS) and all(
            container["resources"]["limits"].keys() == {"cpu", "memory"}
            for pod in pods
            for container in pod["spec"]["containers"]
        )
        app.wait(NAME, health="ok")
        until(lambda: [each["share"] > 0 for each in app.get(f"/namespaces/{NAME}")["quotas"]] == [True] * 3)

        # The quota is really enforced, and nsdash says so when it bites.
        flags = ["--minscale", "40", "--maxscale", "40", "--mincpu", "1900", "--maxcpu", "2000"]
        create_function(site, NAME, "newdeploy", "greedy", *flags)
        until(lambda: "exceeded quota" in str(app.get(f"/namespaces/{NAME}")["findings"]), 60)


def test_a_developers_day_with_fissions_command_line(lab):
    """What is forbidden here is what docs/reference/profiles.md says that the role cannot do."""
    with lab("static", {"additionalFissionNamespaces": [NAME]}, [NAME]) as (site, app):
        onboard(site, app)
        config, kubeconfig = yaml.safe_load(site.kubeconfig.read_text()), site.folder / "developer"
        config["users"][0]["user"] |= {"as": "developer", "as-groups": ["sales"]}
        kubeconfig.write_text(yaml.safe_dump(config))
        variables = {"HOME": site.folder, "USER": "lab", "KUBECONFIG": kubeconfig, "FISSION_STORAGESVC_URL": STORAGESVC}
        (site.folder / "code").write_text("hello")
        (site.folder / "large").write_text("x" * 300_000)

        def run(line):
            command = [site.release.programs / "fission", *line.split(), "--namespace", NAME]
            return subprocess.run(command, env=variables, cwd=site.folder, capture_output=True, text=True, timeout=60)

        def succeeds(*lines):
            for line in lines:
                done = run(line)
                assert done.returncode == 0, (line, done.stderr)

        succeeds("env create --name text --image lab/runtime --builder lab/builder --buildcmd /build --version 3")
        # Only a request, and more than the usual default limit.
        site.patch("Environment", "text", NAME, spec={"poolsize": 1, "resources": {"requests": {"memory": "1Gi"}}})
        succeeds("function create --name hello --env text --code code --url /hello --method GET")
        assert first_answer(site, "/hello") == (200, "hello")
        # The patch above replaces the pool, and may take the function's first pod with it.
        until(lambda: site.call("/hello")[0] == 200 and run("function log --name hello").returncode == 0, every=1)
        succeeds("function list", "function update --name hello --code code")

        succeeds("function create --name built --env text --src code --buildcmd /bin/false")
        assert build_outcome(site, NAME, "built") == "failed"
        package = site.get("Function", "built", NAME)["spec"]["package"]["packageref"]["name"]
        succeeds(f"package info --name {package}", f"package rebuild --name {package}")
        assert build_outcome(site, NAME, "built") == "failed"
        succeeds(f"package update --name {package} --src code --buildcmd /build")
        until(lambda: build_outcome(site, NAME, "built") == "succeeded")

        succeeds("timetrigger create --name daily --function hello --cron @daily", "httptrigger list")
        succeeds("spec init", "env create --name other --image lab/runtime --spec")
        if site.release.has_tenancy:
            for line in (
                "httptrigger create --name more --function hello --url /more",
                "spec apply",
                "function test --name hello",
                "function pods --name hello",
                "function create --name secretive --env text --code code --secret key",
                "package create --name large --env text --deploy large",
            ):
                assert "forbidden" in run(line).stderr, line
        for resource in (
            ("functionversions", "functionaliases", "workflows", "workflowruns") if site.release.name == "main" else ()
        ):
            allowed = site.kubectl(
                "auth", "can-i", "create", f"{resource}.fission.io", "-n", NAME, "--as=developer", "--as-group=sales"
            )
            assert allowed.strip() == "yes"
        succeeds("function delete --name hello", "package delete --orphan")
