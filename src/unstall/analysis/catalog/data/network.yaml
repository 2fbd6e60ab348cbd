- id: network/ip-exhausted
  root: [range, network, wording]
  definition: The subnet, node range, interface limit or pool has no free pod address, and nothing shows that the reservations are stale.
  summary:
    - The range <range> has no free pod address.
    - The network <network> has no free pod address.
    - "The network plugin on <which_nodes> has no free address: <error>."
    - The network plugin has no free address for the pod.
  signatures:
    - all: ["unstall-ipam: no free address in range"]
      none: [no controller has asked]
      confidence: certain
      rank: 2
      tag: unstall-ipam
      summary: ["The range <range> is full: <range_size> of <range_size> addresses are taken."]
      example: "unstall-ipam: no free address in range 10.9.0.0/28: all 14 are taken (2 on this node, 12 on 6 other nodes)"
    # No other is certain, since a pool full of leaked reservations gives the same words.
    - all: [[no IP addresses available in range, no IP addresses available in network]]
      tag: host-local
      example: "failed to allocate for range 0: no IP addresses available in range set: 10.8.3.1-10.8.3.254"
    - all: [could not allocate IP in range]
      tag: whereabouts
      example: "error at storage engine: Could not allocate IP in range: ip: 10.9.0.1 / - 10.9.0.14 / range: 10.9.0.0/28 / excludeRanges: []"
    - all: [failed to assign an IP address to container]
      rank: -1
      tag: aws
      summary:
        - The AWS VPC CNI on <which_nodes> had no address to give the pod. It does not say whether the subnet or the node's interfaces are full.
        - The AWS VPC CNI had no address to give the pod. It does not say whether the subnet or the node's interfaces are full.
      example: 'plugin type="aws-cni" name="aws-cni" failed (add): add cmd: failed to assign an IP address to container'
    - all: [[InsufficientFreeAddressesInSubnet, InsufficientCidrBlocks, PrivateIpAddressLimitExceeded, no available IP/Prefix addresses, not have enough free addresses, not have enough free cidr blocks]]
      tag: aws-subnet
      example: "InsufficientCidrBlocks: The specified subnet does not have enough free cidr blocks to satisfy the request"
    - all: [[waiting on Azure CNS to allocate more, no IPs currently available on the node, "postIpamFailure no more IPs available"]]
      tag: cloud
      summary:
        - The network agent on <which_nodes> has no free address, and has not obtained more from the cloud.
        - The node's network agent has no free address, and has not obtained more from the cloud.
      example: "AllocateIPConfig failed: not enough IPs available for a1, waiting on Azure CNS to allocate more"
    - all: [[assigned 0 out of, no IPs available in pools, blocks reached for this node, due to per host block limit, no more free affine blocks, all CIDR ranges are exhausted, postIpamFailure range is full, all IP addresses used out, "failed to allocate address: no available addresses", NoAvailableAddress, no available ip addresses on network, CIDRNotAvailable, no remaining CIDRs left, IP_SPACE_EXHAUSTED, SubnetIsFull, InvalidVSwitchId.IpNotEnough]]
      example: "failed to request IPv4 addresses: Assigned 0 out of 1 requested IPv4 addresses; No more free affine blocks and strict affinity enabled"
    - all: [[range is full, no available address, no available ip, no more IPs, not enough IPs, no free IP, no free address, no idle IP, no IP addresses available, no IPs available, pool is exhausted, IP exhausted, subnet is full, IPAM allocated only 0, no available subnet, IP used out, no more addresses, out of IP addresses, failed to allocate any IP]]
      within: [cni]
      rank: -1
      example: 'plugin type="antrea" failed (add): failed to allocate IP: range is full'
    - all: [["datastore: no available IP", DataStore has no available IP]]
      rank: -1
      tag: aws-subnet
      example: "Send AddNetworkReply: err: datastore: no available IP addresses"
  fix:
    - when: now
      text: Count the pods that hold an address on the node. Far fewer pods than addresses means a leak, not a small range.
      command: kubectl get pods -A -o wide --field-selector spec.nodeName=<node>
      unless: [whereabouts, unstall-ipam]
    - when: now
      text: See which nodes hold the range. Addresses stranded on a node that is gone return once you release it.
      command: unstall ipam status
      tag: unstall-ipam
    - when: now
      text: Compare the pool's reservations with the pods that exist. Entries for pods that are gone mean a leak.
      command: kubectl get ippools.whereabouts.cni.cncf.io -A -o yaml
      tag: whereabouts
    - when: now
      text: On the node, ipamd's log says whether the subnet is full, no /28 prefix is free, or the interface limit is reached.
      command: tail -n 200 /var/log/aws-routed-eni/ipamd.log
      tag: [aws, aws-subnet]
    - when: lasting
      text: Add subnets or a secondary CIDR for pods, lower WARM_ENI_TARGET or set WARM_IP_TARGET, and keep maxPods within the instance's addresses.
      tag: [aws, aws-subnet]
    - when: lasting
      text: Enlarge the range or add a pool, and keep each node's maxPods below its number of addresses.
      unless: [aws, aws-subnet, unstall-ipam]
    - when: lasting
      text: Widen the range in the network's definition. Running pods keep their addresses and prefix length.
      tag: unstall-ipam
    - when: lasting
      text: Set `gate.enabled` and `gate.retaint` in Unstall's chart (docs/remedies.md#gate) to taint a node whose addresses run out. Pods then stay Pending, where an autoscaler sees them. A secondary network must be listed in `gate.networks`.
      tag: [aws, aws-subnet, host-local, unstall-ipam]
      unless: [gate-on, ungated]
      remedy: gate
    - when: lasting
      text: The gate remedy is on here. It taints a full node only with `gate.retaint`, and within `gate.maxTainted` (docs/remedies.md#gate).
      tag: gate-on
      unless: [whereabouts, held, ungated]
      remedy: gate
    - &untolerable
      when: avoid
      text: Do not tolerate or remove the gate remedy's taint. Pods would land on the node and hang in ContainerCreating.
      tag: held
      remedy: gate
    - when: avoid
      text: Do not edit AddressBlocks, or release a node that may still run pods. Two pods would get the same address.
      tag: unstall-ipam
    - when: avoid
      text: Do not delete the lease files or reservations of live pods. Two pods would get the same address.
      tag: [host-local, whereabouts]

- id: network/ip-leaked
  root: [range, node, wording]
  definition: The pool is full of reservations for pods that no longer exist. A larger pool only postpones the failure.
  summary:
    - The range <range> is full of reservations for pods that no longer exist.
    - The address pool holds reservations for pods that no longer exist.
  signatures:
    - all: [duplicate allocation is not allowed]
      confidence: possible
      tag: host-local
      summary:
        - host-local on <which_nodes> still holds <address> for this sandbox from an earlier attempt.
        - host-local still holds an address for this sandbox from an earlier attempt.
      example: "failed to allocate for range 0: 10.8.3.7 has been allocated to 4f1c, duplicate allocation is not allowed"
  fix:
    - when: now
      text: On the node, compare host-local's lease files, each of which holds a sandbox id, with the sandboxes that exist. Remove only those whose sandbox is gone.
      command: grep -r . /var/lib/cni/networks; crictl pods -q
      unless: whereabouts
    - when: now
      text: Compare each reservation's podref with the pods that exist. Whereabouts' reconciler frees the stale ones; as installed, it runs once a day.
      command: kubectl get ippools.whereabouts.cni.cncf.io -A -o yaml
      tag: whereabouts
    - when: lasting
      text: Upgrade the runtime and the plugin, since several releases skip CNI DEL. Keep host-local's dataDir under /run so that a reboot clears it, and run any reconciler often.
      unless: whereabouts
    - when: lasting
      text: Move the network to unstall-ipam, whose agents free leaked addresses within minutes. No pod restarts. Until then, run the reconciler more often.
      command: [unstall ipam migrate <definition>, unstall ipam migrate NAMESPACE/NETWORK]
      tag: whereabouts
      remedy: ipam
    - when: avoid
      text: Do not clear the whole folder or pool while pods run. Their addresses would be given out again.

- id: network/ipam-contention
  root: [everywhere]
  traits: [wait]
  definition: Addresses are free, but many pods queue on one shared allocator lock, so interfaces arrive minutes apart or time out.
  summary: ["Pods are queueing on the address allocator's shared lock, so their interfaces arrive late or time out."]
  signatures:
    - all: [time limit exceeded while waiting to become leader]
      tag: whereabouts
      summary: The pod timed out waiting for the lock that Whereabouts takes for every address.
      example: "error at storage engine: time limit exceeded while waiting to become leader"
    - all: [[error at storage engine, k8s get OverlappingRangeIPReservation], [deadline exceeded, rate limiter, the object has been modified, would exceed context deadline]]
      none: [dial tcp]
      rank: 1
      tag: whereabouts
      example: "error at storage engine: k8s get error: client rate limiter Wait returned an error: context deadline exceeded"
    - all: [[host-wide IPAM lock, max retries hit, excessive concurrent IPAM, exhaust all retries, failed to acquire lock, timed out locking store, error acquiring lock, failed to lock store]]
      within: [cni]
      example: 'plugin type="calico" failed (add): Max retries hit - excessive concurrent IPAM requests'
  fix:
    - when: now
      text: Let the queue drain, and start further pods in waves. With Whereabouts, every address on every network takes this one lease.
      command: kubectl get leases -A --field-selector metadata.name=whereabouts
    - when: lasting
      text: Move each Whereabouts network to unstall-ipam, which takes no shared lock. No pod restarts.
      command: [unstall ipam migrate <definition>, unstall ipam migrate NAMESPACE/NETWORK]
      tag: whereabouts
      remedy: ipam
    - when: lasting
      text: "Shard the allocation: give each node its own range with host-local, or with Whereabouts' node_slice_size (0.9 or later, IPv4 only). Check that the range holds a slice for every node."
    - when: avoid
      text: Do not delete the waiting pods. Each release takes the same lock, and the new pods join the same queue. A larger range does not help either.

- id: network/ipam-agent-cut-off
  root: [wording]
  definition: The node's unstall-ipam agent runs, but cannot confirm or claim addresses in the API server, so it gives none out.
  summary:
    - "The unstall-ipam agent on <which_nodes> cannot get addresses from the API server: <error>."
    - The node's unstall-ipam agent cannot get addresses from the API server.
  signatures:
    - all: ["unstall-ipam: this node's grants are unconfirmed"]
      confidence: certain
      rank: 2
      summary: The node's unstall-ipam agent cannot confirm its addresses with the API server, so it gives none out.
      example: "unstall-ipam: this node's grants are unconfirmed: cannot reach https://10.96.0.1:443: connection refused; try again later"
    - all: ["unstall-ipam: no address is at hand"]
      rank: 2
      example: "unstall-ipam: no address is at hand: addressblocks.ipam.unstall.io is forbidden (HTTP 403); try again later"
  fix:
    - when: now
      text: Check that the API server is healthy. Running pods keep their addresses, and new ones start once the agent is back in touch.
      command: kubectl get --raw '/readyz?verbose'
    - when: now
      text: Read the log of the unstall agent on that node. It names a missing right or CRD.
      command: kubectl get pods -A -o wide --field-selector spec.nodeName=<node>
    - when: lasting
      text: To ride out longer outages, raise the agent's --ipam-valid-for and keep more addresses warm. A lost node's addresses then return later too.
    - when: avoid
      text: Do not delete the agent's state folder. It is the record of which pod has which address.

- id: network/ipam-grants-lost
  root: [everywhere]
  definition: AddressBlocks were deleted or restored from a backup, so unstall-ipam gives out no new address until every node has written back those that it uses.
  summary: ["unstall-ipam lost its grants, and claims no address until every node has written its own back."]
  signatures:
    - all: ["unstall-ipam: grants were lost"]
      confidence: certain
      rank: 2
      example: "unstall-ipam: grants were lost, and those of gpu-17 are yet to be written back; try again later"
  fix:
    - when: now
      text: See which nodes it waits for, and start the unstall agent there. If such a machine is off, delete its Node or taint it node.kubernetes.io/out-of-service.
      command: unstall ipam status
    - when: lasting
      text: Keep the ipam.unstall.io CRDs and their objects out of what GitOps prunes and what a backup restores. The agents write them again from their journals.
    - when: avoid
      text: Do not delete those nodes' state folders. They are now the only record of which addresses their pods have.

- id: network/ipam-controller-missing
  root: [everywhere]
  definition: Every address of an unstall-ipam range is granted to some node, and no controller runs to ask for the idle ones back.
  summary:
    - The range <range> is all granted to nodes, and no unstall controller is asking for idle addresses back.
    - The range is all granted to nodes, and no unstall controller is asking for idle addresses back.
  signatures:
    # Not certain: the controller may only be slow, or in the middle of an election.
    - all: ["unstall-ipam: no free address in range", no controller has asked]
      rank: 2
      example: "unstall-ipam: no free address in range 10.9.0.0/28: all 14 are taken (0 on this node, 14 on 3 other nodes), and no controller has asked for idle ones; try again later"
  fix:
    - when: now
      text: See whether the controller's Lease is held, and start the controller if it is not.
      command: kubectl get leases -A --field-selector metadata.name=unstall-controller
    - when: now
      text: See how many addresses lie idle. With none, the range is simply full.
      command: unstall ipam status
    - when: lasting
      text: Run two replicas of the controller, on a network that does not depend on this range.

- id: network/ip-assign-lag
  root: [everywhere]
  definition: The network agent is up but has yet to obtain an address or interface from the cloud, and a retry soon succeeds.
  summary:
    - The network agent on <which_nodes> had no address ready when the pod arrived. A retry soon gets one.
    - The network agent had no address ready when the pod arrived. A retry soon gets one.
  signatures:
    - all: [[pod does not have label "", failed to get pod IP address]]
      raw: [[vpc.amazonaws.com, vpc-bridge, vpc-shared-eni]]
      confidence: possible
      summary: The VPC resource controller has not given this Windows pod an address.
      example: "failed to parse Kubernetes args: pod does not have label vpc.amazonaws.com/PrivateIPv4Address"
  fix:
    - when: now
      text: Wait for the kubelet's retry, which comes within about 15 seconds. If the error keeps coming, addresses have run out.
      command: kubectl -n <namespace> get pod <pod> --watch
      unless: gate-on
    - when: now
      text: Wait a minute. The node's condition unstall.io/AddressesAvailable says how many addresses it has.
      command: [kubectl describe node <node>, kubectl describe nodes]
      tag: gate-on
      remedy: gate
    - when: lasting
      text: Keep more addresses warm. With the AWS VPC CNI, raise WARM_IP_TARGET and MINIMUM_IP_TARGET, or use prefix delegation.
    - when: lasting
      text: Set `gate.enabled` in Unstall's chart (docs/remedies.md#gate), and have new nodes register its taint. That keeps pods off them until they have addresses.
      tag: aws
      unless: [gate-on, ungated]
      remedy: gate
    - *untolerable

- id: network/branch-eni-missing
  definition: A pod that uses AWS security groups for pods has not been given its branch ENI, or its node has no trunk ENI. The error reads like a full pool, on which such a pod never draws.
  summary: ["The pod needs a branch ENI for its security groups. The VPC resource controller has not given it one, or the node has no trunk ENI."]
  fix:
    - when: now
      text: The VPC resource controller's events on the pod say why it made no branch ENI. Once it has, the pod carries the annotation vpc.amazonaws.com/pod-eni.
      command: kubectl -n <namespace> describe pod <pod>
    - when: now
      text: The node's events say whether its trunk ENI was attached. That takes ENABLE_POD_ENI=true on aws-node, a free interface slot, and an instance type with trunking.
      command: kubectl describe node <node>
    - when: lasting
      text: Give the cluster's IAM role the policy AmazonEKSVPCResourceController, keep the SecurityGroupPolicy to groups that exist, and leave free addresses in the subnet.

- id: network/address-conflict
  root: [owner wording]
  definition: The specific IP or MAC address that the pod asks for is held by something else, whatever room the pool has.
  summary:
    - "The address meant for the pod is already held by something else: <error>."
    - The IP or MAC address meant for the pod is already held by something else.
  signatures:
    - all: [[has already been used by host, "|AddressConflict", ": AddressConflict", address already assigned in block, "requested IP address has already been", conflicts with an interface]]
      example: "configure nic failed IP address 10.6.1.16 has already been used by host with MAC 00:00:00:83:f9:81"
    - all: ["unstall-ipam:", is no longer granted to this node]
      rank: 2
      tag: unstall-ipam
      summary: The pod's address is no longer granted to its node, and another node may be using it.
      example: "unstall-ipam: 10.9.0.7 is no longer granted to this node; try again later"
    - all: [moved to unstall-ipam]
      rank: 2
      tag: migrated
      confidence: certain
      summary: The network asks Whereabouts for addresses that have moved to unstall-ipam, and is refused.
      example: "error at storage engine: invalid CIDR address: moved to unstall-ipam: 10.9.0.0/24"
    - all: [requested IP address, is not available in]
      example: "failed to allocate for range 0: requested IP address 10.8.3.7 is not available in range set 10.8.3.1-10.8.3.254"
    - all: [[address already in use, is already in use, already allocated, already been allocated, already assigned, ip conflict, address conflict, conflicts with, duplicate address, duplicate IP, duplicate MAC, "resource already exists: ", provided IP is already]]
      within: [cni]
      none: [pci address, "bind:", hostport, container name, WorkloadEndpoint, IPAMHandle, IPAMBlock]
      rank: -1
      example: 'plugin type="cilium-cni" failed (add): unable to create endpoint: IP ipv4:10.6.1.16 is already in use'
    - all: [[cannot open hostport, port is already allocated, failed to add hostport mapping], [address already in use, already allocated]]
      within: [sandbox]
      rank: 1
      tag: host-port
      summary: ["Something outside Kubernetes holds the pod's host port <bound_port> on the node.", "Something outside Kubernetes holds the pod's host port on the node."]
      example: "Failed to create pod sandbox: cannot open hostport 443 for pod till: listen tcp4 :443: bind: address already in use"
    - all: [failed in Win32, [address provided is invalid or reserved, object already exists]]
      within: [cni]
      tag: hns
      summary: "The Windows node's Host Networking Service (HNS) refuses the pod's address, as reserved, outside its network or held by a stale endpoint."
      example: 'plugin type="vpc-bridge" failed (add): hcnCreateEndpoint failed in Win32: The object already exists. (0x1392)'
  fix:
    - {when: now, tag: host-port, text: "On the node, find the process that listens there. Stop it, or change the pod's hostPort.", command: ss -lntup}
    - {when: now, tag: hns, text: "On the node, compare the address with `Get-HnsNetwork` and `Get-HnsEndpoint`, and remove a stale endpoint. If the network is wrong, drain and reboot the node."}
    - when: now
      text: Look for the address among the pods. The holder is often this pod's predecessor, still terminating; otherwise it is a stale reservation or a host outside the cluster.
      command: kubectl get pods -A -o wide
      unless: [unstall-ipam, migrated, host-port, hns]
    - when: now
      text: 'Move the network to unstall-ipam, and set "type": "unstall-ipam" in its manifest. To keep it on Whereabouts, add --reverse.'
      command: [unstall ipam migrate <definition>, unstall ipam migrate NAMESPACE/NETWORK]
      tag: migrated
    - when: now
      text: Look for duplicates, and delete one of the pods that share an address.
      command: unstall ipam audit
      tag: unstall-ipam
    - when: lasting
      text: Keep fixed addresses out of dynamic and DHCP ranges, and use the Recreate strategy for a pod that has one.
      unless: migrated
    - when: lasting
      text: Check manifests against the cluster before they are applied.
      command: unstall check --live --only networks
      tag: migrated

- id: network/cni-not-ready
  root: [cni_namespace, wording, node]
  traits: [needs-agent, has-provider]
  definition: The node's network plugin is not installed or its agent is not up (no configuration, no state file, local socket refused).
  summary:
    - The network agent on <which_nodes> is not ready (pod <cni_pod>).
    - The network plugin on <which_nodes> is not installed or not yet running.
    - The node's network plugin is not installed or not yet running.
  signatures:
    - all: [[cni plugin not initialized, cni config uninitialized, no CNI configuration file in, NetworkPluginNotReady, NetworkReady=false, no networks found in /etc/cni, no network config found in, no valid networks found in, has your network provider started, kubenet does not have netConfig, missing CNI default network]]
      none: [RuntimeReady=false]
      example: "network is not ready: container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady message:Network plugin returns error: cni plugin not initialized"
    - all: ["unstall-ipam: the node's agent is not running"]
      confidence: certain
      rank: 2
      tag: unstall-ipam
      summary:
        - The unstall agent is not running on <which_nodes>, so unstall-ipam has nobody to ask for an address.
        - The unstall agent is not running on the node, so unstall-ipam has nobody to ask for an address.
      example: "unstall-ipam: the node's agent is not running, try again later; /run/unstall/ipam.sock: No such file or directory"
    - all: [["unstall-ipam: the node's agent", "unstall-ipam: the plugin speaks format", "unstall-ipam: cannot write", "unstall-ipam: cannot clear"]]
      none: [agent is not running]
      rank: 2
      tag: unstall-ipam
      summary:
        - The unstall agent on <which_nodes> cannot serve unstall-ipam at present.
        - The unstall agent on the node cannot serve unstall-ipam at present.
      example: "unstall-ipam: the node's agent gave no answer, try again later; /run/unstall/ipam.sock: Connection timed out"
    - all: [[subnet.env, "failed to load flannel"], [no such file, failed to load flannel, cannot find the]]
      summary:
        - flannel has not written its subnet file on <which_nodes>, so its agent is not running there.
        - flannel has not written its subnet file on the node, so its agent is not running there.
      example: "loadFlannelSubnetEnv failed: open /run/flannel/subnet.env: no such file or directory"
    - all: [[/var/lib/calico/nodename, check that the calico/node container is running, calico is not ready to process requests]]
      example: "stat /var/lib/calico/nodename: no such file or directory: check that the calico/node container is running and has mounted /var/lib/calico/"
    - all: [[unable to connect to Cilium daemon, unable to connect to Cilium agent, failed to create cilium agent client, is the agent running]]
      summary:
        - The Cilium agent on <which_nodes> does not answer on its socket.
        - The Cilium agent on the node does not answer on its socket.
      example: "unable to connect to Cilium daemon: failed to create cilium agent client after 30.000000 seconds timeout"
    - all: [[":50051", ":50052", ipamd.sock, error received from AddNetwork gRPC call], [connection refused, "connect: no such file", TransientFailure, code = Unavailable]]
      within: [cni]
      tag: aws
      summary:
        - aws-node is not running on <which_nodes>, so the plugin has nobody to ask for an address.
        - aws-node is not running on the node, so the plugin has nobody to ask for an address.
      example: "add cmd: Error received from AddNetwork gRPC call: dial tcp 127.0.0.1:50051: connect: connection refused"
    - all: [[still waiting for readinessindicatorfile, error waiting for ReadinessIndicatorFile, have you checked that your default network is ready, no ztunnel connection, "127.0.0.1:6784: connect: connection refused", "127.0.0.1:6784: getsockopt: connection refused", "127.0.0.1:50051: connect: connection refused", MissingIAMPermissions]]
      example: "have you checked that your default network is ready? still waiting for readinessindicatorfile @ /var/run/multus/cni/net.d/10-ovn.conf"
    - all: [[dial unix, "dial tcp 127.0.0.1:", "dial tcp [::1]:", "dial tcp localhost:"], [connection refused, "connect: no such file", actively refused]]
      within: [cni]
      none: [":6443", ":16443", ":7445", ":2379", ":8080:", containerd.sock, crio.sock, dockershim.sock]
      summary:
        - "The network plugin's agent on <which_nodes> does not answer on its local socket: <error>."
        - The network plugin's agent on the node does not answer on its local socket.
      example: 'plugin type="antrea" failed (add): dial unix /var/run/antrea/cni.sock: connect: no such file or directory'
    - all: [[failed to send CNI request, daemon not reachable over socketfile, failed to setup network policy, failed to contact node Istio CNI agent, network is not ready, NetworkNotReady, no podCIDR for node, pod cidr not assigned, failed to find network info for sandbox, cni config load failed, all SubConns are in TransientFailure]]
      within: [sandbox, network-ready]
      confidence: possible
      rank: -1
      example: 'CmdAdd (shim): failed to send CNI request: Post "http://dummy/cni": EOF'
  shared_fix: provider_fix
  fix:
    - when: now
      text: [See why the network agent <cni_pod> is not ready., "Find the network agent's pod on the node, and see why it is not ready. If there is none, install a network plugin."]
      command: [unstall why pod/<cni_pod> -n <cni_namespace> --deep, kubectl get pods -A -o wide --field-selector spec.nodeName=<node>, kubectl get daemonsets -A]
      unless: [unstall-ipam, held-up, kept-off]
    - when: now
      text: Find the unstall agent's pod on the node, and read its log. It must have ipam enabled, and serve the socket that the network names. Running pods keep their addresses.
      command: [kubectl get pods -A -o wide --field-selector spec.nodeName=<node>, kubectl get daemonsets -A]
      tag: unstall-ipam
    - when: now
      text: On a node that has just joined, wait a minute. If this plugin was uninstalled, delete its file from /etc/cni/net.d instead.
      unless: [unstall-ipam, held-up, kept-off]
    - when: lasting
      text: Let the agent tolerate every taint and run as system-node-critical. A start-up taint keeps pods off new nodes until it is up.
      tag: ungated
    - when: lasting
      text: Let the agent tolerate every taint and run as system-node-critical. With the AWS VPC CNI, Flannel, host-local or unstall-ipam, `gate.enabled` in Unstall's chart (docs/remedies.md#gate) keeps pods off a new node that registers its taint, until it has addresses.
      unless: [gate-on, ungated]
      remedy: gate
    - when: lasting
      text: Let the network agent tolerate every taint, the gate remedy's too, and run as system-node-critical.
      tag: gate-on
      unless: ungated
      remedy: gate
    - *untolerable
    - when: avoid
      text: Do not install a second network plugin or write the missing file by hand. Pods would get addresses that nothing routes.
      unless: unstall-ipam

- id: network/cni-binary-missing
  root: [plugin, node, wording]
  definition: The network configuration names a plugin executable that is absent from the node's CNI folder.
  summary:
    - The CNI plugin <plugin> is not in the CNI folder of <which_nodes>.
    - The network configuration names a plugin that is not in the node's CNI folder.
  signatures:
    # Not certain: the configuration may be left over from a plugin that was removed.
    - all: [failed to find plugin, in path]
      rank: 1
      example: 'plugin type="macvlan" failed (add): failed to find plugin "macvlan" in path [/opt/cni/bin]'
    - all: [[fork/exec, could not find "" plugin, in plugin directory], [no such file, permission denied, exec format error, could not find "" plugin, is not present in plugin directory]]
      within: [cni]
      example: 'plugin type="bridge" failed (add): fork/exec /opt/cni/bin/bridge: exec format error'
  fix:
    - when: now
      text: On the node, compare the plugins that the configuration names with those installed. If the plugin was removed on purpose, delete its configuration.
      command: grep -r '"type"' /etc/cni/net.d; ls -l /opt/cni/bin
    - when: lasting
      text: Install the plugin, in the folder that the runtime searches. That differs on k3s, GKE and OpenShift, and loopback, bridge and macvlan come in a separate package.

- id: network/cni-unauthorized
  root: [wording]
  traits: [needs-agent]
  definition: The plugin reaches the API server, but its token, permissions or trusted CA is wrong or expired. This is not a registry credential problem.
  summary:
    - "The API server and the network plugin on <which_nodes> do not accept each other's credentials: <error>."
    - The API server and the network plugin do not accept each other's credentials.
  signatures:
    - all: [connection is unauthorized]
      rank: 1
      summary:
        - The API server rejects the token or permissions of Calico's CNI plugin on <which_nodes>.
        - The API server rejects the token or permissions of Calico's CNI plugin.
      example: "error getting ClusterInformation: connection is unauthorized: Unauthorized"
    - all: [[": unauthorized", "is forbidden: user", asked for the client to provide credentials, you must be logged in, "x509:", token has expired, invalid bearer token, "tls: bad certificate"]]
      within: [cni]
      example: 'plugin type="multus" failed (add): Multus: [shop/till/1]: error getting pod: Unauthorized'
    - all: [error getting ClusterInformation, "x509:"]
      rank: 1
      example: 'error getting ClusterInformation: Get "https://10.96.0.1:443/apis": x509: certificate signed by unknown authority'
  fix:
    - when: now
      text: Restart the plugin's pod on that node, which writes a fresh kubeconfig. New pods there get no network until it is back. If the message says "forbidden", correct its ClusterRole instead.
      command: kubectl get pods -A --field-selector spec.nodeName=<node>
    - when: now
      text: Check the node's clock, and that the plugin is still installed. A removed one leaves its configuration in /etc/cni/net.d.
    - when: lasting
      text: Upgrade to a release that renews its token, and apply its RBAC with it.

- id: network/cni-api-unreachable
  root: [wording]
  traits: [needs-agent]
  definition: The plugin's calls to the API server or its datastore time out or cannot connect. Its credentials are not at fault.
  summary:
    - "The network plugin on <which_nodes> cannot reach the API server or its datastore: <error>."
    - The network plugin cannot reach the API server or its datastore from the node.
  signatures:
    - all: [[dial tcp, get "", put "", patch "", error getting ClusterInformation, error getting pod, etcd], [i/o timeout, connection refused, no route to host, network is unreachable, TLS handshake timeout, no such host, deadline exceeded, connection reset, connection timed out, service unavailable, Client.Timeout, ": EOF", client connection lost, unable to handle the request, request timed out, cluster is unavailable, "\": forbidden", bad gateway]]
      within: [cni]
      none: [dial unix, cilium, unable to create endpoint, ":50051", ":6784", ":10090"]
      rank: -1
      example: 'plugin type="multus" failed (add): error getting pod: Get "https://[10.96.0.1]:443/api/v1/pods/till": dial tcp 10.96.0.1:443: i/o timeout'
    - all: [error getting ClusterInformation, [dial tcp, deadline exceeded, timeout, service unavailable, ": EOF"]]
      example: 'error getting ClusterInformation: Get "https://10.96.0.1:443/apis": dial tcp 10.96.0.1:443: connect: connection refused'
    - all: [["http2: client connection lost", error when reading response body, unable to handle the request, "etcdserver: ", "server sent GOAWAY"]]
      within: [cni]
      rank: -1
      example: 'Failed to create pod sandbox: plugin type="calico" failed (add): http2: client connection lost'
  fix:
    - when: now
      text: Check that the API server is healthy.
      command: kubectl get --raw '/readyz?verbose'
    - when: now
      text: From the node, try the address in the message. A Service address needs kube-proxy there, and must be in the runtime's NO_PROXY if it uses a proxy.
    - when: lasting
      text: Point the plugin at the control plane's own address, and open that port from every node. If the plugin was uninstalled, delete its file from /etc/cni/net.d.

- id: network/cni-leftover
  root: [node, plugin, wording]
  definition: Configuration or a bridge left by a removed or earlier network set-up is still in effect on the node. No agent will come back to serve it.
  summary:
    - "Something of an earlier network set-up is left on <which_nodes>: <error>."
    - Something left by an earlier network set-up is still in effect on the node.
  signatures:
    - all: [already has an IP address different from]
      confidence: certain
      summary:
        - "The bridge of <which_nodes> still has an address from an earlier pod range: <error>."
        - The node's bridge still has an address from an earlier pod range.
      example: 'failed to delegate add: failed to set bridge addr: "cni0" already has an IP address different from 10.8.3.1/24'
    - all: [error getting ClusterInformation, [could not find the requested resource, resource does not exist, no matches for kind]]
      summary: The node still calls Calico's plugin, but Calico's resources are not in the cluster.
      example: "error getting ClusterInformation: resource does not exist: ClusterInformation(default) with error: the server could not find the requested resource"
    - all: [[already exists but is not a bridge, could not add IP address to, container veth name, already exists for an interface other than, network with this name already exists]]
      within: [cni]
      confidence: possible
      rank: -1
      example: 'plugin type="bridge" failed (add): container veth name provided (eth0) already exists'
    - all: [no such file]
      raw: [[calico-kubeconfig, istio-cni-kubeconfig, multus.kubeconfig, linkerd-cni-kubeconfig]]
      within: [cni]
      confidence: possible
      example: 'plugin type="istio-cni" failed (add): stat /etc/cni/net.d/ZZZ-istio-cni-kubeconfig: no such file or directory'
  fix:
    - when: now
      text: On the node, list the configurations and bridges. The runtime uses the first file in alphabetical order.
      command: ls -l /etc/cni/net.d; ip -brief address
    - when: now
      text: Drain the node, move the stale file away or delete the stale bridge, and restart the runtime. Pods still on that bridge lose their network.
    - when: lasting
      text: Replace nodes when you change the network plugin or pod range. `kubeadm reset` leaves both files and bridges behind.

- id: network/dataplane-stalled
  root: [node, wording]
  definition: The network agent is up, but throttles or never finishes wiring the pod (endpoint limits, port-binding time-outs). Address supply is not the issue.
  summary:
    - "The network agent on <which_nodes> is running but does not finish wiring the pod: <error>."
    - The network agent is running but does not finish wiring the pod.
  signatures:
    - all: [[putEndpointIdTooManyRequests, Cilium API client timeout exceeded, timeout while waiting for initial endpoint generation, did not synchronously regenerate]]
      tag: cilium
      example: "unable to create endpoint: [PUT /endpoint/{id}][429] putEndpointIdTooManyRequests"
    - all: [[waiting for OVS port binding, waiting for OVS flows, waiting on flows for pod, timed out waiting for pod flows, timed out waiting for annotations, failed to get pod annotation]]
      summary:
        - OVN has not finished setting up the pod's port on <which_nodes>.
        - OVN has not finished setting up the pod's port.
      example: "failed to configure pod interface: timed out waiting for OVS port binding (ovn-installed) for 0a:58:0a:f4:01:0d"
    - all: [unable to create endpoint, [deadline exceeded, timeout, "[429]", "[503]", putEndpointIdFailed]]
      within: [cni]
      rank: -1
      tag: cilium
      example: 'plugin type="cilium-cni" failed (add): unable to create endpoint: Put "http://localhost/v1/endpoint/1": context deadline exceeded'
    - all: [[no address allocated to pod, route is not ready for pod, network not ready after, is not ready after, ovs interface is not ready, "policy to be programmed", another app is currently holding the xtables lock]]
      within: [cni]
      confidence: possible
      rank: -1
      example: 'plugin type="kube-ovn" failed (add): request ip return 500 no address allocated to pod shop/till provider ovn'
    - all: [[add nic to ovs failed, "ovs-vsctl: ", failed to run 'ovs-vsctl, failure in plugging pod interface]]
      within: [cni]
      confidence: possible
      rank: -1
      example: 'Failed to create pod sandbox: plugin type="kube-ovn" failed (add): configure nic failed add nic to ovs failed'
  fix:
    - when: now
      text: Read the log of the network agent on that node, and of its controller. See whether either is short of CPU.
      command: [kubectl -n <cni_namespace> logs <cni_pod> --all-containers --tail=100, kubectl get pods -A --field-selector spec.nodeName=<node>]
    - when: now
      text: If it makes no progress, restart that one agent. Traffic on the node may pause meanwhile.
    - when: lasting
      text: Upgrade Cilium (1.17.0 to 1.17.2 can deadlock here). If it is only busy, give it more CPU and raise endpoint-create in api-rate-limit.
      tag: cilium
    - when: lasting
      text: Upgrade the plugin, give it more CPU, and start fewer pods at once.
      unless: cilium

- id: network/attachment-missing
  root: [network_namespace network, namespace network]
  definition: The pod names a NetworkAttachmentDefinition that is not in the namespace searched.
  summary:
    - The NetworkAttachmentDefinition <network> does not exist in the namespace <network_namespace>.
    - The NetworkAttachmentDefinition <network> does not exist in the namespace searched.
    - The pod names a NetworkAttachmentDefinition that does not exist in the namespace searched.
  signatures:
    - all: [network-attachment-definitions.k8s.cni.cncf.io "" not found]
      confidence: certain
      rank: 1
      example: 'cannot find a network-attachment-definition (dock) in namespace (shop): network-attachment-definitions.k8s.cni.cncf.io "dock" not found'
    # Multus uses these words for any failure to read the definition, so a deeper error wins.
    - all: [[cannot find a network-attachment-definition, NoNetworkFound, networkattachmentdefinition.k8s.cni.cncf.io "" not found, failed to get network resource, could not find network attachment definition, could not get network attachment definition]]
      none: [dial tcp]
      rank: -1
      example: "getKubernetesDelegate: cannot find a network-attachment-definition (dock) in namespace (shop)"
    - all: [namespace isolation, [violates, "but refers to target namespace"]]
      summary: Multus' namespace isolation forbids the pod to use a definition from another namespace.
      example: "namespace isolation enabled, annotation violates permission, pod is in namespace shop but refers to target namespace net"
  fix:
    - when: now
      text: See where the definition is. Create it in the pod's namespace, or write NAMESPACE/NAME in the pod's networks annotation.
      command: kubectl get network-attachment-definitions -A
    - when: lasting
      text: Ship the definition with the workload. With the SR-IOV operator, set networkNamespace on the SriovNetwork.

- id: network/attachment-misconfigured
  root: [network wording]
  definition: The network definition exists but is invalid or does not fit the node (absent parent link, bad IPAM block).
  summary:
    - "The definition of the network <network> is invalid or does not fit <which_nodes>: <error>."
    - "A network's definition is invalid or does not fit <which_nodes>: <error>."
    - The definition of the network <network> is invalid or does not fit the node.
    - The network's definition is invalid or does not fit the node.
  signatures:
    - all: [[failed to lookup master, failed to find host device, failed to get master]]
      summary:
        - The network's parent interface <interface> does not exist on <which_nodes>.
        - The network's parent interface does not exist on the node.
      example: 'error adding container to network "dock": failed to lookup master "eth1": Link not found'
    - all: [[incompatible CNI versions, plugin does not support config version, IPAM config missing, IPAM plugin returned missing IP config, no IP ranges specified]]
      example: 'incompatible CNI versions; config is "1.0.0", plugin supports ["0.3.1" "0.4.0"]'
    - all: [[link not found, 'network "": device or resource busy', 'network "": no such device', 'network "": invalid argument', 'network "": numerical result out of range', "net.ParseCIDR", failed to parse subnet, invalid CIDR, has host bits set, too small to allocate from, not in network, not within network, invalid range, invalid character, cannot unmarshal, error parsing configuration, failed to load netconf, missing network name, "missing ''", no plugin name provided, "field is required", invalid MTU, failed to create macvlan, failed to create ipvlan, failed to create vlan, unknown macvlan mode, failed to add route, no default route, no default interface found, failed to find bridge, config file not found, parsePodNetworkAnnotation, error in LoadDelegateNetConf, no configured Calico pools, does not match any IP pool, does not exist or is not enabled, no IPPool available, AddressOutOfRange, not part of any configured subnet]]
      within: [cni]
      none: [error parsing its diagnostic message, SRIOV-CNI]
      rank: -1
      example: 'error adding container to network "dock": invalid CIDR address: 10.9.0.0'
    - all: [["unstall-ipam: invalid network configuration", "unstall-ipam: cannot read the", "unstall-ipam: invalid environment"]]
      rank: 2
      example: "unstall-ipam: invalid network configuration: range '10.9.0.0' is not a CIDR"
    - all: [[GetCNIConfigFromFile, GetCNIConfigFromSpec]]
      rank: 1
      summary: The NetworkAttachmentDefinition has no usable config, and no file on the node supplies one.
      example: "GetCNIConfig: err in GetCNIConfigFromFile: no network available in the name dock in cni dir /etc/cni/multus/net.d"
    - all: [[must be called as chained plugin, must be called as a chained plugin, required prevResult missing]]
      example: 'error adding container to network "shaped": must be called as chained plugin'
    - all: [[error calling DHCP.Allocate, error dialing DHCP daemon]]
      within: [cni]
      rank: 1
      tag: dhcp
      summary: "The network takes its addresses from DHCP, and gets none: <error>."
      example: 'error adding container to network "dock": error calling DHCP.Allocate: no more tries'
  fix:
    - {when: now, tag: dhcp, text: "Run the CNI plugins' `dhcp daemon` on the node. If it runs, check that a DHCP server answers on the parent interface, and that the switch lets new MAC addresses through."}
    - when: now
      text: Read the definition, and check its JSON, cniVersion, parent interface and ipam block. The default network's is in /etc/cni/net.d.
      command: [kubectl -n <attachment_namespace> describe network-attachment-definition <attachment>, kubectl get network-attachment-definitions -A -o yaml]
      unless: dhcp
    - when: now
      text: On the node, check that the parent interface exists under that name.
      command: ip -brief link
      unless: dhcp
    - when: lasting
      text: Name the interface alike on all nodes, or keep the pod to the nodes that have it.

- id: network/sriov-vf-missing
  root: [owner wording]
  definition: The SR-IOV plugin was called without a usable virtual function.
  summary:
    - "The SR-IOV plugin on <which_nodes> was not given a usable virtual function: <error>."
    - The SR-IOV plugin was not given a usable virtual function.
  signatures:
    - all: [[VF pci addr is required, "deviceID is required"]]
      rank: 1
      summary: The SR-IOV plugin was given no virtual function. The pod requests none, or the network lacks its resourceName annotation.
      example: "SRIOV-CNI failed to load netconf: LoadConf(): VF pci addr is required"
    - all: [[failed to get VF information, failed to lookup vf, no virtual network resources available, no virtual function, does not have a interface name or a dpdk driver, failed to detect if VF, failed to get VF name, no free VF, no available VF]]
      within: [cni]
      rank: 1
      example: 'error adding container to network "fast": SRIOV-CNI failed to load netconf: LoadConf(): failed to get VF information'
    - all: [pci address, is already allocated]
      rank: 1
      summary:
        - "The virtual function given to the pod is still recorded as used by another: <error>."
        - The virtual function given to the pod is still recorded as used by another.
      example: "SRIOV-CNI failed to load netconf: LoadConf(): pci address 0000:3b:02.1 is already allocated"
    - all: [[SRIOV-CNI failed, CNI failed to configure VF, from the device ""]]
      within: [cni]
      none: [set up IPAM plugin]
      confidence: possible
      rank: -1
      example: 'error adding container to network "fast": SRIOV-CNI failed to configure VF "failed to set vf 2 vlan: operation not supported"'
  fix:
    - when: now
      text: Check that the definition has the annotation k8s.v1.cni.cncf.io/resourceName, and that the pod requests one unit of that resource for each attachment.
      command: kubectl -n <namespace> describe network-attachment-definitions
    - when: now
      text: Check that the node offers the resource. Restart its SR-IOV device plugin if the virtual functions were recreated.
      command: kubectl describe node <node>
    - when: lasting
      text: Run the network resources injector, which adds the request, and create virtual functions at boot.

- id: network/host-support-missing
  root: [node wording, wording]
  definition: The network plugin needs a kernel module or a program, such as iptables, that the node lacks.
  summary:
    - "The network plugin needs a kernel module or program that <which_nodes> lacks: <error>."
    - The network plugin needs a kernel module or program that the node lacks.
  signatures:
    - all: [[do you need to insmod, can't initialize iptables, can't initialize ip6tables, couldn't load match, couldn't load target, missing kernel module, failed to locate iptables, could not initialize iptables, could not fetch rule set generation id, "is incompatible, use"]]
      within: [cni]
      rank: 1
      example: 'plugin type="portmap" failed (add): can''t initialize iptables table `nat'': Table does not exist (do you need to insmod?)'
    - all: [[make veth, veth pair, create veth, create bridge, qdisc], [operation not supported, unknown device type, kind is unknown]]
      within: [cni]
      none: [SRIOV-CNI]
      example: 'plugin type="bridge" failed (add): failed to make veth pair: operation not supported'
  fix:
    - when: now
      text: On the node, load the module or install the program. If the kernel's package was upgraded, the running kernel has lost its modules, so reboot.
      command: ls /lib/modules; uname -r; iptables --version
    - when: lasting
      text: Put them in the node's image, and use one iptables mode, legacy or nft, for the host and the plugin.

- id: network/cni-crashed
  root: [node wording, wording]
  definition: The network plugin's process dies or panics before it answers.
  summary:
    - "The CNI plugin <plugin> dies on <which_nodes> before it answers: <error>."
    - "The CNI plugin dies before it answers: <error>."
    - The CNI plugin dies before it answers.
  signatures:
    - all: [["panic: runtime error", "fatal error: runtime", "signal: segmentation fault", "signal: illegal instruction"]]
      within: [cni]
      rank: -2
      example: 'plugin type="bridge" failed (add): netplugin failed with no error message: signal: segmentation fault'
  fix:
    - when: now
      text: Restart the plugin's pod on that node, which installs its binary again. A copy that is cut short or built for another architecture dies like this.
      command: kubectl get pods -A --field-selector spec.nodeName=<node>
    - when: now
      text: On the node, see whether the kernel killed it.
      command: dmesg -T | tail -n 50
    - when: lasting
      text: Upgrade the plugin, and report a panic to its maintainers.
