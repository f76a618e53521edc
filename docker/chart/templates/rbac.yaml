# Written by `make chart` from controller/. Do not edit.
{{- if not (include "nsdash.observes" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-fetcher
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
rules:
- apiGroups: ['']
  resources: [configmaps, secrets]
  verbs: [get]
- apiGroups: [fission.io]
  resources: [packages]
  verbs: [get]
- apiGroups: ['']
  resources: [serviceaccounts]
  verbs: [get]
- apiGroups: ['']
  resources: [events]
  verbs: [get, list, watch, create, update, patch]
- apiGroups: ['']
  resources: [pods]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-builder
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
rules:
- apiGroups: ['']
  resources: [configmaps, secrets]
  verbs: [get]
- apiGroups: [fission.io]
  resources: [packages]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-executor
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
rules:
- apiGroups: ['']
  resources: [configmaps, secrets]
  verbs: [get, list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
- apiGroups: [fission.io]
  resources: [environments, functions, packages]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [pods, services, replicationcontrollers]
  verbs: [get, list, watch, create, delete, patch]
- apiGroups: ['']
  resources: [events]
  verbs: [get, list, watch, create, patch]
- apiGroups: ['']
  resources: [serviceaccounts]
  verbs: [get]
- apiGroups: [authorization.k8s.io]
  resources: [localsubjectaccessreviews]
  verbs: [create]
- apiGroups: [apps]
  resources: [deployments, deployments/scale, replicasets]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [metrics.k8s.io]
  resources: [pods]
  verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-buildermgr
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
rules:
- apiGroups: ['']
  resources: [configmaps, secrets]
  verbs: [get, list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
- apiGroups: [fission.io]
  resources: [environments, functions, packages]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [pods, services]
  verbs: [get, list, watch, create, delete, patch]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-router
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
rules:
- apiGroups: [fission.io]
  resources: [environments, functions, packages, httptriggers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-storagesvc
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
rules:
- apiGroups: [fission.io]
  resources: [packages]
  verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-timer
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
rules:
- apiGroups: [fission.io]
  resources: [environments, functions, packages, timetriggers]
  verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-kubewatcher
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
rules:
- apiGroups: [fission.io]
  resources: [environments, functions, packages, kuberneteswatchtriggers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [configmaps, pods, secrets, services, replicationcontrollers, events]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-kafka
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
rules:
- apiGroups: [fission.io]
  resources: [environments, functions, packages, messagequeuetriggers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [configmaps, secrets]
  verbs: [get, list, watch]
- apiGroups: ['']
  resources: [pods, services, replicationcontrollers]
  verbs: [get, list, watch, create, delete, patch]
- apiGroups: ['']
  resources: [events]
  verbs: [get, list, watch, create, patch]
- apiGroups: [apps]
  resources: [deployments, deployments/scale, replicasets]
  verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-keda
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
rules:
- apiGroups: [fission.io]
  resources: [environments, functions, packages, messagequeuetriggers]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [configmaps, secrets]
  verbs: [get]
- apiGroups: [keda.sh]
  resources: [scaledjobs, scaledobjects, triggerauthentications]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [pods, services, replicationcontrollers]
  verbs: [get, list, watch, create, delete, patch]
- apiGroups: ['']
  resources: [events]
  verbs: [get, list, watch, create, patch]
- apiGroups: [apps]
  resources: [deployments, deployments/scale, replicasets]
  verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-canaryconfig
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}
rules:
- apiGroups: [fission.io]
  resources: [canaryconfigs, httptriggers]
  verbs: [get, list, watch, update]
- apiGroups: ['']
  resources: [pods]
  verbs: [get, list, watch]
- apiGroups: ['']
  resources: [services]
  verbs: [list]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: nsdash-bindings}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [rbac.authorization.k8s.io]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [rolebindings]
  matchConditions:
  - {name: our-roles, expression: 'object.roleRef.kind == ''ClusterRole'' && object.roleRef.name in [''nsdash-fetcher'', ''nsdash-builder'', ''nsdash-executor'', ''nsdash-buildermgr'', ''nsdash-router'', ''nsdash-storagesvc'', ''nsdash-timer'', ''nsdash-kubewatcher'', ''nsdash-kafka'', ''nsdash-keda'', ''nsdash-canaryconfig'']'}
  variables:
  - {name: account, expression: 'object.roleRef.name.replace(''nsdash-'', ''fission-'')'}
  - {name: homes, expression: '!(variables.account in [''fission-fetcher'', ''fission-builder'']) ? [''{{ .Values.fission.namespace }}''] : request.namespace == ''default'' ? [''default'', (object.roleRef.name == ''nsdash-fetcher'' ? ''{{ .Values.fission.functionNamespace }}'' : ''{{ .Values.fission.builderNamespace }}'')] : [request.namespace]'}
  validations:
  - {expression: '!has(object.subjects) || object.subjects.all(s, s.kind == ''ServiceAccount'' && s.name == variables.account && has(s.namespace) && s.namespace in variables.homes)', reason: Forbidden, message: an nsdash ClusterRole may be bound only to the Fission account that it is named after}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: nsdash-bindings}
spec:
  policyName: nsdash-bindings
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-status-reader
  labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true', rbac.authorization.k8s.io/aggregate-to-edit: 'true', rbac.authorization.k8s.io/aggregate-to-admin: 'true'}
rules:
- apiGroups: [nsdash.io]
  resources: [tenantstatuses]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nsdash-controller}
rules:
- apiGroups: ['']
  resources: [namespaces, serviceaccounts]
  verbs: [get, list, watch]
- apiGroups: ['']
  resources: [configmaps, limitranges, pods, resourcequotas, services]
  verbs: [list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, watch]
- apiGroups: [fission.io]
  resources: [fissiontenants]
  verbs: [get, list, watch]
- apiGroups: [fission.io]
  resources: [canaryconfigs, environments, functionaliases, functions, functionversions, httptriggers, kuberneteswatchtriggers, messagequeuetriggers, packages, timetriggers, workflows]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes]
  verbs: [list, watch]
- apiGroups: [keda.sh]
  resources: [scaledobjects]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses, networkpolicies]
  verbs: [list, watch]
- apiGroups: [nsdash.io]
  resources: [tenantprofiles]
  verbs: [get, list, watch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, rolebindings]
  verbs: [get, list, watch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings]
  verbs: [list, watch]
- apiGroups: [fission.io]
  resources: [fissiontenants]
  verbs: [create, delete]
- apiGroups: ['']
  resources: [serviceaccounts]
  verbs: [create]
- apiGroups: ['']
  resources: [serviceaccounts]
  verbs: [delete]
  resourceNames: [fission-fetcher, fission-builder]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [create]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [patch, delete]
  resourceNames: [nsdash-fetcher, nsdash-builder, nsdash-executor, nsdash-buildermgr, nsdash-router, nsdash-storagesvc, nsdash-timer, nsdash-kubewatcher, nsdash-kafka, nsdash-keda, nsdash-canaryconfig]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  verbs: [bind]
  resourceNames: [nsdash-fetcher, nsdash-builder, nsdash-executor, nsdash-buildermgr, nsdash-router, nsdash-storagesvc, nsdash-timer, nsdash-kubewatcher, nsdash-kafka, nsdash-keda, nsdash-canaryconfig]
- apiGroups: [authorization.k8s.io]
  resources: [localsubjectaccessreviews, subjectaccessreviews]
  verbs: [create]
- apiGroups: [nsdash.io]
  resources: [tenantprofiles/status]
  verbs: [patch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get]
  resourceNames: [tenantprofiles.nsdash.io]
- apiGroups: ['']
  resources: [limitranges, resourcequotas]
  verbs: [get, create, patch, delete, list, watch]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, create, patch, delete, list, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
  resourceNames: [nsdash]
- apiGroups: [nsdash.io]
  resources: [tenantstatuses]
  verbs: [list, watch, create]
- apiGroups: [nsdash.io]
  resources: [tenantstatuses]
  verbs: [delete]
  resourceNames: [nsdash]
- apiGroups: [nsdash.io]
  resources: [tenantstatuses/status]
  verbs: [patch]
  resourceNames: [nsdash]
- apiGroups: ['']
  resources: [events]
  verbs: [create]
{{- if .Values.checkSecrets }}
- apiGroups: ['']
  resources: [secrets]
  verbs: [list, watch]
{{- end }}
{{- range .Values.profileKinds }}
- apiGroups: [{{ splitList "." . | rest | join "." | quote }}]
  resources: [{{ splitList "." . | first | quote }}]
  verbs: [get, create, patch, delete, list, watch]
{{- end }}
{{- with .Values.bindableRoles }}
- apiGroups: [rbac.authorization.k8s.io]
  resourceNames: {{ toJson . }}
  resources: [clusterroles]
  verbs: [bind]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [patch, delete]
{{- end }}
{{- range .Values.extraRules }}
- {{ toJson . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nsdash-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nsdash-controller}
subjects:
- {kind: ServiceAccount, name: "{{ include "nsdash.serviceAccountName" . }}", namespace: "{{ .Release.Namespace }}"}
{{- else }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-status-reader
  labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true', rbac.authorization.k8s.io/aggregate-to-edit: 'true', rbac.authorization.k8s.io/aggregate-to-admin: 'true'}
rules:
- apiGroups: [nsdash.io]
  resources: [tenantstatuses]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nsdash-controller}
rules:
- apiGroups: ['']
  resources: [namespaces, serviceaccounts]
  verbs: [get, list, watch]
- apiGroups: ['']
  resources: [configmaps, limitranges, pods, resourcequotas, services]
  verbs: [list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, watch]
- apiGroups: [fission.io]
  resources: [fissiontenants]
  verbs: [get, list, watch]
- apiGroups: [fission.io]
  resources: [canaryconfigs, environments, functionaliases, functions, functionversions, httptriggers, kuberneteswatchtriggers, messagequeuetriggers, packages, timetriggers, workflows]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes]
  verbs: [list, watch]
- apiGroups: [keda.sh]
  resources: [scaledobjects]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses, networkpolicies]
  verbs: [list, watch]
- apiGroups: [nsdash.io]
  resources: [tenantprofiles]
  verbs: [get, list, watch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, rolebindings]
  verbs: [get, list, watch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings]
  verbs: [list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get]
  resourceNames: [tenantprofiles.nsdash.io]
- apiGroups: ['']
  resources: [limitranges, resourcequotas]
  verbs: [get, list, watch]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get]
  resourceNames: [nsdash]
- apiGroups: [authorization.k8s.io]
  resources: [localsubjectaccessreviews, subjectaccessreviews]
  verbs: [create]
{{- if .Values.checkSecrets }}
- apiGroups: ['']
  resources: [secrets]
  verbs: [list, watch]
{{- end }}
{{- range .Values.profileKinds }}
- apiGroups: [{{ splitList "." . | rest | join "." | quote }}]
  resources: [{{ splitList "." . | first | quote }}]
  verbs: [get, list, watch]
{{- end }}
{{- range .Values.extraRules }}
- {{ toJson . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nsdash-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nsdash-controller}
subjects:
- {kind: ServiceAccount, name: "{{ include "nsdash.serviceAccountName" . }}", namespace: "{{ .Release.Namespace }}"}
{{- end }}
