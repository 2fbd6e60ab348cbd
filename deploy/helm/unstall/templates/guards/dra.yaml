{{- define "unstall.draGuardRules" -}}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{- end }}

{{- if include "unstall.acting" . | splitList "," | has "dra" }}
{{- $ownRules := "- {apiGroups: [apps], resources: [deployments], resourceNames: [unstall-controller], verbs: [list, watch]}" }}
{{- /* No pod's network depends on dra, and its namespace may forbid the host's. */}}
{{ include "unstall.guard" (dict "root" . "component" "dra-guard" "args" (list "dra") "rules" (include "unstall.draGuardRules" .) "ownRules" $ownRules "offHost" (not .Values.controller.hostNetwork)) }}
{{- if include "unstall.hasPolicies" . }}
---
{{ include "unstall.nodePolicy" (dict "root" . "account" "dra-guard" "name" "unstall-dra-guard" "conditions" (list "unstall.io/DRADeadlocked") "anyNode" true "ofDra" true "annotations" (include "unstall.kept" .)) }}
{{- end }}
{{- end }}
