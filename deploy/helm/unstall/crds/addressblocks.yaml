apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: addressblocks.ipam.unstall.io
  annotations:  # deleting this deletes every object of its kind, so no tool may prune it
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
    kapp.k14s.io/delete-strategy: orphan
spec:
  group: ipam.unstall.io
  scope: Cluster
  names: {kind: AddressBlock, plural: addressblocks, singular: addressblock, categories: [unstall]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: First, type: string, jsonPath: .spec.first}
        - {name: Space, type: string, jsonPath: .spec.space}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            Sixteen addresses, each free or granted to one node. A block that does not exist is
            wholly free. Editing or deleting one by hand can give an address to two pods.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [format, space, first]
              properties:
                format:
                  description: A release refuses a block of a higher format than it knows.
                  type: integer
                  minimum: 1
                  x-kubernetes-validations:
                    - {rule: self >= oldSelf, message: format cannot fall}
                space:
                  description: The `network_name`. Addresses are unique within a space.
                  type: string
                  maxLength: 253
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: space cannot change}
                first:
                  description: The lowest address, which is a multiple of sixteen.
                  type: string
                  maxLength: 45
                  pattern: '(\.(0|16|32|48|64|80|96|112|128|144|160|176|192|208|224|240)|:|:[0-9a-f]*0)$'
                  anyOf:
                    - {format: ipv4, not: {pattern: '(^|\.)0[0-9]'}}
                    - {format: ipv6}
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: first cannot change}
                grants:
                  description: By the distance from `first`, from "0" to "15".
                  type: object
                  maxProperties: 16
                  x-kubernetes-validations:
                    - rule: >-
                        self.all(key, key in ['0', '1', '2', '3', '4', '5', '6', '7', '8', '9',
                        '10', '11', '12', '13', '14', '15'])
                      message: a grant's key must be from "0" to "15"
                  additionalProperties:
                    type: object
                    required: [node, holder]
                    properties:
                      node: {type: string, minLength: 1, maxLength: 253}
                      holder:
                        description: The name of an AddressHolder of that node.
                        type: string
                        minLength: 1
                        maxLength: 253
