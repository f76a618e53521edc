apiVersion: v1
kind: Service
metadata:
  name: {{ include "nsdash.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nsdash.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "nsdash.labels" . | nindent 4 }}
    app.kubernetes.io/component: web
  ports:
    - {name: http, port: 8000, targetPort: http}
