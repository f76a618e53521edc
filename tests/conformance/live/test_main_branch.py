"""What changes on the day of an upgrade to Fission's main branch, with no new feature in use."""

import json

from tests.conformance.live.functions import create_environment, create_function, first_answer
from tests.support.waiting import until

NAME = "shop"


def working_tenant(site, app):
    site.namespace(NAME)
    app.wait(NAME, served="yes")
    create_environment(site, NAME)
    return create_function(site, NAME, "poolmgr", "hello")


def test_a_slow_roll_of_the_executor_turns_no_tenant_red_and_a_warm_function_answers(lab):
    with lab("dynamic", {}) as (site, app):
        text = working_tenant(site, app)
        assert first_answer(site, f"/{NAME}/hello") == (200, text)
        unchecked = {each["what"]: each["message"] for each in app.get(f"/namespaces/{NAME}")["unchecked"]}
        assert "workflowruns.fission.io" in unchecked["Unknown kinds"]
        assert "a later build" in unchecked["Fission's version"]

        slow = {"name": "slow", "image": "lab/silent", "command": ["/bin/sleep", "45"]}
        site.patch("Deployment", "executor", "fission", spec={"template": {"spec": {"initContainers": [slow]}}})

        def executor():
            return next(each["state"] for each in app.get("/summary")["fission_services"] if each["name"] == "executor")

        def is_back():
            seen.add((site.call(f"/{NAME}/hello", timeout=6)[0], app.get(f"/namespaces/{NAME}")["health"]))
            return executor() == "up"

        seen = set()
        until(lambda: executor() == "restarting")
        until(is_back, 120, every=1)
        assert seen == {(200, "ok")}


def test_with_another_dns_domain_requests_fail_the_tenant_is_red_and_doctor_says_why(lab):
    def dns():
        return next(
            each for each in json.loads(app.run("doctor", "-o", "json").stdout)["items"] if each["name"] == "dns"
        )

    with lab("dynamic", {"clusterDomain": "elsewhere.example"}) as (site, app):
        text = working_tenant(site, app)

        def is_red():
            assert site.call(f"/{NAME}/hello", timeout=3)[0] != 200
            return app.get(f"/namespaces/{NAME}")["health"] == "error"

        until(is_red, 120, every=1)
        assert "clusterDomain" in dns()["fix"]

        site.install(site.values | {"clusterDomain": "cluster.local"})
        until(lambda: site.call(f"/{NAME}/hello") == (200, text), 60, every=1)
        assert not dns()["fix"]
