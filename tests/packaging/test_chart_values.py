"""The chart's optional values, installed with real helm on the real API server."""

import base64
import json
import re
import shutil

import pytest
import yaml

from tests.support.chart import CHART, helm
from tests.support.cluster import Cluster
from tests.support.needs import ROOT
from tests.support.profiles import profile, quota
from tests.support.waiting import until

DIGEST = "sha256:" + "ab" * 32
SPREAD = {"weight": 1, "podAffinityTerm": {"topologyKey": "zone", "labelSelector": {"matchLabels": {"a": "b"}}}}
VALUES = {
    "image": {"digest": DIGEST},
    "starterProfiles": True,
    "profiles": {"gold": profile("gold", quota("9", name="${namespace}"), tier="gold")["spec"]},
    "serviceMonitor": {"enabled": True},
    "podDisruptionBudget": {"enabled": True, "maxUnavailable": "50%"},
    "podLabels": {"example.com/cost": "007"},
    "extraEnv": [{"name": "NSDASH_NOTIFY_URLS", "valueFrom": {"secretKeyRef": {"name": "hooks", "key": "urls"}}}],
    "serviceAccount": {"name": "operator", "annotations": {"example.com/role": "a:b"}},
    "podSecurityContext": {"runAsUser": None, "runAsGroup": None, "fsGroup": 2000},
    "securityContext": {"readOnlyRootFilesystem": False},
    "service": {"type": "NodePort", "port": 80, "nodePort": 30080, "annotations": {"a": "b"}, "labels": {"c": "d"}},
    "grafanaDashboard": {"enabled": True},
    "podAnnotations": {"example.com/note": "a: {{ b }}"},
    "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [SPREAD]}},
    "priorityClassName": "system-cluster-critical",
    "extraVolumes": [{"name": "components", "configMap": {"name": "components"}}],
    "extraVolumeMounts": [{"name": "components", "mountPath": "/components"}],
    "extraContainers": [{"name": "proxy", "image": "proxy"}],
    "extraRules": [{"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["create"]}],
}
RESTRICTED = {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True, "capabilities": {"drop": ["ALL"]}}
DEFINITION = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/tenantprofiles.nsdash.io"
MONITORS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: ServiceMonitor, plural: servicemonitors}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


@pytest.fixture
def no_release(cluster):
    helm(cluster, "uninstall", "nsdash", "--ignore-not-found")
    cluster.kubectl("delete", "crd", "tenantprofiles.nsdash.io", "tenantstatuses.nsdash.io", "--ignore-not-found")


def test_a_first_install_with_every_value_needs_no_step_afterwards(cluster, nsdash, no_release, tmp_path):
    cluster.kubectl("apply", "-f", "-", stdin=MONITORS)
    cluster.kubectl("wait", "crd/servicemonitors.monitoring.coreos.com", "--for=condition=Established")
    (values := tmp_path / "values.json").write_text(json.dumps(VALUES))
    helm(cluster, "install", "nsdash", CHART, "--create-namespace", "--values", values)

    template = cluster.get("Deployment", "nsdash", "nsdash")["spec"]["template"]
    pod, (ours, theirs) = template["spec"], template["spec"]["containers"]
    assert (ours["image"], theirs["name"]) == (f"nsdash@{DIGEST}", "proxy")
    assert VALUES["extraVolumeMounts"][0] in ours["volumeMounts"] and pod["volumes"][0]["name"] == "components"
    assert template["metadata"]["annotations"] == VALUES["podAnnotations"]
    assert (pod["affinity"], pod["priorityClassName"]) == (VALUES["affinity"], VALUES["priorityClassName"])
    budget = cluster.get("PodDisruptionBudget", "nsdash", "nsdash")["spec"]
    assert budget["maxUnavailable"] == "50%"
    assert budget["selector"]["matchLabels"] | VALUES["podLabels"] == template["metadata"]["labels"]
    until(lambda: cluster.allowed("nsdash:operator", "create", "jobs", "anywhere", "batch"))
    assert VALUES["extraEnv"][0] in ours["env"] and pod["serviceAccountName"] == "operator"
    assert cluster.get("ServiceAccount", "operator", "nsdash")["metadata"]["annotations"]["example.com/role"] == "a:b"
    assert pod["securityContext"].keys() == {"runAsNonRoot", "fsGroup", "fsGroupChangePolicy", "seccompProfile"}
    assert ours["securityContext"] == RESTRICTED | VALUES["securityContext"]
    service = cluster.get("Service", "nsdash", "nsdash")
    assert [(each["port"], each["nodePort"]) for each in service["spec"]["ports"]] == [(80, 30080)]
    assert (service["metadata"]["annotations"]["a"], service["metadata"]["labels"]["c"]) == ("b", "d")
    dashboard = cluster.get("ConfigMap", "nsdash-dashboard", "nsdash")
    assert dashboard["data"] == {"nsdash.json": (CHART / "grafana-dashboard.json").read_text()}
    assert dashboard["metadata"]["labels"]["grafana_dashboard"] == "1"

    [source] = [each["valueFrom"]["secretKeyRef"] for each in ours["env"] if each["name"] == "NSDASH_METRICS_TOKEN"]

    def token():
        return base64.b64decode(
            cluster.get("Secret", source["name"], "nsdash").get("data", {}).get(source["key"], "")
        ).decode()

    first = until(token)
    assert not source["optional"], "A pod that started before the token was there would never accept it"
    helm(cluster, "upgrade", "nsdash", CHART, "--values", values)
    account = cluster.write_kubeconfig("chart", cluster.account_token("operator", "nsdash"))
    nsdash.start(KUBECONFIG=account, NSDASH_METRICS_TOKEN=token())

    def answer(path, secret):
        return nsdash.http.get(nsdash.url + path, headers={"Authorization": f"Bearer {secret}"}).status_code

    assert [answer("/metrics", first), answer("/api/v1/summary", first), answer("/metrics", first[1:])] == [
        200,
        401,
        401,
    ]

    cluster.namespace("rich", tier="gold")
    cluster.namespace("starter", tier="small", team="sales")
    assert [each["name"] for each in nsdash.wait("starter")["profiles"]] == ["developers", "guard-rails", "small"]
    nsdash.wait("rich")
    assert cluster.get("ResourceQuota", "rich", "rich")["spec"]["hard"] == {"pods": "9"}
    cluster.kubectl("auth", "can-i", "create", "configmaps", "-n", "starter", "--as=a", "--as-group=sales")
    assert nsdash.run("doctor").returncode == 0


def test_what_argo_cd_would_apply_is_the_same_each_time_and_then_in_sync(cluster, no_release, tmp_path):
    cluster.kubectl("apply", "-f", "-", stdin=MONITORS)
    cluster.kubectl("apply", "-f", CHART / "crds")
    cluster.kubectl("wait", "crd", "--all", "--for=condition=Established")
    cluster.make("Namespace", "argo")
    (values := tmp_path / "values.json").write_text(json.dumps(VALUES))
    first, second = (helm(cluster, "template", "nsdash", CHART, "-n", "argo", "-f", values).stdout for _ in range(2))
    assert first == second
    cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", stdin=first)
    until(lambda: cluster.get("Secret", "nsdash-scrape", "argo").get("data"))
    assert cluster.kubectl("diff", "--server-side", "-f", "-", stdin=second) == ""
    cluster.kubectl("delete", "--wait=false", "--ignore-not-found", "-f", "-", stdin=first)


def test_an_upgrade_from_before_profiles_brings_their_crd_even_with_the_old_values(cluster, no_release, tmp_path):
    """`--reuse-values` keeps the old chart's defaults, so every newer value is absent."""
    older = tmp_path / "chart"
    shutil.copytree(CHART, older, ignore=shutil.ignore_patterns("crds", "profiles.yaml", "tenantstatuses.yaml"))
    defaults = yaml.safe_load((older / "values.yaml").read_text())
    for newer in (*VALUES.keys() - {"image", "serviceMonitor"}, "profileKinds", "bindableRoles", "observe"):
        del defaults[newer]
    del defaults["image"]["digest"]
    (older / "values.yaml").write_text(yaml.safe_dump(defaults))
    helm(cluster, "install", "nsdash", older, "--create-namespace")

    upgrade = ("upgrade", "nsdash", CHART, "--reuse-values")
    assert "upgrade once with no profiles" in helm(cluster, *upgrade, "--set=starterProfiles=true", check=False).stderr
    helm(cluster, *upgrade)
    pod = cluster.get("Deployment", "nsdash", "nsdash")["spec"]["template"]["spec"]
    assert (pod["securityContext"]["fsGroup"], pod["containers"][0]["securityContext"]) == (10001, RESTRICTED)
    uid = cluster.request("GET", DEFINITION)["metadata"]["uid"]
    cluster.kubectl(
        "wait", "crd/tenantprofiles.nsdash.io", "crd/tenantstatuses.nsdash.io", "--for=condition=Established"
    )
    helm(cluster, *upgrade, "--set=starterProfiles=true")
    assert cluster.get("TenantProfile", "small")
    assert cluster.request("GET", DEFINITION)["metadata"]["uid"] == uid
    assert cluster.get("CustomResourceDefinition", "tenantstatuses.nsdash.io")


def test_an_upgrade_from_before_statuses_brings_their_crd(cluster, no_release, tmp_path):
    older = shutil.copytree(CHART, tmp_path / "chart", ignore=shutil.ignore_patterns("tenantstatuses.yaml"))
    helm(cluster, "install", "nsdash", older, "--create-namespace")
    helm(cluster, "upgrade", "nsdash", CHART, "--reuse-values")
    cluster.kubectl("wait", "crd/tenantstatuses.nsdash.io", "--for=condition=Established")


def test_the_documented_flags_take_over_what_nsdash_manifests_installed(nsdash, tmp_path):
    [flags] = re.findall(r"add `(--take-ownership.*?)`", (ROOT / "docs/reference/install.md").read_text())
    with Cluster(tmp_path / "cluster") as cluster:
        cluster.kubectl("apply", "-f", "-", stdin=nsdash.run("manifests").stdout)
        helm(cluster, "install", "nsdash", CHART, "--create-namespace", *flags.split())
        assert (
            cluster.get("ClusterRole", "nsdash-fetcher")["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "Helm"
        )
