{{- if .Values.starterProfiles }}
# Written by `make chart` from controller/. Do not edit.
{{- if not (include "nsdash.observes" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nsdash-starter-profiles}
rules:
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  verbs: [bind]
  resourceNames: [nsdash-developer]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nsdash-starter-profiles}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nsdash-starter-profiles}
subjects:
- {kind: ServiceAccount, name: "{{ include "nsdash.serviceAccountName" . }}", namespace: "{{ .Release.Namespace }}"}
{{- end }}
---
# A starter set. Label a managed namespace tier=small or tier=large, and team=GROUP for its developers.
#
# Both tiers name the same two objects, so a move between them is an update. Fission's containers ask for
# nothing by default, and the quota would refuse them without the LimitRange's defaults. Each pod has two containers.
#
# A container with no limit gets `max`. A lower default would make any pod invalid that requests more than it.
---
apiVersion: nsdash.io/v1alpha1
kind: TenantProfile
metadata: {name: small}
spec:
  namespaceSelector:
    matchLabels: {tier: small}
  objects:
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {name: tenant}
    spec:
      hard: {pods: "30", requests.cpu: "2", requests.memory: 4Gi}
  - apiVersion: v1
    kind: LimitRange
    metadata: {name: tenant}
    spec:
      limits:
      - type: Container
        defaultRequest: {cpu: 25m, memory: 64Mi}
        default: {cpu: "2", memory: 2Gi}
        max: {cpu: "2", memory: 2Gi}
---
apiVersion: nsdash.io/v1alpha1
kind: TenantProfile
metadata: {name: large}
spec:
  namespaceSelector:
    matchLabels: {tier: large}
  objects:
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {name: tenant}
    spec:
      hard: {pods: "150", requests.cpu: "12", requests.memory: 24Gi}
  - apiVersion: v1
    kind: LimitRange
    metadata: {name: tenant}
    spec:
      limits:
      - type: Container
        defaultRequest: {cpu: 25m, memory: 64Mi}
        default: {cpu: "8", memory: 8Gi}
        max: {cpu: "8", memory: 8Gi}
---
# Nothing reaches a tenant's pods but Fission and the tenant's own. Egress stays open.
apiVersion: nsdash.io/v1alpha1
kind: TenantProfile
metadata: {name: guard-rails}
spec:
  namespaceSelector:
    matchExpressions:
    - {key: tier, operator: In, values: [small, large]}
  onRemove: keep  # Pods can outlive offboarding, and must not become reachable by it.
  objects:
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: default-deny}
    spec:
      podSelector: {}
      policyTypes: [Ingress]
      ingress:
      - from:
        - podSelector: {}
      # The fetcher, the builder and the runtime.
      - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: "{{ .Values.fission.namespace }}"}
        ports: [{port: 8000}, {port: 8001}, {port: 8888}]
  # A container function chooses its own port.
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: allow-container-functions}
    spec:
      podSelector:
        matchLabels: {executorType: container}
      policyTypes: [Ingress]
      ingress:
      - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: "{{ .Values.fission.namespace }}"}
---
apiVersion: nsdash.io/v1alpha1
kind: TenantProfile
metadata: {name: developers}
spec:
  namespaceSelector:
    matchExpressions:
    - {key: tier, operator: In, values: [small, large]}
    - {key: team, operator: Exists}
  objects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: developers}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nsdash-developer}
    subjects:
    - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "${labels.team}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nsdash-developer
  annotations: {helm.sh/resource-policy: keep, argocd.argoproj.io/sync-options: 'Prune=false,Delete=false', argocd.argoproj.io/compare-options: IgnoreExtraneous}  # Tenants' bindings point at it.
rules:
- apiGroups: [fission.io]
  resources:
    [environments, functions, packages, httptriggers, timetriggers, messagequeuetriggers, kuberneteswatchtriggers, canaryconfigs,
     functionversions, functionaliases, workflows, workflowruns]
  verbs: [get, list, watch, create, update, patch, delete]
# Fission's command line starts a build by writing the status.
- apiGroups: [fission.io]
  resources: [packages/status]
  verbs: [get, update, patch]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ["", apps]
  resources: [pods, pods/log, services, events, resourcequotas, limitranges, deployments]
  verbs: [get, list, watch]
- apiGroups: [nsdash.io]
  resources: [tenantstatuses]
  verbs: [get, list, watch]
{{- end }}
