{{- if not (or .Values.production.enabled .Values.persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "nsdash.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nsdash.labels" . | nindent 4 }}
  annotations:
    # History, holds, accounts and tokens cannot be rebuilt from the cluster, so neither Helm nor Argo CD deletes it.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: {requests: {storage: {{ .Values.persistence.size | quote }}}}
{{- end }}
