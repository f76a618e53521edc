"""The Helm chart, with real helm on the real API server. tests/e2e runs the product as its ServiceAccount."""

import re
import runpy
import shutil

import pytest
import yaml

from controller.kube.errors import ApiError
from nsdash import __version__
from tests.support.chart import CHART, helm, install_chart_account
from tests.support.cluster import PROVISIONED
from tests.support.waiting import until

EVERYTHING = (
    "production.enabled=true,existingSecret=s,ingress.enabled=true,ingress.host=nsdash.example,ingress.tlsSecret=tls,"
    "settings.NSDASH_REMOVAL_HOLD=0,settings.NSDASH_OBSERVE=false,image.pullSecrets={registry}"
)


def rendered(cluster, values="existingSecret="):
    printed = helm(cluster, "template", "nsdash", CHART, "--include-crds", "--set", values).stdout
    return [each for each in yaml.safe_load_all(printed) if each]


@pytest.mark.parametrize(("url", "path"), [("", "/"), ("https://a.example/", "/"), ("https://a.example/ops/", "/ops")])
def test_the_ingress_has_the_path_of_the_public_url(cluster, url, path):
    objects = rendered(cluster, f"{EVERYTHING},settings.NSDASH_PUBLIC_URL={url}")
    [ingress] = [each for each in objects if each["kind"] == "Ingress"]
    assert ingress["spec"]["rules"][0]["http"]["paths"][0]["path"] == path


@pytest.mark.parametrize("observe", [False, True])
def test_the_chart_and_nsdash_manifests_cannot_drift_apart(cluster, nsdash, observe):
    for path, content in runpy.run_path(CHART.parent / "chart_files.py")["render"]().items():
        assert (CHART / path).read_text() == content, "Run `make chart`"
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == __version__

    def essence(objects):
        return {
            (each["kind"], each["metadata"]["name"]): each | {"metadata": None}
            for each in objects
            if each["kind"] != "Namespace"
        }

    flags = ["--observe"] if observe else []
    printed = nsdash.run("manifests", *flags, NSDASH_FISSION_NAMESPACE="faas", FISSION_FUNCTION_NAMESPACE="fn").stdout
    charted = essence(rendered(cluster, f"fission.namespace=faas,fission.functionNamespace=fn,observe={observe}"))
    assert essence(yaml.safe_load_all(printed)) == {
        k: v for k, v in charted.items() if k[0] not in ("Deployment", "Service", "PersistentVolumeClaim")
    }


@pytest.mark.parametrize("value", ["observe=true", "settings.NSDASH_OBSERVE=true", "settings.NSDASH_OBSERVE=Yes"])
def test_an_observing_account_may_write_nothing_whatever_else_is_set(cluster, value):
    others = "starterProfiles=true,bindableRoles={view},profileKinds={configmaps},checkSecrets=true,executorLogs=true"
    objects = rendered(cluster, f"{value},{others}")
    bound = {each["roleRef"]["name"] for each in objects if "roleRef" in each}
    rules = [rule for each in objects if each["metadata"]["name"] in bound for rule in each.get("rules", ())]
    writing = [rule["resources"] for rule in rules if set(rule["verbs"]) - {"get", "list", "watch"}]
    assert writing == [["localsubjectaccessreviews", "subjectaccessreviews"]]
    assert not {"nsdash-fetcher", "nsdash-bindings"} & {each["metadata"]["name"] for each in objects}
    [pod] = [each["spec"]["template"]["spec"] for each in objects if each["kind"] == "Deployment"]
    assert {"name": "NSDASH_OBSERVE", "value": "true"} in pod["containers"][0]["env"]


def test_logs_may_be_read_only_in_fissions_namespace_and_only_once_it_exists(cluster, nsdash):
    printed = nsdash.run("manifests", "--executor-logs", NSDASH_FISSION_NAMESPACE="faas").stdout
    charted = rendered(cluster, "fission.namespace=faas,executorLogs=true")
    assert list(yaml.safe_load_all(printed)) == [each for each in charted if each["kind"] in ("Role", "RoleBinding")]

    install_chart_account(cluster, "fission.namespace=faas")
    cluster.make("Namespace", "faas")
    install_chart_account(cluster, "fission.namespace=faas")
    until(lambda: cluster.allowed("nsdash:nsdash", "get", "pods/log", "faas"))
    assert not cluster.allowed("nsdash:nsdash", "get", "pods/log", "default")
    assert not cluster.allowed("nsdash:nsdash", "get", "pods/proxy", "faas")
    helm(cluster, "uninstall", "nsdash")


@pytest.mark.parametrize("values", ["existingSecret=", EVERYTHING])
def test_its_pods_pass_the_restricted_standard_and_its_settings_are_valid(cluster, nsdash, values):
    if not cluster.get("Namespace", "restricted"):
        cluster.make("Namespace", "restricted", labels={"pod-security.kubernetes.io/enforce": "restricted"})
    for deployment in (each for each in rendered(cluster, values) if each["kind"] == "Deployment"):
        pod = deployment["spec"]["template"]["spec"]
        cluster.make("Pod", deployment["metadata"]["name"], "restricted", spec=pod)
        [container] = pod["containers"]
        assert {"livenessProbe", "readinessProbe", "resources"} <= container.keys()
        assert pod["automountServiceAccountToken"] == ("serviceAccountName" in pod) == (container["args"][0] != "web")
        variables = {v["name"]: v["value"].replace("$(POD_IP)", "fd00::7") for v in container["env"] if "value" in v}
        assert nsdash.run("manifests", **variables).stderr == nsdash.run(*container["args"], "--help").stderr == ""


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ("production.enabled=true", "existingSecret"),
        ("ingress.enabled=true", "ingress.host"),
        ("prodution.enabled=true", "prodution"),
        ("production.webReplicas=0", "webReplicas"),
        ("serviceAccount.create=false", "needs serviceAccount.name"),
        ("serviceAccount.name=default", "cannot be default"),
        ("extraEnv[0].name=NSDASH_OBSERVE", "extraEnv has NSDASH_OBSERVE"),
        ("extraEnv[0].name=NSDASH_LOG_LEVEL,settings.NSDASH_LOG_LEVEL=DEBUG", "extraEnv has NSDASH_LOG_LEVEL"),
        (r"podLabels.app\.kubernetes\.io/name=other", "app.kubernetes.io/name"),
        ("service.type=Headless", "type"),
    ],
)
def test_wrong_values_are_refused(cluster, values, said):
    assert said in helm(cluster, "template", "nsdash", CHART, "--set", values, check=False).stderr


def test_argo_cd_neither_prunes_nor_deletes_what_helm_keeps(cluster):
    annotated = [
        (each["kind"], each["metadata"].get("annotations", {})) for each in rendered(cluster, "starterProfiles=true")
    ]
    kept = [(kind, annotations) for kind, annotations in annotated if "helm.sh/resource-policy" in annotations]
    assert {kind for kind, _ in kept} == {"PersistentVolumeClaim", "ClusterRole", "CustomResourceDefinition"}
    assert {annotations.get("argocd.argoproj.io/sync-options") for _, annotations in kept} == {
        "Prune=false,Delete=false"
    }


def test_an_account_that_exists_gets_every_right_and_is_not_created(cluster):
    objects = rendered(
        cluster, "serviceAccount.create=false,serviceAccount.name=ours,starterProfiles=true,executorLogs=true"
    )
    assert "ServiceAccount" not in {each["kind"] for each in objects}
    assert {subject["name"] for each in objects for subject in each.get("subjects", ())} == {"ours"}


def test_the_service_monitor_carries_a_token(cluster):
    [monitor] = [
        e
        for e in rendered(cluster, "serviceMonitor.enabled=true,serviceMonitor.tokenSecret=t")
        if e["kind"] == "ServiceMonitor"
    ]
    assert monitor["spec"]["endpoints"][0]["authorization"]["credentials"] == {"name": "t", "key": "token"}


def test_an_upgrade_stops_the_old_pods_first_also_from_a_chart_that_rolled(cluster, tmp_path):
    rolling = shutil.copytree(CHART, tmp_path / "rolling")
    template = rolling / "templates" / "deployments.yaml"
    template.write_text(re.sub(r"^  strategy:.*\n", "", template.read_text(), flags=re.MULTILINE))

    def strategies():
        return [
            cluster.get("Deployment", f"nsdash-{part}", "nsdash")["spec"]["strategy"]["rollingUpdate"]
            for part in ("web", "worker")
        ]

    helm(cluster, "install", "nsdash", rolling, "--create-namespace", "--set", EVERYTHING)
    assert strategies() == [{"maxSurge": "25%", "maxUnavailable": "25%"}] * 2
    helm(cluster, "upgrade", "nsdash", CHART, "--set", EVERYTHING)
    assert strategies() == [{"maxSurge": 0, "maxUnavailable": "100%"}] * 2
    helm(cluster, "uninstall", "nsdash")


def test_its_account_has_least_privilege_and_tenants_survive_an_uninstall(cluster, nsdash):
    nsdash.start(KUBECONFIG=install_chart_account(cluster))
    cluster.namespace("tenant")
    nsdash.wait("tenant")
    assert nsdash.run("doctor").returncode == 0
    nsdash.stop()
    rules = cluster.get("ClusterRole", "nsdash-controller")["rules"]
    assert not {"*", "escalate", "impersonate", "secrets"} & {
        word for rule in rules for words in rule.values() for word in words
    }
    assert all(rule["resourceNames"] for rule in rules if "bind" in rule["verbs"])

    def may_bind(role, account, home):
        body = {
            "metadata": {"name": "attempt"},
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": home}],
        }
        try:
            return bool(
                cluster.request(
                    "POST",
                    f"{cluster.path('RoleBinding', '', 'tenant')}?dryRun=All",
                    body,
                    cluster.account_token("nsdash", "nsdash"),
                )
            )
        except ApiError as error:
            assert error.status == 403, error
            return False

    until(lambda: not may_bind("nsdash-fetcher", "nsdash", "nsdash"))
    assert may_bind("nsdash-fetcher", "fission-fetcher", "tenant") and may_bind(
        "nsdash-router", "fission-router", "fission"
    )
    assert not may_bind("nsdash-fetcher", "fission-fetcher", "another-tenant")
    assert not may_bind("nsdash-executor", "fission-executor", "tenant")
    assert not may_bind("nsdash-executor", "fission-fetcher", "tenant")
    assert not may_bind("cluster-admin", "fission-fetcher", "tenant")

    helm(cluster, "upgrade", "nsdash", CHART, "--set", EVERYTHING)
    assert cluster.get("Deployment", "nsdash-worker", "nsdash")["spec"]["replicas"] == 2
    helm(cluster, "uninstall", "nsdash")
    assert cluster.get("ClusterRole", "nsdash-controller") is None and cluster.get("ClusterRole", "nsdash-fetcher")
    assert cluster.our_names("tenant") == PROVISIONED and cluster.allowed(
        "tenant:fission-fetcher", "get", "secrets", "tenant"
    )
    helm(cluster, "install", "nsdash", CHART)
