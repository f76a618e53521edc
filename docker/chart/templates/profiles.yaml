{{- /* Helm installs crds/ only with a new release. So the upgrade of an older one brings the CRD here, once. */}}
{{- if and .Release.IsUpgrade (not (.Capabilities.APIVersions.Has "nsdash.io/v1alpha1/TenantProfile")) }}
{{- if or .Values.profiles .Values.starterProfiles }}
{{- fail "the CRD of TenantProfile is not installed yet: upgrade once with no profiles, or apply the chart's crds/ first" }}
{{- end }}
{{ .Files.Get "crds/tenantprofiles.yaml" }}
{{- end }}
{{- range $name, $spec := .Values.profiles }}{{ if $spec }}
---
apiVersion: nsdash.io/v1alpha1
kind: TenantProfile
metadata:
  name: {{ quote $name }}
  labels: {{- include "nsdash.labels" $ | nindent 4 }}
spec: {{ toJson $spec }}
{{- end }}{{ end }}
