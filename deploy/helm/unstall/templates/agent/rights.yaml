{{- define "unstall.agentRules" -}}
{{- $gate := .Values.gate -}}
{{- $cpu := or .Values.cpu.enabled .Values.cpu.undo -}}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
{{- if or (and $gate.enabled (not $gate.conditionOnly)) (include "unstall.restartsKubelet" .) }}
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
{{- end }}
{{- if or .Values.ipam.enabled $gate.enabled $cpu }}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{- end }}
{{- if or .Values.ipam.enabled $cpu (and $gate.enabled $gate.retaint) }}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
{{- end }}
{{- if or .Values.ipam.enabled (and $gate.enabled $gate.networks) }}
- {apiGroups: [k8s.cni.cncf.io], resources: [network-attachment-definitions], verbs: [list]}
{{- end }}
{{- if .Values.ipam.enabled }}
- {apiGroups: [ipam.unstall.io], resources: [addressblocks], verbs: [get, list, watch, create, patch]}
- {apiGroups: [ipam.unstall.io], resources: [addressholders], verbs: [list, watch, create, patch, delete]}
# Needed even without Whereabouts, to learn that it has no pool.
- {apiGroups: [whereabouts.cni.cncf.io], resources: [ippools], verbs: [get, list, patch]}
{{- end }}
{{- end }}

{{- define "unstall.agentRights" }}
{{ include "unstall.account" (list . .Component) }}
{{ include "unstall.grant" (dict "root" . "account" .Component "rules" (include "unstall.agentRules" .)) }}
{{ include "unstall.nodeEvents" (list . .Component) }}
{{ include "unstall.scc" (list . .Component "privileged") }}
{{- end }}

{{- include "unstall.eachAgent" (list . "unstall.agentRights") }}
