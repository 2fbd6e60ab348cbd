{{- if and .Values.ipam.enabled .Values.agent.policy }}
{{- $text := .Files.Get "files/ipam-policy.yaml" | replace ":unstall-system:" (printf ":%s:" .Release.Namespace) }}
{{- range regexSplit "(?m)^---$" $text -1 }}
{{- with fromYaml . }}
{{- $_ := set .metadata "labels" (include "unstall.labels" (list $ "agent") | fromYaml | merge (.metadata.labels | default dict)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
