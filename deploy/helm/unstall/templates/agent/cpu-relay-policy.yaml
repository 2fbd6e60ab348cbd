{{- if and .Values.agent.policy .Values.cpu.enabled }}
# Some distributions keep a kubeconfig beside cpu_manager_state, where no empty folder can cover it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: unstall-cpu-relay
  labels: {{- include "unstall.labels" (list . "agent") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/exec], operations: [CONNECT]}
  validations:
    - message: no command may run in cpu-state-relay, since it mounts the kubelet's folder
      reason: Forbidden
      expression: object.?container.orValue('') != 'cpu-state-relay'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: unstall-cpu-relay
  labels: {{- include "unstall.labels" (list . "agent") | nindent 4 }}
spec:
  policyName: unstall-cpu-relay
  validationActions: [Deny]
{{- end }}
