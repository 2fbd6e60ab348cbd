{{/*
One run of `unstall uninstall`, with rights that last only as long. Takes a dict of:
  root, on      the release; Helm's event, which also names the Job
  args, rules   a list; YAML text
*/}}
{{- define "unstall.hook" }}
{{- $root := .root }}
{{- $involved := include "unstall.involved" $root | splitList "," }}
{{- /* The remedy that has just gone may have been what gave pods addresses, or opened nodes. */}}
{{- $onHost := or (has "ipam" $involved) (has "gate" $involved) }}
{{- $rules := .rules }}
{{- if $onHost }}{{ $rules = print $rules (include "unstall.sccRule" (list $root "hostnetwork-v2")) }}{{ end }}
{{- $first := printf "helm.sh/hook: %s\nhelm.sh/hook-weight: \"-1\"\nhelm.sh/hook-delete-policy: before-hook-creation,hook-succeeded" .on }}
{{ include "unstall.account" (list $root .on) }}
  annotations: {{- nindent 4 $first }}
{{ include "unstall.grant" (dict "root" $root "account" .on "rules" $rules "annotations" $first) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "unstall.metadata" (list $root .on) | nindent 2 }}
  annotations:
    helm.sh/hook: {{ .on }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  # A refusal is final. Only a cluster that did not answer is asked again.
  backoffLimit: 2
  podFailurePolicy:
    rules: [{action: FailJob, onExitCodes: {operator: In, values: [1, 2]}}]
  ttlSecondsAfterFinished: 3600
  template:
    {{- include "unstall.pod" (list $root .on (dict "nodeSelector" (dict "kubernetes.io/os" "linux") "priorityClassName" "")) | nindent 4 }}
      restartPolicy: Never
      {{- if $onHost }}
      hostNetwork: true
      dnsPolicy: Default
      {{- end }}
      tolerations: {{- include "unstall.ownTolerations" $root | nindent 8 }}
      securityContext: {{ include "unstall.unprivileged" $root }}
      containers:
        - name: {{ .on }}
          {{- include "unstall.container" (list $root $root.Values.hooks) | nindent 10 }}
          securityContext: {{- include "unstall.confined" . | nindent 12 }}
          args: {{ toJson (prepend .args "uninstall") }}
{{- end }}
