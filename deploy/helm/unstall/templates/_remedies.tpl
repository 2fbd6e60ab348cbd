{{/* Which remedies run where. Each gives names with commas between, or nothing. */}}

{{- define "unstall.remedies" -}}
{{- $on := list -}}
{{- range list "ipam" "gate" "cpu" "dra" -}}
{{- if (index $.Values .).enabled }}{{ $on = append $on . }}{{ end -}}
{{- end -}}
{{- join "," $on -}}
{{- end }}

{{- define "unstall.agentRemedies" -}}
{{- $on := include "unstall.remedies" . | splitList "," -}}
{{- if not .Values.dra.restartCommand }}{{ $on = without $on "dra" }}{{ end -}}
{{- join "," $on -}}
{{- end }}

{{- define "unstall.controllerRemedies" -}}
{{- $on := without (include "unstall.remedies" . | splitList ",") "cpu" -}}
{{- if not .Values.gate.retaint }}{{ $on = without $on "gate" }}{{ end -}}
{{- join "," $on -}}
{{- end }}

{{- define "unstall.restartsKubelet" -}}
{{- if and .Values.dra.enabled .Values.dra.restartCommand }}true{{ end -}}
{{- end }}

{{- define "unstall.hasAgent" -}}
{{- if or (include "unstall.agentRemedies" .) .Values.cpu.undo }}true{{ end -}}
{{- end }}

{{/* (root, remedy) */}}
{{- define "unstall.isDry" -}}
{{- if or (first .).Values.dryRun (index (first .).Values (last .)).dryRun }}true{{ end -}}
{{- end }}

{{/* Those that pods depend on, or that mark Nodes. Canaries alone do neither. */}}
{{- define "unstall.acting" -}}
{{- $on := include "unstall.remedies" . | splitList "," | compact -}}
{{- if not .Values.dra.detect }}{{ $on = without $on "dra" }}{{ end -}}
{{- range $on }}{{ if include "unstall.isDry" (list $ .) }}{{ $on = without $on . }}{{ end }}{{ end -}}
{{- join "," $on -}}
{{- end }}

{{- define "unstall.gates" -}}
{{- if include "unstall.acting" . | splitList "," | has "gate" }}true{{ end -}}
{{- end }}

{{/* The start-up taint that the agents lift, if any. */}}
{{- define "unstall.lifted" -}}
{{- if and (include "unstall.gates" .) (not .Values.gate.conditionOnly) }}{{ .Values.gate.taint }}{{ end -}}
{{- end }}

{{- define "unstall.agentNames" -}}
unstall-agent,unstall-agent-gate,unstall-agent-cpu,unstall-agent-dra
{{- end }}

{{/* (root, annotation). What it says on the workloads that run now. `helm template` sees none. */}}
{{- define "unstall.live" -}}
{{- $namespace := (first .).Release.Namespace }}
{{- $workloads := list (lookup "apps/v1" "Deployment" $namespace "unstall-controller") }}
{{- range include "unstall.agentNames" . | splitList "," }}
{{- $workloads = append $workloads (lookup "apps/v1" "DaemonSet" $namespace .) }}
{{- end }}
{{- $found := list }}
{{- range $workloads }}
{{- $found = concat $found (dig "metadata" "annotations" (last $) "" . | splitList ",") }}
{{- end }}
{{- $found | compact | uniq | join "," -}}
{{- end }}

{{/* Those that the cluster runs, and these values switch off. */}}
{{- define "unstall.leaving" -}}
{{- $names := include "unstall.live" (list . "unstall.io/remedies") | splitList "," -}}
{{- range include "unstall.acting" . | splitList "," }}{{ $names = without $names . }}{{ end -}}
{{- join "," (compact $names) -}}
{{- end }}

{{/* Those that act before this revision, or in it. */}}
{{- define "unstall.involved" -}}
{{- list (include "unstall.acting" .) (include "unstall.leaving" .) | compact | join "," -}}
{{- end }}
