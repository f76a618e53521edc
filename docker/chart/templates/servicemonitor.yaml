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
        credentials: {name: {{ include "nsdash.tokenSecret" $ | quote }}, key: token}
{{- if not .tokenSecret }}
{{- $before := lookup "v1" "Secret" $.Release.Namespace (include "nsdash.tokenSecret" $) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "nsdash.tokenSecret" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "nsdash.labels" $ | nindent 4 }}
data:
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $before }}
{{- end }}
{{- end }}{{ end }}
