{{- define "unstall.gateGuardRules" -}}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- if include "unstall.gates" . }}
{{- $component := include "unstall.gateGuard" . }}
{{- $args := list "gate" (print "--max-hold=" .Values.gate.maxHold) (ternary "--gate-condition-only" (print "--gate-taint=" .Values.gate.taint) .Values.gate.conditionOnly) }}
{{- $ownRules := "- {apiGroups: [apps], resources: [daemonsets], verbs: [list, watch]}" }}
{{ include "unstall.guard" (dict "root" . "component" $component "args" $args "rules" (include "unstall.gateGuardRules" .) "ownRules" $ownRules) }}
{{- if .Values.agent.policy }}
---
{{ include "unstall.nodePolicy" (dict "root" . "account" $component "name" (print "unstall-" $component) "conditions" (list "unstall.io/AddressesAvailable") "anyNode" true "annotations" (include "unstall.kept" .)) }}
{{- end }}
{{- end }}
