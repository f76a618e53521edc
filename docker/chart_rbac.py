"""Prints the chart's rbac.yaml from the objects of `nsdash manifests`, so that the two cannot drift apart."""

import os
import tempfile

import django

VALUES = {
    "RELEASE_NAMESPACE": "{{ .Release.Namespace }}",
    "CONTROLLER_ACCOUNT": '{{ include "nsdash.name" . }}',
    "FISSION_NAMESPACE": "{{ .Values.fission.namespace }}",
    "FUNCTION_NAMESPACE": "{{ .Values.fission.functionNamespace }}",
    "BUILDER_NAMESPACE": "{{ .Values.fission.builderNamespace }}",
}
SECRETS_RULE = """\
{{- if .Values.checkSecrets }}
- apiGroups: ['']
  resources: [secrets]
  verbs: [list, watch]
{{- end }}
"""


def render() -> str:
    from controller.components import manifests
    from controller.config import Config

    config = Config(
        fission_namespace="FISSION_NAMESPACE",
        function_namespace="FUNCTION_NAMESPACE",
        builder_namespace="BUILDER_NAMESPACE",
    )
    roles = manifests.tenant_roles()
    objects = manifests.everything(config, "RELEASE_NAMESPACE", "CONTROLLER_ACCOUNT")
    for each in objects:
        if each["kind"] == "ClusterRole" and each not in roles:
            each["rules"] = [*each["rules"], "CHECK_SECRETS"]
        if each in roles:  # Tenants' bindings point at these, so they outlive an uninstall.
            each["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
            del each["metadata"]["labels"]  # Helm sets managed-by itself.
    text = manifests.as_yaml(objects)
    text = text.replace("- CHECK_SECRETS\n", SECRETS_RULE)
    for name in ("RELEASE_NAMESPACE", "CONTROLLER_ACCOUNT"):
        text = text.replace(name, f'"{name}"')
    for name, value in VALUES.items():
        text = text.replace(name, value)
    return f"# Written by `make chart` from controller/components/manifests.py. Do not edit.\n{text}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"DJANGO_SETTINGS_MODULE": "nsdash.settings", "NSDASH_DATA_DIR": folder}
        django.setup()
        print(render(), end="")
