- id: volumes/pvc-unbound
  root: [storage_class error, driver, namespace claim]
  definition: A claim is missing or has no volume (no such class, no provisioner, no matching volume). Fix the claim or its provisioner, even though the scheduler is the one complaining.
  summary:
    - The PersistentVolumeClaim <claim> has no volume.
    - A PersistentVolumeClaim of the pod has no volume, and the evidence does not show which.
  traits: [no-node-helps]
  signatures:
    - all: [[persistentvolumeclaim "" not found, persistentvolumeclaims "" not found]]
      within: [any, schedule]
      confidence: certain
      summary: The PersistentVolumeClaim <claim> does not exist.
      example: persistentvolumeclaim "ledger" not found
    - all: [[storageclass.storage.k8s.io "" not found, storageclass "" not found]]
      rank: 6
      confidence: likely  # the event is the same if a volume made by hand does not fit
      summary: The claim asks for the StorageClass <storage_class>, which does not exist.
      example: storageclass.storage.k8s.io "fast" not found
    - all: [no persistent volumes available for this claim]
      confidence: certain
      summary: The claim has no StorageClass, and no existing volume fits it.
      example: no persistent volumes available for this claim and no storage class is set
    - all: [[failed to provision volume, ProvisioningFailed|, Warning ProvisioningFailed]]
      rank: 5
      tag: provisioner
      summary:
        - "The provisioner of the class <storage_class> fails: <error>."
        - The provisioner of the class <storage_class> fails to create a volume for the claim.
        - The provisioner fails to create a volume for the claim.
      example: 'failed to provision volume with StorageClass "gp3": rpc error: code = Internal desc = could not create volume'
    - all: [Aborted, operation with the given Volume ID pvc-, already exists]
      within: [bare]
      confidence: possible
      rank: -1
      tag: provisioner
      summary: An earlier call to create the volume still hangs in the CSI driver, which probably cannot reach its storage.
      example: "Aborted desc = an operation with the given Volume ID pvc-9c04 already exists"
    - all: [waiting for a volume to be created]
      rank: -1
      tag: provisioner
      summary: The claim waits for the provisioner <driver>, which has not made a volume.
      example: Waiting for a volume to be created either by the external provisioner 'ebs.csi.aws.com' or manually by the system administrator.
    - all: [[PVC is not bound, PVC is being deleted, persistentvolumeclaim "" is being deleted, PersistentVolumeClaim is not bound, unbound immediate PersistentVolumeClaims, has unbound PersistentVolumeClaims, cannot bind to requested volume, already bound to a different claim, has lost its PersistentVolume, no volume plugin matched]]
      rank: -1
      example: "Unable to attach or mount volumes: unmounted volumes=[data]: error processing PVC shop/ledger: PVC is not bound"
  shared_fix: fit
  fix:
    - when: now
      text: [<change>, Change the claim as the evidence says.]
      command:
        - kubectl patch pv <volume> -p <volume_patch>
        - kubectl -n <namespace> patch pvc <claim> -p <claim_patch>
        - kubectl annotate storageclass <default_class> storageclass.kubernetes.io/is-default-class=true --overwrite
      tag: claim-change
    - when: now
      text: If a volume was made for it by hand, that needs no StorageClass, and must match the claim in class, size and access mode.
      command: kubectl get persistentvolumes
      tag: volumes-unread
    - when: now
      text: Create the claim in the pod's namespace, or correct the pod's claimName.
      tag: missing
    - when: now
      text: Have the quota raised, and then create the claim. Kubernetes does not retry one that was refused.
      command: kubectl -n <namespace> edit resourcequota <quota>
      tag: quota
    - when: now
      text: Add or free a node where the volume is, or create a volume where the pod can run.
      tag: fitted
    - when: now
      text: Mend what the provisioner's error names. If it is silent, install its driver, or see why its controller does not run.
      command: kubectl get csidrivers,deployments,statefulsets -A
      tag: provisioner
      unless: [held-up, provider-runs]
    - when: now
      text: The provisioner is ready, so its log says what it waits for.
      command: kubectl -n <provider_namespace> logs <provider_pod> --all-containers --tail=50
      tag: provider-runs
    - when: now
      text: The claim's events say why it has no volume.
      command: [kubectl -n <namespace> describe pvc <claim>, kubectl -n <namespace> describe pvc --show-events]
      unless: [claim-change, missing, fitted, quoted]
    - when: now
      text: Check that its class exists and that the class's provisioner is running. A volume made by hand must match in class, size and access mode.
      command: kubectl get storageclasses,persistentvolumes
      unless: [claim-change, missing, fitted, provisioner]
    - when: lasting
      text: Install the CSI driver with its cloud permissions, and mark one StorageClass as the default.
    - when: avoid
      text: Do not delete a claim that ever held data. With the reclaim policy Delete, its volume goes too.

- id: volumes/zone-conflict
  definition: A bound volume ties the pod to a zone or node where it cannot run.
  summary: [The pod's volume is tied to a zone or node where the pod cannot run.]
  signatures:
    - all: [[NodeAffinity check failed, InvalidVolume.ZoneMismatch, not in the same availability zone, because it is not in the same zone, volume node affinity conflict]]
      rank: 1
      example: 'MountVolume.NodeAffinity check failed for volume "local-3" : no matching NodeSelectorTerms'
  shared_fix: fit
  fix:
    - when: now
      text: Add or free a node there. The volume cannot move.
      tag: fitted
    - when: now
      text: See where each volume can be used, then add or free a node there.
      command: kubectl get pv -o 'custom-columns=CLAIM:.spec.claimRef.name,WHERE:..values'
      unless: fitted
    - when: lasting
      text: Use volumeBindingMode WaitForFirstConsumer and keep a node group in each zone. Move data between zones by snapshot.
    - when: avoid
      text: Do not delete the claim to free the pod. Its data is left behind or destroyed.

- id: volumes/multi-attach
  root: [owner volume]
  definition: A single-node volume is still held by another node or pod.
  summary:
    - The volume <volume> is still held by the pod <holder>.
    - The volume <volume> is still attached to another node.
    - A volume that only one node can use is still held elsewhere.
  signatures:
    - all: [[multi-attach error for, already exclusively attached to one node, volume is already used by pod, waiting for detach for volume]]
      confidence: certain
      rank: 1
      example: Multi-Attach error for volume "pvc-1" Volume is already used by pod(s) ledger-5c7
    - all: [[attached to different node, attached to a different, attached to another, already attached to, is already being used by, RESOURCE_IN_USE_BY_ANOTHER_RESOURCE, VolumeInUse, is still being used, still mounted on node, is currently attached to, is attached to wrong, is different from previous spec, already published to, is already in use by, volume is attached to, "The resource '' is in use", failed to lock the file, dangling attach, blob is already in use, status must be available]]
      within: [attach, mount]
      example: "rpc error: code = Internal desc = rbd image pool/csi-vol-1 is still being used"
    - all: [ReadWriteOncePod access mode, [already in use, node has pod using]]
      example: volume uses the ReadWriteOncePod access mode and is already in use by another pod
  fix:
    - when: now
      text: Find the node that holds the volume, and let the old pod there finish. After a node failure the volume is released about six minutes after that pod is deleted.
      command: kubectl get volumeattachments
      unless: holder
    - when: now
      text: Let the rollout stop the old pod first. The workload is down until the new one is ready.
      command: kubectl -n <namespace> patch <workload> -p '{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}'
      tag: surge
    - when: now
      text: Run one replica, or give each a claim of its own, as a StatefulSet does.
      tag: replicas
    - when: now
      text: ["The pod starts once <holder> is gone. Stop that one, or give this one another claim.", "Stop the holder, or give this pod another claim."]
      tag: holder
      unless: [surge, replicas, node-down]
    - when: now
      text: If that node is powered off for certain, taint it node.kubernetes.io/out-of-service:NoExecute. This deletes its pods and detaches their volumes at once.
      unless: holder
    - when: now
      text: Only if that node is powered off for certain, mark it as out of service. This deletes its pods and detaches their volumes at once.
      command: kubectl taint node <holder_node> node.kubernetes.io/out-of-service=nodeshutdown:NoExecute
      tag: node-down
    - when: lasting
      text: Use the Recreate strategy or a StatefulSet with ReadWriteOnce volumes, or move to ReadWriteMany storage.
    - when: avoid
      text: Do not force-detach the disk or delete its VolumeAttachment while the old node may be running. That can corrupt the filesystem.

- id: volumes/attach-failed
  root: [owner error]
  traits: [has-provider]
  definition: The storage back end fails to attach a volume that nobody else holds (permissions, missing disk, attachment limit).
  summary:
    - "The volume <volume> fails to attach: <error>."
    - The storage back end fails to attach the volume <volume> to the node.
    - The storage back end fails to attach a volume to the node.
  signatures:
    - all: [[AttachVolume.Attach failed, AttachVolume.NewAttacher failed, FailedAttachVolume, failed to attach volume, could not attach volume, is not ready for workloads, timed out waiting for external-attacher, attachment timeout for volume, AttachmentLimitExceeded, maximum number of data disks]]
      rank: -1
      example: 'AttachVolume.Attach failed for volume "pvc-1" : rpc error: code = Internal desc = the back end is busy'
    - all: [[WaitForAttach failed, is not attached to, has not been added to the list of VolumesInUse, volume not attached according to node status, hasn't been attached yet]]
      within: [mount]
      confidence: possible
      rank: -1
      none: [iscsi, rbd, exit status]
      example: 'MountVolume.WaitForAttach failed for volume "pvc-1" : volume vol-1 has GET error for volume attachment'
    - all: [[UnauthorizedOperation, AccessDenied, AuthorizationFailed, is not authorized to perform, PermissionDenied, does not have authorization]]
      within: [attach]
      tag: rights
      summary: "The CSI driver's cloud identity may not attach the volume: <error>."
      example: "rpc error: code = Internal desc = attaching vol-1: UnauthorizedOperation: You are not authorized to perform this operation."
    - all: [[InvalidVolume.NotFound, volume not found, disk not found, could not find disk, could not find volume]]
      within: [attach]
      tag: gone
      summary: "The disk behind the volume no longer exists: <error>."
      example: "InvalidVolume.NotFound: The volume 'vol-1' does not exist."
  shared_fix: provider_fix
  fix:
    - {when: now, tag: rights, text: "Grant that action, and the use of the disk's encryption key, to the identity of the driver's controller."}
    - {when: now, tag: gone, text: "Restore the disk from a snapshot into a new PersistentVolume. If its data is not needed, delete the claim and the pod."}
    - when: now
      text: The attachment's status holds the back end's own error. The csi-attacher container of the driver's controller logs the rest.
      command: kubectl get volumeattachments -o 'custom-columns=PV:..persistentVolumeName,ERROR:..message'
      unless: [rights, gone, held-up, kept-off]
    - when: now
      text: Check that the disk exists and is healthy, that the driver may attach it and use its encryption key, and that the node has a free slot.
      unless: [rights, gone, held-up, kept-off]
    - when: lasting
      text: Keep the driver current and its attachment limit true, and alert when its controller is down.
    - when: avoid
      text: Do not strip a VolumeAttachment's finalizer. Kubernetes and the back end then disagree on who holds the disk.

- id: volumes/csi-driver-missing
  root: [driver, node]
  traits: [has-provider]
  definition: The kubelet has no registered CSI node plugin for the volume's driver.
  summary:
    - The CSI driver <driver> is not registered on <which_nodes>.
    - The volume's CSI node plugin is not running on the pod's node.
  signatures:
    - all: [not found in the list of registered CSI drivers]
      confidence: certain
      rank: 1
      example: 'MountVolume.MountDevice failed for volume "pvc-1" : driver name ebs.csi.aws.com not found in the list of registered CSI drivers'
    - all: [CSINode, does not contain driver]
      rank: 1
      example: 'AttachVolume.Attach failed for volume "pvc-1" : CSINode w3 does not contain driver driver.longhorn.io'
    - all: [dial unix, [csi.sock, /kubelet/plugins/], [connection refused, no such file]]
      within: [mount]
      example: "dial unix /var/lib/kubelet/plugins/efs.csi.aws.com/csi.sock: connect: connection refused"
    - all: [driver name, not found in the list]
      within: [mount, attach]
      example: 'MountVolume.MountDevice failed for volume "data" : driver name nfs.example not found in the list of reg'
  shared_fix: provider_fix
  fix:
    - when: now
      text: See which drivers the node has registered.
      command: kubectl describe csinode <node>
      unless: [unscheduled, held-up, kept-off]
    - when: now
      text: See which nodes have the driver, then why its DaemonSet has no ready pod on the others.
      command: kubectl get csinodes -o 'custom-columns=NODE:.metadata.name,DRIVERS:..drivers[*].name'
      tag: unscheduled
    - when: now
      text: Find the driver's node pod there, and read its node-driver-registrar log.
      command: kubectl get pods -A --field-selector spec.nodeName=<node>
      unless: [unscheduled, held-up, kept-off]
    - when: lasting
      text: Let the driver's DaemonSet tolerate every taint and use the kubelet's real root folder. On new nodes, hold pods back with the driver's start-up taint.

- id: volumes/mount-failed
  root: [owner error]
  traits: [has-provider]
  definition: The mount itself returns an error on the node (server unreachable, access denied, bad filesystem, missing helper, bad host path or subPath). A bare time-out is not enough.
  summary:
    - "Mounting the volume <volume> from <share> fails: <error>."
    - "Mounting the volume <volume> fails: <error>."
    - Mounting the volume <volume> fails on the node.
    - Mounting a volume fails on the node.
  signatures:
    - all: [hostPath type check failed]
      confidence: certain
      tag: path
      summary:
        - On <which_nodes>, the hostPath <host_path>.
        - A hostPath is missing on the node, or is not of the type that the pod declares.
      example: 'MountVolume.SetUp failed for volume "sock" : hostPath type check failed: /run/app.sock is not a socket file'
    - all: [["mount.nfs:", "mount.nfs4:", "mount failed: exit status", "mount error(", "mount error:", "wrong fs type, bad option", helper program, UNEXPECTED INCONSISTENCY, "fsck' found errors", already mounted or mount point busy, is apparently in use by the system, "rbd: map failed", failed to mount secrets store objects, failed to get secretproviderclass]]
      example: "mount failed: exit status 32 Output: mount.nfs: Connection timed out"
    - all: [[failed to prepare subPath, failed to create subPath directory]]
      tag: path
      summary: [The kubelet cannot prepare a subPath of the volume <volume>., The kubelet cannot prepare a subPath of a volume.]
      example: 'Error: failed to prepare subPath for volumeMount "conf" of container "till"'
    - all: [[to rootfs at, to rootfs "" at, are you trying to mount a directory onto a file, error while creating mount source path, is not a shared mount, not a shared or slave mount, "failed to generate spec: failed to mkdir", "failed to generate spec: failed to stat", invalid mount config for type]]
      none: ['exec: ""']  # Docker adds its hint about mounts to any "not a directory"
      tag: path
      summary: The runtime cannot mount a volume at its place in the container, as when a folder meets a file or the path is read-only.
      example: 'error during container init: error mounting "/var/lib/kubelet/x" to rootfs at "/etc/app.conf": not a directory: unknown'
    - all: [[CreateContainerConfigError, "Failed|Error:"], [": stat /", ": lstat /", "|stat /"], [no such file, stale NFS file handle, stale file handle, transport endpoint is not connected]]
      within: [container]
      none: [exec, oci runtime, start container]
      rank: -1
      tag: path
      summary: The path on the node that a volume or its subPath points to is missing or stale.
      example: "CreateContainerConfigError: stat /srv/ledger: no such file or directory"
    - all: [[operation with the given volume, operation pending for volume, operation already exists for, is already in progress]]
      within: [mount]
      confidence: possible
      rank: -1
      summary: An earlier attempt to mount the volume is still hanging in the CSI driver.
      example: "rpc error: code = Aborted desc = an operation with the given Volume ID 0001-a already exists"
    - all: [[MountVolume., MapVolume.], failed for volume, ":"]
      none: [timed out waiting, deadline exceeded, DeadlineExceeded, timeout expired, not registered, context canceled, failed to sync, couldn't propagate object cache, failed to fetch token, no relationship found]
      rank: -2
      example: 'MountVolume.SetUp failed for volume "share" : rpc error: code = Internal desc = could not mount'
    - all: [[helper program, unknown filesystem type, "modprobe: FATAL", "iscsiadm: not found", "iscsiadm: command not found", rpc.statd is not running, "mount error: cifs filesystem not supported"]]
      within: [mount]
      none: [bad superblock]
      rank: 1
      tag: helper
      summary: ["The node lacks the client for <mount_type> volumes: its mount helper or kernel module.", "The node lacks the mount helper or kernel module that the volume needs: <error>."]
      example: "mount -t nfs: bad option; for several filesystems (e.g. nfs, cifs) you might need a /sbin/mount.<type> helper program."
    - all: [[failed to resolve server, could not resolve address for, failed to resolve ""]]
      within: [mount]
      rank: 1
      tag: dns
      summary: ["The node cannot resolve the volume's server <share>.", "The node cannot resolve the name of the volume's server."]
      example: "mount.nfs: Failed to resolve server files.shop.svc: Name or service not known"
    - all: [["mount.nfs", "mount error", "iscsiadm:"], [connection timed out, connection refused, no route to host, network is unreachable, host is down, "mount error(115)", connection reset by peer, no mds server is up]]
      within: [mount]
      rank: 1
      tag: route
      summary: ["The node gets no answer from the volume's server <share>.", "The node gets no answer from the volume's server: <error>."]
      example: "Mounting arguments: -t nfs 10.0.0.5:/export /mnt Output: mount.nfs: Connection timed out"
    - all: [[access denied by server, "mount error(13)", "mount.nfs: operation not permitted"]]
      within: [mount]
      rank: 1
      tag: access
      summary: ["The server refuses the node access to <share>.", "The volume's server refuses the node access."]
      example: "mount.nfs: access denied by server while mounting 10.0.0.5:/export"
    - all: [["reason given by server: no such file", "mount error(2)", "NewMounter initialization failed"], [no such file, does not exist]]
      within: [mount]
      rank: 1
      tag: absent
      summary: ["The volume's folder <share> does not exist.", "The volume's folder does not exist: <error>."]
      example: "mount.nfs: mounting 10.0.0.5:/export/a failed, reason given by server: No such file or directory"
    - all: [[UNEXPECTED INCONSISTENCY, "fsck' found errors", bad superblock, can't read superblock, structure needs cleaning]]
      within: [mount]
      none: ["/sbin/mount."]
      rank: 1
      tag: filesystem
      summary: ["The filesystem on the volume <volume> is damaged, or is not of the type or options that it is mounted with.", "The volume's filesystem is damaged, or is not of the type or options that it is mounted with."]
      example: "mount: wrong fs type, bad option, bad superblock on /dev/sdb, missing codepage or helper program, or other error."
    - all: [[failed to mount secrets store objects, failed to get secretproviderclass]]
      within: [mount]
      rank: 1
      tag: secrets-store
      summary: "The Secrets Store driver cannot fetch the volume's secrets: <error>."
      example: 'failed to get secretproviderclass shop/vault, error: SecretProviderClass "vault" not found'
    - all: [[stale NFS file handle, stale file handle, transport endpoint is not connected, failed to resolve symlink]]
      within: [mount, container]
      rank: 1
      tag: stale
      summary: ["The node's mount of the volume <volume> is stale. Its server or its FUSE driver was restarted, or its folder was replaced.", "The node's mount of a volume is stale. Its server or its FUSE driver was restarted, or its folder was replaced."]
      example: 'MountVolume.SetUp failed for volume "data" : stat /var/lib/kubelet/x: transport endpoint is not connected'
    - all: [failed to fetch token, serviceaccounts "" not found]
      within: [mount]
      tag: account
      summary: ["The pod's ServiceAccount <service_account> was deleted, so it gets no token.", "The pod's ServiceAccount was deleted, so it gets no token."]
      example: 'failed to fetch token: serviceaccounts "till" not found'
  shared_fix: provider_fix
  fix:
    - {when: now, tag: helper, text: "Install it on the node: nfs-common or nfs-utils, cifs-utils, open-iscsi, or the kernel's extra modules."}
    - {when: now, tag: dns, text: "Name the server by an address, or by a name that nodes resolve. They do not use the cluster's DNS, and EFS needs a mount target in the node's zone."}
    - {when: now, tag: route, text: "Start the server, or open its port to the node: 2049 for NFS, 445 for SMB, 3260 for iSCSI."}
    - {when: now, tag: access, text: "Add the node's address to the export, or correct the credentials in the volume's Secret."}
    - {when: now, tag: absent, text: "Create the folder, or correct the path in the PersistentVolume."}
    - {when: now, tag: filesystem, text: "On the node, read the kernel's reason. Correct the fsType or mountOptions, or stop the pod and run fsck.", command: dmesg -T | tail -n 50}
    - {when: now, tag: secrets-store, text: "The SecretProviderClass must be in the pod's namespace, and the pod's identity must be allowed to read each secret in it.", command: kubectl -n <namespace> get secretproviderclasses -o name}
    - {when: now, tag: twice, text: "List the claim once under volumes, and mount that volume twice, each with a subPath."}
    - {when: now, tag: stale, text: "Delete the pod, so that the volume is mounted afresh. If other pods on the node share it, delete those too."}
    - {when: now, tag: account, text: "Create the ServiceAccount again, or delete the pod if its workload is gone."}
    - when: now
      text: "Read the mount's whole output, and fix what it names: the route or firewall to the server, its access list, a missing helper such as nfs-common, or the filesystem."
      command: kubectl -n <namespace> describe pod <pod>
      unless: [path, helper, dns, route, access, absent, filesystem, secrets-store, stale, account, twice, held-up, kept-off]
    - when: now
      text: On the node, read the kernel's side of the failure. The CSI node plugin logs the rest.
      command: dmesg -T | tail -n 50
      unless: [path, helper, dns, route, access, absent, filesystem, secrets-store, stale, account, twice, held-up, kept-off]
    - when: now
      text: Compare each mount with its source. A file must land on a file, and a subPath that names no key or file becomes a folder.
      command: kubectl -n <namespace> describe pod <pod>
      tag: path
    - when: lasting
      text: Provide the mount's helpers, paths and network access in the node's own set-up, so that new nodes have them.
    - when: avoid
      text: Do not repair or format a filesystem before taking a snapshot of it.
      unless: [path, twice]

- id: volumes/config-missing
  root: [namespace secret key, namespace configmap key, namespace secret, namespace configmap, owner key]
  definition: A Secret, ConfigMap or key mounted as a volume does not exist. "Not registered" and a one-off cache-sync time-out are not this.
  summary:
    - The pod mounts the Secret <secret>, which does not exist.
    - The pod mounts the ConfigMap <configmap>, which does not exist.
    - The pod mounts the key <key>, which the Secret or ConfigMap of its volume <volume> lacks.
    - The pod mounts the key <key>, which its Secret or ConfigMap lacks.
    - The pod mounts a Secret, ConfigMap or key that does not exist.
  signatures:
    - all: [[secret "" not found, secrets "" not found, configmap "" not found, configmaps "" not found]]
      within: [mount]
      none: [rpc error, csi, couldn't get secret]
      confidence: certain
      rank: 1
      example: 'MountVolume.SetUp failed for volume "conf" : configmap "till" not found'
    - all: [[references non-existent secret key, references non-existent config key]]
      confidence: certain
      rank: 1
      example: "configmap references non-existent config key: app.toml"
    - all: [[secret "" not found, secrets "" not found, configmap "" not found]]
      within: [mount]
      rank: -1
      example: 'mounter.SetUpAt failed to get NodePublishSecretRef for the csi volume: secrets "smb" not found'
  fix:
    - when: now
      text: Compare the name with those in the pod's own namespace. Create what is missing; the kubelet retries by itself.
      command: kubectl -n <namespace> get configmaps,secrets -o name
    - when: now
      text: If an operator should create it (cert-manager, External Secrets, a Helm hook), find out why that has not happened.
    - when: lasting
      text: Ship it with the workload, or mark the volume optional if the application can do without it.

- id: volumes/ownership-slow
  traits: [wait]
  definition: Start-up time goes on changing the ownership or SELinux labels of a volume's many files. Restarting repeats the walk.
  summary:
    - The node is changing the owner or SELinux label of every file in the volume <volume> before the pod can start.
    - The node is changing the owner or SELinux label of every file in a volume before the pod can start.
  signatures:
    - all: [[setting volume ownership for, VolumePermissionChangeInProgress]]
      rank: 1
      example: Setting volume ownership for /var/lib/kubelet/pods/x/mount is taking longer than expected, consider using OnRootMismatch
    - all: [at stage container volume configuration]
      rank: 1
      tag: selinux
      summary: CRI-O is still setting up the container's volumes, which is where it relabels every file for SELinux.
      example: "Kubelet may be retrying requests that are timing out in CRI-O due to system load. Currently at stage container volume configuration: context deadline exceeded: error reserving ctr name"
    - all: [relabel "" with, no such file]
      within: [container]
      confidence: possible
      tag: selinux
      summary: The runtime is relabelling every file of a volume for SELinux, and files vanish during the walk.
      example: 'failed to apply OCI options: relabel "/var/lib/kubelet/x" with "system_u:object_r:data_t:s0" failed: open /x/a.tmp: no such file or directory'
  fix:
    - when: now
      text: Let the walk finish. Its length follows the number of files, not their size.
      command: kubectl -n <namespace> get events --field-selector involvedObject.name=<pod> --watch
    - when: lasting
      text: Set securityContext.fsGroupChangePolicy to OnRootMismatch, so that later starts skip the walk.
      unless: selinux
    - when: lasting
      text: Give the pod a fixed SELinux level and mount with it (seLinuxChangePolicy MountOption), or use CRI-O's TrySkipVolumeSELinuxLabel.
      tag: selinux
    - when: avoid
      text: Do not delete the pod or restart the kubelet. The walk starts again from the first file.
