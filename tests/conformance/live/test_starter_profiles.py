"""Fission under the quota and limits of the starter set's smaller tier. The lab enforces no network policy."""

from tests.conformance.live.functions import KINDS, build_outcome, create_environment, create_function, first_answer
from tests.support.chart import install_chart_account
from tests.support.waiting import until

NAME = "limited"


def test_every_kind_of_function_builds_and_answers_under_the_small_tier(lab, mode):
    listed = [NAME] if mode == "static" else []
    values = {"additionalFissionNamespaces": listed, "storagesvc.archivePruner.enabled": False}
    with lab(mode, values, [NAME]) as (site, app):
        install_chart_account(site, "checkSecrets=true", "starterProfiles=true")
        until(lambda: app.get("/profiles")["count"] == 4)
        site.kubectl("label", "namespace", NAME, "tier=small", "team=sales", "fission.io/managed=true")
        assert [each["state"] for each in app.wait(NAME, served="yes")["profiles"]] == ["in order"] * 3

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
        until(lambda: [each["share"] > 0 for each in app.get(f"/namespaces/{NAME}")["quotas"]] == [True] * 5)

        # The quota is really enforced, and nsdash says so when it bites.
        flags = ["--minscale", "40", "--maxscale", "40", "--mincpu", "1900", "--maxcpu", "2000"]
        create_function(site, NAME, "newdeploy", "greedy", *flags)
        until(lambda: "exceeded quota" in str(app.get(f"/namespaces/{NAME}")["findings"]), 60)
