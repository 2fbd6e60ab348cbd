apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: addressholders.ipam.unstall.io
  annotations:  # deleting this deletes every object of its kind, so no tool may prune it
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    kapp.k14s.io/delete-strategy: orphan
spec:
  group: ipam.unstall.io
  scope: Cluster
  names: {kind: AddressHolder, plural: addressholders, singular: addressholder, categories: [unstall]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Node, type: string, jsonPath: .spec.node}
        - {name: Release, type: string, jsonPath: .spec.release.reason}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: One agent's journal on one node. AddressBlocks grant addresses to it.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name != 'whereabouts'
              message: that name stands for imported grants
          properties:
            spec:
              type: object
              required: [format, node, validSeconds]
              x-kubernetes-validations:
                - rule: >-
                    !has(oldSelf.release) || !has(oldSelf.release.begun) || !oldSelf.release.begun
                    || (has(oldSelf.release.heir) && oldSelf.release.heir != '')
                    || (has(self.release) && has(self.release.begun) && self.release.begun)
                  message: the grants are being freed, so the release cannot be taken back
              properties:
                format:
                  description: A release refuses a holder of a higher format than it knows.
                  type: integer
                  minimum: 1
                  x-kubernetes-validations:
                    - {rule: self >= oldSelf, message: format cannot fall}
                node:
                  type: string
                  minLength: 1
                  maxLength: 253
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: node cannot change}
                nodeUID: {type: string}
                bootID:
                  description: '"whereabouts" if it stands in for imported grants, in a release.'
                  type: string
                validSeconds:
                  description: How long after it last read this the agent gives out addresses.
                  type: number
                  minimum: 0
                release:
                  description: >-
                    Says that the holder is thought dead. A live agent removes it. Once it has stood
                    for `validSeconds` it begins, and the grants are freed or go to the heir.
                  type: object
                  nullable: true
                  required: [id, reason]
                  properties:
                    id: {type: string}
                    reason: {type: string, enum: [operator, out-of-service, node-deleted, journal-lost]}
                    heir: {type: string}
                    begun: {type: boolean}
                recalls:
                  description: Ranges in which the controller asks the agent to keep nothing idle.
                  type: array
                  items: &extent
                    type: object
                    required: [space, first, last]
                    properties:
                      space: {type: string}
                      first: {type: string}
                      last: {type: string}
            status:
              type: object
              properties:
                wants:
                  description: Ranges in which pods wait here and no address is free.
                  type: array
                  items:
                    type: object
                    required: [id, extent]
                    properties:
                      id: {type: string}
                      extent: *extent
                uses:
                  description: What each address was doing at `reportedAt`. Only people rely on it.
                  type: array
                  items:
                    type: object
                    required: [space, address, state]
                    properties:
                      space: {type: string}
                      address: {type: string}
                      state: {type: string, enum: [attached, idle, quarantined, contested]}
                      network: {type: string}
                      pod: {type: string}
                      interface: {type: string}
                reportedAt: {type: string, format: date-time}
