"""Writes the chart's files that follow from the code, so that it cannot drift apart from `nsdash manifests`."""

import os
import tempfile
from pathlib import Path

import django
import yaml

CHART = Path(__file__).with_name("chart")
WRITTEN = "# Written by `make chart` from controller/. Do not edit.\n"
VALUES = {
    "RELEASE_NAMESPACE": "{{ .Release.Namespace }}",
    "CONTROLLER_ACCOUNT": '{{ include "nsdash.serviceAccountName" . }}',
    "FISSION_NAMESPACE": "{{ .Values.fission.namespace }}",
    "FUNCTION_NAMESPACE": "{{ .Values.fission.functionNamespace }}",
    "BUILDER_NAMESPACE": "{{ .Values.fission.builderNamespace }}",
}
# What Helm keeps on an uninstall, Argo CD must keep too. It takes Helm's annotation for `Delete=false`, and would
# still prune the object once the chart stops rendering it.
KEPT_BY_HELM = "{helm.sh/resource-policy: keep}"
KEPT_BY_BOTH = (
    "{helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false',"
    " argocd.argoproj.io/compare-options: IgnoreExtraneous}"
)
IF_WRITING = '{{- if not (include "nsdash.observes" .) }}\n'
END = "{{- end }}\n"
RULES_FROM_VALUES = """\
{{- if .Values.checkSecrets }}
- apiGroups: ['']
  resources: [secrets]
  verbs: [list, watch]
{{- end }}
{{- range .Values.profileKinds }}
- apiGroups: [{{ splitList "." . | rest | join "." | quote }}]
  resources: [{{ splitList "." . | first | quote }}]
  verbs: [PROFILE_VERBS]
{{- end }}
BINDING_RULES
{{- range .Values.extraRules }}
- {{ toJson . }}
{{- end }}
"""
# A Role cannot be created in a namespace that does not exist, and nsdash may be installed before Fission.
IF_EXECUTOR_LOGS = '{{- if or .Values.executorLogs (lookup "v1" "Namespace" "" .Values.fission.namespace) }}\n'


def render() -> dict[str, str]:
    """By path in the chart."""
    from controller.components import manifests
    from controller.profiles import shipped
    from controller.tenant_status import shipped as for_statuses

    access = manifests.as_yaml(manifests.starter_access("RELEASE_NAMESPACE", "CONTROLLER_ACCOUNT"))
    starter = _with_values(f"{IF_WRITING}{access}{END}---\n{shipped.starter_text('FISSION_NAMESPACE')}")
    logs = manifests.executor_log_access("FISSION_NAMESPACE", "RELEASE_NAMESPACE", "CONTROLLER_ACCOUNT")
    logs_text = _with_values(manifests.as_yaml(logs).replace("FISSION_NAMESPACE", '"FISSION_NAMESPACE"'))
    rbac = IF_WRITING + _rbac(observe=False) + "{{- else }}\n" + _rbac(observe=True) + END
    files = {
        "templates/rbac.yaml": WRITTEN + _with_values(rbac),
        "templates/executor-logs.yaml": f"{IF_EXECUTOR_LOGS}{WRITTEN}{logs_text}{{{{- end }}}}\n",
        "templates/starter-profiles.yaml": f"{{{{- if .Values.starterProfiles }}}}\n{WRITTEN}{starter}{{{{- end }}}}\n",
        "crds/tenantprofiles.yaml": WRITTEN + shipped.definition_text(),
        "crds/tenantstatuses.yaml": WRITTEN + for_statuses.definition_text(),
    }
    return {path: text.replace(KEPT_BY_HELM, KEPT_BY_BOTH) for path, text in files.items()}


def _rbac(*, observe: bool) -> str:
    from controller.components import manifests, rights
    from controller.config import Config

    config = Config(
        fission_namespace="FISSION_NAMESPACE",
        function_namespace="FUNCTION_NAMESPACE",
        builder_namespace="BUILDER_NAMESPACE",
        observe=observe,
    )
    roles = manifests.tenant_roles()
    objects = manifests.everything(config, "RELEASE_NAMESPACE", "CONTROLLER_ACCOUNT")
    objects = [each for each in objects if each["kind"] != "ServiceAccount"]  # It has a template of its own.
    for each in objects:
        if each["kind"] == "ClusterRole" and each["metadata"]["name"] == "nsdash-controller":
            each["rules"] = [*each["rules"], "RULES_FROM_VALUES"]
        if each in roles:  # Tenants' bindings point at these, so they outlive an uninstall.
            each["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
            del each["metadata"]["labels"]  # Helm sets managed-by itself.
    binding = yaml.safe_dump(rights.to_bind(["NAMES"]), default_flow_style=None).replace("[NAMES]", "{{ toJson . }}")
    binding = "" if observe else "{{- with .Values.bindableRoles }}\n" + binding + END
    verbs = rights.READING if observe else (*rights.TO_WRITE, *rights.TO_WATCH)
    from_values = RULES_FROM_VALUES.replace("BINDING_RULES\n", binding).replace("PROFILE_VERBS", ", ".join(verbs))
    return manifests.as_yaml(objects).replace("- RULES_FROM_VALUES\n", from_values)


def _with_values(text: str) -> str:
    for name in ("RELEASE_NAMESPACE", "CONTROLLER_ACCOUNT"):
        text = text.replace(name, f'"{name}"')
    for name, value in VALUES.items():
        text = text.replace(name, value)
    return text


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"DJANGO_SETTINGS_MODULE": "nsdash.settings", "NSDASH_DATA_DIR": folder}
        django.setup()
        for path, content in render().items():
            (CHART / path).parent.mkdir(exist_ok=True)
            (CHART / path).write_text(content)
