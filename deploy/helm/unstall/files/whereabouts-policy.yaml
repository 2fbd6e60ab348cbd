# Keeps Whereabouts from giving out addresses that unstall-ipam grants. It needs Kubernetes 1.31,
# and the CRDs of both plugins. Whereabouts' DELs, its reconciler and its other ranges are left alone.
#
# Apply all of it or none. After a Forbidden write to a pool, Whereabouts goes on to reserve the
# address, and reports success unless that is refused too. An Invalid write fails its ADD for sure,
# but only after ten seconds of retries under the lock that all of its networks share.
#
# For up to 30 s after it starts, an API server cannot load parameters of a custom kind. It then
# answers Invalid to all that a policy matches, or skips the policy if its failurePolicy is Ignore.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: unstall-whereabouts-definitions}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [k8s.cni.cncf.io]
        apiVersions: ["*"]
        resources: [network-attachment-definitions]
        operations: [UPDATE]
  variables:
    - {name: old, expression: "oldObject.?spec.?config.orValue('')"}
    - {name: new, expression: "object.?spec.?config.orValue('')"}
    - {name: ours, expression: "r'(?i)\"type\"\\s*:\\s*\"unstall-ipam\"'"}
    - {name: theirs, expression: "r'(?i)\"type\"\\s*:\\s*\"whereabouts\"'"}
  validations:
    # Refusing the manifest lets new pods go on starting. The other policies can only fail them.
    - reason: Forbidden
      expression: >-
        !variables.old.matches(variables.ours)
        || size(variables.new.findAll(variables.theirs)) <= size(variables.old.findAll(variables.theirs))
        || [object, oldObject].exists(each, each.metadata.?annotations[?'ipam.unstall.io/shared'].hasValue())
      messageExpression: >-
        'Whereabouts would give out addresses that are in use. Set "type": "unstall-ipam" in the '
        + 'manifest, or go back with: unstall ipam migrate ' + request.namespace + '/' + request.name
        + ' --reverse'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: unstall-whereabouts-definitions}
spec:
  policyName: unstall-whereabouts-definitions
  validationActions: [Deny]
---
# A retired pool takes no entry. It has a parameter so that it answers Invalid whenever the next
# policy is skipped.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: unstall-whereabouts-entries}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: whereabouts.cni.cncf.io/v1alpha1, kind: IPPool}
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: ipam.unstall.io/retired, operator: Exists}]
    resourceRules:
      - apiGroups: [whereabouts.cni.cncf.io]
        apiVersions: ["*"]
        resources: [ippools]
        operations: [UPDATE]
  matchConditions:
    - {name: same-pool, expression: params.metadata.name == object.metadata.name}
  variables:
    - {name: old, expression: "oldObject.?spec.?allocations.orValue({})"}
    - {name: new, expression: "object.?spec.?allocations.orValue({})"}
  validations:
    - reason: Forbidden
      expression: >-
        variables.new.all(at, variables.new[at].?podref.orValue('') == ''
          || variables.old[?at] == variables.new[?at])
      # `migrate` takes this policy as the sign of all six. With `cidr`, a server that is too old
      # for those below rejects this one as well.
      messageExpression: >-
        'moved to unstall-ipam: the range '
        + string(cidr(string(object.spec.range).replace('moved to unstall-ipam: ', '')))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: unstall-whereabouts-entries}
spec:
  policyName: unstall-whereabouts-entries
  validationActions: [Deny]
  paramRef: {parameterNotFoundAction: Allow, selector: {}}
---
# No address of a retired pool may be reserved. Runs once for each retired pool in the namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: unstall-whereabouts-reservations}
spec:
  failurePolicy: Ignore  # it matches the ADDs of every other network too
  paramKind: {apiVersion: whereabouts.cni.cncf.io/v1alpha1, kind: IPPool}
  matchConstraints:
    resourceRules:
      - apiGroups: [whereabouts.cni.cncf.io]
        apiVersions: ["*"]
        resources: [overlappingrangeipreservations]
        operations: [CREATE]
  variables:
    - name: retired
      expression: >-
        string(params.?spec.?range.orValue('')).replace('moved to unstall-ipam: ', '')
    # A pool's name is its network_name and a dash, if it has one, and then its range with dashes.
    - name: space
      expression: >-
        string(params.metadata.name).substring(0, size(params.metadata.name) - size(variables.retired))
    - name: address
      expression: >-
        !object.metadata.name.startsWith(variables.space) ? ''
        : string(object.metadata.name).substring(size(variables.space)).replace('-', ':')
  validations:
    - reason: Forbidden
      expression: "!(isIP(variables.address) && cidr(variables.retired).containsIP(variables.address))"
      messageExpression: >-
        'moved to unstall-ipam: the range ' + variables.retired
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: unstall-whereabouts-reservations}
spec:
  policyName: unstall-whereabouts-reservations
  validationActions: [Deny]
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions: [{key: ipam.unstall.io/retired, operator: Exists}]
---
# A new pool may not overlap a retired one. Runs once for each retired pool in the namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: unstall-whereabouts-retired}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: whereabouts.cni.cncf.io/v1alpha1, kind: IPPool}
  matchConstraints:
    resourceRules:
      - apiGroups: [whereabouts.cni.cncf.io]
        apiVersions: ["*"]
        resources: [ippools]
        operations: [CREATE]
  matchConditions:
    - name: not-from-migrate
      expression: "!object.metadata.?annotations[?'ipam.unstall.io/migration'].hasValue()"
  variables:
    - name: retired
      expression: >-
        string(params.?spec.?range.orValue('')).replace('moved to unstall-ipam: ', '')
    # A pool's name is its network_name and a dash, if it has one, and then its range with dashes.
    - name: space
      expression: >-
        string(params.metadata.name).substring(0, size(params.metadata.name) - size(variables.retired))
    - {name: range, expression: "string(object.?spec.?range.orValue(''))"}
    # A slice's pool also has the name of its node, which the token of Whereabouts' pod tells.
    - name: isPoolOfSpace
      expression: >-
        isCIDR(variables.range)
        && (request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
          .map(node, node + '-') + ['']).exists(node, object.metadata.name
            == variables.space + node + variables.range.replace(':', '-').replace('/', '-'))
  validations:
    - reason: Forbidden
      expression: >-
        !(isCIDR(variables.retired) && size(params.metadata.name) >= size(variables.retired)
          && variables.isPoolOfSpace && (cidr(variables.retired).containsCIDR(variables.range)
            || cidr(variables.range).containsCIDR(variables.retired)))
      messageExpression: >-
        'moved to unstall-ipam: the range ' + variables.retired
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: unstall-whereabouts-retired}
spec:
  policyName: unstall-whereabouts-retired
  validationActions: [Deny]
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions: [{key: ipam.unstall.io/retired, operator: Exists}]
---
# A new pool has no marks, so it may hold no granted address. Runs once for each AddressBlock.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: unstall-whereabouts-granted}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: ipam.unstall.io/v1alpha1, kind: AddressBlock}
  matchConstraints:
    resourceRules:
      - apiGroups: [whereabouts.cni.cncf.io]
        apiVersions: ["*"]
        resources: [ippools]
        operations: [CREATE]
  matchConditions:
    - name: not-from-migrate
      expression: "!object.metadata.?annotations[?'ipam.unstall.io/migration'].hasValue()"
    # Spares most blocks the rest. Only a range of fewer than 16 addresses can start within one.
    - name: near
      expression: >-
        [string(object.?spec.?range.orValue(''))].exists(range, isCIDR(range)
          && isIP(string(params.spec.first))
          && (cidr(range).containsIP(string(params.spec.first))
            || cidr(range).prefixLength() > (range.contains(':') ? 124 : 28)))
  variables:
    - {name: space, expression: "params.spec.space == '' ? '' : params.spec.space + '-'"}
    - {name: range, expression: "string(object.?spec.?range.orValue(''))"}
    - name: isPoolOfSpace
      expression: >-
        isCIDR(variables.range)
        && (request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
          .map(node, node + '-') + ['']).exists(node, object.metadata.name
            == variables.space + node + variables.range.replace(':', '-').replace('/', '-'))
    - {name: first, expression: string(params.spec.first)}
    # A block starts at a multiple of 16, so only its last byte, or hexadecimal digit, varies.
    - name: granted
      expression: >-
        params.spec.?grants.orValue({}).map(at, ip(variables.first).family() == 4
          ? variables.first.find('^.*[.]') + string(int(variables.first.find('[0-9]+$')) + int(at))
          : variables.first.substring(0, size(variables.first) - (variables.first.endsWith(':') ? 0 : 1))
            + '0123456789abcdef'.charAt(int(at)))
    - name: inRange
      expression: variables.granted.filter(address, cidr(variables.range).containsIP(string(address)))
  validations:
    - reason: Forbidden
      expression: "!variables.isPoolOfSpace || size(variables.inRange) == 0"
      messageExpression: >-
        'moved to unstall-ipam: the address ' + string(variables.inRange[0]) + ' of ' + variables.range
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: unstall-whereabouts-granted}
spec:
  policyName: unstall-whereabouts-granted
  validationActions: [Deny]
  paramRef: {parameterNotFoundAction: Allow, selector: {}}
---
# With no reservations to refuse, a later range's success hides a refused entry, and the ADD passes.
# Runs once for each AddressBlock, since a definition cannot see the pools of another namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: unstall-whereabouts-unchecked}
spec:
  failurePolicy: Ignore  # it matches every definition
  paramKind: {apiVersion: ipam.unstall.io/v1alpha1, kind: AddressBlock}
  matchConstraints:
    resourceRules:
      - apiGroups: [k8s.cni.cncf.io]
        apiVersions: ["*"]
        resources: [network-attachment-definitions]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: not-shared
      expression: "!object.metadata.?annotations[?'ipam.unstall.io/shared'].hasValue()"
    - name: new-and-unchecked
      expression: >-
        (oldObject == null || oldObject.?spec != object.?spec)
        && [r'(?i)"type"\s*:\s*"whereabouts"', r'(?i)"enable_overlapping_ranges"\s*:\s*false']
          .all(words, object.?spec.?config.orValue('').matches(words))
  variables:
    - {name: config, expression: string(object.spec.config)}
    - name: space
      expression: >-
        (variables.config.findAll(r'(?i)"network_name"\s*:\s*"[^"]*').map(each, each.split('"')[3]) + [''])[0]
    - name: ranges
      expression: >-
        variables.config.findAll(r'(?i)"range"\s*:\s*"[^"]*').map(each, each.find('[0-9a-fA-F:.]+/[0-9]+'))
    - {name: first, expression: string(params.spec.first)}
    - {name: block, expression: "variables.first + (variables.first.contains(':') ? '/124' : '/28')"}
  validations:
    - reason: Forbidden
      expression: >-
        size(variables.ranges) < 2 || variables.space != params.spec.space
        || !variables.ranges.exists(range,
          cidr(range).containsIP(variables.first) || cidr(variables.block).containsCIDR(range))
      messageExpression: >-
        'Whereabouts could give out addresses of ' + variables.block + ' that are in use. '
        + 'Set "type": "unstall-ipam" in the manifest, or remove its "enable_overlapping_ranges".'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: unstall-whereabouts-unchecked}
spec:
  policyName: unstall-whereabouts-unchecked
  validationActions: [Deny]
  paramRef: {parameterNotFoundAction: Allow, selector: {}}
