{{- if or .Values.executorLogs (lookup "v1" "Namespace" "" .Values.fission.namespace) }}
# Written by `make chart` from controller/. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nsdash-executor-logs, namespace: "{{ .Values.fission.namespace }}"}
rules:
- apiGroups: ['']
  resources: [pods/log]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nsdash-executor-logs, namespace: "{{ .Values.fission.namespace }}"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nsdash-executor-logs}
subjects:
- {kind: ServiceAccount, name: "{{ include "nsdash.serviceAccountName" . }}", namespace: "{{ .Release.Namespace }}"}
{{- end }}
