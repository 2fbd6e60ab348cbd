- id: max-pods
  cause: scheduling/max-pods
  fix:
    - &surge
      when: now
      text: Set maxUnavailable to 1, so that an old pod makes way for a new one.
      tag: surge
    - &gang
      when: now
      text: Make room for all of the Job's pods at once, or run it with fewer.
      tag: gang
    - &priority
      when: now
      text: Give the DaemonSet a high priorityClassName. Its pods then evict others.
      tag: daemon
    - &autoscaled
      when: now
      text: Check that the autoscaler's limits and the cloud's quota allow the new nodes.
      tag: autoscaled
    - when: now
      text: [Add <nodes> first., Allow for more nodes than CPU and memory call for.]
      unless: daemon
    - &prefixes
      when: lasting
      text: Turn on prefix delegation, then replace the nodes with ones that have a higher maxPods. The subnets need unbroken /28 blocks.
      command: kubectl -n kube-system set env daemonset/aws-node ENABLE_PREFIX_DELEGATION=true
      tag: prefixes
    - when: lasting
      text: [A larger instance type has more addresses and so holds more pods.]
      tag: aws
    - when: lasting
      text: Raise the kubelet's maxPods as far as each node's pod addresses allow.
      unless: aws
    - when: avoid
      text: Do not raise maxPods past the node's addresses. Pods would be scheduled, and hang.

- id: beyond-addresses
  cause: network/ip-exhausted
  fix:
    - when: now
      text: Lower the kubelet's maxPods to <max_pods>. Extra pods then stay Pending, where an autoscaler sees them.
    - *prefixes
    - when: lasting
      text: Use an instance type with more addresses, and derive maxPods from the CNI's mode.
      tag: aws
    - when: lasting
      text: Give new nodes a larger podCIDR, about twice maxPods. A node's own cannot be changed.
      unless: aws
    - when: lasting
      text: With the AWS VPC CNI or host-local, `gate.enabled` and `gate.retaint` in Unstall's chart (docs/remedies.md#gate) taint a node whose addresses run out.
      unless: gate-on
      remedy: gate

- id: run-out
  cause: network/ip-exhausted
  fix:
    - when: now
      text: Read the gate remedy's condition on the node. Then add nodes, or addresses to the range or subnet.
      command: [kubectl describe node <node>, kubectl describe nodes]
      remedy: gate
    - when: avoid
      text: Do not tolerate the gate's taint. Pods would land on a full node and hang in ContainerCreating.

- id: deadlocked
  cause: devices/dra-idle-deadlock
  fix:
    - when: now
      text: Restart the kubelet of each deadlocked node. Running containers stay up.
    - when: lasting
      text: Upgrade the kubelet to 1.34.2 or later.
    - when: avoid
      text: Do not tolerate the dra remedy's taint, or restart the DRA driver. Pods with a claim would hang.
      remedy: dra

- id: left-tainted
  cause: node/uninitialized
  fix:
    - when: now
      text: See whether the unstall agent and controller run. They lift their taints, and so does --undo.
      command: kubectl describe nodes

- id: shared-range
  cause: network/ip-exhausted
  fix:
    - when: now
      text: Set WARM_IP_TARGET and MINIMUM_IP_TARGET on aws-node, so that nodes keep fewer spare addresses. That costs more EC2 calls.
      tag: aws
    - when: lasting
      text: Add a subnet in the same zone. From version 1.18 the CNI uses those tagged kubernetes.io/role/cni.
      tag: aws
    - when: lasting
      text: Set `gate.enabled` in Unstall's chart (docs/remedies.md#gate), and have new nodes register its taint. That keeps pods off those that get no addresses.
      tag: aws
      unless: gate-on
      remedy: gate
    - when: lasting
      text: Add a pod range, or create node pools with a lower max pods, which take smaller blocks.
      tag: blocks
    - when: lasting
      text: Add a node pool in another subnet or with a lower max pods, or move to Azure CNI Overlay.
      tag: azure

- id: resources
  cause: scheduling/insufficient-resources
  fix:
    - *surge
    - *gang
    - *priority
    - *autoscaled
    - when: now
      text: ["Add <nodes> first, or lower the requests.", "Lower the requests, or use larger nodes."]
      unless: autoscaled
    - when: lasting
      text: Set requests from measured use. The scheduler counts requests, so an idle node can be full.

- id: windows-addresses
  cause: devices/exhausted  # as `why` reads the scheduler's refusal
  fix:
    - *surge
    - *autoscaled
    - when: now
      text: [Add <nodes> first., Add Windows nodes first.]
    - when: lasting
      text: Use a larger instance type, or turn on prefix delegation for Windows.

- id: devices
  cause: devices/exhausted
  fix:
    - *surge
    - *gang
    - when: now
      text: ["Add <nodes> with <resource>, or free some.", Request no more <resource> than one node has.]

- id: no-device
  cause: devices/not-advertised
  fix:
    - when: now
      text: Check the spelling of <resource>, and that its device plugin runs on the nodes.
      command: kubectl get nodes -o custom-columns=NAME:.metadata.name,HAS:.status.allocatable

- id: type-lacks-device
  cause: devices/not-advertised
  fix:
    - when: now
      text: Size these pods on an instance type that has <resource>.

- id: host-port
  cause: scheduling/host-port-conflict
  fix:
    - *surge
    - when: now
      text: See what holds the port. A holder on another protocol or host address is no conflict, and this check cannot tell.
      command: kubectl get pods -A -o 'custom-columns=NAME:.metadata.name,PORTS:..hostPort'
    - when: lasting
      text: Use a Service in place of the host port, or run no more replicas than nodes.

- id: one-per-node
  cause: scheduling/pod-placement-rules
  fix:
    - *surge
    - when: now
      text: ["Add <nodes> first, or run fewer replicas.", Run fewer replicas.]
    - when: lasting
      text: Make the anti-affinity preferred, if spread is only a wish.

- id: no-match
  cause: scheduling/node-selector-mismatch
  fix:
    - when: now
      text: Compare what the pod asks for with the nodes' labels, and correct one or the other.
      command: kubectl get nodes --show-labels

- id: tainted
  cause: scheduling/untolerated-taint
  fix:
    - when: now
      text: Add a toleration if the pods belong on those nodes, or uncordon nodes whose maintenance is over.
      command: kubectl get nodes -o 'custom-columns=NAME:.metadata.name,TAINTS:..taints[*].key'

- id: not-ready
  cause: node/not-ready
  fix:
    - when: now
      text: Find out why the nodes are not ready before rolling out.
      command: kubectl describe nodes

- id: early-node
  cause: network/cni-not-ready
  fix:
    - when: lasting
      text: List the gate remedy's start-up taint under the NodePool's startupTaints.
      tag: Karpenter
      remedy: gate
    - when: lasting
      text: Register new nodes with the taint startup-taint.cluster-autoscaler.kubernetes.io/unstall-gate.
      tag: cluster-autoscaler
      remedy: gate
    - when: lasting
      text: Before that, set `gate.enabled` in Unstall's chart (docs/remedies.md#gate). Its agent lifts the taint once the node has addresses.
      unless: gate-on
      remedy: gate
    - when: avoid
      text: Do not add the taint with nothing to remove it. No pod would ever reach a new node.
