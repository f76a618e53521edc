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
{{- /*
A random value would differ at each render, and Argo CD could never be in sync. So Kubernetes makes the token: it fills
in a Secret of this type. The account has no rights and no pod, and nsdash only compares the token as text.
*/}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "nsdash.tokenSecret" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "nsdash.labels" $ | nindent 4 }}
  # Kubernetes deletes the Secret if its account is missing. Helm creates accounts first, and Argo CD must be told to.
  annotations: {argocd.argoproj.io/sync-wave: "-1"}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ include "nsdash.tokenSecret" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "nsdash.labels" $ | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: {{ include "nsdash.tokenSecret" $ }}
{{- end }}
{{- end }}{{ end }}
