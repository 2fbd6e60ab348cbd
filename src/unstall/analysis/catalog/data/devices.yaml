- id: devices/not-advertised
  root: [resource placement, resource]
  traits: [more-nodes-help, has-provider]
  definition: No eligible node offers the requested extended resource at all. Its device plugin is absent or broken, or the name is wrong.
  summary:
    - No node that the pod may use offers <resource> at all.
    - No node that the pod may use offers the device that it asks for.
  signatures:
    - all: [[cannot allocate unregistered device, can't allocate unregistered device]]
      example: Allocate failed due to cannot allocate unregistered device nvidia.com/gpu, which is unexpected
  shared_fix: provider_fix
  fix:
    - when: now
      text: Compare the resource's name with what the nodes offer.
      command: kubectl get nodes -o custom-columns=NAME:.metadata.name,HAS:.status.allocatable
      unless: [fitted, held-up, kept-off]
    - when: now
      text: Check that the device plugin runs on the nodes that have the hardware, and read its log.
      command: kubectl get daemonsets -A
      unless: [held-up, kept-off]
    - when: lasting
      text: Install the driver and device plugin with the node group, tolerating its taints.

- id: devices/exhausted
  traits: [more-nodes-help, has-provider]
  definition: The extended resource is offered, but too few units are free. Telling this from devices/not-advertised needs the nodes' allocatable figures.
  summary:
    - Too few units of <resource> are free on any one node that the pod may use.
    - Too few of the requested devices are free on any one node that the pod may use.
  signatures:
    - all: [requested number of devices unavailable]
      summary: The kubelet of <which_nodes> found too few free units of <resource>, although the pod was bound to it.
      example: "Allocate failed due to requested number of devices unavailable for nvidia.com/gpu. Requested: 1, Available: 0, which is unexpected"
    - all: ['node didn''t have enough resource: ""']
      example: "Node didn't have enough resource: nvidia.com/gpu, requested: 1, used: 4, capacity: 4"
  shared_fix: fit
  fix:
    - when: now
      text: Stop or move the pods that hold the devices, or wait for them. Otherwise ask for fewer, or add a node.
      tag: fitted
      unless: [surge, larger-than-nodes, several]
    - when: now
      text: Ask for fewer in each pod, or add a larger node. A pod gets all its devices from one node.
      tag: larger-than-nodes
    - when: now
      text: See how many units each node has given out. Wait for some, ask for fewer, or add a node.
      command: kubectl describe nodes
      unless: [fitted, pinned]
    - when: now
      text: See which pods hold the units on the node that this pod is tied to. Free some, or ask for fewer.
      command: [kubectl describe node <node>, kubectl describe nodes]
      tag: pinned
      unless: fitted
    - when: lasting
      text: Queue the jobs, or share devices (MIG, time-slicing). With no spare device, roll out with maxSurge 0.

- id: devices/unhealthy
  root: [node, wording]
  traits: [has-provider]
  definition: The kubelet refuses the pod because the node's devices are marked unhealthy or lost.
  summary:
    - There is no healthy <resource> on <which_nodes>, so its kubelet refused the pod.
    - "A device of <which_nodes> is unhealthy or lost: <error>."
    - The kubelet refused the pod because a device is unhealthy or lost.
  signatures:
    - all: [[no healthy devices present, cannot allocate unhealthy devices, previously allocated devices are no longer healthy]]
      rank: 1
      example: Allocate failed due to no healthy devices present; cannot allocate unhealthy devices nvidia.com/gpu, which is unexpected
    - all: [[gpu is lost, fallen off the bus, unhealthy device, gpu requires reset, device is unhealthy]]
      within: [admit]
      example: "Allocate failed due to rpc error: error creating nvml.Device 3: nvml: GPU is lost, which is unexpected"
  shared_fix: provider_fix
  fix:
    - when: now
      text: Compare the node's capacity with its allocatable count, and read the device plugin's log. Just after a reboot, the plugin may only have registered late.
      command: kubectl describe node <node>
      unless: [held-up, kept-off]
    - when: now
      text: The kubelet will not retry, so recreate the pod once the devices are back. Cordon the node if they stay away.
    - when: lasting
      text: Drain nodes before they reboot, and replace hardware that keeps failing.

- id: devices/plugin-allocate-failed
  root: [node, wording]
  traits: [has-provider]
  definition: The device plugin's allocation call failed or broke off, with no sign of a bad device.
  summary:
    - "The device plugin on <which_nodes> failed when asked for the pod's devices: <error>."
    - "The device plugin failed when asked for the pod's devices, so the kubelet refused the pod."
  signatures:
    - all: [[allocate failed due to, update plugin resources failed due to, GetPreferredAllocation rpc failed]]
      rank: -1
      example: "Allocate failed due to rpc error: code = Unavailable desc = error reading from server: EOF, which is unexpected"
  shared_fix: provider_fix
  fix:
    - when: now
      text: Find the device plugin's pod on the node, and read its log, with --previous if it restarted.
      command: kubectl get pods -A --field-selector spec.nodeName=<node>
      unless: [held-up, kept-off]
    - when: now
      text: The kubelet will not retry, so recreate the pod once the plugin is sound.
    - when: lasting
      text: Upgrade the plugin. One that shares GPUs also needs its pods placed by its own scheduler.

- id: devices/topology-affinity
  definition: The kubelet cannot align CPUs, memory and devices as its NUMA or whole-core policy demands, although the totals suffice.
  summary:
    - The kubelet of <which_nodes> cannot align the pod's CPUs, memory and devices as its policy demands, so it refused the pod.
    - "The kubelet cannot align the pod's CPUs, memory and devices as its policy demands, so it refused the pod."
  signatures:
    - all: [[TopologyAffinityError, cannot be allocated with topology locality]]
      confidence: certain
      example: Resources cannot be allocated with Topology locality
    - all: [SMT Alignment Error]
      confidence: certain
      summary:
        - "The kubelet of <which_nodes> gives out whole cores only: <error>."
        - The node gives out whole cores only, and the pod's CPU request cannot be met in whole cores.
      example: "SMT Alignment Error: requested 3 cpus not multiple cpus per core = 2"
    - all: [[not enough cpus available to satisfy request, failed to get the default NUMA affinity, failed to find NUMA nodes to extend, cannot align pod, cannot align container]]
      within: [any, schedule]
      example: Allocate failed due to not enough cpus available to satisfy request, which is unexpected
  fix:
    - when: now
      text: Read the node's topologyManagerPolicy and cpuManagerPolicyOptions. Then size the request to fit one NUMA node, in whole cores.
      command: kubectl get --raw /api/v1/nodes/<node>/proxy/configz
    - when: lasting
      text: Schedule with topology in mind (NodeResourceTopologyMatch), or relax the policy to best-effort. The default scheduler will keep choosing this node.

- id: devices/driver-broken
  root: [cuda, wording]
  definition: The vendor's runtime hook stops the container from starting because the host driver is unloaded, mismatched or too old.
  summary:
    - "The GPU driver of <which_nodes> is not usable: <error>."
    - The GPU runtime hook stops the container because the node's driver is not usable.
  signatures:
    - all: [driver/library version mismatch]
      none: [allocate failed, NodePrepareResource, prepare dynamic resources]
      rank: 1
      summary:
        - On <which_nodes>, the loaded GPU kernel module and its driver libraries differ in version, as after an upgrade without a reboot.
        - The node's loaded GPU kernel module and its driver libraries differ in version, as after an upgrade without a reboot.
      example: "nvidia-container-cli: initialization error: nvml error: driver/library version mismatch: unknown"
    - all: [unsatisfied condition, cuda]
      rank: 1
      summary:
        - The image needs CUDA <cuda>, which the driver of <which_nodes> does not support.
        - The image needs a newer CUDA version than the node's driver supports.
      example: "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.4, please update your driver"
    - all: [["nvidia-container-cli:", "nvidia-container-cli.real:", "nvml error: driver not loaded", "failed to generate CDI spec for mode", "error running createContainer hook", error executing hook, auto-detected mode as, could not select device driver]]
      raw: [[nvidia, nvml, gpu, auto-detected mode as]]
      none: [unknown device]
      example: "error running hook #0: nvidia-container-cli: initialization error: load library failed: libnvidia-ml.so.1: cannot open shared object file"
    - all: [nvidia-container-cli, unknown device]
      confidence: possible
      summary:
        - "The GPU runtime hook on <which_nodes> does not find the container's device: <error>."
        - The GPU runtime hook does not find the device that the container was given.
      example: "nvidia-container-cli: device error: GPU-7: unknown device: unknown"
    - all: [[failed to initialize NVML, failed to stat CDI host device, nvidia-container-runtime did not terminate]]
      within: [container, sandbox]
      rank: -1
      example: "failed to create shim task: failed to initialize NVML: ERROR_LIBRARY_NOT_FOUND"
  fix:
    - when: now
      text: On the node, compare the loaded module with the installed driver.
      command: cat /proc/driver/nvidia/version; nvidia-smi
    - when: now
      text: If they differ or the module is absent, drain and reboot the node, which stops its other pods. If the driver is too old, use an image with an older CUDA.
    - when: lasting
      text: Pin the driver and kernel packages, and upgrade them together by replacing nodes.

- id: devices/cdi-unresolvable
  root: [node, wording]
  definition: A device was assigned, but at container creation the runtime finds no CDI spec with that name.
  summary:
    - The runtime of <which_nodes> finds no CDI spec for the device <device>.
    - The runtime finds no CDI spec for a device that the pod was given.
  signatures:
    - all: [unresolvable CDI device]
      confidence: certain
      rank: 2
      example: "CDI device injection failed: unresolvable CDI devices nvidia.com/gpu=0"
  fix:
    - when: now
      text: On the node, see which specs exist. Restart the device plugin or toolkit pod that writes them; /var/run is emptied at each boot.
      command: ls -l /etc/cdi /var/run/cdi
    - when: lasting
      text: Generate the specs at boot and after driver upgrades, in a folder that the runtime's cdi_spec_dirs lists.

- id: devices/dra-unallocatable
  definition: The scheduler cannot get a ResourceClaim allocated (missing claim or class, no matching free device, an allocation that never completes). The pod has no node yet.
  summary:
    - The scheduler cannot allocate devices for the ResourceClaim <claim>.
    - The scheduler cannot allocate devices for the pod's ResourceClaim.
  signatures:
    - all: [[cannot allocate all claims, FailedResourceClaimCreation, resourceclaimtemplate.resource.k8s.io "" not found, resourceclaim.resource.k8s.io "" not found]]
      none: [prepare dynamic resources]
      summary: "The pod's ResourceClaim cannot be made or allocated: <error>."
      example: 'PodResourceClaim gpu: resource claim template "one-gpu": resourceclaimtemplate.resource.k8s.io "one-gpu" not found'
    - all: [[device binding timeout, device binding failed]]
      within: [any, schedule]
      tag: binding
      summary: The pod's devices were allocated, and their driver did not attach them to the node.
      example: 'running PreBind plugin "DynamicResources": device binding timeout'
  fix:
    - when: now
      text: The claim's status.devices shows which binding condition is not yet true. The driver's controller sets it, and its log says why it has not.
      command: kubectl -n <namespace> get resourceclaims -o yaml
      tag: binding
    - when: now
      text: Read what the claim asks for, and check that it exists.
      command: kubectl -n <namespace> describe resourceclaims --show-events
      unless: binding
    - when: now
      text: Check that its class exists and that a driver publishes enough matching devices.
      command: kubectl get deviceclasses,resourceslices
      unless: binding
    - when: lasting
      text: Keep selectors and counts within what one node offers, and alert when a driver's ResourceSlices vanish.
      unless: binding
    - when: lasting
      text: Alert when the driver's controller is down. The scheduler gives up on each attempt after ten minutes by default.
      tag: binding

- id: devices/dra-driver-not-registered
  root: [driver, node, wording]
  traits: [has-provider]
  definition: The claim is allocated, but the kubelet knows no plugin for its driver.
  summary:
    - The DRA driver <driver> is not registered with the kubelet of <which_nodes>.
    - The claim's DRA driver is not registered with the node's kubelet.
  signatures:
    - all: [not found in the list of registered DRA plugins]
      rank: 1
      example: "failed to get gRPC client for driver gpu.lab.example: plugin name gpu.lab.example not found in the list of registered DRA plugins"
    - all: [DRA driver, is not registered]
      rank: 1
      example: "Failed to prepare dynamic resources: DRA driver gpu.lab.example is not registered"
    - all: [[RegisterPlugin error, failed registration process, plugin validation failed], [DRAPlugin, DRA plugin, DRA driver]]
      example: "RegisterPlugin error -- no handler registered for plugin type: DRAPlugin"
  shared_fix: provider_fix
  fix:
    - when: now
      text: Find the driver's pod on the node and read its log. Its socket must appear in the kubelet's plugins_registry folder.
      command: kubectl get pods -A --field-selector spec.nodeName=<node>
      unless: [held-up, kept-off]
    - when: now
      text: If the driver runs and the kubelet is 1.34.0 or 1.34.1, this can follow the idle deadlock, which only a kubelet restart clears.
      command: unstall why pod/<pod> -n <namespace> --deep
      unless: [held-up, kept-off]
    - when: lasting
      text: Run the driver on every node that its ResourceSlices cover, with the kubelet's real root folder mounted.

- id: devices/dra-prepare-failed
  root: [owner error]
  traits: [has-provider]
  definition: Preparing an allocated claim on the node returns an explicit error other than an unregistered driver.
  summary:
    - "Preparing the devices of the ResourceClaim <claim> fails on <which_nodes>: <error>."
    - "Preparing the pod's claimed devices fails on <which_nodes>: <error>."
    - Preparing the pod's claimed devices fails on the node.
  signatures:
    - all: [[failed to prepare dynamic resources, FailedPrepareDynamicResources, NodePrepareResources failed, NodePrepareResource failed, error preparing devices for claim]]
      example: "Failed to prepare dynamic resources: NodePrepareResources failed for claim lab/gpu: device is busy"
  shared_fix: provider_fix
  fix:
    - when: now
      text: Find the DRA driver's pod on the node and read its log around the error. The kubelet retries every minute or so.
      command: kubectl get pods -A --field-selector spec.nodeName=<node>
      unless: [held-up, kept-off]
    - when: lasting
      text: Correct the claim's configuration or the node's set-up as the error says, and keep the driver current.

- id: devices/dra-idle-deadlock
  root: [everywhere]
  traits: [wait, is-a-bug]
  definition: A pod with an allocated claim hangs after Scheduled with no error, on a 1.34.0 or 1.34.1 kubelet whose driver connection sat idle for 30 minutes.
  summary:
    - Kubelet <kubelet_version> deadlocks once its connection to a DRA driver has been idle for 30 minutes. Pods with a ResourceClaim then hang with no error.
    - Kubelets 1.34.0 and 1.34.1 deadlock once the connection to a DRA driver has been idle for 30 minutes. Pods with a ResourceClaim then hang with no error.
  fix:
    - when: now
      unless: confirmed
      text: Confirm it from the kubelet's goroutines.
      command: [unstall why pod/<pod> -n <namespace> --deep, unstall why node/<node> --deep]
    - when: now
      text:
        - On node <node>, restart the kubelet. Running containers stay up and stuck pods start within seconds, but drivers must publish their ResourceSlices again.
        - On the node, restart the kubelet. Running containers stay up and stuck pods start within seconds, but drivers must publish their ResourceSlices again.
      command: systemctl restart kubelet
    - when: lasting
      text: Upgrade the kubelet to 1.34.2 or later. Until then, the feature gate ResourceHealthStatus=true keeps the connection from going idle.
    - when: lasting
      text: If you can do neither yet, `dra.enabled` in Unstall's chart (docs/remedies.md#dra) keeps the connection busy with canary pods, but only if the driver is known to be safe or you list it in `dra.drivers`. With `dra.detect` it also finds a deadlock that has formed, with any driver.
      unless: dra-on
      remedy: dra
    - when: lasting
      text: The dra remedy is on, but prevents a deadlock only for a driver that gets canaries, and only while they run. The Events DRADriverUnprotected and DRACanaryFailed say where they did not (docs/remedies.md#dra).
      tag: dra-on
      remedy: dra
    - when: avoid
      text: Do not tolerate or remove the deadlock taint. Pods with a claim would land on the node and hang.
      tag: held
    - when: avoid
      text: Do not restart the DRA driver. It cannot register again, and its ResourceSlice is wiped. Deleting the pod only leaves it in Terminating.
