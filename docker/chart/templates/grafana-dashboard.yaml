{{- with .Values.grafanaDashboard }}{{ if .enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "nsdash.name" $ }}-dashboard
  namespace: {{ .namespace | default $.Release.Namespace | quote }}
  labels: {{ merge (include "nsdash.labels" $ | fromYaml) (.labels | default (dict "grafana_dashboard" "1")) | toJson }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  nsdash.json: {{ $.Files.Get "grafana-dashboard.json" | quote }}
{{- end }}{{ end }}
