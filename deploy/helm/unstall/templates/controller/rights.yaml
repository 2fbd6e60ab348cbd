{{- define "unstall.controllerRules" -}}
{{- $dra := .Values.dra -}}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
{{- if or (and .Values.gate.enabled .Values.gate.retaint) (and $dra.enabled $dra.detect) }}
# For dra even with no taint allowed, so that lowering the cap strands none.
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
{{- end }}
{{- if .Values.ipam.enabled }}
- {apiGroups: [ipam.unstall.io], resources: [addressblocks], verbs: [get, list, watch, patch, delete]}
- {apiGroups: [ipam.unstall.io], resources: [addressholders], verbs: [list, watch, create, patch, delete]}
- {apiGroups: [whereabouts.cni.cncf.io], resources: [ippools], verbs: [get, list, patch]}
{{- end }}
{{- if $dra.enabled }}
- {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch]}
{{- if $dra.canaries }}
# To see whether anything configures what a canary would reset.
- {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceclaims, resourceclaimtemplates], verbs: [list, watch]}
{{- end }}
{{- if $dra.detect }}
# The kubelet has no narrower right for its goroutine dump.
- {apiGroups: [""], resources: [nodes/proxy], verbs: [get]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{- end }}
{{- end }}
{{- end }}

{{- if include "unstall.controllerRemedies" . }}
{{ include "unstall.account" (list . "controller") }}
{{ include "unstall.grant" (dict "root" . "account" "controller" "rules" (include "unstall.controllerRules" .)) }}
{{ include "unstall.grant" (dict "root" . "account" "controller" "in" .Release.Namespace "rules" (include "unstall.electionRules" "unstall-controller")) }}
{{ include "unstall.nodeEvents" (list . "controller") }}
{{- if .Values.controller.hostNetwork }}
{{ include "unstall.scc" (list . "controller" "hostnetwork-v2") }}
{{- end }}
{{- end }}
