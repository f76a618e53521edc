"""Rule 23, on a real API server: what tenants and controllers write there reaches nothing that nsdash keeps or says."""

import json

import pytest

from controller.fission.services import ServiceName
from controller.kube.errors import ApiError
from controller.sandbox import fission
from tests.support.fission import working_function
from tests.support.product import Nsdash
from tests.support.profile_steps import add, edit, faults, said
from tests.support.profiles import profile, thing
from tests.support.receiver import Receiver
from tests.support.waiting import until


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture(scope="module")
def app(cluster, receiver, tmp_path_factory):
    keda = fission.schemaless_crd("ScaledObject")
    keda["metadata"]["name"], keda["spec"]["group"] = "scaledobjects.keda.sh", "keda.sh"
    keda["spec"]["versions"][0]["name"] = "v1alpha1"
    fission.install_crds(cluster, [keda, *map(fission.schemaless_crd, (*fission.KINDS, "MessageQueueTrigger"))])
    for manifest in (*fission.control_plane(), fission.deployment("fission", "keda", {"svc": ServiceName.KEDA})):
        cluster.create(manifest)
    settings = {
        "NSDASH_NOTIFY_URLS": receiver.url,
        "NSDASH_NOTIFY_AFTER": "1s",
        "NSDASH_FISSION_MODE": "label",
        "NSDASH_LOG_LEVEL": "DEBUG",
    }
    with Nsdash(tmp_path_factory.mktemp("nsdash"), cluster.kubeconfig, **settings) as product:
        cluster.kubectl("apply", "-f", "-", stdin=product.run("manifests").stdout)
        cluster.kubectl("wait", "crd/tenantprofiles.nsdash.io", "--for=condition=Established")
        yield product.start()


@pytest.fixture
def leaks(app, receiver, tmp_path):
    """Names each place that has this text."""

    def places_with(secret, tenant):
        assert app.run("backup", tmp_path / "backup").returncode == 0
        files = [*app.settings["NSDASH_DATA_DIR"].glob("nsdash.sqlite3*"), tmp_path / "backup"]
        places = {path.name: path.read_bytes().decode(errors="replace") for path in files} | {
            "history": json.dumps(app.history(tenant)),
            "record": json.dumps(app.get(f"/namespaces/{tenant}")),
            "log": app.log(),
            "notifications": json.dumps(receiver.messages),
        }
        return [place for place, text in places.items() if secret in text]

    return places_with


def tenant_with(cluster, app, name, *objects):
    add(cluster, app, profile(name, *objects, tier=name))
    cluster.namespace(name, tier=name)
    app.wait(name)


def message_of(app, tenant, title):
    return until(lambda: [each for each in app.get(f"/namespaces/{tenant}")["findings"] if each["object"] == title])[0][
        "message"
    ]


def test_a_key_added_to_a_profiles_configmap_is_named_without_its_value(app, cluster, leaks):
    tenant_with(cluster, app, "keys", thing("ConfigMap", "settings", data={"mode": "plain"}))
    cluster.patch("ConfigMap", "settings", "keys", data={"db": "fake-added"})
    repairs = until(lambda: said(app, "keys", "Repaired"))
    assert leaks("fake-added", "keys") == []
    assert repairs == ["ConfigMap/settings (data.db differed)."]


def test_drift_under_a_pause_is_named_without_its_value(app, cluster, leaks):
    tenant_with(cluster, app, "paused", thing("ConfigMap", "settings", data={"mode": "plain"}))
    app.post("/namespaces/paused/pause", reason="a test")
    cluster.patch("ConfigMap", "settings", "paused", data={"mode": "fake-drifted"})
    message = message_of(app, "paused", "ConfigMap/settings")
    assert leaks("fake-drifted", "paused") == []
    assert "data.mode has another value" in message


def test_a_variable_set_on_a_profiles_deployment_is_not_kept(app, cluster, leaks):
    tenant_with(
        cluster, app, "env", thing("Deployment", "agent", "apps/v1", spec=fission.deployment("", "a", {})["spec"])
    )
    cluster.kubectl("set", "env", "-n", "env", "deployment/agent", "ANY=fake-variable")
    repairs = until(lambda: said(app, "env", "Repaired"))
    assert leaks("fake-variable", "env") == []
    assert repairs == ["Deployment/agent (spec.template.spec.containers differed)."]


def test_a_refused_patch_gives_its_cause_without_the_object_that_it_quotes(app, cluster, leaks):
    settings = thing("ConfigMap", "settings", data={"mode": "plain"})
    tenant_with(cluster, app, "refused", settings)
    cluster.patch("ConfigMap", "settings", "refused", binaryData={"theirs": "fakequoted00"})
    edit(cluster, profile("refused", settings | {"dta": {"a": "b"}}, tier="refused"))
    found = until(lambda: faults(app.get("/namespaces/refused")))
    assert leaks("fakequoted00", "refused") == []
    assert 'unknown field "dta"' in found["ConfigMap/settings"]["message"]


def test_a_refused_change_to_a_job_or_a_pod_quotes_no_variable(cluster):
    def pod(value):
        container = {"name": "main", "image": "sample", "env": [{"name": "any", "value": value}]}
        return {"spec": {"restartPolicy": "Never", "serviceAccountName": "runner", "containers": [container]}}

    cluster.make("ServiceAccount", "runner", "default")
    cases = {
        "/api/v1/namespaces/default/pods": (pod, "pod updates may not change"),
        "/apis/batch/v1/namespaces/default/jobs": (lambda value: {"spec": {"template": pod(value)}}, "is immutable"),
    }
    for path, (body, cause) in cases.items():
        cluster.request("POST", path, {"metadata": {"name": "once"}} | body("fake-first"))
        with pytest.raises(ApiError, match=cause) as refusal:
            cluster.request("PATCH", f"{path}/once", body("fake-second"))
        assert "fake-" not in str(refusal.value)


def test_an_admission_policy_that_quotes_a_value_in_its_own_words_gives_only_its_cause(app, cluster):
    group = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
    check = {"expression": "object.metadata.name != 'odd'", "messageExpression": "object.data.mode + ' is too odd'"}
    specs = {
        "validatingadmissionpolicies": {"matchConstraints": {"resourceRules": [rule]}, "validations": [check]},
        "validatingadmissionpolicybindings": {"policyName": "odd", "validationActions": ["Deny"]},
    }
    for plural, spec in specs.items():
        cluster.request("POST", f"/apis/{group}/{plural}", {"metadata": {"name": "odd"}, "spec": spec})

    def is_enforced():
        try:
            body = thing("ConfigMap", "odd", data={"mode": "x"})
            cluster.request("POST", f"{cluster.path('ConfigMap', '', 'default')}?dryRun=All", body)
        except ApiError as error:
            return "too odd" in str(error)

    until(is_enforced)
    add(cluster, app, profile("policy", thing("ConfigMap", "odd", data={"mode": "fake-denied"}), tier="policy"))
    cluster.namespace("policy", tier="policy")
    assert message_of(app, "policy", "ConfigMap/odd").endswith("denied request: *** is too odd")


def test_of_a_packages_url_only_the_host_is_kept(app, cluster, leaks):
    cluster.namespace("urls")
    working_function(cluster, "urls")
    app.wait("urls")
    for count, host in enumerate(("one.test", "two.test"), 1):
        url = f"https://ann:fake-url-password@{host}/fake-url-path/app.zip?v=fake-url-query"
        cluster.patch("Package", "hello", "urls", spec={"deployment": {"url": url}})
        until(lambda count=count: len(said(app, "urls", "ObjectChanged")) == count)
    cluster.patch("Package", "hello", "urls", status={"buildstatus": "failed", "buildlog": f"cannot get {url}: 403"})
    message = message_of(app, "urls", "Package/hello")
    assert leaks("fake-url", "urls") == []
    assert message.endswith("cannot get https://***@two.test/***?***: 403")
    assert "was https://one.test/***, and is https://two.test/***" in said(app, "urls", "ObjectChanged")[1]


def test_a_build_log_keeps_its_cause_in_findings_and_in_a_scan(app, cluster, leaks):
    cluster.namespace("builds")
    log = "fatal: cannot read https://ann:fake-build@git.test/lib.git: 403\nNPM_TOKEN=fake-build"
    cluster.create(fission.package("builds", "app", "env", "failed", log))
    message = message_of(app, "builds", "Package/app")
    scanned = app.run("scan", "--kubeconfig", cluster.kubeconfig, "-n", "builds").stdout
    assert leaks("fake-build", "builds") == [] and "fake-build" not in scanned
    assert "cannot read https://***@git.test/lib.git: 403" in message and "git.test/lib.git" in scanned


def test_a_keda_condition_keeps_its_cause_in_findings_and_notifications(app, cluster, receiver, leaks):
    cluster.namespace("queues")
    working_function(cluster, "queues")
    spec = {"functionref": {"name": "hello"}, "mqtkind": "keda", "metadata": {"host": "amqp://a:fake-keda@mq"}}
    uid = cluster.make("MessageQueueTrigger", "orders", "queues", spec=spec)["metadata"]["uid"]
    owner = {"apiVersion": "fission.io/v1", "kind": "MessageQueueTrigger", "name": "orders", "uid": uid}
    condition = {
        "type": "Ready",
        "status": "False",
        "reason": "Failed",
        "message": "dial amqp://a:fake-keda@mq.test: EOF",
    }
    scaled = fission.manifest("keda.sh/v1alpha1", "ScaledObject", "orders", "queues")
    for each in (
        scaled | {"status": {"conditions": [condition]}},
        fission.deployment("queues", "orders", {"app": "orders"}),
    ):
        each["metadata"]["ownerReferences"] = [owner]
        cluster.create(each)
    until(lambda: "mq.test: EOF" in json.dumps(receiver.messages))
    assert leaks("fake-keda", "queues") == []
    assert "dial amqp://***@mq.test: EOF" in message_of(app, "queues", "MessageQueueTrigger/orders")


def test_an_annotation_with_a_credential_is_neither_kept_nor_written_altered(app, cluster, leaks):
    objects = [thing("ConfigMap", key, data={"value": f"${{annotations.{key}}}"}) for key in ("wiki", "db")]
    add(cluster, app, profile("notes", *objects, tier="notes"))
    cluster.namespace("notes", labelled=False, tier="notes")
    annotations = {"wiki": "https://wiki.test/notes?page=2", "db": "postgres://a:fake-note@db/shop"}
    cluster.patch("Namespace", "notes", metadata={"annotations": annotations})
    cluster.label("notes")
    assert until(lambda: cluster.get("ConfigMap", "wiki", "notes"))["data"] == {"value": annotations["wiki"]}
    assert leaks("fake-note", "notes") == []
    assert "needs the annotation db" in message_of(app, "notes", "ConfigMap/db")
    assert cluster.get("ConfigMap", "db", "notes") is None
