# Every remedy is off. docs/reference.md lists the remedies' flags; pass those that have no
# value here through `extraArgs`.

image:
  repository: ""  # required: where you pushed the image that the Dockerfile builds
  tag: ""  # the chart's appVersion, if empty
  digest: ""  # instead of the tag
  pullPolicy: IfNotPresent
  pullSecrets: []

# The API server's own address, for nodes on which the `kubernetes` Service works only once the
# pod network does.
apiServer:
  host: ""
  port: 443

dryRun: false  # gate, cpu, dra and fleet log what they would change. ipam has no dry run
logLevel: info

commonLabels: {}  # of every object and pod
# These three are for every pod. `agent`, `controller`, `recorder` and `fleet` take them too: there
# labels and variables are added, and an affinity takes the place of this one.
podLabels: {}
affinity: {}
env: []  # as in a container: [{name: HTTPS_PROXY, value: ...}]

openShift: auto  # or true, or false. `auto` asks whether the cluster serves security.openshift.io
# The user and group of all pods but the agents: a number, `none` to leave them to the cluster, or
# `auto`, which is `none` on OpenShift and 65532 elsewhere.
runAsUser: auto

# A remedy's `nodeSelector` narrows it to some of the agents' nodes, and its `dryRun` previews it
# alone. Remedies that differ in either run in separate DaemonSets.
ipam:
  enabled: false
  nodeSelector: {}
  # Frees a deleted Node's addresses, unless its agent is alive. Turn it off if you delete the
  # Nodes of machines that are cut off and still run pods.
  reclaimOnNodeDeletion: true

gate:
  enabled: false
  nodeSelector: {}
  dryRun: false
  taint: startup-taint.cluster-autoscaler.kubernetes.io/unstall-gate
  source: auto
  networks: []  # NAMESPACE/NAME of secondary networks that must have addresses too
  minFree: 1
  maxHold: 5m
  conditionOnly: false
  retaint: false
  maxTainted: 10%

cpu:
  enabled: false
  nodeSelector: {}
  dryRun: false
  undo: false  # in place of `enabled`: each node restores its quotas
  resources:  # of the container that passes the kubelet's CPU assignments to the agent
    requests: {memory: 16Mi}

dra:
  enabled: false
  nodeSelector: {}
  dryRun: false
  canaries: true
  drivers: []  # these get canaries, beside the drivers that are known to be safe
  namespace: unstall-dra  # the chart creates it, and it holds nothing but canaries
  image: busybox:1.37  # of the canaries. It must hold the program `true`
  detect: false  # gives the controller nodes/proxy, which also permits exec in any pod
  maxTainted: 0
  # Gives the agent the node's processes and CAP_SYS_ADMIN. For systemd:
  # nsenter --target 1 --mount -- systemctl restart kubelet
  restartCommand: ""

fleet:
  enabled: false  # may read every Secret, under an account of its own
  write: false  # otherwise it shadows
  dryRun: false
  namespace: cattle-fleet-system
  version: ""
  extraArgs: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  nodeSelector: {kubernetes.io/os: linux}  # where its one pod runs. It acts on no node
  tolerations: []
  podAnnotations: {}
  podLabels: {}
  affinity: {}
  env: []
  priorityClassName: ""

# Folders as the nodes name them. Each is mounted only for a remedy that reads it.
# docs/helm.md lists the CNI folders of k3s, GKE, OpenShift and others.
host:
  cniBinDir: /opt/cni/bin
  cniConfDir: /etc/cni/net.d
  hostLocalDir: /var/lib/cni/networks
  kubeletDir: /var/lib/kubelet
  stateDir: /var/lib/unstall

agent:
  port: 9465  # on the node's address. Agents of gate, cpu or dra alone add 10, 11 or 12
  # Admission policies that hold each agent to its own node, and keep ipam while it is in use.
  policy: true  # needs Kubernetes 1.30
  maxUnavailable: 10%
  extraArgs: []
  resources:
    requests: {cpu: 20m, memory: 64Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{operator: Exists}]
  podAnnotations: {}
  podLabels: {}
  affinity: {}
  env: []
  priorityClassName: system-node-critical

controller:
  replicas: 1
  port: 9466
  hostNetwork: false  # set it if unstall-ipam serves the pod network
  extraArgs: []
  resources:
    requests: {cpu: 20m, memory: 96Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  podAnnotations: {}
  podLabels: {}
  affinity: {}
  env: []
  priorityClassName: ""

recorder:
  enabled: true
  fleet: false  # also record Fleet's rollouts
  persistence:
    enabled: true  # without it, recordings end with the pod
    existingClaim: ""
    storageClass: ""  # the cluster's default, if empty
    size: 2Gi  # old recordings are deleted to stay within this, or within an existing claim
  extraArgs: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  podAnnotations: {}
  podLabels: {}
  affinity: {}
  env: []
  priorityClassName: ""

# The Jobs that run when a remedy is switched off, or the chart is uninstalled, and the guards
# that make this safe where no Job runs.
hooks:
  resources:
    requests: {cpu: 10m, memory: 64Mi}

serviceMonitor:
  enabled: false  # for the Prometheus Operator
  labels: {}
