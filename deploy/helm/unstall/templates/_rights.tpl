{{/*
A role and its binding. Takes a dict of:
  root, account   the release, and the component whose service account gets the role
  rules           YAML text
  name            after "unstall-". The account's, by default
  in              a namespace. Without it, the role is for the whole cluster
  subject         who gets it, in place of that account
  annotations     YAML text
*/}}
{{- define "unstall.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .in) }}
{{- $name := printf "unstall-%s" (.name | default .account) }}
{{- range $suffix := list "" "Binding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ $suffix }}
metadata:
  name: {{ $name }}
  {{- with $.in }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "unstall.labels" (list $.root $.account) | nindent 4 }}
  {{- with $.annotations }}
  annotations: {{- nindent 4 . }}
  {{- end }}
{{- if $suffix }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {{ $.subject | default (dict "kind" "ServiceAccount" "name" (print "unstall-" $.account) "namespace" $.root.Release.Namespace) | toJson }}
{{- else }}
rules: {{- trim $.rules | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* (root, component) */}}
{{- define "unstall.account" }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "unstall.metadata" . | nindent 2 }}
{{- end }}

{{/* (root, the name of an SCC). On OpenShift, the rule that lets an account's pods use it. */}}
{{- define "unstall.sccRule" -}}
{{- if include "unstall.isOpenShift" (first .) }}
- {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [{{ last . }}], verbs: [use]}
{{- end }}
{{- end }}

{{/* (root, component, the name of an SCC) */}}
{{- define "unstall.scc" -}}
{{- $root := first . }}
{{- $account := index . 1 }}
{{- with include "unstall.sccRule" (list $root (last .)) }}
{{ include "unstall.grant" (dict "root" $root "account" $account "name" (print $account "-scc") "in" $root.Release.Namespace "rules" .) }}
{{- end }}
{{- end }}

{{/* Takes the Lease's name. */}}
{{- define "unstall.electionRules" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ . }}], verbs: [get, patch]}
{{- end }}

{{/* (root, component). A node's Events lie in the default namespace. */}}
{{- define "unstall.nodeEvents" -}}
{{- $rules := `- {apiGroups: [""], resources: [events], verbs: [create]}` -}}
{{ include "unstall.grant" (dict "root" (first .) "account" (last .) "name" (printf "%s-events" (last .)) "in" "default" "rules" $rules) }}
{{- end }}

{{- define "unstall.ipamViewRules" -}}
- {apiGroups: [ipam.unstall.io], resources: [addressblocks, addressholders], verbs: [list]}
- {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
- {apiGroups: [k8s.cni.cncf.io], resources: [network-attachment-definitions], verbs: [list]}
- {apiGroups: [whereabouts.cni.cncf.io], resources: [ippools], verbs: [list]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [unstall-controller], verbs: [list]}
{{- end }}
