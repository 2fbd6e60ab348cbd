{{- if and .Values.ipam.enabled .Values.agent.policy }}
{{- $text := .Files.Get "files/ipam-policy.yaml" | replace ":unstall-system:" (printf ":%s:" .Release.Namespace) }}
{{- /* An API server that lacks the IPPool kind would log an error each second. */}}
{{- if and (.Capabilities.APIVersions.Has "whereabouts.cni.cncf.io/v1alpha1") (semverCompare ">=1.31.0-0" .Capabilities.KubeVersion.Version) }}
{{- $text = print $text "\n---\n" (.Files.Get "files/whereabouts-policy.yaml") }}
{{- end }}
{{- range regexSplit "(?m)^---$" $text -1 }}
{{- with fromYaml . }}
{{- $_ := set .metadata "labels" (include "unstall.labels" (list $ "agent") | fromYaml | merge (.metadata.labels | default dict)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
