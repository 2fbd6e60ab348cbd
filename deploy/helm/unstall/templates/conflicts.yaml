{{- /* Values that are each valid, and together would stop some pod from starting. */ -}}
{{- if and .Values.ipam.enabled (include "unstall.isDry" (list . "ipam")) }}
{{- fail "ipam has no dry run, since an address is only safe once its grant is written: unset dryRun and ipam.dryRun, or ipam.enabled. To preview another remedy beside it, set that one's dryRun; to try ipam on some nodes, set ipam.nodeSelector" }}
{{- end }}
{{- if and .Values.cpu.enabled .Values.cpu.undo }}
{{- fail "cpu.undo takes the place of cpu.enabled: set only one" }}
{{- end }}
{{- with .Values.dra }}
{{- if and .enabled (not .detect) (or .maxTainted .restartCommand (not .canaries)) }}
{{- fail "dra.maxTainted, dra.restartCommand and dra.canaries=false each need dra.detect=true" }}
{{- end }}
{{- if and .enabled .canaries (eq .namespace $.Release.Namespace) }}
{{- fail "dra.namespace must not be the release's: whoever may create claims there can reach any device" }}
{{- end }}
{{- end }}
{{- if and (include "unstall.hasAgent" .) .Values.agent.policy (semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- fail "holding an agent to its own node needs Kubernetes 1.30: set agent.policy=false to do without" }}
{{- end }}
{{- if and .Values.gate.enabled (eq .Values.gate.source "unstall") (not .Values.ipam.enabled) }}
{{- fail "gate.source=unstall needs ipam.enabled=true" }}
{{- end }}
{{- if and .Values.gate.enabled (eq .Values.gate.source "unstall") }}
{{- $gated := include "unstall.nodesOf" (list . "gate") | fromJson }}
{{- range $key, $value := .Values.ipam.nodeSelector }}
{{- if not (and (hasKey $gated $key) (eq (get $gated $key) $value)) }}
{{- fail (printf "gate.source=unstall would hold nodes that have no ipam: add %s=%s to gate.nodeSelector" $key $value) }}
{{- end }}
{{- end }}
{{- end }}
{{- $agents := .Values.agent.nodeSelector | default dict }}
{{- range $remedy := list "ipam" "gate" "cpu" "dra" }}
{{- range $key, $value := (index $.Values $remedy).nodeSelector }}
{{- if and (hasKey $agents $key) (ne (get $agents $key) $value) }}
{{- fail (printf "%s.nodeSelector and agent.nodeSelector disagree on %s, so no node would run %s" $remedy $key $remedy) }}
{{- end }}
{{- end }}
{{- end }}
{{- $labels := list .Values.commonLabels }}
{{- range list .Values .Values.agent .Values.controller .Values.recorder .Values.fleet }}
{{- $labels = append $labels .podLabels }}
{{- range .env }}
{{- if has .name (list "NODE_NAME" "POD_IP") }}{{ fail (printf "env cannot hold %s, which the chart sets" .name) }}{{ end }}
{{- if and $.Values.apiServer.host (hasPrefix "KUBERNETES_SERVICE_" .name) }}{{ fail (printf "env cannot hold %s, which apiServer sets" .name) }}{{ end }}
{{- end }}
{{- end }}
{{- range $labels }}{{ range $key, $_ := . }}
{{- if regexMatch "^app\\.kubernetes\\.io/(name|component|instance|version|managed-by)$" $key }}
{{- fail (printf "commonLabels and podLabels cannot hold %s, which the chart sets" $key) }}
{{- end }}
{{- end }}{{ end }}
{{- $lifted := include "unstall.live" (list . "unstall.io/lifts") }}
{{- if and $lifted (or (not (splitList "," $lifted | has .Values.gate.taint)) (and .Values.gate.enabled .Values.gate.conditionOnly)) }}
{{- fail (printf "nothing would lift %s any more: first set gate.enabled=false alone, and then change the gate" $lifted) }}
{{- end }}
