{{/*
A guard makes it safe to lose a remedy where no hook runs: in a rollback, under Argo CD, or with
--no-hooks. So neither Helm nor Argo CD removes it. A hook does, once it has no more to do.
*/}}

{{- define "unstall.kept" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}

{{- define "unstall.hasPolicies" -}}
{{- if and .Values.agent.policy (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}true{{ end -}}
{{- end }}

{{/* The component that guards the gate. Another taint gets another, and the earlier one stays. */}}
{{- define "unstall.gateGuard" -}}
gate-guard
{{- if .Values.gate.conditionOnly }}-condition
{{- else if ne .Values.gate.taint "startup-taint.cluster-autoscaler.kubernetes.io/unstall-gate" }}-{{ sha256sum .Values.gate.taint | trunc 8 }}
{{- end }}
{{- end }}

{{/* Takes the guards' names, as a YAML list. */}}
{{- define "unstall.guardRemovalRules" -}}
- {apiGroups: [""], resources: [serviceaccounts], resourceNames: {{ . }}, verbs: [delete]}
- {apiGroups: [apps], resources: [deployments], resourceNames: {{ . }}, verbs: [delete]}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings, roles, rolebindings]
  resourceNames: {{ . }}
  verbs: [delete]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  resourceNames: {{ . }}
  verbs: [delete]
{{- end }}

{{/*
One `unstall uninstall guard`, all of whose objects have one name. Takes a dict of:
  root, component       the release; the name after "unstall-"
  args                  a list
  rules, ownRules       YAML text: for the cluster, and for the release's namespace
  offHost               true to keep it off the host's network
*/}}
{{- define "unstall.guard" }}
{{- $root := .root }}
{{- $kept := include "unstall.kept" . }}
{{- $own := pick $root.Values.controller "nodeSelector" "priorityClassName" }}
{{- $ownRules := .ownRules }}
{{- if not .offHost }}{{ $ownRules = print $ownRules (include "unstall.sccRule" (list $root "hostnetwork-v2")) }}{{ end }}
{{ include "unstall.account" (list $root .component) }}
  annotations: {{- nindent 4 $kept }}
{{ include "unstall.grant" (dict "root" $root "account" .component "rules" .rules "annotations" $kept) }}
{{ include "unstall.grant" (dict "root" $root "account" .component "in" $root.Release.Namespace "rules" $ownRules "annotations" $kept) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "unstall.metadata" (list $root .component) | nindent 2 }}
  annotations: {{- nindent 4 $kept }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- include "unstall.selector" .component | nindent 6 }}
  # Two at once do no harm, and an image that cannot be pulled leaves the old one running.
  strategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  template:
    {{- include "unstall.pod" (list $root .component $own) | nindent 4 }}
      {{- if not .offHost }}
      # It must run without the remedy, which may be what gives pods their addresses.
      hostNetwork: true
      dnsPolicy: Default
      {{- end }}
      tolerations:
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
        {{- include "unstall.ownTolerations" $root | nindent 8 }}
      securityContext: {{ include "unstall.unprivileged" $root }}
      containers:
        - name: guard
          {{- include "unstall.container" (list $root $root.Values.hooks) | nindent 10 }}
          securityContext: {{- include "unstall.confined" . | nindent 12 }}
          args: {{ concat (list "uninstall" "guard") .args | toJson }}
{{- end }}
