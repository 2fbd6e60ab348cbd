# Holds each agent to its own node, which the API server takes from the token of the agent's pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: unstall-ipam-agent}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [ipam.unstall.io]
        apiVersions: ["*"]
        resources: [addressblocks, addressholders]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [whereabouts.cni.cncf.io]
        apiVersions: ["*"]
        resources: [ippools]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:unstall-system:unstall-agent'
  variables:
    - name: node
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([''])[0]
    - {name: label, expression: "variables.node + '/unstall-ipam'"}
    - {name: kind, expression: request.kind.kind}
    - {name: creates, expression: "request.operation == 'CREATE'"}
    # The object before and after. A side that does not exist is empty.
    - {name: old, expression: "oldObject == null ? dyn({}) : dyn(oldObject)"}
    - {name: new, expression: "object == null ? dyn({}) : dyn(object)"}
    - {name: oldLabels, expression: "variables.old.?metadata.?labels.orValue({})"}
    - {name: newLabels, expression: "variables.new.?metadata.?labels.orValue({})"}
    - {name: oldGrants, expression: "variables.old.?spec.?grants.orValue({})"}
    - {name: newGrants, expression: "variables.new.?spec.?grants.orValue({})"}
    - {name: oldEntries, expression: "variables.old.?spec.?allocations.orValue({})"}
    - {name: newEntries, expression: "variables.new.?spec.?allocations.orValue({})"}
    - name: ownLabels
      expression: >-
        variables.kind == 'IPPool' ? []
        : variables.kind == 'AddressBlock' && variables.creates
        ? [variables.label, 'ipam.unstall.io/space', 'ipam.unstall.io/page']
        : [variables.label]
    # A mark's id has its holder's name, which is the node's and twelve digits.
    - name: ownMark
      expression: >-
        '^unstall:' + variables.node.replace('.', '[.]') + '-[0-9a-f]{12}:'
  validations:
    - message: an agent's token must be bound to a node, or to a pod on one
      reason: Forbidden
      expression: variables.node != ''
    - message: an agent may not delete a block, nor create or delete an IPPool
      reason: Forbidden
      expression: >-
        variables.kind == 'AddressHolder' || request.operation == 'UPDATE'
        || (variables.kind == 'AddressBlock' && variables.creates)
    # The garbage collector would delete an object whose owner is gone.
    - message: an agent may not change owners, finalizers or the format
      reason: Forbidden
      expression: >-
        object == null || (
          variables.new.metadata.?ownerReferences == variables.old.?metadata.?ownerReferences
          && variables.new.metadata.?finalizers == variables.old.?metadata.?finalizers
          && (variables.creates ? variables.new.spec.format == 1
              : variables.new.spec.?format == variables.old.spec.?format))
    - message: an agent may change only its own node's label
      reason: Forbidden
      expression: >-
        object == null || (
          variables.newLabels.all(key, key in variables.ownLabels
            || variables.oldLabels[?key] == variables.newLabels[?key])
          && variables.oldLabels.all(key, key in variables.ownLabels || key in variables.newLabels))

    - message: an agent may add, change or free only its own node's grants
      reason: Forbidden
      expression: >-
        variables.newGrants.all(at, variables.newGrants[at].node == variables.node
          || variables.oldGrants[?at] == variables.newGrants[?at])
        && variables.oldGrants.all(at, variables.oldGrants[at].node == variables.node
          || variables.oldGrants[?at] == variables.newGrants[?at])
    - message: a block with a node's grants must have that node's label
      reason: Forbidden
      expression: >-
        variables.label in variables.newLabels
        || variables.newGrants.all(at, variables.newGrants[at].node != variables.node)
    - message: a block's space and page labels must fit its name
      reason: Forbidden
      expression: >-
        variables.kind != 'AddressBlock' || !variables.creates || (
          object.metadata.name.matches('^[0-9a-f]{16}-[46]-[0-9a-f]+$')
          && variables.newLabels[?'ipam.unstall.io/space']
            == optional.of(object.metadata.name.substring(0, 16))
          && variables.newLabels[?'ipam.unstall.io/page'] == optional.of(
            size(object.metadata.name) <= 21 ? object.metadata.name.substring(0, 19) + '0'
            : object.metadata.name.substring(0, size(object.metadata.name) - 2)))

    - message: an agent may write only its own node's holders
      reason: Forbidden
      expression: >-
        variables.kind != 'AddressHolder' || (
          variables.old.?spec.?node.orValue(variables.node) == variables.node
          && variables.new.?spec.?node.orValue(variables.node) == variables.node
          && (object == null || variables.label in variables.newLabels))
    - message: only the controller may change a holder's recalls
      reason: Forbidden
      expression: >-
        object == null
        || variables.new.spec.?recalls.orValue([]) == variables.old.?spec.?recalls.orValue([])

    # It may put its mark over another's, which is stale once the grant has moved.
    - message: in an IPPool an agent may write and remove only its own node's marks
      reason: Forbidden
      expression: >-
        variables.kind != 'IPPool' || (
          variables.new.spec.?range == variables.old.spec.?range
          && variables.newEntries.all(at, variables.oldEntries[?at] == variables.newEntries[?at]
            || (variables.newEntries[at].podref == ''
              && variables.newEntries[at].id.matches(variables.ownMark)
              && (!(at in variables.oldEntries) || (variables.oldEntries[at].podref == ''
                && variables.oldEntries[at].id.startsWith('unstall:')))))
          && variables.oldEntries.all(at, at in variables.newEntries
            || (variables.oldEntries[at].podref == ''
              && variables.oldEntries[at].id.matches(variables.ownMark))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: unstall-ipam-agent}
spec:
  policyName: unstall-ipam-agent
  validationActions: [Deny]
---
# Keeps people and tools from dropping grants, as by `kubectl delete` or a restore from a backup.
# It guards against accidents: whoever may write blocks can get past it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: unstall-ipam-grants}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [ipam.unstall.io]
        apiVersions: ["*"]
        resources: [addressblocks]
        operations: [UPDATE, DELETE]
  matchConditions:
    - name: others
      expression: >-
        !(request.userInfo.username in ['system:serviceaccount:unstall-system:unstall-agent',
          'system:serviceaccount:unstall-system:unstall-controller'])
  variables:
    - {name: old, expression: dyn(oldObject)}
    - {name: new, expression: "object == null ? dyn({}) : dyn(object)"}
    - {name: oldGrants, expression: "variables.old.spec.?grants.orValue({})"}
    - {name: newGrants, expression: "variables.new.?spec.?grants.orValue({})"}
    - name: deletable
      expression: variables.old.metadata.?annotations[?'ipam.unstall.io/deletable'].hasValue()
  validations:
    - message: >-
        this block keeps the epoch. Without it no address is claimed until every node has written
        its own back
      reason: Forbidden
      expression: >-
        object != null || variables.old.metadata.name != '0000010c60c8d29e-4-0' || variables.deletable
    - message: >-
        pods may be using this block's addresses, so its grants cannot be deleted or changed by
        hand. To free those of a machine that is off, run `unstall ipam release --node NAME`
      reason: Forbidden
      expression: >-
        variables.oldGrants.all(at, variables.oldGrants[?at] == variables.newGrants[?at])
        || variables.new.?metadata.?annotations[?'ipam.unstall.io/edited-after']
          == optional.of(variables.old.metadata.resourceVersion)
        || (object == null && variables.deletable)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: unstall-ipam-grants}
spec:
  policyName: unstall-ipam-grants
  validationActions: [Deny]
---
# The right to Nodes' status also reaches their labels.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: unstall-ipam-node}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [nodes/status], operations: [UPDATE]}
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:unstall-system:unstall-agent'
  variables:
    - {name: oldLabels, expression: "oldObject.metadata.?labels.orValue({})"}
    - {name: newLabels, expression: "object.metadata.?labels.orValue({})"}
  validations:
    - message: an agent may change only the Node that its pod runs on
      reason: Forbidden
      expression: >-
        request.name
        == request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([''])[0]
    - message: an agent may not change owners or finalizers
      reason: Forbidden
      expression: >-
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
        && object.metadata.?finalizers == oldObject.metadata.?finalizers
    - message: an agent may not change labels, but for its epoch
      reason: Forbidden
      expression: >-
        variables.newLabels.all(key, key == 'ipam.unstall.io/epoch'
          || variables.oldLabels[?key] == variables.newLabels[?key])
        && variables.oldLabels.all(key, key == 'ipam.unstall.io/epoch' || key in variables.newLabels)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: unstall-ipam-node}
spec:
  policyName: unstall-ipam-node
  validationActions: [Deny]
