"""What tests/conformance/live/test_ways_in.py confirms on running Fission, and the cases that it leaves out."""

import pytest

from controller.fission.control_plane import ControlPlane, ServiceHealth
from controller.fission.explain import fission_link
from controller.fission.judges import dependencies
from controller.fission.judges.executors import judge_executor
from controller.fission.judges.gateways import judge_gateway
from controller.fission.judges.routes import judge_routes
from controller.fission.judges.services import judge_services
from controller.fission.judges.triggers import judge_trigger
from controller.fission.objects import Function, GatewayRule, HTTPTrigger
from controller.fission.related_objects import RouterHTTPRoute, RouterPolicy
from controller.fission.triggers import Connector, MessageQueueTrigger
from controller.fission.workloads import FissionService, Pod
from controller.kube.kinds import project
from controller.sandbox import fission
from tests.support.objects import CREATED, from_manifest, make, view

STOCK = "ghcr.io/fission/keda-kafka-http-connector:v0.20"


def plane_of(**variables):
    router = fission.deployment("fission", "router", {"svc": "router"}, wanted=1, ready=1)
    env = [{"name": name, "value": value} for name, value in variables.items()]
    router["spec"]["template"]["spec"]["containers"][0]["env"] = env
    return judge_services([project(FissionService, router)], [], ControlPlane(), CREATED)


@pytest.mark.parametrize(
    ("image", "signatures", "version", "state"),
    [
        (STOCK, True, "1.27.0", "broken"),
        ("mirror.test/fission/keda-redis-http-connector@sha256:00", True, "1.27.0", "broken"),
        ("registry.test/team/keda-kafka-http-connector:signed", True, "1.27.0", "unknown"),
        (STOCK, True, "1.99.0", "unknown"),
        (STOCK, False, "1.27.0", "ready"),
    ],
)
def test_a_connector_is_ready_only_if_the_router_takes_unsigned_requests(image, signatures, version, state):
    wanted = plane_of(**{"FISSION_INTERNAL_AUTH_SECRET": ""} if signatures else {}).wants_signatures
    trigger = make(MessageQueueTrigger, "q", function="f", keda=True)
    connector = make(Connector, "q", wanted=1, available=1, image=image)
    plane = ControlPlane(wants_signatures=wanted)
    seen = view(make(Function, "f"), trigger, connector, control_plane=plane, install={"version": version})
    verdict = judge_trigger(seen, trigger)
    assert (verdict.state, verdict.finding and verdict.finding.reason) == (
        state,
        "ConnectorRefused" if state == "broken" else None,
    )


@pytest.mark.parametrize(("variables", "is_off"), [({}, True), ({"GATEWAY_API_ENABLED": "true"}, False)])
@pytest.mark.parametrize("provider", ["gateway", "ingress"])
def test_a_trigger_has_no_httproute_while_the_provider_is_off(variables, is_off, provider):
    manifest = fission.trigger("a", "t", "/t", "f")
    manifest["spec"]["routeConfig"] = {"provider": provider}
    trigger = project(HTTPTrigger, manifest)
    finding = judge_gateway(view(trigger, control_plane=plane_of(**variables)), trigger)
    assert bool(finding and "turned off" in finding.message) == (is_off and provider == "gateway")


@pytest.mark.parametrize("change", [{"FISSION_INTERNAL_AUTH_SECRET": ""}, {"GATEWAY_API_ENABLED": "true"}])
def test_tenants_are_judged_again_when_the_routers_settings_change(change):
    assert plane_of(**change).setup != plane_of(GATEWAY_API_ENABLED="false").setup == plane_of().setup


@pytest.mark.parametrize(
    ("install", "may_answer"),
    [({}, True), ({"version": "1.22.0"}, False), ({"mode": "dynamic", "listed": []}, False)],
)
def test_a_warm_pooled_function_needs_the_executor_only_where_the_router_cannot_find_its_pod(install, may_answer):
    manifests = [fission.environment("a", "e"), fission.package("a", "p", "e"), fission.function("a", "f", "e", "p")]
    environment, package, function = map(from_manifest, manifests)
    owners = {"executor": "poolmgr", "function": function.uid, "environment": environment.uid, "tenant": "a"}
    pod = make(Pod, "warm", **owners, specialised=True, ready=True)
    plane = ControlPlane({"executor": ServiceHealth("down", "executor", "is scaled to 0", "Start it")}, "fission")
    seen = view(environment, package, function, pod, control_plane=plane, install=install)
    [link] = fission_link.for_functions(seen, [function], ())
    assert link.ok == may_answer and link.verified != may_answer


TAKEN = {"type": "ToolExposed", "status": "False", "reason": "ToolNameConflict"}


@pytest.mark.parametrize(
    ("tool", "services", "conditions", "words"),
    [
        ({}, ["router"], [], "without its MCP server"),
        ({"toolName": "greet"}, ["router", "mcp"], [TAKEN], "ToolNameConflict"),
        ({"toolName": "greet"}, ["router", "mcp"], [], None),
        (None, ["router"], [TAKEN], None),  # Fission leaves the condition when spec.tool is taken out.
    ],
)
def test_a_tool_needs_the_mcp_server_and_a_name_of_its_own(tool, services, conditions, words):
    manifest = fission.function("a", "f", "e", "p") | {"status": {"conditions": conditions}}
    manifest["spec"]["tool"] = tool
    plane = ControlPlane({name: ServiceHealth("up", name) for name in services})
    seen = view(from_manifest(manifest), control_plane=plane)
    said = [each.message for each in judge_executor(seen, "poolmgr").findings if each.reason == "ToolNotExposed"]
    assert [words in each for each in said] == ([True] if words else [])
    assert ("mcp" in dependencies.of_tenant(seen)) == (tool is not None)


def policy(name, *rules, selector=None):
    spec = {"podSelector": selector or {}, "policyTypes": ["Ingress"], "ingress": list(rules)}
    return project(
        RouterPolicy, fission.manifest("networking.k8s.io/v1", "NetworkPolicy", name, "fission") | {"spec": spec}
    )


OWN_PODS = {"from": [{"podSelector": {"matchLabels": {"svc": "timer"}}}], "ports": [{"port": 8889}]}
TENANTS = {"from": [{"namespaceSelector": {}}], "ports": [{"port": 8000, "endPort": 9000}]}


@pytest.mark.parametrize(
    ("policies", "closing"),
    [
        ([policy("chart", {"ports": [{"port": 8888}]}, OWN_PODS)], "chart"),
        ([policy("deny-all")], "deny-all"),
        ([policy("chart", OWN_PODS), policy("connectors", TENANTS)], ""),
        ([policy("open", {})], ""),
        (
            [policy("another-tenant", {"from": [{"namespaceSelector": {"matchLabels": {"name": "b"}}}]})],
            "another-tenant",
        ),
        ([policy("monitoring", TENANTS | {"ports": [{"port": "metrics"}]})], "monitoring"),
        ([policy("of-another", selector={"matchLabels": {"svc": "executor"}})], ""),
    ],
)
def test_a_connector_is_in_doubt_if_no_policy_admits_it_to_the_internal_port(policies, closing):
    routers = [
        project(FissionService, fission.deployment("fission", name, {"svc": name}))
        for name in ("router", "mqtrigger-keda")
    ]
    plane = judge_services(routers, [], ControlPlane(), CREATED, list(filter(None, policies)))
    trigger = make(MessageQueueTrigger, "q", function="f", keda=True)
    seen = view(make(Function, "f"), trigger, make(Connector, "q", wanted=1, available=1), control_plane=plane)
    assert judge_trigger(seen, trigger).state == ("unknown" if closing else "ready")


@pytest.mark.parametrize(
    ("annotations", "is_paused"),
    [({"paused": "true"}, True), ({"paused-replicas": "0"}, True), ({"paused": "false"}, False), ({}, False)],
)
def test_keda_does_not_start_the_connector_of_a_paused_scaledobject(annotations, is_paused):
    manifest = fission.manifest("keda.sh/v1alpha1", "ScaledObject", "q", "a")
    manifest["metadata"]["ownerReferences"] = [{"kind": "MessageQueueTrigger"}]
    manifest["metadata"]["annotations"] = {f"autoscaling.keda.sh/{key}": value for key, value in annotations.items()}
    scaler = from_manifest(manifest | {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
    trigger = make(MessageQueueTrigger, "q", function="f", keda=True)
    verdict = judge_trigger(view(make(Function, "f"), trigger, make(Connector, "q"), scaler), trigger)
    assert verdict.state == ("broken" if is_paused else "ready")
    if is_paused:
        assert (
            verdict.finding.fix.command
            == f"kubectl annotate -n a scaledobject/q autoscaling.keda.sh/{min(annotations)}-"
        )


@pytest.mark.parametrize(
    ("route", "words", "is_unchecked"),
    [
        (None, "has no HTTPRoute", False),
        ({"rule": GatewayRule(["other.test"], "/")}, "has no rule for shop.test/", False),
        ({"refusal": "NotAllowedByListeners"}, "NotAllowedByListeners", False),
        ({}, None, True),
        ({"is_accepted": True}, None, False),
    ],
)
def test_a_gateway_route_is_in_order_only_once_a_gateway_has_accepted_its_own_rule(route, words, is_unchecked):
    rule = GatewayRule(["shop.test"], "/")
    made = [] if route is None else [make(RouterHTTPRoute, "t", "fission", **{"rule": rule} | route)]
    result = judge_routes(view(make(HTTPTrigger, "t", http_route=rule), *made, now=CREATED + 60))
    assert [words in each.message and "other.test" not in each.message for each in result.findings] == [True] * bool(
        words
    )
    assert bool(result.unchecked) == is_unchecked
