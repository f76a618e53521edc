{{- with .Values.prometheusRule }}{{ if .enabled }}
{{- $rules := list }}
{{- range (index ($.Files.Get "alerts.yaml" | fromYaml).groups 0).rules }}
{{- $severities := $.Values.prometheusRule.severities | default dict }}
{{- $_ := set .labels "severity" (get $severities .alert | default (get $severities .labels.severity) | default .labels.severity) }}
{{- if not (has .alert ($.Values.prometheusRule.disabled | default list)) }}{{ $rules = append $rules . }}{{ end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "nsdash.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge (include "nsdash.labels" $ | fromYaml) (.labels | default dict) | toJson }}
spec:
  groups:
    - name: nsdash
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}{{ end }}
