# What `unstall agent --enable ipam` and `unstall controller` may do. policy.yaml narrows the
# agent's writes to its own node, which RBAC cannot.
apiVersion: v1
kind: Namespace
metadata: {name: unstall-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: unstall-agent, namespace: unstall-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: unstall-controller, namespace: unstall-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: unstall-ipam-agent}
rules:
  - apiGroups: [ipam.unstall.io]
    resources: [addressblocks]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [ipam.unstall.io]
    resources: [addressholders]
    verbs: [list, watch, create, patch, delete]
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}  # for the label with its epoch
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [k8s.cni.cncf.io], resources: [network-attachment-definitions], verbs: [list]}
  # Needed even without Whereabouts, to learn that it has no pool.
  - {apiGroups: [whereabouts.cni.cncf.io], resources: [ippools], verbs: [get, list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: unstall-ipam-agent}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unstall-ipam-agent}
subjects: [{kind: ServiceAccount, name: unstall-agent, namespace: unstall-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: unstall-ipam-controller}
rules:
  - apiGroups: [ipam.unstall.io]
    resources: [addressblocks]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [ipam.unstall.io]
    resources: [addressholders]
    verbs: [list, watch, create, patch, delete]
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [whereabouts.cni.cncf.io], resources: [ippools], verbs: [get, list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: unstall-ipam-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unstall-ipam-controller}
subjects: [{kind: ServiceAccount, name: unstall-controller, namespace: unstall-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: unstall-election, namespace: unstall-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [unstall-controller]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: unstall-election, namespace: unstall-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: unstall-election}
subjects: [{kind: ServiceAccount, name: unstall-controller, namespace: unstall-system}]
---
# A node's Events lie in the default namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: unstall-events, namespace: default}
rules:
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: unstall-events, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: unstall-events}
subjects:
  - {kind: ServiceAccount, name: unstall-agent, namespace: unstall-system}
  - {kind: ServiceAccount, name: unstall-controller, namespace: unstall-system}
---
# For people. Bind them as you see fit; `release` needs both.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: unstall-ipam-view}
rules:
  - {apiGroups: [ipam.unstall.io], resources: [addressblocks, addressholders], verbs: [list]}
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list]}
  - {apiGroups: [k8s.cni.cncf.io], resources: [network-attachment-definitions], verbs: [list]}
  - {apiGroups: [whereabouts.cni.cncf.io], resources: [ippools], verbs: [list]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [unstall-controller]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: unstall-ipam-release}
rules:
  - {apiGroups: [ipam.unstall.io], resources: [addressholders], verbs: [create, patch, delete]}
