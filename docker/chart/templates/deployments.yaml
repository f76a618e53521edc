{{- $production := .Values.production }}
{{- $parts := list (dict "name" "web" "replicas" 1 "controls" true "args" (list "up")) }}
{{- if $production.enabled }}
{{- $parts = list
  (dict "name" "web" "replicas" $production.webReplicas "controls" false "args" (list "web"))
  (dict "name" "worker" "replicas" $production.workerReplicas "controls" true "args" (list "worker" "--health-port" "8000")) }}
{{- end }}
{{- range $parts }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "nsdash.name" $ }}{{ if $production.enabled }}-{{ .name }}{{ end }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "nsdash.labels" $ | nindent 4 }}
spec:
  replicas: {{ .replicas }}
  {{- if $production.enabled }}
  # Two versions do not share a database, so every old pod is stopped first. `Recreate` would say the same, but Helm
  # cannot switch an installed Deployment to it. A pod that is still ending writes nothing to a newer schema.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 100%}}
  {{- else }}
  strategy: {type: Recreate}  # One process at a time may open the SQLite file.
  {{- end }}
  selector:
    matchLabels: &labels
      {{- include "nsdash.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ .name }}
  template:
    metadata:
      labels:
        {{- include "nsdash.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ .name }}
        {{- with $.Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with $.Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- if .controls }}
      serviceAccountName: {{ include "nsdash.serviceAccountName" $ | quote }}
      {{- end }}
      automountServiceAccountToken: {{ .controls }}
      enableServiceLinks: false
      securityContext: {{ include "nsdash.podSecurityContext" $ }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets: [{{ range . }}{name: {{ quote . }}}, {{ end }}]
      {{- end }}
      {{- with $.Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with $.Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- with $.Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      {{- with $.Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- if $production.enabled }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *labels}
      initContainers:
        # Every pod may try: a database lock lets one migrate at a time.
        - name: migrate
          args: [migrate]
          {{- include "nsdash.container" $ | nindent 10 }}
      {{- end }}
      containers:
        - name: nsdash
          args: {{ concat .args (list "--host" "all") | toJson }}
          {{- include "nsdash.container" $ | nindent 10 }}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5, timeoutSeconds: 5}
        {{- range $.Values.extraContainers }}
        - {{ toJson . }}
        {{- end }}
      volumes:
        {{- range $.Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
        - {name: tmp, emptyDir: {}}
        - name: data
          {{- if $production.enabled }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: {claimName: {{ $.Values.persistence.existingClaim | default (include "nsdash.name" $) | quote }}}
          {{- end }}
{{- if ($.Values.podDisruptionBudget).enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "nsdash.name" $ }}{{ if $production.enabled }}-{{ .name }}{{ end }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "nsdash.labels" $ | nindent 4 }}
spec:
  maxUnavailable: {{ dig "maxUnavailable" 1 $.Values.podDisruptionBudget | toJson }}
  selector:
    matchLabels:
      {{- include "nsdash.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ .name }}
{{- end }}
{{- end }}
