{{- define "unstall.ipamGuardOwnRules" -}}
- {apiGroups: [apps], resources: [daemonsets], resourceNames: [{{ include "unstall.agentNames" . }}], verbs: [get]}
- {apiGroups: [""], resources: [serviceaccounts], resourceNames: [unstall-ipam-guard], verbs: [get, patch]}
{{- end }}

{{- if and .Values.ipam.enabled .Values.agent.policy }}
{{- $namespace := .Release.Namespace }}
{{ include "unstall.guard" (dict "root" . "component" "ipam-guard" "args" (list "ipam") "rules" (include "unstall.ipamViewRules" .) "ownRules" (include "unstall.ipamGuardOwnRules" .)) }}
---
# Refuses to take ipam away while the guard says, on its own account, that it is needed. The API
# server caches accounts anyway, and the annotation goes when the guard does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unstall-ipam-guard
  labels: {{- include "unstall.labels" (list . "ipam-guard") | nindent 4 }}
  annotations: {{- include "unstall.kept" . | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ServiceAccount}
  matchConstraints:
    resourceRules:
      - apiGroups: ["", apps, rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [serviceaccounts, services, daemonsets, deployments, clusterroles, clusterrolebindings, roles, rolebindings]
        resourceNames: [unstall-agent, unstall-agent-scc, unstall-controller]
        operations: [UPDATE, DELETE]
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], resourceNames: [unstall-without-ipam], operations: [CREATE]}
  matchConditions:
    - name: release
      expression: request.?namespace.orValue('') in ['', '{{ $namespace }}']
  variables:
    - {name: why, expression: "params.metadata.?annotations[?'unstall.io/ipam-needed'].orValue('')"}
    - {name: old, expression: dyn(oldObject)}
    - {name: new, expression: dyn(object)}
    - {name: kind, expression: request.kind.kind}
    - name: keepsIpam
      expression: >-
        request.operation == 'UPDATE' && (
        variables.kind in ['DaemonSet', 'Deployment']
        ? 'ipam' in variables.new.metadata.?annotations[?'unstall.io/remedies'].orValue('').split(',')
        : variables.kind != 'ClusterRole'
        || variables.new.?rules.orValue([]).exists(rule, 'ipam.unstall.io' in rule.?apiGroups.orValue([])))
    - name: keepsNodes
      expression: >-
        request.operation != 'UPDATE' || variables.kind != 'DaemonSet'
        || variables.old.metadata.?annotations[?'unstall.io/ipam-may-leave-nodes'].orValue('')
        == string(variables.old.metadata.generation)
        || [[variables.old.spec.template.spec, variables.new.spec.template.spec]].all(pod,
        pod[1].?nodeSelector.orValue({}).all(key, pod[0].?nodeSelector[?key] == pod[1].?nodeSelector[?key])
        && [pod[1].?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution].all(required,
        !required.hasValue()
        || required == pod[0].?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution))
  validations:
    - expression: variables.why == '' || variables.keepsIpam
      reason: Forbidden
      messageExpression: >-
        'ipam must stay on: ' + variables.why
        + ' For the way out, run: unstall uninstall check -n {{ $namespace }} --keep gate'
    - expression: variables.why == '' || variables.keepsNodes
      reason: Forbidden
      messageExpression: >-
        'ipam is in use, and its pods could not start on the nodes that it would leave.'
        + ' If none will run there, confirm that: kubectl annotate --overwrite -n {{ $namespace }}'
        + ' daemonset/unstall-agent unstall.io/ipam-may-leave-nodes=' + string(variables.old.metadata.generation)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unstall-ipam-guard
  labels: {{- include "unstall.labels" (list . "ipam-guard") | nindent 4 }}
  annotations: {{- include "unstall.kept" . | nindent 4 }}
spec:
  policyName: unstall-ipam-guard
  paramRef: {name: unstall-ipam-guard, namespace: {{ quote $namespace }}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
{{- end }}
