{{- if not (or .Values.production.enabled .Values.persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "nsdash.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nsdash.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep  # History, holds, accounts and tokens cannot be rebuilt from the cluster.
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: {requests: {storage: {{ .Values.persistence.size | quote }}}}
{{- end }}
