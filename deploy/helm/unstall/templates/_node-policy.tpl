{{/*
An admission policy that holds an account to the remedies' marks on its own Node, which the API
server takes from the token of its pod. Takes a dict of:
  root, account, name   the release; the component whose account is held; the policy's name
  conditions            the types of condition that it may change
  labels                the keys of the labels that it may change
  anyNode               true if it may do so on every Node
  ofDra                 true if it removes dra's taint and turns, in place of the gate's taints
  annotations           YAML text
*/}}
{{- define "unstall.nodePolicy" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .name }}
  labels: {{- include "unstall.labels" (list .root .account) | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- nindent 4 . }}
  {{- end }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes, nodes/status], operations: [UPDATE]}
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .root.Release.Namespace }}:unstall-{{ .account }}'
  variables:
    - name: node
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([''])[0]
    - {name: old, expression: dyn(oldObject)}
    - {name: new, expression: dyn(object)}
    - {name: oldTaints, expression: "variables.old.spec.?taints.orValue([])"}
    - {name: newTaints, expression: "variables.new.spec.?taints.orValue([])"}
    - {name: oldLabels, expression: "variables.old.metadata.?labels.orValue({})"}
    - {name: newLabels, expression: "variables.new.metadata.?labels.orValue({})"}
    - {name: ownLabels, expression: 'dyn({{ toJson (.labels | default list) }})'}
    - {name: oldNotes, expression: "variables.old.metadata.?annotations.orValue({})"}
    - {name: newNotes, expression: "variables.new.metadata.?annotations.orValue({})"}
    - {name: oldConditions, expression: "variables.old.status.?conditions.orValue([])"}
    - {name: newConditions, expression: "variables.new.status.?conditions.orValue([])"}
    - {name: ownConditions, expression: 'dyn({{ toJson .conditions }})'}
    - name: ownNotes
      expression: "['unstall.io/dra-restart-asked'{{ if .ofDra }}, 'unstall.io/dra-restart-granted'{{ end }}]"
  validations:
    {{- if not .anyNode }}
    - message: an agent may change only the Node that its pod runs on
      reason: Forbidden
      expression: request.name == variables.node
    {{- end }}
    - message: an agent may not change labels, owners or finalizers
      reason: Forbidden
      expression: >-
        variables.newLabels.all(key, key in variables.ownLabels
          || variables.oldLabels[?key] == variables.newLabels[?key])
        && variables.oldLabels.all(key, key in variables.ownLabels || key in variables.newLabels)
        && variables.new.metadata.?ownerReferences == variables.old.metadata.?ownerReferences
        && variables.new.metadata.?finalizers == variables.old.metadata.?finalizers
    - message: an agent may change no annotation but its request for a restart
      reason: Forbidden
      expression: >-
        variables.newNotes.all(key, key in variables.ownNotes
          || variables.oldNotes[?key] == variables.newNotes[?key])
        && variables.oldNotes.all(key, key in variables.ownNotes || key in variables.newNotes)
    - message: an agent may add no taint, and remove only those of {{ if .ofDra }}dra{{ else }}the gate{{ end }}
      reason: Forbidden
      expression: >-
        variables.newTaints.all(taint, taint in variables.oldTaints)
        && variables.oldTaints.all(taint, taint in variables.newTaints
          {{- $mark := ternary "unstall-no-addresses" "unstall-dra-deadlock" (not .ofDra) }}
          {{- if not .ofDra }}
          || taint.key == '{{ .root.Values.gate.taint }}'
          {{- end }}
          || taint.key == 'status-taint.cluster-autoscaler.kubernetes.io/{{ $mark }}'
          || taint.?value.orValue('') == '{{ $mark }}')
    - message: an agent may change only the conditions of its remedies
      reason: Forbidden
      expression: >-
        variables.newConditions.all(each, each.type in variables.ownConditions
          || each in variables.oldConditions)
        && variables.oldConditions.all(each, each.type in variables.ownConditions
          || each in variables.newConditions)
    - message: an agent may change nothing else in a Node's spec or status
      reason: Forbidden
      expression: >-
        [['spec', 'taints'], ['status', 'conditions']].all(part,
          variables.new[part[0]].all(field, field == part[1]
            || variables.old[part[0]][?field] == variables.new[part[0]][?field])
          && variables.old[part[0]].all(field, field == part[1] || field in variables.new[part[0]]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels: {{- include "unstall.labels" (list .root .account) | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- nindent 4 . }}
  {{- end }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
{{- end }}
