{{- with .Values.serviceMonitor }}{{ if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "nsdash.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge (include "nsdash.labels" $ | fromYaml) .labels | toJson }}
spec:
  selector:
    matchLabels: {{- include "nsdash.labels" $ | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ quote .interval }}
      authorization:
        credentials: {name: {{ required "the ServiceMonitor needs serviceMonitor.tokenSecret" .tokenSecret | quote }}, key: token}
{{- end }}{{ end }}
