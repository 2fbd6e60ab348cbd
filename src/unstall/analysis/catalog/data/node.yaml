- id: node/not-ready
  root: [node, unscheduled]
  definition: The pod's node, or every eligible node, is unreachable, absent or has no working kubelet. If the stated reason is the network plugin, the cause is network/cni-not-ready.
  summary:
    - Node <node> is not ready, so nothing can start on it.
    - No ready node is there to run the pod.
  signatures:
    - all: [[kubelet stopped posting node status, kubelet never posted node status, NodeStatusNeverUpdated]]
      summary: "Node <node> is not ready: its kubelet has stopped posting its status."
      example: Kubelet stopped posting node status.
    - all: [which was running pod, is unresponsive]
      example: Node w3 which was running pod till-0 is unresponsive
    - all: [[node is not ready, "status is now: NodeNotReady"]]
      within: [node]
      rank: -1
      example: Node is not ready
    - all: [not run on a host using cgroup v1]
      rank: 1
      tag: cgroup-v1
      summary:
        - The kubelet of <which_nodes> refuses to start, because its host uses cgroup v1.
        - The kubelet refuses to start, because its host uses cgroup v1.
      example: "failed to validate kubelet configuration, error: kubelet is configured to not run on a host using cgroup v1"
  fix:
    - when: now
      text: "Set `failCgroupV1: false` in the kubelet's configuration, and restart it. From 1.35 that setting is true by default."
      tag: cgroup-v1
    - when: lasting
      text: Move the node to an image with cgroup v2, or boot it with systemd.unified_cgroup_hierarchy=1. This prints cgroup2fs once it has.
      command: stat -fc %T /sys/fs/cgroup
      tag: cgroup-v1
    - when: now
      text: Read the node's conditions and last heartbeat.
      command: [kubectl describe node <node>, kubectl get nodes -o wide]
      unless: [no-nodes, cgroup-v1, gone]
    - when: now
      text: If the machine is up, read the kubelet's log on it. If not, start or replace it.
      command: journalctl -u kubelet --since=-30min
      unless: [no-nodes, cgroup-v1, gone]
    - when: now
      text: Only if the machine is powered off for certain, mark it as out of service. That removes its pods and frees their volumes, so that StatefulSets can replace theirs.
      command: kubectl taint node <node> node.kubernetes.io/out-of-service=nodeshutdown:NoExecute
      tag: silent
    - when: now
      text: The controller manager soon deletes the pods of a node that is gone, and their workloads replace them. See that the other nodes can take them.
      command: kubectl get nodes -o wide
      tag: gone
    - when: now
      text: See whether a node has joined since. If none has, look at the node group's size and at the autoscaler.
      command: kubectl get nodes -o wide
      tag: no-nodes
    - when: now
      text: If a machine is up and has not joined, read the kubelet's log on it. Its credentials or its route to the API server may be wrong.
      command: journalctl -u kubelet --since=-30min
      tag: no-nodes
    - when: lasting
      text: Keep at least one node for what the cluster itself needs, such as DNS and the autoscaler.
      tag: no-nodes
    - when: lasting
      text: Turn on node auto-repair, and reserve CPU and memory for the kubelet and the system.
      unless: [no-nodes, cgroup-v1]
    - when: avoid
      text: Do not force-delete a StatefulSet's pod until the machine is known to be off. Two copies could write the same data.
      unless: [no-nodes, cgroup-v1]

- id: node/uninitialized
  root: [taint, node, wording]
  traits: [has-provider]
  definition: Nodes still carry a start-up taint that the cloud controller or a node agent should remove.
  summary:
    - Nodes still carry the start-up taint <taint>. The component that should remove it has not done so.
    - Nodes still carry a start-up taint. The component that should remove it has not done so.
  signatures:
    - raw: [["/agent-not-ready:NoSchedule", "/agent-not-ready=true:NoSchedule", "/agent-not-ready:NoExecute", "/agent-not-ready=true:NoExecute", "/uninitialized=true:NoSchedule"]]
      none: [op=Exists, toleration]
      within: [bare]
      confidence: possible
      rank: -1
      example: worker-1 node.cilium.io/agent-not-ready:NoSchedule
  shared_fix: provider_fix
  fix:
    - when: now
      text: Find the pod that owns the taint (cloud controller manager, CNI agent or CSI node plugin) and read its log.
      command: kubectl -n kube-system get pods -o wide
      unless: [held, gate-on, held-up, kept-off]
    - when: now
      text: Read the node's condition unstall.io/AddressesAvailable, and the log of the unstall agent there.
      command: [kubectl describe node <node>, kubectl describe nodes]
      tag: gate-on
      unless: [no-agent, no-controller]
    - when: now
      text: See whether the network plugin's agent runs on the node, and whether the gate is set to the right address source (docs/remedies.md#gate). After --max-hold it lets pods in anyway.
      tag: unreadable
    - when: now
      text: Find the unstall agent's pod on the node, and read its log. It must tolerate the taint and use the host's network (docs/remedies.md#gate). If the remedy was removed on purpose, run it once with --undo.
      command: [kubectl get pods -A -o wide --field-selector spec.nodeName=<node>, kubectl get daemonsets -A]
      tag: no-agent
    - when: now
      text: See whether the controller's Lease is held, and read its log (docs/remedies.md#dra). If the remedy was removed on purpose, run it once with --undo.
      command: kubectl get leases -A --field-selector metadata.name=unstall-controller
      tag: no-controller
    - when: lasting
      text: Make sure that this component tolerates its own taint and runs on every node group that has it.
      unless: no-controller
    - when: avoid
      text: Do not tolerate or remove the taint for ordinary pods. They would land on a node whose network, storage or zone is not set up.
      unless: no-controller

- id: node/kubelet-rejected
  root: [node wording]
  definition: The pod was bound, but the kubelet refused it for good on CPU, memory, pod count, affinity or pressure. Device and NUMA refusals belong to devices/.
  summary:
    - "The kubelet of <which_nodes> refused the pod, and will not try again: <error>."
    - The kubelet refused the pod because the node had too little <resource> left. It will not try again.
    - The kubelet refused the pod after it was bound to the node. It will not try again.
  signatures:
    - all: [["node didn't have enough resource: cpu", "node didn't have enough resource: memory", "node didn't have enough resource: pods", "node didn't have enough resource: ephemeral", "node didn't have enough resource: hugepages"]]
      confidence: certain
      example: "Pod was rejected: Node didn't have enough resource: cpu, requested: 500, used: 1800, capacity: 1930"
    - all: [[OutOfcpu|, OutOfmemory|, OutOfpods|, OutOfephemeral-storage|, predicate NodeAffinity failed, predicate MatchNodeSelector failed, predicate NodePorts failed, predicate PodFitsHostPorts failed, predicate TaintToleration failed, predicate PodToleratesNodeTaints failed, "forbidden sysctl:", SysctlForbidden, PodOSNotSupported, cannot enforce AppArmor, rejected as the node is shutting down, failed to admit pod as the]]
      rank: -1
      example: Pod Predicate NodeAffinity failed
    - all: [the node had condition]
      none: [DiskPressure]
      example: "Pod was rejected: The node had condition: [MemoryPressure]."
    - all: [[pod was rejected, NodeAffinity, MatchNodeSelector, NodePorts, OutOfcpu, OutOfmemory, OutOfpods, "preemption: error finding a set of pods"]]
      within: [admit]
      none: [UnexpectedAdmissionError|]
      rank: -2
      example: "Pod was rejected: a feature that it needs is not supported on this node"
    - all: [failed to admit pod]
      none: [DiskPressure]
      rank: -3
      example: "Failed to admit pod web-0_shop - node has conditions: [MemoryPressure]"
  fix:
    - when: now
      text: Compare the node's capacity, labels and conditions with the refusal.
      command: kubectl describe node <node>
    - when: now
      text: A controller replaces the pod by itself. A bare pod must be deleted and created again.
    - when: lasting
      text: "Find why scheduler and kubelet disagree: spec.nodeName set by hand, static pods, a second scheduler, or labels that changed across a restart."

- id: node/disk-full
  root: [node, wording]
  definition: The node lacks disk space or inodes, whether that shows as a failed pull, an eviction or a disk-pressure taint.
  summary:
    - "The disk of <which_nodes> is out of space or inodes: <error>."
    - Node <node> is out of disk space or inodes.
    - The node is out of disk space or inodes.
  signatures:
    - all: [["low on resource: ephemeral-storage", "low on resource: inodes", "low on resource: nodefs", "low on resource: imagefs", "low on resource: [DiskPressure"]]
      confidence: certain
      example: "The node was low on resource: ephemeral-storage. Threshold quantity: 2Gi, available: 1Gi."
    - all: [[no space left on device, not enough space on the disk, disk quota exceeded]]
      within: [pull, sandbox]
      rank: 3
      example: "failed to extract layer: write /var/lib/containerd/tmp/lib.so: no space left on device"
    - all: [[/var/lib/kubelet, /var/lib/containerd, /var/lib/docker, /var/lib/containers, /var/lib/rancher, /var/log/pods, /run/containerd, failed to register layer, failed to extract layer, failed to create containerd, error response from daemon, container create failed, error processing tar], no space left on device]
      none: [kubernetes.io~csi, kubernetes.io~nfs, volume-subpaths, /globalmount]
      rank: 3
      example: "mkdir /var/lib/kubelet/pods/x: no space left on device"
    - all: [[KubeletHasDiskPressure, NodeHasDiskPressure, kubelet has disk pressure, FreeDiskSpaceFailed, failed to garbage collect required amount of images, attempting to reclaim ephemeral-storage, attempting to reclaim inodes, attempting to reclaim nodefs, attempting to reclaim imagefs]]
      rank: -1
      example: Attempting to reclaim ephemeral-storage
    - all: [the node had condition, DiskPressure]
      example: "Pod was rejected: The node had condition: [DiskPressure]."
    - all: [failed to admit pod, DiskPressure]
      example: "Failed to admit pod web-0_shop - node has conditions: [DiskPressure]"
  fix:
    - when: now
      text: On the node, see whether bytes or inodes ran out, and on which filesystem.
      command: df -h; df -i
    - when: now
      text: On the node, remove unused images. They must be pulled again when next needed, and some runtimes remove the sandbox (pause) image too. If the runtime cannot pull that one by itself, remove images by name instead.
      command: crictl rmi --prune
    - when: lasting
      text: Enlarge the disk, start image clean-up earlier (imageGCHighThresholdPercent), and give pods ephemeral-storage limits.
    - when: avoid
      text: Do not delete files under the runtime's or the kubelet's folder by hand. That corrupts images and can erase mounted volumes.

- id: node/memory-pressure
  root: [node, wording]
  definition: The kubelet evicted the pod because the node was short of memory. A container over its own limit is container/oom-killed, and a refusal before the start is node/kubelet-rejected.
  summary:
    - "The kubelet of <which_nodes> evicted the pod for lack of memory: <error>."
    - The kubelet evicted the pod because the node was running out of memory.
  signatures:
    - all: [["low on resource: memory", "low on resource: [MemoryPressure"]]
      example: "The node was low on resource: memory. Threshold quantity: 100Mi, available: 61Mi."
  fix:
    - when: now
      text: Find the pods that use far more than they request. Those are evicted first.
      command: kubectl top pods -A --sort-by=memory
    - when: lasting
      text: Set memory requests near real use, and reserve memory for the system (systemReserved, kubeReserved).

- id: node/kernel-limit
  root: [node, wording]
  traits: [shown-in-log]
  definition: A host limit other than disk is used up (inotify, file handles, PIDs, cgroups, keyrings), sometimes worded as "no space left".
  summary:
    - "A kernel limit is used up on <which_nodes>: <error>."
    - Node <node> has used up a kernel limit, such as inotify watches, open files, processes or cgroups.
    - "The node has used up a kernel limit, such as inotify watches, open files, processes or cgroups."
  signatures:
    - all: [[inotify, fsnotify, /sys/fs/cgroup, failed to add watch, session key, keyring, failed to watch, can't get final child, "final child's pid", creating new namespaces, unshare], [no space left on device, too many open files, disk quota exceeded]]
      rank: 4
      example: "mkdir /sys/fs/cgroup/memory/kubepods/pod1: no space left on device"
    - all: [/sys/fs/cgroup, mkdir, cannot allocate memory]
      rank: 4
      summary:
        - The kernel of <which_nodes> cannot create another cgroup, most often because dead memory cgroups have leaked.
        - The kernel cannot create another cgroup, most often because dead memory cgroups have leaked.
      example: "unable to ensure pod container exists: mkdir /sys/fs/cgroup/memory/kubepods/pod1: cannot allocate memory"
    - all: [[too many open files, resource temporarily unavailable, failed to create new OS thread, pthread_create failed, no buffer space available, maximum number of active connections]]
      within: [sandbox, mount, pull]
      none: [bind, locked, try again, mount error, mount.nfs, DHCP]
      rank: 1
      example: "failed to start shim: fork/exec /usr/bin/containerd-shim-runc-v2: resource temporarily unavailable"
    - all: [[oci runtime, failed to create containerd, container create failed, error response from daemon], [too many open files, resource temporarily unavailable, failed to create new OS thread]]
      rank: 1
      example: "failed to create containerd task: failed to start shim: pipe2: too many open files"
    - all: [seccomp, errno 524]
      rank: 1
      summary:
        - The kernel of <which_nodes> has used up its memory for BPF programs (net.core.bpf_jit_limit), so no seccomp filter can be loaded.
        - The kernel has used up its memory for BPF programs (net.core.bpf_jit_limit), so no seccomp filter can be loaded.
      example: "unable to init seccomp: error loading seccomp filter into kernel: error loading seccomp filter: errno 524"
    - all: [["low on resource: pids", KubeletHasInsufficientPID, inotify watch limit reached, inotify instance limit reached, limit on the number of inotify]]
      example: "The node was low on resource: pids."
    # mount(2) says this when a namespace holds fs.mount-max mounts.
    - all: [[": mount through procfd: no space left", "mount: no space left", "caused: no space left", 'caused "": no space left', "mount(2) system call failed: no space left"], [mounting, mount]]
      rank: 4
      example: 'failed to create containerd task: OCI runtime create failed: mounting "/a" to rootfs at "/b" caused: no space left on device'
    - all: [": too many open files"]
      within: [bare]
      confidence: possible
      rank: -3
      example: "failed complete: too many open files"
  fix:
    - when: now
      text: On the node, read the limits, and find the process that holds most of the one that ran out.
      command: sysctl fs.inotify fs.file-nr kernel.pid_max kernel.keys.maxkeys net.core.bpf_jit_limit; cat /proc/cgroups
    - when: now
      text: Raise that limit with sysctl. Leaked cgroups go only with a reboot, so drain the node first.
    - when: lasting
      text: Put the limit in the node image, fix whatever leaks, and set the kubelet's podPidsLimit.

- id: node/known-bug
  root: [wording]
  definition: A component runs a version with a catalogued start-up bug that has no cause of its own.
  summary: [A component on the node has a known bug that stops pods from starting.]
  signatures:
    - all: [path escapes from parent]
      rank: 1
      tag: containerd-symlink
      summary: containerd 2.2.0 to 2.2.2 cannot start an image whose /etc/passwd or /etc/group is an absolute symlink.
      example: "failed to create containerd container: mount callback failed: openat etc/passwd: path escapes from parent"
    - all: [open sysctl, reopen fd, permission denied]
      rank: 1
      tag: runc-nested
      summary: The node is itself a container, as under LXC, and its host's AppArmor profile refuses the way that runc sets sysctls from 1.2.8 and 1.3.3.
      example: "error during container init: open sysctl net.ipv4.ip_unprivileged_port_start file: reopen fd 8: permission denied"
    - all: [cannot start a container that has stopped]
      confidence: possible
      rank: -1
      tag: runc-stopped
      summary: runc says that the container stopped before it started. Versions 1.3.1 to 1.3.4 and 1.4.0 say so wrongly, and a very low memory limit looks the same.
      example: "OCI runtime start failed: cannot start a container that has stopped: unknown"
    - all: [failed to create host netlink handle, protocol not supported]
      tag: calico-xfrm
      summary: Calico before 3.29 fails on a kernel without XFRM.
      example: "failed to create host netlink handle: protocol not supported"
    - all: [multus-shim, text file busy]
      tag: multus-busy
      summary: The Multus thick manifests 4.0.2 to 4.2.2 cannot replace a shim that is running, as after a reboot.
      example: "cp: cannot create regular file /host/opt/cni/bin/multus-shim: Text file busy"
    - all: ["OverlappingRangeIPReservation", "is invalid: metadata.name"]
      raw: ['--" is invalid']
      rank: 2
      tag: whereabouts-colons
      summary: 'Whereabouts before 0.6.1 makes an invalid reservation name of an IPv6 address that ends in "::".'
      example: 'error at storage engine: OverlappingRangeIPReservation.whereabouts.cni.cncf.io "fd00-7--" is invalid: metadata.name: Invalid value'
  fix:
    - {when: now, tag: whereabouts-colons, text: "In the network's definition, begin the range at an address that does not end in zeros, such as ::1."}
    - {when: lasting, tag: whereabouts-colons, text: Upgrade Whereabouts to 0.6.1 or later.}
    - when: now
      text: Confirm the versions on the node, and move the pod to a node that runs others if there is one.
      command: kubectl get nodes -o wide
      unless: whereabouts-colons
    - {when: lasting, tag: containerd-symlink, text: "Upgrade containerd to 2.2.3 or later, or make those two files regular files in the image."}
    - {when: lasting, tag: runc-stopped, text: "Upgrade runc to 1.3.5, 1.4.1 or later. On other versions, raise the memory limit."}
    - {when: lasting, tag: runc-nested, text: "Upgrade LXC, Incus or Proxmox on the host, whose newer profile allows it. An older runc works too, but lets containers escape."}
    - {when: lasting, tag: calico-xfrm, text: Upgrade Calico to 3.29 or later.}
    - {when: lasting, tag: multus-busy, text: Apply the Multus manifest of 4.2.3 or later.}
    - when: lasting
      text: Upgrade the component to a release that has the fix.
      unless: [containerd-symlink, runc-stopped, calico-xfrm, multus-busy, whereabouts-colons, runc-nested]

- id: node/runtime-down
  root: [node, wording]
  definition: The kubelet persistently cannot talk to the container runtime. A runtime that answers slowly is sandbox/timeout or container/create-timeout.
  summary:
    - The kubelet of <which_nodes> cannot talk to the container runtime at <socket>.
    - The kubelet on <node> cannot talk to the container runtime.
    - The kubelet cannot talk to the container runtime.
  signatures:
    - all: [[container runtime is down, RuntimeReady=false, unknown service runtime.v1, container runtime is not running]]
      rank: 1
      example: "[container runtime is down, PLEG is not healthy: pleg was last seen active 9m ago]"
    - all: [[containerd.sock, crio.sock, dockershim.sock, cri-dockerd.sock, docker.sock], [connection refused, "connect: no such file", cannot connect to the docker daemon]]
      within: [sandbox, pull, node]
      none: [failed (add)]
      rank: 1
      example: 'connection error: desc = "transport: Error while dialing dial unix /run/containerd/containerd.sock: connect: connection refused"'
    - all: [rpc error, [containerd.sock, crio.sock, dockershim.sock, cri-dockerd.sock, cannot connect to the docker daemon], [connection refused, "connect: no such file", is the docker daemon running]]
      example: "rpc error: code = Unavailable desc = dial unix /var/run/crio/crio.sock: connect: no such file or directory"
    - all: [PLEG is not healthy]
      rank: -1
      summary:
        - The kubelet of <which_nodes> has been unable to list containers for minutes, so the runtime is hung or overloaded.
        - The kubelet has been unable to list containers for minutes, so the runtime is hung or overloaded.
      example: "PLEG is not healthy: pleg was last seen active 3m5s ago; threshold is 3m0s"
  fix:
    - when: now
      text: On the node, see whether the runtime answers, and what it last logged.
      command: crictl info; journalctl -u containerd -u crio --since=-30min
    - when: now
      text: Correct any configuration error that it reports and restart it. containerd and CRI-O leave running containers alone; Docker stops them unless live-restore is on.
    - when: lasting
      text: Upgrade the runtime (containerd 2.0.1 and 2.0.2 can freeze at boot), and reserve memory and disk throughput for it.

- id: node/version-skew
  root: [everywhere]
  definition: The kubelet is newer than the API server, which Kubernetes does not support, and the server refuses its requests.
  summary:
    - The kubelet of <which_nodes> is newer than the API server, so it cannot list Services and starts no container.
    - The kubelet is newer than the API server, so it cannot list Services and starts no container.
  signatures:
    - all: [[is not a known field selector, field label not supported]]
      raw: [spec.clusterIP]
      example: 'failed to list *v1.Service: "spec.clusterIP" is not a known field selector: only "metadata.name", "metadata.namespace"'
  fix:
    - when: now
      text: Install a kubelet no newer than the API server, or upgrade the control plane. From 1.31 a kubelet lists Services in a way that older servers refuse.
      command: kubectl version; kubectl get nodes
    - when: lasting
      text: Pin the kubelet's package, and upgrade the control plane before the nodes.

- id: node/kubelet-cut-off
  root: [node, wording]
  definition: The kubelet runs, but cannot get from the API server what a pod needs, such as the list of Services or a token. It passes by itself on a node that has just started.
  summary:
    - "The kubelet of <which_nodes> cannot get what the pod needs from the API server: <error>."
    - The kubelet cannot get what the pod needs from the API server.
  signatures:
    - all: [services have not yet been read]
      confidence: possible
      rank: -2
      tag: services
      summary: The kubelet has not been able to list Services, so it starts no container. It cannot reach the API server, or is newer than it.
      example: "Error: services have not yet been read at least once, cannot construct envvars"
    - all: [failed to fetch token, [dial tcp, deadline exceeded, Client.Timeout, TLS handshake timeout, "x509:", ": unauthorized", connection lost]]
      within: [mount]
      example: 'failed to fetch token: Post "https://api.example:6443/token": dial tcp 10.0.0.1:6443: connect: connection refused'
  fix:
    - when: now
      text: Compare the versions. A kubelet of 1.31 or later cannot list Services from an older API server, so downgrade it or upgrade the control plane.
      command: kubectl version; kubectl get nodes
      tag: services
    - when: now
      text: On the node, see why its calls fail, and mend its route to the API server or its client certificate.
      command: journalctl -u kubelet --since=-30min | grep -i 'failed to list'
    - when: lasting
      text: Give kubelets a load-balanced address of the control plane, and let them rotate their certificates.

- id: node/image-store-damaged
  root: [node, wording]
  definition: The runtime's own store of images and snapshots has lost files or cannot be written, as after a crash, a disk fault or a clean-up by hand. The image in the registry is sound.
  summary:
    - "The runtime's image store on <which_nodes> is damaged: <error>."
    - The runtime's image store on the node is damaged.
  signatures:
    - all: [[failed to get reader from content store, failed to stat parent, layer not known, parent snapshot, missing parent, failed to resolve rootfs, creating read-write layer, error creating overlay mount, failed to load snapshot, layer does not exist], [not found, no such file, not known, does not exist, too many levels]]
      within: [sandbox, container, pull]
      rank: 1
      example: "failed to create containerd container: failed to stat parent: stat /var/lib/containerd/snapshots/12/fs: no such file or directory"
    - all: [readlink, /overlay, [invalid argument, no such file]]
      within: [sandbox, container, pull]
      rank: 1
      example: "readlink /var/lib/containers/storage/overlay/l/QX4: invalid argument"
    - all: [[/var/lib/containerd/, /var/lib/containers/, /var/lib/docker/, /agent/containerd/], [read-only file system, input/output error, structure needs cleaning, bad message]]
      within: [sandbox, container, pull]
      none: [oci runtime, to rootfs, container create failed]
      rank: 1
      tag: disk
      summary: "The disk under the runtime fails or has turned read-only: <error>."
      example: "failed to create containerd container: write /var/lib/containerd/meta.db: input/output error"
  fix:
    - when: now
      text: On the node, remove the image, so that it is pulled again. If the sandbox fails, remove the pause image.
      command: [crictl rmi <image>, crictl images]
      unless: disk
    - when: now
      text: On the node, read the kernel's report on the disk.
      command: dmesg -T | tail -n 50
      tag: disk
    - when: now
      text: If that does not end it, drain the node and replace it.
      command: kubectl cordon <node>
    - when: lasting
      text: Let only the kubelet clean up images, and empty the store when you change the runtime's snapshotter.

- id: node/runtime-broken
  root: [node wording, wording]
  definition: The runtime answers, but what it needs to start a container fails on this node, such as its shim, runc, systemd, cgroups or a file that the kubelet names. The pod's spec is not at fault.
  summary:
    - "The runtime on <which_nodes> cannot start containers: <error>."
    - The runtime on the node cannot start containers.
  signatures:
    - all: [["ttrpc: closed", "ttrpc: client shutting down", transport is closing, error reading from server, "dial unix /run/containerd/s/", failed to start shim]]
      within: [sandbox, container]
      none: [failed (add), failed to set up pod, failed to setup network]
      confidence: possible
      rank: -2
      summary: "The runtime or its shim dies in the middle of the call: <error>."
      example: "failed to create containerd task: ttrpc: closed: unknown"
    - all: [[failed to get sandbox container task, cannot join network of a non running container, running lstat on namespace path, "namespace path: lstat", sandbox container "" is not running]]
      within: [container]
      confidence: possible
      rank: -2
      summary: The pod's sandbox dies before its container starts. Its pause process is killed, as by a tiny memory limit or by a kubelet and runtime with different cgroup drivers.
      example: "failed to get sandbox container task: no running task found"
    - all: [[unable to retrieve OCI runtime error, undefined symbol, error while loading shared libraries], [did not terminate suc, undefined symbol, fork/exec]]
      within: [sandbox, container]
      none: [hook, nvidia]
      rank: -2
      tag: binary
      summary: "The OCI runtime's own binary does not run on the node: <error>."
      example: "OCI runtime create failed: unable to retrieve OCI runtime error: crun did not terminate successfully: exit status 127"
    - all: [[failed to activate service, org.freedesktop.DBus, "dbus: connection closed", disconnected from message bus]]
      within: [sandbox, container]
      rank: -1
      tag: systemd
      summary: "systemd on the node does not answer, so no cgroup can be made: <error>."
      example: "unable to start unit: Failed to activate service 'org.freedesktop.systemd1': timed out"
    - all: [[unable to apply cgroup configuration, applying cgroup configuration, setting cgroup config, cgroup mountpoint does not exist], [read-only file system, no such file, permission denied, operation not supported, does not exist, invalid state]]
      within: [sandbox, container]
      rank: -1
      tag: cgroups
      summary: "A cgroup controller that the pod needs is missing or read-only on the node: <error>."
      example: "error setting cgroup config for procHooks process: openat2 /sys/fs/cgroup/kubepods/cpu.max: no such file or directory"
    - all: ["resolv.conf: no such file"]
      within: [sandbox]
      tag: resolv
      summary: "The file that the kubelet's resolvConf names is missing on the node: <error>."
      example: "Failed to create pod sandbox: open /run/systemd/resolve/resolv.conf: no such file or directory"
    - all: [[apparmor_parser, /dev/kvm, could not access KVM, failed to launch qemu, VmBoot, vhost-vsock, seccomp is not supported, apparmor is not supported, failed to mount rootfs component, failed to setup netns, failed to create network namespace]]
      within: [sandbox, container]
      none: [to rootfs, lstat]
      rank: -1
      tag: support
      summary: "The node lacks something that its runtime needs: <error>."
      example: "failed to create shim task: failed to open /dev/kvm: no such file or directory"
    - all: [['exec: "": executable file not found'], get apparmor_parser version]
      rank: 1
      tag: support
      summary: The node has AppArmor and lacks the program apparmor_parser, which the runtime needs.
      example: 'failed to create containerd container: get apparmor_parser version: exec: "apparmor_parser": executable file not found in $PATH'
  fix:
    - when: now
      text: On the node, see whether the runtime crashed or was killed for memory, and restart it. After an upgrade, its shim and runc must match it.
      command: journalctl -u containerd -u crio --since=-30min
      unless: [binary, systemd, cgroups, resolv, support]
    - {when: now, tag: binary, text: "On the node, run runc or crun by hand, and install the library or the build that it lacks.", command: runc --version}
    - {when: now, tag: systemd, text: "On the node, restart systemd in place. If that hangs too, drain and reboot it.", command: systemctl daemon-reexec}
    - {when: now, tag: cgroups, text: "Enable that controller in the node's kernel, or delegate it to the container that the node runs in.", command: cat /sys/fs/cgroup/cgroup.controllers}
    - {when: now, tag: resolv, text: "Start systemd-resolved on the node, or set the kubelet's resolvConf to /etc/resolv.conf and restart it."}
    - {when: now, tag: support, text: "Install or enable it on the node. A node that is itself a container or a virtual machine needs it from its host."}
    - when: now
      text: Until then, keep new pods off the node.
      command: kubectl cordon <node>
    - when: lasting
      text: Make the change in the node's image, and start a pod on each new image before you roll it out.
