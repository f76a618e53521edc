{{/* `helm upgrade --reuse-values` keeps the old chart's defaults, so a template must work without any newer value. */}}

{{- define "nsdash.name" -}}
{{ contains "nsdash" .Release.Name | ternary .Release.Name (printf "%s-nsdash" .Release.Name) | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "nsdash.labels" -}}
app.kubernetes.io/name: nsdash
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "nsdash.serviceAccountName" -}}
{{- $account := .Values.serviceAccount | default dict }}
{{- if and (not (dig "create" true $account)) (not $account.name) }}
{{- fail "serviceAccount.create=false needs serviceAccount.name" }}
{{- end }}
{{- if eq ($account.name | default "") "default" }}
{{- fail "serviceAccount.name cannot be default, since every pod with no account of its own would get nsdash's rights" }}
{{- end }}
{{- $account.name | default (include "nsdash.name" .) }}
{{- end }}

{{/* Takes two maps, and lays the fields of the second over the first. A null takes a field out. */}}
{{- define "nsdash.overlay" -}}
{{- $fields := first . }}
{{- range $name, $value := last . | default dict }}
{{- $_ := set $fields $name $value }}
{{- if kindIs "invalid" $value }}{{ $_ := unset $fields $name }}{{ end }}
{{- end }}
{{- toJson $fields }}
{{- end }}

{{- define "nsdash.podSecurityContext" -}}
{{- $restricted := dict "runAsNonRoot" true "fsGroupChangePolicy" "OnRootMismatch" "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- $given := dict "runAsUser" 10001 "runAsGroup" 10001 "fsGroup" 10001 }}
{{- if hasKey .Values "podSecurityContext" }}{{ $given = .Values.podSecurityContext }}{{ end }}
{{- include "nsdash.overlay" (list $restricted $given) }}
{{- end }}

{{- define "nsdash.tokenSecret" -}}
{{ .Values.serviceMonitor.tokenSecret | default (printf "%s-scrape" (include "nsdash.name" .)) }}
{{- end }}

{{/* "true" if nsdash only observes, and otherwise empty. The setting counts in every spelling that nsdash takes. */}}
{{- define "nsdash.observes" -}}
{{- $setting := .Values.settings.NSDASH_OBSERVE | toString | trim | lower }}
{{- if or .Values.observe (has $setting (list "1" "true" "yes" "on")) }}true{{ end }}
{{- end }}

{{- define "nsdash.variables" -}}
{{- $hosts := list "$(POD_IP)" (include "nsdash.name" .) (printf "%s.%s" (include "nsdash.name" .) .Release.Namespace) }}
{{- $hosts = concat $hosts (list (printf "%s.svc" (last $hosts)) .Values.ingress.host .Values.settings.NSDASH_ALLOWED_HOSTS) | compact }}
{{- $all := dict "NSDASH_HTTPS" (and .Values.ingress.enabled (ne .Values.ingress.tlsSecret "")) }}
{{- if .Values.ingress.enabled }}{{ $_ := set $all "NSDASH_TRUSTED_PROXIES" .Values.ingress.trustedProxies }}{{ end }}
{{- range $name, $value := .Values.settings }}{{ $_ := set $all $name $value }}{{ end }}
{{- $_ := set $all "NSDASH_ALLOWED_HOSTS" (join "," $hosts) }}
{{- if include "nsdash.observes" . }}{{ $_ := set $all "NSDASH_OBSERVE" true }}{{ end }}
{{- if .Values.checkSecrets }}{{ $_ := set $all "NSDASH_CHECK_SECRETS" true }}{{ end }}
{{- $_ := set $all "NSDASH_FISSION_NAMESPACE" .Values.fission.namespace }}
{{- $_ := set $all "FISSION_FUNCTION_NAMESPACE" .Values.fission.functionNamespace }}
{{- $_ := set $all "FISSION_BUILDER_NAMESPACE" .Values.fission.builderNamespace -}}
- name: POD_IP
  valueFrom: {fieldRef: {fieldPath: status.podIP}}
{{- if .Values.serviceMonitor.enabled }}
{{- /* A pod reads it once, so it waits until Kubernetes has filled in the chart's own Secret. */}}
- name: NSDASH_METRICS_TOKEN
  valueFrom: {secretKeyRef: {name: {{ include "nsdash.tokenSecret" . | quote }}, key: token, optional: {{ not (empty .Values.serviceMonitor.tokenSecret) }}}}
{{- end }}
{{- range $name, $value := $all }}
- {name: {{ $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
{{- end }}
{{- $taken := concat (keys $all) (list "POD_IP" "NSDASH_OBSERVE" (ternary "NSDASH_METRICS_TOKEN" "" .Values.serviceMonitor.enabled)) }}
{{- range .Values.extraEnv }}
{{- if has .name $taken }}{{ fail (printf "extraEnv has %s, which the chart sets from its other values: see values.yaml" .name) }}{{ end }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* What every container shares. */}}
{{- define "nsdash.container" -}}
{{- with .Values.image -}}
image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
{{- end }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
env:
  {{- include "nsdash.variables" . | nindent 2 }}
{{- if or .Values.production.enabled .Values.existingSecret }}
envFrom:
  - secretRef:
      name: {{ required "production needs existingSecret, with DATABASE_URL, REDIS_URL and NSDASH_SECRET_KEY" .Values.existingSecret | quote }}
{{- end }}
resources: {{ toJson .Values.resources }}
{{- $restricted := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
securityContext: {{ include "nsdash.overlay" (list $restricted .Values.securityContext) }}
volumeMounts:
  - {name: data, mountPath: /data}
  - {name: tmp, mountPath: /tmp}
  {{- range .Values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
