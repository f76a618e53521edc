"""KEDA's connectors, Gateway API routes, MCP tools, tokens and warm pods. No KEDA or Gateway runs."""

import json
from contextlib import contextmanager

import pytest
import redis

from controller.sandbox import fission, programs
from controller.sandbox.processes import Process
from tests.conformance.lab.images import CONNECTOR
from tests.conformance.lab.network import GATEWAY
from tests.conformance.live.conftest import RELEASE
from tests.conformance.live.functions import create_environment, create_function, first_answer
from tests.support.product import session
from tests.support.services import SERVICES
from tests.support.waiting import until

NAME = "shop"
VALUES = {"additionalFissionNamespaces": [NAME]}


def working_tenant(site, app):
    site.kubectl("label", "namespace", NAME, "fission.io/managed=true")
    app.wait(NAME, served="yes")
    create_environment(site, NAME)
    return create_function(site, NAME, "poolmgr", "hello")


def install_crds(site, group, version, *kinds):
    definitions = [json.dumps(fission.schemaless_crd(kind)) for kind in kinds]
    definitions = [json.loads(each.replace("fission.io", group)) for each in definitions]
    for each in definitions:
        each["spec"]["versions"][0]["name"] = version
        each["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, a stand-in"}
    fission.install_crds(site, definitions)


def reasons(app):
    return [each["reason"] for each in app.get(f"/namespaces/{NAME}")["findings"]]


def links(app, path):
    return [each["name"] for each in json.loads(app.run("explain", path, "-o", "json").stdout)["checks"]]


@contextmanager
def broker(site):
    command = [programs.fetch(SERVICES) / "bin" / "valkey-server", "--bind", GATEWAY, "--protected-mode", "no"]
    process = Process([*command, "--save", ""], site.folder / "valkey.log")
    process.start()
    try:
        until(lambda: "Ready to accept" in (site.folder / "valkey.log").read_text())
        with redis.Redis(GATEWAY, decode_responses=True) as client:
            yield client
    finally:
        process.stop()


@pytest.mark.skipif(not (RELEASE.programs / CONNECTOR).exists(), reason=f"PROGRAMS has no {CONNECTOR}")
def test_a_stock_connector_is_refused_until_signatures_are_off(lab):
    with lab("static", VALUES, [NAME]) as (site, app), broker(site) as queues:
        install_crds(site, "keda.sh", "v1alpha1", "ScaledObject", "TriggerAuthentication")
        site.install(site.values | {"mqt_keda.enabled": True})
        text = working_tenant(site, app)
        queue = ["--mqtype", "redis", "--topic", "orders", "--resptopic", "done", "--errortopic", "failed"]
        queue += ["--metadata", f"address={GATEWAY}:6379", "--maxretries", "1"]
        site.fission("mqtrigger", "create", "--namespace", NAME, "--name", "orders", "--function", "hello", *queue)
        until(lambda: site.get("Deployment", "orders", NAME))
        site.kubectl("scale", "--namespace", NAME, "deployment/orders", "--replicas", "1")  # As KEDA would.

        def deliver():
            """The queue in which the connector puts the outcome of one message, and that outcome."""
            queues.rpush("orders", "an order")
            return until(lambda: queues.blpop(["done", "failed"], 1), 60)

        assert first_answer(site, f"/{NAME}/hello") == (200, text)
        outcome, error = deliver()
        assert outcome == "failed" and "401" in error
        until(lambda: reasons(app) == ["ConnectorRefused"])

        site.install(site.values | {"internalAuth.enabled": False})
        until(lambda: tuple(deliver()) == ("done", text), 120, every=0.5)
        until(lambda: not reasons(app))

        # The lab enforces no policy, so this shows only that the chart's is read as closing the port.
        site.install(site.values | {"networkPolicy.enabled": True})
        [finding] = until(lambda: app.get(f"/namespaces/{NAME}")["findings"])
        assert (finding["severity"], finding["reason"]) == ("warning", "ConnectorRefused")


def test_the_router_makes_an_httproute_exactly_when_nsdash_has_no_finding(lab):
    with lab("static", VALUES, [NAME]) as (site, app):
        install_crds(site, "gateway.networking.k8s.io", "v1", "HTTPRoute")
        working_tenant(site, app)
        route = {"provider": "gateway", "gateway": {"parentRefs": [{"name": "public"}]}}
        site.patch("HTTPTrigger", "hello", NAME, spec={"routeConfig": route})

        def http_routes():
            return site.request("GET", "/apis/gateway.networking.k8s.io/v1/httproutes")["items"]

        assert first_answer(site, f"/{NAME}/hello")[0] == 200
        until(lambda: reasons(app) == ["HTTPRouteNotFound"])
        assert not http_routes()

        site.install(site.values | {"gatewayAPI.enabled": True})
        until(http_routes)
        until(lambda: not reasons(app))
        assert "HTTPRoutes" in [each["what"] for each in app.get(f"/namespaces/{NAME}")["unchecked"]]

        def hosts():
            return [each["spec"].get("hostnames") for each in http_routes()]

        # A namesake in another namespace takes the HTTPRoute, and then deletes it.
        theirs = route | {"hostnames": ["other.example"]}
        site.create(fission.trigger("default", "hello", "/other", "none", routeConfig=theirs))
        until(lambda: hosts() == [["other.example"]] and reasons(app) == ["HTTPRouteNotFound"])
        assert "other.example" not in str(app.get(f"/namespaces/{NAME}")["findings"])
        site.delete("HTTPTrigger", "hello", "default")
        until(lambda: not hosts() and "has no HTTPRoute" in str(app.get(f"/namespaces/{NAME}")["findings"]))


def test_explain_has_a_link_for_the_token_exactly_where_the_router_asks_for_one(lab):
    with lab("static", VALUES | {"authentication.enabled": True, "internalAuth.enabled": False}, [NAME]) as (site, app):
        text = working_tenant(site, app)
        internal = f"http://router-internal.fission:8889/fission-function/{NAME}/hello"
        until(lambda: session().get(internal, timeout=30).text == text, 60, every=0.5)
        assert "authentication" not in links(app, internal)
        asked = {}
        for path in (f"/{NAME}/hello", "/no-such-route", "/", "/_version", "/router-healthz", "/readyz"):
            asked[path] = site.call(path)[0] == 401
            assert ("authentication" in links(app, path)) == asked[path], path
        assert sum(asked.values()) == 4


def test_a_warm_function_answers_with_no_executor_and_explain_blames_no_link(lab):
    with lab("static", VALUES, [NAME]) as (site, app):
        text = working_tenant(site, app)
        assert first_answer(site, f"/{NAME}/hello") == (200, text)
        create_function(site, NAME, "poolmgr", "cold")
        until(lambda: app.run("explain", f"/{NAME}/cold").returncode == 0)
        site.kubectl("scale", "--namespace", "fission", "deployment/executor", "--replicas", "0")
        until(lambda: "executor" not in str(site.fission_processes()))
        until(lambda: "fission" in links(app, f"/{NAME}/hello"))
        for name in ("hello", "cold"):
            answers = site.call(f"/{NAME}/{name}", timeout=6)[0] == 200
            assert answers == (name == "hello") == (app.run("explain", f"/{NAME}/{name}").returncode == 0)


def test_a_tool_has_a_finding_until_the_mcp_server_exposes_it(lab):
    with lab("static", VALUES, [NAME]) as (site, app):
        working_tenant(site, app)
        create_function(site, NAME, "poolmgr", "later")
        for name in ("hello", "later"):
            site.patch("Function", name, NAME, spec={"tool": {"description": name, "toolName": "greet"}})

        def faults():
            return [(each["reason"], each["object"]) for each in app.get(f"/namespaces/{NAME}")["findings"]]

        def exposed(name):
            conditions = site.get("Function", name, NAME).get("status", {}).get("conditions", ())
            return any((each["type"], each["status"]) == ("ToolExposed", "True") for each in conditions)

        until(lambda: reasons(app) == ["ToolNotExposed"] * 2)
        site.install(site.values | {"mcp.enabled": True, "mcp.allowInsecure": True})
        until(lambda: faults() == [("ToolNotExposed", "Function/later")] and exposed("hello") and not exposed("later"))
        site.patch("Function", "later", NAME, spec={"tool": {"toolName": "greet_later"}})
        until(lambda: exposed("later") and not faults())
        site.kubectl("scale", "--namespace", "fission", "deployment/mcp", "--replicas", "0")
        app.wait(NAME, health="error")
