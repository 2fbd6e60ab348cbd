{{- define "unstall.sweepRules" -}}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{ include "unstall.guardRemovalRules" "[unstall-dra-guard]" }}
{{- end }}

{{- $leaving := without (include "unstall.leaving" . | splitList "," | compact) "ipam" }}
{{- if .Values.cpu.undo }}{{ $leaving = without $leaving "cpu" }}{{ end }}

{{- /* The last one takes every remedy's marks, since a rollback may have left some. */}}
{{- $last := ternary list (list "gate" "cpu" "dra") (empty (include "unstall.involved" .)) }}
{{- range $event, $names := dict "post-delete" $last "post-upgrade" $leaving }}
{{- if $names }}
{{- $args := list "sweep" (print "--remedies=" (join "," $names)) (print "--gate-taint=" $.Values.gate.taint) "--remove-guards" }}
{{ include "unstall.hook" (dict "root" $ "on" $event "args" $args "rules" (include "unstall.sweepRules" $)) }}
{{- end }}
{{- end }}
