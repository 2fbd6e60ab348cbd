- id: termination/finalizer
  root: [finalizer]
  definition: A deleted pod, claim or other object stays because a controller has not removed its finalizer. A forced deletion does not help.
  summary:
    - The finalizer <finalizer> holds the deleted <held>, and its controller <controller_workload> <controller_state>.
    - The finalizer <finalizer> holds the deleted <held>, and <controller> has not removed it.
    - A finalizer holds the deleted pod. Only a finalizer keeps a pod whose grace period is 0s.
  fix:
    - when: now
      text: See which it is, since `describe` does not print it. The domain in its name shows the controller that should remove it.
      command: kubectl -n <namespace> get pod <pod> -o 'jsonpath={.metadata.finalizers}'
      tag: unnamed
    - when: now
      text: The objects themselves were not read. See which they are.
      command: kubectl -n <namespace> get <resources> -o name
      tag: contents
    - when: now
      text: Start the controller again, and it finishes the deletion.
      command: kubectl -n <controller_namespace> scale <controller_workload> --replicas=1
      tag: controller-stopped
    - when: now
      text: Mend the error that the controller logs about it.
      command: kubectl -n <controller_namespace> logs <controller_workload> --all-containers --tail=50
      tag: controller-runs
    - when: now
      text: ["Get <controller> running, or mend the error that it logs about this deletion.", "Get its controller running, or mend the error that it logs about this deletion."]
      unless: [unnamed, controller-stopped, controller-runs, held-up]
    - when: now
      text: If that controller is gone for good, or cannot be mended, remove the finalizer yourself.
      command: kubectl -n <namespace> patch <object> --type <patch_type> -p <patch>
      unless: unnamed
    - when: lasting
      text: Delete a controller's objects before you uninstall it, and let webhooks pass updates of objects that are being deleted.
    - when: avoid
      text: ["Do not remove it while its controller can still act. <risk>", "Do not remove it while its controller can still act. The clean-up that it guards is then skipped, which can lose data or leave cloud resources behind."]
      unless: harmless

- id: termination/kill-failed
  root: [node]
  definition: The runtime cannot stop a container of the pod, because a process is stuck in the kernel, or the runtime or its shim hangs or is refused.
  summary:
    - The pod is terminating, and the runtime on <node> cannot kill its container <stopping>.
    - The pod is terminating, and the runtime cannot kill its container <stopping>.
    - The pod is terminating, and the runtime cannot kill its container.
  signatures:
    - all: [[KillContainerError, StopContainer, failed to kill container, failed to stop container, cannot stop container, cannot kill container], [unable to signal init, signaling init process caused, unknown error after kill], permission denied]
      within: [teardown]
      tag: apparmor
      summary: The pod is terminating, and the runtime may not signal its container. An AppArmor profile on the node refuses the signal.
      example: 'KillContainerError: "failed to kill container: unknown error after kill: runc did not terminate successfully: exit status 1: unable to signal init: permission denied"'
    - all: [[KillContainerError, StopContainer, failed to kill container, failed to stop container, cannot stop container, cannot kill container, did not receive an exit event, did not kill the pod within, waiting for container "" to be killed]]
      within: [teardown]
      rank: -2
      example: 'error killing pod: failed to "KillContainer" for "till" with KillContainerError: "rpc error: code = DeadlineExceeded desc = context deadline exceeded"'
  fix:
    - when: now
      text: On the node, look for a process in state D. It waits on a dead mount or device, and dies once that is back or the node reboots.
      command: ps -eo stat,pid,wchan:32,args | grep '^D'
      unless: apparmor
    - when: now
      text: If there is none, the runtime or the container's shim hangs. Restart the runtime. containerd and CRI-O leave running containers alone.
      unless: apparmor
    - when: now
      text: On the node, find the profile that denies the signal, and let it receive signals from runc or crun.
      command: journalctl -k --since=-30min | grep 'apparmor="DENIED"'
      tag: apparmor
    - when: lasting
      text: Upgrade the runtime and runc. Do not delete a storage server or its client daemon before the pods that mount from it.
    - when: avoid
      text: Do not force the deletion while its containers may still run. That only hides the pod, and a replacement would use the same volume and identity.

- id: termination/teardown-failed
  root: [node]
  definition: The runtime cannot stop the pod's sandbox or release its network. Where the error shows a fault that also stops new pods, such as a network plugin that is down, that is the cause.
  summary:
    - The runtime cannot tear down the pod's sandbox, because the network plugin <plugin> fails to release it.
    - The runtime cannot tear down the pod's sandbox.
  signatures:
    - all: [[failed to destroy network for, failed to teardown pod, failed (delete), error removing pod, failed to remove network namespace]]
      within: [teardown]
      none: [KillContainerError]
      rank: -2
      tag: network
      summary: ["The runtime cannot tear down the pod's sandbox, because the network plugin <plugin> fails to release it.", "The runtime cannot tear down the pod's sandbox, because releasing its network fails."]
      example: 'KillPodSandboxError: "failed to destroy network for sandbox "4f1c": plugin type="bridge" failed (delete): running iptables: exit status 4"'
    - all: [[KillPodSandbox, StopPodSandbox, failed to stop sandbox]]
      within: [teardown]
      rank: -3
      example: 'error killing pod: failed to "KillPodSandbox" for "4f1c" with KillPodSandboxError: "rpc error: code = DeadlineExceeded desc = context deadline exceeded"'
  fix:
    - when: now
      text: Mend what the plugin reports, or restart its agent on that node. The kubelet retries by itself.
      command: kubectl get pods -A --field-selector spec.nodeName=<node>
      tag: network
    - when: now
      text: On the node, see where StopPodSandbox waits. Restart the network agent if it is the CNI call, and otherwise the runtime.
      command: journalctl -u containerd -u crio --since=-30min
      unless: network
    - when: lasting
      text: Remove a network plugin, or its credentials, only after the pods that use it.
    - when: avoid
      text: Do not force the deletion. The sandbox and its address would stay behind on the node.

- id: termination/unmount-failed
  root: [node]
  definition: The pod's containers have stopped, and the kubelet cannot unmount one of its volumes.
  summary:
    - The pod is terminating, and the kubelet cannot unmount its volume <volume>.
    - The pod is terminating, and the kubelet cannot unmount one of its volumes.
  signatures:
    - all: [[device or resource busy, target is busy, device is busy, is still mounted by other references]]
      within: [unmount]
      tag: busy
      summary: ["The pod is terminating, and its volume <volume> cannot be unmounted because something on the node still uses it.", "The pod is terminating, and a volume cannot be unmounted because something on the node still uses it."]
      example: 'UnmountVolume.TearDown failed for volume "data" : umount: /var/lib/kubelet/pods/u/volumes/kubernetes.io~csi/data/mount: target is busy'
    - all: [[UnmountVolume, UnmountDevice, volumes have not been cleaned up, error cleaning subPath mounts]]
      within: [unmount]
      rank: -2
      example: 'UnmountVolume.TearDown failed for volume "data" : rpc error: code = DeadlineExceeded desc = context deadline exceeded'
  fix:
    - when: now
      text: On the node, find the process that has the mount open, or holds a copy of it, and stop it. Agents that mount the host's root folder often do.
      command: grep -l <pod_uid> /proc/[0-9]*/mountinfo
      tag: busy
    - when: now
      text: Bring back the volume's server, or its CSI node plugin on that node. The kubelet retries by itself, and only its log has the error.
      command: journalctl -u kubelet --since=-30min | grep -i unmount
      unless: busy
    - when: lasting
      text: Delete pods before the storage that they mount. Give agents that mount the kubelet's folder the mountPropagation HostToContainer.
    - when: avoid
      text: Do not delete the pod's folder on the node. While the volume is mounted, that erases its data.

- id: termination/sidecar-running
  definition: The work of a pod that runs to completion is done, and a sidecar that never exits keeps the pod and its Job running. A second container that is still at work is not this.
  summary:
    - The container <container> has finished, and the sidecar <sidecar> keeps the pod running, so it never completes.
    - A container has finished, and a sidecar keeps the pod running, so it never completes.
  fix:
    - when: now
      text: Tell the proxy to exit. The pod then completes.
      command: kubectl -n <namespace> exec <pod> -c <sidecar> -- pilot-agent request POST quitquitquit
      tag: istio
    - when: now
      text: Stop the sidecar, if its image has `kill`. The pod completes if it exits with 0, and otherwise counts as failed.
      command: kubectl -n <namespace> exec <pod> -c <sidecar> -- kill 1
      unless: istio
    - when: lasting
      text: 'Annotate the pod template with sidecar.istio.io/nativeSidecar: "true", or keep the Job out of the mesh with the label sidecar.istio.io/inject: "false".'
      tag: istio
    - when: lasting
      text: 'Annotate the pod template with config.alpha.linkerd.io/proxy-enable-native-sidecar: "true", or run the command under `linkerd-await --shutdown`.'
      tag: linkerd
    - when: lasting
      text: 'Annotate the pod template with vault.hashicorp.com/agent-pre-populate-only: "true".'
      tag: vault
    - when: lasting
      text: "Move the sidecar to initContainers with `restartPolicy: Always`. From Kubernetes 1.29, the kubelet then stops it when the work is done."
      unless: [istio, linkerd, vault]
    - when: avoid
      text: Do not delete the pod. Its Job would run the finished work again.

- id: termination/cronjob-blocked
  definition: A CronJob with concurrencyPolicy Forbid skips its runs, because an earlier one hangs. A run that takes about as long as those before it is not this.
  summary:
    - The run <job> has not ended after <running_for>, and under concurrencyPolicy Forbid it blocks every later one.
    - The run <job> has not ended, and under concurrencyPolicy Forbid it blocks every later one.
    - A run has not ended, and under concurrencyPolicy Forbid it blocks every later one.
  fix:
    - when: now
      text: Its log shows where it stopped.
      command: kubectl -n <namespace> logs job/<job> --all-containers --tail=20
      unless: explained
    - when: now
      text: Delete the run, if it is safe to cut short. The latest skipped one then starts, unless startingDeadlineSeconds has passed.
      command: kubectl -n <namespace> delete job <job>
    - when: lasting
      text: Set activeDeadlineSeconds in the jobTemplate's spec, so that a hung run fails and the next one starts.
    - when: avoid
      text: Do not switch to Allow unless two runs can safely overlap. Hung runs would pile up.

- id: termination/volume-in-use
  definition: A deleted claim stays while a pod uses it, even one that has finished. A deleted volume stays while a claim is bound to it. The deletion cannot be undone.
  summary:
    - The claim <claim> is deleted, and stays for as long as a pod uses it.
    - A deleted claim or volume stays for as long as it is in use.
  fix:
    - when: now
      text: If the data is still wanted, first have the volume kept. Under the policy Delete it is erased as soon as the claim goes.
      command: kubectl patch pv <volume> -p '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}'
    - when: now
      text: Delete the finished pod, and the claim goes.
      command: kubectl -n <namespace> delete pod <pod>
      tag: finished
    - when: now
      text: ["The claim goes when <pod> does, even by a rollout or an eviction. To let it go, take the claim out of the workload, or stop that. A new pod cannot use it.", "The claim goes when its pod does. To let it go, take the claim out of the workload, or stop that."]
      tag: running
      unless: held-up
    - when: now
      text: See which pods it is "Used By".
      command: kubectl -n <namespace> describe pvc <claim>
      tag: unseen
    - when: now
      text: If the volume is meant to go, delete its claim.
      command: kubectl -n <claim_namespace> delete pvc <claim>
      tag: bound
      unless: held-up
    - when: lasting
      text: Delete pods before their claims, and claims before their volumes. Give Jobs a ttlSecondsAfterFinished.
    - when: avoid
      text: Do not remove the protection finalizer. The volume may then be erased while it is mounted, which loses its data.

- id: termination/namespace-stuck
  definition: A deleted namespace stays because objects remain in it, or because an unavailable API keeps its controller from listing them.
  summary:
    - The namespace <namespace> is deleted and has not gone, and nothing shows what it waits for.
    - A namespace is deleted, and has not gone.
  fix:
    - when: now
      text: Bring that API's server back, or delete the APIService if it was uninstalled. The namespace then goes by itself.
      command: kubectl describe apiservice <api_service>
      tag: discovery
      unless: held-up
    - when: now
      text: See which objects remain, and why.
      command: kubectl -n <namespace> get <resources>
      tag: contents
    - when: now
      text: Get the controller that added that finalizer running. Only the namespace's `finalize` subresource can remove it.
      tag: spec
    - when: now
      text: Its conditions report no obstacle. Check that kube-controller-manager runs, and read what it logs about the namespace.
      tag: silent
    - when: now
      text: Its conditions say what it waits for.
      command: unstall why ns/<namespace>
      unless: [discovery, contents, spec, silent, held-up]
    - when: lasting
      text: Delete custom resources before their operator, and an APIService before its server.
    - when: avoid
      text: Do not strip the namespace's own finalizer. What is in it stays in etcd and returns with the name, and its disks and load balancers are left behind.

- id: termination/cleanup-refused
  definition: A deleted namespace stays because its objects cannot be deleted. Most often a webhook denies that, or gives no answer.
  summary:
    - "The namespace <namespace> cannot be emptied, because the webhook <webhook> refuses: <error>."
    - "The namespace <namespace> cannot be emptied: <error>."
    - The objects of a deleted namespace cannot be deleted.
  fix:
    - when: now
      text: Bring the webhook's server back, in a namespace that is not being deleted. The clean-up then goes on by itself.
      tag: unreachable
      unless: held-up
    - when: now
      text: If its product was uninstalled, delete the configuration that it left behind. Nothing enforces its rules after that.
      command: kubectl delete <object>
      tag: unreachable
      unless: conversion
    - when: now
      text: Meet the rule that the error quotes, or exempt this namespace from it. The clean-up then goes on by itself.
      command: kubectl edit <object>
      unless: unreachable
    - when: lasting
      text: Remove a webhook's configuration before its server, and exempt the server's own namespace from it.
    - when: avoid
      text: Do not strip the namespace's own finalizer. What is in it stays in etcd and returns with the name, and its disks and load balancers are left behind.

- id: termination/api-unavailable
  definition: The API server cannot reach the server behind an APIService. No namespace can finish its deletion meanwhile, and autoscalers that use the API get no metrics.
  summary:
    - The APIService <api_service> is unavailable.
    - An APIService is unavailable.
  fix:
    - when: now
      text: Install its server again. If that was removed on purpose, delete the APIService that it left behind.
      command: kubectl delete apiservice <api_service>
      tag: missing
    - when: now
      text: Give the APIService a port that its Service has.
      command: kubectl edit apiservice <api_service>
      tag: port
    - when: now
      text: Get the pods behind its Service ready.
      command: unstall why service/<service> -n <namespace>
      unless: [missing, port, no-answer, held-up]
    - when: now
      text: Let the control plane reach the port of the Service's pods, through any firewall or NetworkPolicy, and mend the error that they log.
      command: kubectl -n <namespace> logs service/<service> --tail=50
      tag: no-answer
      unless: held-up
    - when: lasting
      text: Run two replicas of its server, and remove the APIService together with it.

- id: termination/drain-blocked
  definition: A PodDisruptionBudget refuses to let a pod leave a node that is cordoned, or that an autoscaler is removing. A tight budget with no such node is not this.
  summary:
    - A disruption budget keeps a node from being drained.
  fix:
    - when: now
      text: Get the budget's replicas ready, and the drain goes on by itself.
      command: unstall why pdb/<budget> -n <namespace>
      unless: [never, overlap, uncounted, held-up, unnamed]
    - when: now
      text: See which budget allows no disruption, and how many ready pods it wants.
      command: kubectl -n <namespace> describe pdb
      tag: unnamed
      unless: held-up
    - when: now
      text: The pod on the node is not ready, so evicting it costs nothing. Let the budget allow that.
      command: kubectl -n <namespace> patch pdb <budget> -p <patch>
      tag: unready
    - when: now
      text: If the workload can run another replica, add one, and the drain goes on with no outage.
      command: kubectl -n <namespace> scale <workload> --replicas=<replicas>
      tag: can-grow
    - when: now
      text: If one pod may be down for a while, let the budget allow that. Where an operator made the budget, use its own way to move the pod.
      command: kubectl -n <namespace> patch pdb <budget> --type=merge -p <patch>
      tag: never
    - when: now
      text: Delete one of the budgets, or narrow its selector, so that each pod has only one.
      command: kubectl -n <namespace> edit pdb <budget>
      tag: overlap
    - when: now
      text: Give the budget a whole number as minAvailable. That is the only form that needs no controller's count of replicas.
      command: kubectl -n <namespace> edit pdb <budget>
      tag: uncounted
    - when: lasting
      text: "Give each workload one budget with `maxUnavailable: 1` and `unhealthyPodEvictionPolicy: AlwaysAllow`, and keep room for its replicas on other nodes."
    - when: avoid
      text: Do not delete the pod, or drain with --disable-eviction. That skips the budget, and can cost a database its quorum or its only copy of the data.

- id: termination/hpa-no-metric
  definition: A HorizontalPodAutoscaler cannot read its metric, so the replicas stay as they are. One that is new, at a limit, or resting at zero replicas is not this.
  summary:
    - "The autoscaler <hpa> cannot work out its replicas: <error>."
    - An autoscaler cannot read its metric.
  fix:
    - when: now
      text: Give the container a request near what it usually uses, in place of this figure. Its pods are replaced.
      command: kubectl -n <namespace> set resources <workload> -c <container> --requests=<requests>
      tag: no-request
    - when: now
      text: Have the injector give that container a request, or scale on the main container alone with a ContainerResource metric.
      command: kubectl -n <namespace> edit hpa <hpa>
      tag: injected
    - when: now
      text: Install metrics-server, from your distribution's add-ons or its chart.
      tag: no-server
    - when: now
      text: Install the adapter that is to serve the metric, such as prometheus-adapter or KEDA.
      tag: no-adapter
    - when: now
      text: Bring that API's server back.
      command: unstall why apiservice/<api_service>
      tag: api-down
      unless: held-up
    - when: now
      text: Correct the metric's name and selector, or add a rule for it to the adapter. This lists the metrics that it has.
      command: kubectl get --raw /apis/<api_group>/v1beta1
      tag: no-series
    - when: now
      text: Get its pods ready, and the metric returns.
      command: unstall why <workload> -n <namespace>
      tag: pods
      unless: held-up
    - when: now
      text: The log of metrics-server says which kubelets it cannot scrape.
      command: kubectl -n kube-system logs deployment/metrics-server --tail=50
      tag: no-samples
    - when: now
      text: Its conditions say why.
      command: unstall why hpa/<hpa> -n <namespace>
      tag: unseen
    - when: now
      text: Mend what the error names, in the autoscaler or in the adapter that serves the metric.
      command: kubectl -n <namespace> edit hpa <hpa>
      unless: [no-request, injected, no-server, no-adapter, api-down, no-series, pods, no-samples, unseen]
    - when: lasting
      text: Alert on autoscalers whose ScalingActive condition is False. Until this is mended, scale by hand if the load rises.

- id: termination/hpa-no-target
  definition: What a HorizontalPodAutoscaler is to scale does not exist, or cannot be scaled.
  summary:
    - "The autoscaler <hpa> cannot scale <workload>: <error>."
    - An autoscaler cannot find what it is to scale.
  fix:
    - when: now
      text: Point its scaleTargetRef at the workload that is meant. If that was removed, delete the autoscaler.
      command: ["kubectl -n <namespace> patch hpa <hpa> -p <patch>", "kubectl -n <namespace> edit hpa <hpa>"]
    - when: lasting
      text: Keep the autoscaler in the manifest of its workload, with the name written once.
