{{- /* (root, component, name) */}}
{{- define "unstall.metricsService" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ last . }}
  namespace: {{ (first .).Release.Namespace | quote }}
  labels: {{- include "unstall.labels" (initial .) | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # an unready pod's metrics say why
  selector: {{- include "unstall.selector" (index . 1) | nindent 4 }}
  ports: [{name: metrics, port: 80, targetPort: metrics}]
{{- end }}

{{- define "unstall.agentService" }}
{{- if include "unstall.agentRemedies" . }}{{ include "unstall.metricsService" (list . .Component (print "unstall-" .Component)) }}{{ end }}
{{- end }}

{{- /* Prometheus names a job after its Service, and the recorder's alerts expect "unstall". */}}
{{- if .Values.recorder.enabled }}{{ include "unstall.metricsService" (list . "recorder" "unstall") }}{{ end }}
{{- include "unstall.eachAgent" (list . "unstall.agentService") }}
{{- if include "unstall.controllerRemedies" . }}{{ include "unstall.metricsService" (list . "controller" "unstall-controller") }}{{ end }}
{{- if .Values.fleet.enabled }}{{ include "unstall.metricsService" (list . "fleet" "unstall-fleet") }}{{ end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: unstall
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge dict (.Values.serviceMonitor.labels | default dict) (.Values.commonLabels | default dict) | toJson }}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: unstall}}
  endpoints: [{port: metrics}]
{{- end }}
