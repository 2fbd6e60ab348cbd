{{/*
What the pods have in common. A template that takes a list begins it with the root.
`helm upgrade --reuse-values` gives no default to a value that is newer than the release, so each
that the schema does not require may be missing.
*/}}

{{- define "unstall.image" -}}
{{- $repository := required "set image.repository to where you pushed Unstall's image" .Values.image.repository -}}
{{- $tag := .Values.image.tag -}}
{{- if kindIs "float64" $tag }}{{ $tag = int64 $tag }}{{ end -}}
{{- if .Values.image.digest }}{{ $repository }}@{{ .Values.image.digest }}
{{- else }}{{ $repository }}:{{ $tag | default .Chart.AppVersion }}
{{- end -}}
{{- end }}

{{/* Takes the component. */}}
{{- define "unstall.selector" -}}
app.kubernetes.io/name: unstall
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* (root, component) */}}
{{- define "unstall.labels" -}}
{{- $root := first . -}}
{{ include "unstall.selector" (last .) }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- with $root.Values.commonLabels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* (root, component, the workload's values) */}}
{{- define "unstall.podLabels" -}}
{{- $root := first . }}
{{- $labels := include "unstall.labels" (initial .) | fromYaml }}
{{- range list $root.Values.podLabels (last .).podLabels }}
{{- range $key, $value := . }}{{ $_ := set $labels $key $value }}{{ end }}
{{- end }}
{{- toJson $labels }}
{{- end }}

{{/* (root, component). Names are fixed, since a cluster has room for one release. */}}
{{- define "unstall.metadata" -}}
name: unstall-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "unstall.labels" . | nindent 2 }}
{{- end }}

{{/* (root, component, the workload's values). The start of a pod template, with `spec` left open. */}}
{{- define "unstall.pod" -}}
{{- $root := first . }}
{{- $own := last . -}}
metadata:
  labels: {{ include "unstall.podLabels" . }}
  annotations: {{ toJson $own.podAnnotations }}
spec:
  serviceAccountName: unstall-{{ index . 1 }}
  enableServiceLinks: false
  imagePullSecrets: {{ toJson $root.Values.image.pullSecrets }}
  nodeSelector: {{ toJson $own.nodeSelector }}
  {{- with $own.affinity | default $root.Values.affinity }}
  affinity: {{ toJson . }}
  {{- end }}
  priorityClassName: {{ $own.priorityClassName | quote }}
{{- end }}

{{/* For a pod that must find a node even while the remedies' taints are on all of them. */}}
{{- define "unstall.ownTolerations" -}}
- {key: {{ .Values.gate.taint }}, operator: Exists}
- {key: status-taint.cluster-autoscaler.kubernetes.io/unstall-no-addresses, operator: Exists}
- {key: status-taint.cluster-autoscaler.kubernetes.io/unstall-dra-deadlock, operator: Exists}
{{- range .Values.controller.tolerations }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* (root, the workload's values). The fields of any container, after its name. */}}
{{- define "unstall.container" -}}
{{- $root := first . -}}
image: {{ include "unstall.image" $root | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
resources: {{ toJson (last .).resources }}
env:
  - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
  - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
  {{- with $root.Values.apiServer.host }}
  - {name: KUBERNETES_SERVICE_HOST, value: {{ quote . }}}
  - {name: KUBERNETES_SERVICE_PORT, value: {{ quote $root.Values.apiServer.port }}}
  {{- end }}
  {{- $own := (last .).env | default list }}
  {{- $replaced := list }}
  {{- range $own }}{{ $replaced = append $replaced .name }}{{ end }}
  {{- range $root.Values.env }}{{ if not (has .name $replaced) }}
  - {{ toJson . }}
  {{- end }}{{ end }}
  {{- range $own }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "unstall.confined" -}}
readOnlyRootFilesystem: true
allowPrivilegeEscalation: false
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "unstall.isOpenShift" -}}
{{- $said := toString .Values.openShift }}
{{- if or (eq $said "true") (and (ne $said "false") (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}true{{ end -}}
{{- end }}

{{/* OpenShift admits only the ids of the namespace's own range, and fills them in. */}}
{{- define "unstall.unprivileged" -}}
{{- $id := .Values.runAsUser | default "auto" }}
{{- if eq (toString $id) "auto" }}{{ $id = ternary 65532 "none" (empty (include "unstall.isOpenShift" .)) }}{{ end }}
{{- if eq (toString $id) "none" -}}
{runAsNonRoot: true}
{{- else -}}
{runAsNonRoot: true, runAsUser: {{ int64 $id }}, runAsGroup: {{ int64 $id }}, fsGroup: {{ int64 $id }}}
{{- end }}
{{- end }}

{{/* (root, whether it is a dry run, port). The flags that the agent and the controllers share. */}}
{{- define "unstall.serviceArgs" -}}
- --metrics-address=[$(POD_IP)]:{{ last . }}
- --log-level={{ (first .).Values.logLevel }}
{{- if index . 1 }}
- --dry-run
{{- end }}
{{- end }}

{{/* A user's argument. Kubernetes would expand $(NAME) in it, and halve $$. */}}
{{- define "unstall.literal" -}}
{{ replace "$" "$$" . | quote }}
{{- end }}

{{/* (port, the path of liveness, the path of readiness) */}}
{{- define "unstall.probes" -}}
ports: [{name: metrics, containerPort: {{ index . 0 }}}]
startupProbe:
  httpGet: {path: {{ index . 1 }}, port: metrics}
  periodSeconds: 1
  timeoutSeconds: 5
  failureThreshold: 300
livenessProbe:
  httpGet: {path: {{ index . 1 }}, port: metrics}
  periodSeconds: 20
  timeoutSeconds: 10
  failureThreshold: 6
readinessProbe:
  httpGet: {path: {{ index . 2 }}, port: metrics}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}
