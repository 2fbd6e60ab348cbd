{{- define "unstall.agentPolicy" }}
{{- $conditions := list }}
{{- if .Values.gate.enabled }}{{ $conditions = append $conditions "unstall.io/AddressesAvailable" }}{{ end }}
{{- if or .Values.cpu.enabled .Values.cpu.undo }}{{ $conditions = append $conditions "unstall.io/ExclusiveCPUQuotasLifted" }}{{ end }}
{{- $labels := ternary (list "ipam.unstall.io/epoch") (list) .Values.ipam.enabled }}
{{ include "unstall.nodePolicy" (dict "root" . "account" .Component "name" (printf "unstall-%s-node" .Component) "conditions" $conditions "labels" $labels) }}
{{- end }}

{{- if .Values.agent.policy }}{{ include "unstall.eachAgent" (list . "unstall.agentPolicy") }}{{ end }}
