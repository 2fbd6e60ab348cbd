{{- define "unstall.canaryRules" -}}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, delete]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create]}
- {apiGroups: [""], resources: [pods], verbs: [list]}
{{- end }}

{{- if and .Values.dra.enabled .Values.dra.canaries }}
# Whoever may create claims here can reach any device that is in use, so it holds nothing else.
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Values.dra.namespace | quote }}
  labels:
    {{- include "unstall.labels" (list . "canary") | nindent 4 }}
    resource.kubernetes.io/admin-access: "true"
    pod-security.kubernetes.io/enforce: restricted
---
# It matches every device. Each claim narrows that to one driver.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: unstall-dra-canary
  labels: {{- include "unstall.labels" (list . "canary") | nindent 4 }}
spec: {}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: unstall-dra-canary
  labels: {{- include "unstall.labels" (list . "canary") | nindent 4 }}
value: -100
preemptionPolicy: Never
description: A canary displaces no pod, and any pod may displace it.
{{ include "unstall.grant" (dict "root" . "account" "controller" "name" "dra-canaries" "in" .Values.dra.namespace "rules" (include "unstall.canaryRules" .)) }}
{{- with include "unstall.sccRule" (list . "nonroot-v2") }}
{{- /* A canary names its user, since its image may be meant for root. */}}
{{- $subject := dict "kind" "ServiceAccount" "name" "default" "namespace" $.Values.dra.namespace }}
{{ include "unstall.grant" (dict "root" $ "account" "canary" "name" "dra-canary-scc" "in" $.Values.dra.namespace "subject" $subject "rules" .) }}
{{- end }}
{{- end }}
