"""KEDA's connectors, Gateway API routes, MCP tools, tokens and warm pods. No KEDA, broker or Gateway runs."""

import json

from controller.sandbox import fission
from tests.conformance.live.functions import create_environment, create_function, first_answer
from tests.support.product import session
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


def test_a_stock_connector_is_refused_until_signatures_are_off(lab):
    with lab("static", VALUES, [NAME]) as (site, app):
        install_crds(site, "keda.sh", "v1alpha1", "ScaledObject", "TriggerAuthentication")
        site.install(site.values | {"mqt_keda.enabled": True})
        text = working_tenant(site, app)
        queue = ["--mqtype", "kafka", "--topic", "orders", "--resptopic", "done", "--errortopic", "failed"]
        site.fission("mqtrigger", "create", "--namespace", NAME, "--name", "orders", "--function", "hello", *queue)
        [container] = until(lambda: site.get("Deployment", "orders", NAME))["spec"]["template"]["spec"]["containers"]
        [endpoint] = [each["value"] for each in container["env"] if each["name"] == "HTTP_ENDPOINT"]

        def deliver():
            """What the connector does with a message."""
            return session().post(endpoint, data="an order", timeout=30)

        assert first_answer(site, f"/{NAME}/hello") == (200, text)
        assert deliver().status_code == 401
        until(lambda: reasons(app) == ["ConnectorRefused"])

        site.install(site.values | {"internalAuth.enabled": False})
        until(lambda: deliver().text == text, 120, every=0.5)
        until(lambda: "ConnectorRefused" not in reasons(app))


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
