{{- /* Helm installs crds/ only with a new release. So the upgrade of an older one brings the CRD here, once. */}}
{{- if and .Release.IsUpgrade (not (.Capabilities.APIVersions.Has "nsdash.io/v1alpha1/TenantStatus")) }}
{{ .Files.Get "crds/tenantstatuses.yaml" }}
{{- end }}
