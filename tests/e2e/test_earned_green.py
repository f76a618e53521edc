"""What nsdash says of Fission's services, of triggers and of what functions need, under the chart's account.

No Fission runs here: each test writes the status that Fission or Kubernetes would. Tests whose names end in
`not_confirmed` are of cases that the conformance lab cannot run, so no running Fission has confirmed them.
"""

import json

import pytest

from controller.sandbox import fission
from tests.support.chart import install_chart_account
from tests.support.cluster import Cluster
from tests.support.fission import wait_findings, wait_function, working_function
from tests.support.product import Nsdash
from tests.support.waiting import until

MORE_KINDS = ("TimeTrigger", "MessageQueueTrigger", "KubernetesWatchTrigger", "CanaryConfig", "FunctionVersion")
MORE_SERVICES = {"timer": "timer", "mqtrigger-keda": "keda"}
READY = {"conditions": [{"type": "Ready", "status": "True"}]}


def crd(kind, plural, group="fission.io", version="v1"):
    definition = fission.schemaless_crd(kind)
    definition["metadata"]["name"] = f"{plural}.{group}"
    definition["spec"] |= {"group": group, "names": {"kind": kind, "plural": plural}}
    definition["spec"]["versions"][0]["name"] = version
    return definition


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.create(crd("FunctionAlias", "functionaliases"))
        cluster.create(crd("ScaledObject", "scaledobjects", "keda.sh", "v1alpha1"))
        fission.install_crds(cluster, [fission.schemaless_crd(kind) for kind in (*fission.KINDS, *MORE_KINDS)])
        for manifest in fission.control_plane():
            cluster.create(manifest)
        for service, account in MORE_SERVICES.items():
            cluster.make("ServiceAccount", f"fission-{account}", "fission")
            cluster.create(fission.deployment("fission", service, {"svc": service}))
        yield cluster


@pytest.fixture(scope="module")
def app(site, tmp_path_factory):
    account = install_chart_account(site, "checkSecrets=true")
    with Nsdash(tmp_path_factory.mktemp("nsdash"), account, NSDASH_FISSION_MODE="label") as product:
        yield product.start()


def tenant(app, site, name):
    site.namespace(name)
    working_function(site, name, path=f"/{name}")
    wait_function(app, name, "hello", "idle")


def to_hello(**spec):
    return {"functionref": {"type": "name", "name": "hello"}} | spec


def links(app, **query):
    answer = app.get("/explain", **query)
    assert all(check["fix"] for check in answer["checks"] if not check["ok"])
    marks = {
        check["name"]: "x" if not check["ok"] else "ok" if check["verified"] else "?" for check in answer["checks"]
    }
    return answer, marks


def scale(site, service, replicas):
    site.patch("Deployment", service, "fission", spec={"replicas": replicas})


def test_rule_21_an_outage_is_one_problem_and_changes_only_those_who_depend_on_it(app, site):
    for name in ("timed", "untimed"):
        tenant(app, site, name)
    site.create(fission.time_trigger("timed", "nightly", "@daily", "hello"))
    until(lambda: [each["state"] for each in app.get("/namespaces/timed")["triggers"]] == ["ready"])
    assert site.allowed("fission:fission-timer", "watch", "timetriggers", "timed", "fission.io")
    assert app.run("wait", "timed", "--for", "served,healthy").returncode == 0
    assert app.run("explain", "timetrigger/nightly", "-n", "timed").returncode == 0
    before = app.history("timed")

    scale(site, "timer", 0)
    try:
        [finding] = wait_findings(app, "timed", ("FissionUnavailable", "Deployment/timer"))
        assert app.wait("timed")["health"] == "error" and app.wait("untimed")["health"] == "ok"
        for query in ({"health": "error"}, {"reason": "FissionUnavailable"}):
            assert [row["name"] for row in app.get("/namespaces", **query)["items"]] == ["timed"]
        assert app.get("/summary")["health"]["error"] == 1
        assert links(app, object="timetrigger/nightly", namespace="timed")[0]["broken"] == "fission"
        assert links(app, path="/timed")[0]["broken"] is None
        for command in (("doctor",), ("wait", "timed", "--for", "healthy", "--timeout", "0")):
            done = app.run(*command)
            assert done.returncode == 1 and "fission/timer is scaled to 0" in done.stdout
        assert app.sign_in().get(f"{app.url}/").text.count('id="cause-FissionUnavailable') == 1
        site.kubectl(*finding["command"].split()[1:])
        app.wait("timed", health="ok")
    finally:
        scale(site, "timer", 1)
    assert app.history("timed") == before
    for reason in ("FissionUnavailable", "FissionRecovered"):
        assert app.get("/events", reason=reason)["count"] == 1


def test_a_restart_is_no_outage_but_a_crash_is_one_at_once(app, site):
    tenant(app, site, "restarts")
    pod = fission.specialised_pod("fission", "router-1", {"svc": "router"}, "")  # No address, so it is not scraped.
    site.make("ServiceAccount", "idle", "fission")
    pod["spec"]["serviceAccountName"] = "idle"
    site.create(pod)
    try:
        site.set_status("Deployment", "router", "fission", readyReplicas=0, availableReplicas=0)
        until(lambda: links(app, path="/restarts")[1].get("fission") == "?")
        assert app.get("/namespaces/restarts")["health"] == "ok"
        crash = {"name": "main", "image": "x", "imageID": "", "ready": False, "restartCount": 4}
        crash["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
        site.set_status("Pod", "router-1", "fission", containerStatuses=[crash])
        [finding] = wait_findings(app, "restarts", ("FissionUnavailable", "Deployment/router"))
        assert "pod router-1 is in CrashLoopBackOff" in finding["message"]
    finally:
        site.set_status("Deployment", "router", "fission", readyReplicas=1, availableReplicas=1)
    app.wait("restarts", health="ok")


def test_rule_18_secrets_are_unchecked_until_asked_for_and_only_names_are_kept(app, site):
    tenant(app, site, "needy")
    named = [{"name": "settings", "namespace": "needy"}]
    site.patch("Function", "hello", "needy", spec={"configmaps": named, "secrets": named})
    wait_findings(app, "needy", ("ConfigMapNotFound", "Function/hello"))
    site.make("ConfigMap", "settings", "needy", data={"key": "hunter2"})
    assert [each["what"] for each in app.wait("needy", health="ok")["unchecked"]] == ["Traffic", "Secret"]
    assert links(app, path="/needy")[1]["function"] == "?"
    assert "Not checked Secret" in app.run("status", "needy").stdout

    app.restart(NSDASH_CHECK_SECRETS="true")
    wait_findings(app, "needy", ("SecretNotFound", "Function/hello"))
    site.make("Secret", "settings", "needy", stringData={"key": "hunter2"})
    until(lambda: [each["what"] for each in app.wait("needy", health="ok")["unchecked"]] == ["Traffic"])
    assert {mark for name, mark in links(app, path="/needy")[1].items() if name != "traffic"} == {"ok"}
    stored = b"".join(path.read_bytes() for path in app.settings["NSDASH_DATA_DIR"].glob("*.sqlite3*"))
    assert b"settings" in stored and b"hunter2" not in stored and b"aHVudGVyMg" not in stored


def test_a_keda_trigger_needs_its_connector_and_scaler_not_confirmed(app, site):
    tenant(app, site, "queued")
    spec = to_hello(mqtkind="keda", messageQueueType="kafka", topic="orders")
    trigger = site.make("MessageQueueTrigger", "orders", "queued", spec=spec)
    broken = ("ConnectorUnavailable", "MessageQueueTrigger/orders")
    assert "no connector" in wait_findings(app, "queued", broken)[0]["message"]

    owner = {"apiVersion": "fission.io/v1", "kind": "MessageQueueTrigger", "name": "orders"}
    owned = {"ownerReferences": [owner | {"uid": trigger["metadata"]["uid"]}]}
    connector = fission.deployment("queued", "orders", {"app": "orders"}, wanted=0, ready=0)
    scaler = fission.manifest("keda.sh/v1alpha1", "ScaledObject", "orders", "queued") | {"status": READY}
    for each in (connector, scaler):
        each["metadata"] |= owned
        site.create(each)
    wait_findings(app, "queued")
    assert links(app, object="mqtrigger/orders", namespace="queued")[1]["trigger"] == "ok"

    refusal = {"type": "Ready", "status": "False", "reason": "ScaledObjectCheckFailed", "message": "no broker"}
    site.patch("ScaledObject", "orders", "queued", status={"conditions": [refusal]})
    assert "no broker" in wait_findings(app, "queued", broken)[0]["message"]


def test_an_alias_must_lead_to_a_version_not_confirmed(app, site):
    tenant(app, site, "aliased")
    site.patch("HTTPTrigger", "hello", "aliased", spec={"functionref": {"alias": "prod"}})
    lacking = ("VersionNotFound", "HTTPTrigger/hello")
    assert "FunctionAlias prod" in wait_findings(app, "aliased", lacking)[0]["message"]
    alias = fission.manifest("fission.io/v1", "FunctionAlias", "prod", "aliased")
    site.kubectl("create", "-f", "-", stdin=json.dumps(alias | {"spec": {"functionName": "hello", "version": "v2"}}))
    until(lambda: "FunctionVersion v2" in wait_findings(app, "aliased", lacking)[0]["message"])
    assert links(app, path="/aliased")[0]["broken"] == "route"
    site.make("FunctionVersion", "v2", "aliased", spec={"functionName": "hello"})
    wait_findings(app, "aliased")


def test_a_canary_with_no_service_to_move_it_not_confirmed(app, site):
    tenant(app, site, "canary")
    site.create(fission.function("canary", "next", "hello", "hello"))
    weights = {"type": "function-weights", "name": "", "functionweights": {"hello": 100, "next": 0}}
    site.patch("HTTPTrigger", "hello", "canary", spec={"functionref": weights})
    spec = {"trigger": "hello", "oldfunction": "hello", "newfunction": "next", "weightincrement": 10, "duration": "1m"}
    site.make("CanaryConfig", "shift", "canary", spec=spec)
    [finding] = wait_findings(app, "canary", ("TriggerNotReady", "CanaryConfig/shift"))
    assert "canaryDeployment.enabled" in finding["fix"]


def test_the_host_of_an_ingress_does_not_separate_triggers_not_confirmed(app, site):
    for name in ("shop-a", "shop-b"):
        tenant(app, site, name)
        ingress = {"createingress": True, "ingressconfig": {"host": f"{name}.example", "path": "/cart"}}
        site.create(fission.trigger(name, name, "/cart", "hello", **ingress))
    wait_findings(app, "shop-a", ("IngressNotFound", "HTTPTrigger/shop-a"))
    assert links(app, path="/cart", host="shop-a.example")[0]["broken"] == "ingress"
    backend = {"service": {"name": "router", "port": {"number": 80}}}
    paths = [{"path": "/cart", "pathType": "ImplementationSpecific", "backend": backend}]
    site.make("Ingress", "shop-a", "fission", spec={"rules": [{"host": "shop-a.example", "http": {"paths": paths}}]})
    wait_findings(app, "shop-a")
    assert links(app, path="/cart", host="shop-a.example")[1]["ingress"] == "ok"

    answer, _ = links(app, path="/cart", host="shop-b.example")
    [route] = [check for check in answer["checks"] if not check["ok"]]
    assert "shop-b/shop-b" in route["message"] and "spec.host" in route["message"]
    site.kubectl(*(word.strip("'") for word in route["command"].split()[1:]))
    until(lambda: links(app, path="/cart", host="shop-b.example")[0]["route"]["namespace"] == "shop-b")


def test_a_prefix_does_not_hide_why_another_tenants_trigger_is_not_taken(app, site):
    for name in ("wide", "narrow"):
        tenant(app, site, name)
    site.namespace("stray", labelled=False)
    working_function(site, "stray", path="/api/stray")
    site.create(fission.trigger("wide", "all", "", "hello", prefix="/api"))
    site.create(fission.trigger("narrow", "gone", "/api/gone", "gone"))
    site.create(fission.trigger("narrow", "post", "/api/post", "hello", methods=["POST"]))
    site.create(fission.trigger("narrow", "fine", "/api/fine", "hello"))

    def misses(path):
        answer = app.get("/explain", path=path)
        return answer["route"] and [answer["route"]["trigger"], *(miss["kind"] for miss in answer["near_misses"])]

    until(lambda: misses("/api/fine") == ["fine", "outranked"])  # The prefix would have had it.
    assert misses("/api/gone") == ["all", "trigger"]
    assert misses("/api/post") == ["all", "method"]
    assert misses("/api/stray") == ["all", "label"]
    assert misses("/api/fine/") == ["all", "slash"]
    assert misses("/api/%66ine") == ["fine", "outranked"]
    assert "narrow/post" in app.run("explain", "api/post").stdout
    assert "narrow/post matches" in app.run("explain", "curl -d x http://fn.example/api/post").stdout


def test_what_cannot_be_explained_says_why(app, site):
    tenant(app, site, "asked")
    for arguments, code, words in (
        (("pod/x", "-n", "asked"), 2, "KIND/NAME"),
        (("function/hello", "-n", "nowhere"), 1, "no such namespace"),
        (("function/gone", "-n", "asked"), 1, "Function gone does not exist"),
        (("/100%",), 1, "400"),
        (("http://router.fission/fission-function/asked/hello",), 1, "router-internal"),
        (("/fission-function/asked/hello",), 0, "Not checked: route"),
    ):
        done = app.run("explain", *arguments)
        assert done.returncode == code and words in done.stdout + done.stderr, (arguments, done)
    assert app.run("wait", "asked", "--for", "happy").returncode == 2


def test_a_stuck_deletion_is_shown_also_after_offboarding(app, site):
    tenant(app, site, "stuck")
    site.unlabel("stuck")
    app.wait("stuck", "removed")
    namespace = site.get("Namespace", "stuck")
    namespace["spec"]["finalizers"].append("example.com/billing")
    site.request("PUT", f"{site.path('Namespace', 'stuck')}/finalize", namespace)
    site.patch("HTTPTrigger", "hello", "stuck", metadata={"finalizers": ["example.com/keep"]})
    site.delete("Namespace", "stuck")

    [finding] = until(lambda: app.get("/namespaces/stuck")["findings"])
    assert "example.com/billing in spec.finalizers" in finding["message"] and "api-resources" in finding["command"]
    until(
        lambda: ("stuck", "TerminationBlocked") in [(n["namespace"], n["reason"]) for n in app.get("/notices")["items"]]
    )
    assert "terminating" in app.run("explain", "/stuck").stdout
