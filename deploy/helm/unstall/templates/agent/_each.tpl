{{/*
(root, a template's name). Renders it once for each DaemonSet of agents.

`unstall-agent` runs ipam, and each remedy that has the same nodes and the same dryRun. Any other
has `unstall-agent-REMEDY` to itself, so its rights and mounts reach no further than it does.
The template gets a root in whose values only that DaemonSet's remedies are on, with its dryRun,
nodeSelector and port. `.Component` is its name after "unstall-", and `.All` the release's values.
*/}}
{{- define "unstall.eachAgent" -}}
{{- $root := first . }}
{{- $all := $root.Values }}
{{- $shared := dict "dryRun" $all.dryRun "nodes" (include "unstall.nodesOf" (list $root (ternary "ipam" "agent" $all.ipam.enabled))) }}
{{- $agents := dict "agent" (merge (dict "remedies" (list "ipam") "port" $all.agent.port) $shared) }}
{{- range $index, $remedy := list "gate" "cpu" "dra" }}
{{- $own := dict "dryRun" (not (empty (include "unstall.isDry" (list $root $remedy)))) "nodes" (include "unstall.nodesOf" (list $root $remedy)) }}
{{- if deepEqual $own $shared }}
{{- $_ := set $agents.agent "remedies" (append $agents.agent.remedies $remedy) }}
{{- else }}
{{- $_ := set $agents (print "agent-" $remedy) (merge (dict "remedies" (list $remedy) "port" (add $all.agent.port 10 $index)) $own) }}
{{- end }}
{{- end }}
{{- range $component, $agent := $agents }}
{{- $values := deepCopy $all }}
{{- range list "ipam" "gate" "cpu" "dra" }}
{{- if not (has . $agent.remedies) }}{{ $_ := set (index $values .) "enabled" false }}{{ end }}
{{- end }}
{{- if not (has "cpu" $agent.remedies) }}{{ $_ := set $values.cpu "undo" false }}{{ end }}
{{- $_ := set $values "dryRun" $agent.dryRun }}
{{- $_ := set $values.agent "port" $agent.port }}
{{- $_ := set $values.agent "nodeSelector" (fromJson $agent.nodes) }}
{{- $scope := dict "Values" $values "All" $all "Component" $component "Release" $root.Release "Chart" $root.Chart "Capabilities" $root.Capabilities }}
{{- if include "unstall.hasAgent" $scope }}
{{- /* After two separators in a row, `helm template --show-only` would drop the object. */}}
---
{{ regexReplaceAll "^\\s*---\n" (include (last $) $scope) "" }}
{{- end }}
{{- end }}
{{- end }}

{{/* (root, remedy). The agents' nodeSelector and the remedy's together, as JSON. */}}
{{- define "unstall.nodesOf" -}}
{{- $values := (first .).Values }}
{{- $nodes := dict }}
{{- range list $values.agent.nodeSelector (index $values (last .)).nodeSelector }}
{{- range $key, $value := . }}{{ $_ := set $nodes $key $value }}{{ end }}
{{- end }}
{{- toJson $nodes }}
{{- end }}
