{{- with .Values.ingress }}{{ if .enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "nsdash.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "nsdash.labels" $ | nindent 4 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}
  {{- end }}
  rules:
    - host: {{ required "the ingress needs ingress.host" .host | quote }}
      http:
        paths:
          - path: {{ (urlParse ($.Values.settings.NSDASH_PUBLIC_URL | default "" | toString)).path | trimSuffix "/" | default "/" | quote }}
            pathType: Prefix
            backend: {service: {name: {{ include "nsdash.name" $ }}, port: {name: http}}}
{{- end }}{{ end }}
