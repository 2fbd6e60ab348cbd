# A frame is the operation that a message reports on. The first rule that fits is used.
#   reasons  event, waiting or status reasons. Among rules that share one, phrases decide, and the
#            last rule is the default
#   phrases  recognise the frame where the reason is absent or says too little, as `Failed` does
#   echoes   mark a message that only repeats another failure, unless it also names a cause
#   scopes   the values of a signature's `within` that count here. Frames that quote an
#            application's output, or that code reads, leave out `any`

- name: probe
  stage: readiness
  scopes: [probe]
  reasons: [Unhealthy, ProbeWarning, ProbeError]
  phrases: [readiness probe failed, liveness probe failed, startup probe failed, probe errored,
            "probe, will be restarted"]

- name: hook
  stage: container
  scopes: [hook]
  reasons: [FailedPostStartHook, PostStartHookError]
  phrases: [PostStartHook, PostStart handler]

- name: schedule
  stage: scheduling
  scopes: [schedule]
  reasons: [FailedScheduling, Unschedulable, SchedulingGated, SchedulerError, NotTriggerScaleUp]
  phrases: [nodes are available, nodes are unavailable, FailedScheduling, didn't trigger scale-up,
            "failed to schedule pod,", no nodes available to schedule, failed to fit in any node]

- name: sandbox
  stage: network
  scopes: [any, sandbox, cni]
  reasons: [FailedCreatePodSandBox, CreatePodSandboxError, NoNetworkFound, ErrorAddingLogicalPort,
            ErrorAddingResource, AcquireAddressFailed]
  phrases: [failed to setup network for, failed to create pod network sandbox, failed (add),
            failed to set up pod, failed to set up sandbox container, error adding network,
            error adding container to network, error adding pod to cni network, to cni network "",
            error while adding to cni network, cni request failed, "CmdAdd (shim)", "add cmd:",
            error at storage engine, SRIOV-CNI failed, via local cilium agent, IPAM Invoker Add,
            netplugin failed, SetupNetwork, network-attachment-definition, addLogicalPort failed]

- name: teardown
  stage: termination
  scopes: [any, teardown, cni]
  reasons: [FailedKillPod, ExceededGracePeriod]
  phrases: [KillPodSandbox, failed to destroy network for, failed to teardown pod, failed (delete),
            StopPodSandbox, error killing pod, KillContainerError, StopContainer from runtime,
            waiting for container "" to be killed]

- name: unmount
  stage: termination
  scopes: [any, unmount]
  phrases: [UnmountVolume.TearDown failed, UnmountVolume.NewUnmounter failed, UnmountDevice failed,
            volumes have not been cleaned up, error cleaning subPath mounts]

- name: sandbox
  stage: sandbox
  scopes: [any, sandbox]
  reasons: [FailedCreatePodSandBox, CreatePodSandboxError, SandboxChanged, FailedCreatePodContainer,
            FailedPodSandBoxStatus]
  phrases: [create pod sandbox, CreatePodSandbox, RunPodSandbox, run pod sandbox, SandboxChanged,
            failed to create sandbox for pod, failed to create a sandbox, pod sandbox changed,
            failed to start sandbox container, failed to get sandbox image, reserve sandbox name,
            error reserving pod name, unable to ensure pod container exists]
  echoes: [pod sandbox changed, SandboxChanged]

- name: network-ready
  stage: network
  scopes: [any, network-ready]
  reasons: [NetworkNotReady, NetworkPluginNotReady]
  phrases: ["network is not ready:", NetworkPluginNotReady, NetworkReady=false, NetworkNotReady]

- name: dra
  stage: devices
  scopes: [any, dra]
  reasons: [FailedPrepareDynamicResources, FailedResourceClaimCreation]
  phrases: [prepare dynamic resources, NodePrepareResource]

- name: evict
  stage: node
  scopes: [any, evict]
  reasons: [Evicted, EvictionThresholdMet]
  phrases: [the node was low on, the node had condition, attempting to reclaim]

- name: admit
  stage: node
  scopes: [any, admit]
  reasons: [UnexpectedAdmissionError, TopologyAffinityError, SMTAlignmentError, OutOfcpu,
            OutOfmemory, OutOfpods, OutOfephemeral-storage, NodeAffinity, MatchNodeSelector,
            NodePorts, SysctlForbidden, PodOSNotSupported, AppArmor, NodeShutdown]
  phrases: [pod was rejected, UnexpectedAdmissionError, node didn't have enough resource,
            allocate failed due to, failed to admit pod, pod admission denied]

- name: claim
  stage: volumes
  scopes: [any, claim]
  reasons: [ProvisioningFailed, FailedBinding, ExternalProvisioning, WaitForFirstConsumer,
            WaitForPodScheduled, VolumeMismatch, ClaimLost, ClaimMisbound]
  phrases: [failed to provision volume, ProvisioningFailed, waiting for a volume to be created,
            waiting for first consumer, FailedBinding]
  echoes: [waiting for first consumer, to be scheduled]

- name: attach
  stage: volumes
  scopes: [any, attach]
  reasons: [FailedAttachVolume]
  phrases: [AttachVolume.Attach failed, AttachVolume.NewAttacher failed, FailedAttachVolume,
            multi-attach error for, waiting for detach for, failed to attach volume]

- name: mount
  stage: volumes
  scopes: [any, mount]
  reasons: [FailedMount, FailedMapVolume]
  phrases: [failed for volume "", FailedMount, unable to attach or mount volumes,
            unable to mount volumes, timeout expired waiting for volumes, "mounting command:"]
  echoes: [unmounted volumes=, timeout expired waiting for volumes, not registered,
           "cache: timed out waiting"]

- name: pull
  stage: image
  scopes: [any, pull]
  reasons: [ErrImagePull, ImagePullBackOff, ErrImageNeverPull, InvalidImageName, ImageInspectError,
            InspectFailed, RegistryUnavailable, SignatureValidationFailed,
            FailedToRetrieveImagePullSecret, Failed]
  phrases: [failed to pull image, failed to pull and unpack, failed to resolve reference,
            back-off pulling image, ErrImagePull, ImagePullBackOff, PullImage, error pulling image,
            image pull failed, failed to inspect image, initializing source docker,
            pinging container registry, pinging docker registry, failed to resolve image,
            InvalidImageName, ImageInspectError, ErrImageNeverPull, apply default image tag,
            'from daemon: get ""', 'from daemon: head ""', "from daemon: unauthorized",
            'from daemon: "" not found', pull access denied, failed to do request, "toomanyrequests:",
            "failed to authorize:", reading manifest, failed to register layer,
            server gave HTTP response to HTTPS client, unable to pull image]
  echoes: [back-off pulling image, "error: ErrImagePull", ImagePullBackOff, "error: ImageInspect"]

- name: container
  stage: container
  scopes: [any, container]
  reasons: [CreateContainerConfigError, CreateContainerError, RunContainerError, StartError,
            ContainerCannotRun, CrashLoopBackOff, PreCreateHookError, PreStartHookError, Failed]
  phrases: [CreateContainerConfigError, CreateContainerError, RunContainerError, StartError,
            ContainerCannotRun, CrashLoopBackOff, restarting failed container, oci runtime create,
            failed to create containerd, failed to start container, container create failed,
            error response from daemon, failed to generate container, CreateContainer in sandbox,
            failed to reserve container name, error reserving ctr name, relabel "" with,
            failed to "" for "" with, container start failed, unable to start container process,
            "kubelet Error:"]
  echoes: [restarting failed container, CrashLoopBackOff, not registered, "cache: timed out waiting"]

- name: create
  stage: admission
  scopes: [any, create]
  reasons: [FailedCreate, ReplicaSetCreateError]
  phrases: ["error creating: pod", "error creating: internal error", "error creating: admission",
            pods "" is forbidden, "failed error: pod", in StatefulSet, FailedCreate,
            failed calling webhook, admission webhook ""]

- name: balancer
  stage: service
  scopes: [balancer]
  reasons: [SyncLoadBalancerFailed, CreatingLoadBalancerFailed, AllocationFailed, FailedBuildModel,
            FailedDeployModel]
  phrases: [error syncing load balancer, error creating load balancer, 'failed to allocate IP for "":',
            failed to ensure load balancer, failed build model, failed deploy model,
            error syncing to GCP]

- name: node
  stage: node
  scopes: [any, node]
  reasons: [NodeNotReady, KubeletNotReady, NodeStatusUnknown, NodeStatusNeverUpdated, NodeLost,
            FreeDiskSpaceFailed, ImageGCFailed, ContainerGCFailed, KubeletHasDiskPressure]
  phrases: [KubeletNotReady, NodeNotReady, skipping pod synchronization]
