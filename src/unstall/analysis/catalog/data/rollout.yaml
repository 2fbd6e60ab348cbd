- id: rollout/fleet-backlog
  root: [everywhere]
  definition: A GitOps or fleet controller is still working through its queue, so the workload reaches the cluster late and the pod itself starts normally. Tune or upgrade that controller, not the pod.
  summary:
    - Bundle <bundle> waited in Fleet's queue before it reached cluster <cluster>. A change to a cluster queues every Bundle that already matched ahead of a new match.
    - The workload waited in Fleet's queue before it reached the cluster. The pod is not the slow part.
  signatures:
    - all: [WaitApplied(, "[Cluster"]
      none: [ErrApplied]
      within: [bare]
      confidence: possible
      summary: Fleet has yet to apply the Bundle. Its agent may be working through a queue, or be offline.
      example: shop-cart 0/1 WaitApplied(1) [Cluster fleet-default/edge-3]
  fix:
    - when: now
      tag: unlimited
      text: Upgrade Fleet if a newer release exists, though this one is past the client rate limit. See whether the controller is short of CPU, or fails on this Bundle.
      command: kubectl -n cattle-fleet-system logs deployment/fleet-controller -c fleet-controller --tail=200
    - when: now
      unless: unlimited
      text: Upgrade Fleet. 0.10.9 dropped needless status writes, and 0.13 dropped the client rate limit and most needless requeues. The image tag on the management cluster gives your version.
      command: kubectl -n cattle-fleet-system get deployment fleet-controller -o wide
    - when: lasting
      text: Raise BUNDLE_RECONCILER_WORKERS on the controller or, from 0.15.1, give urgent GitRepos their own shard with the label fleet.cattle.io/shard-ref.
    - when: now
      tag: indirect
      text: If a ClusterGroup or a mapping was edited, the Bundle is in no queue yet. Annotate it, and it will be.
      command: kubectl -n <namespace> annotate bundles.fleet.cattle.io <bundle> --overwrite unstall.io/requeue=$(date +%s)
    - when: lasting
      text: If that is not possible or not enough, `fleet.enabled` in Unstall's chart (docs/fleet.md) shadows Fleet. With `fleet.write` it writes a new match's BundleDeployment ahead of the queue, but not on Fleet 0.12.3 to 0.14.3, nor on a release that is newer than this Unstall knows.
      remedy: fleet
    - when: avoid
      text: Do not label the cluster again. That does not advance a queued Bundle, and it queues the finished ones once more.

- id: rollout/fleet-not-queued
  definition: A Bundle came to match a cluster through an edit of a ClusterGroup. Fleet queues no Bundle for that, so it waits until the Bundle or the cluster next changes.
  summary:
    - Bundle <bundle> matches cluster <cluster> by an edit of a ClusterGroup, which makes Fleet look at no Bundle.
    - The Bundle matches by an edit of a ClusterGroup, which makes Fleet look at no Bundle.
  fix:
    - when: now
      text: Annotate the Bundle, which queues it.
      command: kubectl -n <namespace> annotate bundles.fleet.cattle.io <bundle> --overwrite unstall.io/requeue=$(date +%s)
    - when: lasting
      text: Change a group's members by their labels and not by its selector, or let `fleet.enabled` and `fleet.write` in Unstall's chart (docs/fleet.md) act on such edits, if it writes beside your release of Fleet.
      remedy: fleet

- id: rollout/fleet-controller-down
  root: [everywhere]
  definition: A Bundle waits for Fleet's controller, which has no ready pod.
  summary:
    - Fleet's controller is not running, so no Bundle reaches a cluster.
  fix:
    - when: now
      text: Find out why it has no ready pod.
      command: unstall why -n <namespace> <workload>
    - when: lasting
      text: Alert on the controller's ready replicas. Its memory grows with the Bundles, so watch its limit.

- id: rollout/fleet-bundle-error
  definition: Fleet's controller fails on the Bundle, as for a template that does not render or a policy that refuses it, and so writes no BundleDeployment.
  summary:
    - "Fleet's controller cannot process Bundle <bundle>: <error>."
    - Fleet's controller cannot process Bundle <bundle>.
    - Fleet's controller cannot process the Bundle.
  fix:
    - when: now
      text: Correct what the error names. The controller's log has it in full.
      command: kubectl -n cattle-fleet-system logs deployment/fleet-controller -c fleet-controller --tail=200
    - when: lasting
      text: Try a change on one cluster first. One cluster that lacks a label which a template reads can fail the whole Bundle.

- id: rollout/fleet-git-failed
  definition: Fleet cannot poll, clone or build a GitRepo, or refuses it, so its commits do not become Bundles.
  summary:
    - "Fleet cannot turn GitRepo <gitrepo> into Bundles: <error>. Those that it made earlier stay as they are."
    - Fleet cannot turn GitRepo <gitrepo> into Bundles. Those that it made earlier stay as they are.
    - Fleet cannot turn the GitRepo into Bundles. Those that it made earlier stay as they are.
  fix:
    - when: now
      text: Correct what the error names, which is mostly the address, the branch, the credentials or a fleet.yaml.
      command: kubectl -n <namespace> describe gitrepo <gitrepo>
    - when: lasting
      text: Run `fleet apply -o -` on each change before it is merged, and alert on the GitRepo's Stalled condition.

- id: rollout/fleet-git-pending
  definition: A GitRepo reports no error, but its job has not finished or has made no Bundle.
  summary:
    - GitRepo <gitrepo> has yet to produce its Bundles.
    - The GitRepo has yet to produce its Bundles.
  fix:
    - when: now
      text: See whether the pod of its job is stuck. If there is none, check the Deployment gitjob and the GitRepo's paths.
      command: unstall why -n <namespace>
    - when: lasting
      text: Split a large repository into several GitRepos, so that each job has less to clone and build.

- id: rollout/fleet-label-not-copied
  root: [namespace cluster]
  definition: A label is on Rancher's management Cluster and has not reached Fleet's Cluster, which is the one that Bundles are matched against.
  summary:
    - Rancher has not copied a label to Fleet's cluster <cluster>, so Bundles do not see it.
    - Rancher has not copied a label to Fleet's cluster, so Bundles do not see it.
  fix:
    - when: now
      text: Rancher's own controllers copy it. See whether they run.
      command: unstall why -n cattle-system deployment/rancher
    - when: lasting
      text: Have the script that labels a cluster wait until the label shows on clusters.fleet.cattle.io.

- id: rollout/fleet-no-match
  definition: The Bundle's targets do not select the cluster, a target has doNotDeploy, or a selector is invalid. Fleet has nothing to do, so waiting does not help.
  summary:
    - The Bundle's targets do not select the cluster.
  fix:
    - when: now
      unless: [invalid, vetoed]
      text: Label the cluster, or correct the target. `unstall fleet preview CLUSTER key=value` shows what else a label would change.
    - when: now
      tag: vetoed
      text: If it should go there, remove doNotDeploy from that target, or narrow the target.
    - when: now
      tag: invalid
      text: Correct the selector. Until then Fleet leaves every cluster as it is.
    - when: lasting
      text: Make the change in the GitRepo's targets or in fleet.yaml. The next commit overwrites an edit of the Bundle.

- id: rollout/fleet-paused
  definition: The Bundle, its GitRepo or the cluster is paused, or the cluster is outside its schedule, and a change waits for that to end.
  summary:
    - The rollout is paused.
  fix:
    - when: now
      unless: [cluster, gitrepo, schedule]
      text: If the pause is over, resume the Bundle. If its fleet.yaml pauses it, the next commit does so again.
      command: kubectl -n <namespace> patch bundles.fleet.cattle.io <bundle> --type=merge -p '{"spec":{"paused":false}}'
    - when: now
      tag: gitrepo
      text: If the pause is over, resume the GitRepo. That releases all its Bundles.
      command: kubectl -n <namespace> patch gitrepo <gitrepo> --type=merge -p '{"spec":{"paused":false}}'
    - when: now
      tag: cluster
      text: If the pause is over, resume the cluster. That releases every change that waits for it.
      command: kubectl -n <namespace> patch clusters.fleet.cattle.io <cluster> --type=merge -p '{"spec":{"paused":false}}'
    - when: now
      tag: schedule
      text: Wait for the next window, or change the Schedule.
      command: kubectl -n <namespace> get schedules.fleet.cattle.io -o yaml
    - when: lasting
      text: Note who paused it and why, and alert on pauses that last.

- id: rollout/fleet-partition
  definition: The Bundle's rollout strategy holds the cluster back. An earlier partition is not ready, too many clusters are unavailable, or no partition lists the cluster.
  summary:
    - The rollout of <bundle> has stopped at an earlier partition, and does not reach <cluster> until that is ready.
    - The rollout has stopped at an earlier partition.
  fix:
    - when: now
      unless: [unlisted, ungrouped]
      text: Repair the clusters that are not ready, and the rollout goes on by itself.
      command: unstall why -n <namespace> bundle/<bundle>
    - when: now
      tag: unlisted
      text: Add a partition that holds the cluster. A last one with an empty clusterSelector takes all.
    - when: now
      tag: ungrouped
      text: Put the cluster in a ClusterGroup and annotate the Bundle, or upgrade Fleet to 0.13 or later.
    - when: lasting
      text: Keep clusters that are often offline out of the early partitions.
    - when: avoid
      unless: [unlisted, ungrouped]
      text: Do not raise maxUnavailable before you know why they are not ready. It may be this very change.

- id: rollout/fleet-depends-on
  definition: The agent does not install the Bundle until those in its dependsOn are ready on the same cluster.
  summary:
    - Bundle <bundle> waits on <cluster> until <dependency> is ready there.
    - The Bundle waits until another is ready on the same cluster.
  fix:
    - when: now
      text: Trace the Bundle that it waits for.
      command:
        - unstall why -n <namespace> bundle/<dependency> --cluster <cluster>
        - unstall why cluster/<cluster>
    - when: lasting
      text: Give a Bundle and its dependencies the same targets, and list only what must come first.

- id: rollout/fleet-agent-offline
  root: [namespace cluster]
  definition: The cluster's Fleet agent has missed its check-in, or never made one. It installs nothing, and what it last reported may be out of date.
  summary:
    - The agent of cluster <cluster> has gone silent, so it installs nothing and its reports may be out of date.
    - The cluster's agent has gone silent, so it installs nothing and its reports may be out of date.
  fix:
    - when: now
      text: With the downstream cluster's context, run `unstall why -n cattle-fleet-system` and read the log of fleet-agent. It must reach the management cluster's API, and trust its certificate.
    - when: lasting
      text: Alert on the Cluster's status.agent.lastSeen. If you have raised agentCheckinInterval, this silence may be normal.

- id: rollout/fleet-not-applied
  definition: The BundleDeployment is written, and the agent has reported nothing about it, or only a wait for a dependency that is over. It is busy, waits for a Helm hook, or has gone offline since its last check-in.
  summary:
    - The agent of <cluster> has not installed <bundle>. It is busy, waits for a Helm hook, or has gone offline since its last check-in.
    - The agent has not installed the Bundle. It is busy, waits for a Helm hook, or has gone offline since its last check-in.
  fix:
    - when: now
      tag: stale
      text: Force an update, with Force Update in Rancher or by raising spec.forceSyncGeneration of the GitRepo, or of the Bundle if it has none. If nothing follows, read the log of fleet-agent.
    - when: now
      unless: stale
      text: With the downstream cluster's context, run `unstall why -A`, which shows a stuck agent or hook, and read the log of fleet-agent.
    - when: lasting
      unless: stale
      text: If many Bundles arrive at once, raise BUNDLEDEPLOYMENT_RECONCILER_WORKERS on the agent.

- id: rollout/fleet-install-failed
  definition: The agent tried to install the Bundle, and Helm or the downstream API server refused.
  summary:
    - "The agent of <cluster> could not install <bundle>: <error>."
    - The agent of <cluster> could not install <bundle>.
    - The agent could not install the Bundle.
  fix:
    - when: now
      text: Correct what the error names. The agent does not retry every kind of failure, so if the fault was in the cluster, raise the GitRepo's forceSyncGeneration afterwards.
    - when: lasting
      text: Render each change and apply it with --dry-run=server before it is merged.

- id: rollout/fleet-not-ready
  definition: Fleet has installed the Bundle, and something in it is not ready. The cause lies in the downstream cluster.
  summary:
    - Bundle <bundle> is installed on <cluster>, and not ready. The cause lies in that cluster.
    - The Bundle is installed, and not ready. The cause lies in the downstream cluster.
  fix:
    - when: now
      unless: [examined, stale]
      text: Follow it to the pods, with that cluster's kubeconfig context for CONTEXT.
      command: unstall why -n <namespace> bundle/<bundle> --cluster <cluster> --downstream-context CONTEXT
    - when: now
      tag: examined
      text: If pods are still starting, wait. Otherwise describe the object that is not ready, in the downstream cluster.
    - when: now
      tag: stale
      text: If Fleet does not catch up, read the log of fleet-agent in the downstream cluster, and force an update.
    - when: lasting
      text: Alert on Bundles that stay not ready, since they also hold up later partitions and dependent Bundles.

- id: rollout/held-by-controller
  traits: [deliberate]
  definition: The workload's own controller is not creating the pod and nothing was refused. It is paused, suspended, or waiting on an earlier ordinal or an old replica.
  summary:
    - The controller of <workload> is holding pods back on purpose. Nothing was refused.
    - The workload's controller is holding pods back on purpose. Nothing was refused.
  signatures:
    - all: [StatefulSet, is waiting for Pod, [to be Running and Ready, to Terminate, to be Available]]
      example: StatefulSet shop/db is waiting for Pod db-1 to be Running and Ready
  fix:
    - when: now
      text: See whether it is paused or suspended, or which pod it waits for.
      command: kubectl -n <namespace> describe <workload>
    - when: now
      text: Resume it (`kubectl rollout resume` for a Deployment, `spec.suspend=false` for a Job) or fix that pod. Leave a Job that a queue suspended to the queue.
    - when: lasting
      text: Alert on rollouts left paused. If a StatefulSet's replicas need no order, recreate it with podManagementPolicy Parallel.

- id: rollout/scaled-to-zero
  definition: A controller that something waits for, such as a volume's provisioner, has no replicas.
  summary:
    - <workload> is scaled to zero, so nothing does its work.
    - A controller that is needed is scaled to zero.
  fix:
    - when: now
      text: Unless it was stopped on purpose, scale it up.
      command: kubectl -n <namespace> scale <workload> --replicas=1
    - when: lasting
      text: Alert when it has no ready pod, and correct the replicas in its manifest.
