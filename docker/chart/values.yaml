image:
  # No image is published. Build docker/Dockerfile and push it to a registry of your own.
  repository: nsdash
  tag: ""  # Defaults to the chart's appVersion.
  digest: ""  # Such as sha256:…. It takes the place of the tag.
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret whose keys become variables. Production needs DATABASE_URL, REDIS_URL and NSDASH_SECRET_KEY.
# NSDASH_ADMIN_PASSWORD, NSDASH_NOTIFY_URLS, NSDASH_STORAGESVC_KEY and NSDASH_OIDC_CLIENT_SECRET are optional.
existingSecret: ""

# Judge every namespace that Fission serves, with no label, and change nothing in the cluster. nsdash's account then
# has no right to write, besides any that `extraRules` gives. NSDASH_OBSERVE under `settings` does the same.
observe: false

# Off: one pod with SQLite on a volume. On: web and worker pods, on your PostgreSQL and Redis or Valkey.
production:
  enabled: false
  webReplicas: 2
  workerReplicas: 2

persistence:
  size: 2Gi
  storageClass: ""
  existingClaim: ""

# The admission policy depends on these, so set them here and not under `settings`.
fission:
  namespace: fission
  functionNamespace: ""
  builderNamespace: ""

# Check that the Secrets which functions name exist. nsdash keeps only names, but RBAC cannot grant less than
# the right to read every Secret.
checkSecrets: false

# nsdash quotes the errors in the log of Fission's executor, with a Role in Fission's namespace. Helm adds that Role by
# itself if the namespace exists. Set this where the chart is only rendered, as by Argo CD, and Helm cannot look.
executorLogs: false

# TenantProfiles, each by its name with its spec. See docs/reference/profiles.md.
profiles: {}
#  small:
#    namespaceSelector: {matchLabels: {tier: small}}
#    objects:
#    - {apiVersion: v1, kind: ResourceQuota, metadata: {name: tenant}, spec: {hard: {pods: "50"}}}

# Also install the starter set: small, large, guard-rails and developers. Give your own profiles other names.
starterProfiles: false

# What profiles may have besides ResourceQuotas, LimitRanges and NetworkPolicies, as RBAC names it.
profileKinds: []  # Such as [configmaps, poddisruptionbudgets.policy]
# The ClusterRoles that profiles may bind. With any, nsdash may also patch and delete every RoleBinding.
bindableRoles: []  # Such as [view]

# More RBAC rules for nsdash's account, such as those of your own components.
extraRules: []

# Any other variable from docs/reference/settings.md, such as NSDASH_CLUSTER_NAME: eu-prod
# The Ingress takes its path from NSDASH_PUBLIC_URL.
settings: {}

# More variables for nsdash's containers, as in a pod's `env`. Use it for those that need `valueFrom`.
extraEnv: []

# The account of the pods that run the controller. The chart binds its rights to this name, also if it does not create
# it. In production, web pods have no cluster credentials.
serviceAccount:
  create: true
  name: ""
  annotations: {}

# The pods meet the Pod Security level `restricted`, and have a read-only root. Fields that you set here replace the
# chart's own. On OpenShift, set these three to null.
podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
securityContext: {}

# To use a node's or a load balancer's address, add it to NSDASH_ALLOWED_HOSTS under `settings`.
service:
  type: ClusterIP
  port: 8000
  nodePort: 0  # 0 lets Kubernetes choose.
  loadBalancerSourceRanges: []
  annotations: {}
  labels: {}

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}
  # Whose X-Forwarded-Proto and X-Forwarded-For are believed. Narrow it to your ingress controller.
  trustedProxies: 10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10, fc00::/7

# kube-prometheus-stack takes a ServiceMonitor or a PrometheusRule only if it has the label `release`, with the name of
# that stack in Helm. Set it in both `labels`, such as {release: kube-prometheus-stack}.
serviceMonitor:
  enabled: false
  # A Secret whose key `token` holds at least 16 random characters, which then open /metrics. Without one, the chart
  # has Kubernetes make a token.
  tokenSecret: ""
  interval: 30s
  labels: {}

# The alerts of alerts.yaml, for the Prometheus Operator. See docs/reference/alerting.md.
prometheusRule:
  enabled: false
  labels: {}
  disabled: []  # Alerts to leave out, such as [NsdashLeftPaused]
  # The label `severity`, by an alert's name or by its usual severity. Such as {critical: page, NsdashTenantBroken: warning}
  severities: {}

# A ConfigMap with grafana-dashboard.json, for the sidecar of Grafana's chart.
grafanaDashboard:
  enabled: false
  namespace: ""  # Defaults to nsdash's own.
  labels: {}  # Defaults to {grafana_dashboard: "1"}.
  annotations: {}

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}

# For each Deployment. It matters in production, where there are several pods.
podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

# For every pod. Your own components can be mounted so, with PYTHONPATH under `settings`.
extraVolumes: []
extraVolumeMounts: []
extraContainers: []
