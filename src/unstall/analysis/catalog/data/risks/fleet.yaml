- id: fan-out
  cause: rollout/fleet-backlog
  fix:
    - when: now
      text: Make all label changes to a cluster in one update. Each update queues its Bundles again.
    - when: lasting
      unless: unlimited
      text: Upgrade Fleet to 0.13 or later. It has no client rate limit, and a cluster's status writes no longer queue its Bundles. More workers do not help before that, since they share the limit.
    - when: lasting
      tag: unlimited
      text: Keep Fleet on its newest release. Raise BUNDLE_RECONCILER_WORKERS on the controller or, from 0.15.1, give urgent GitRepos their own shard with the label fleet.cattle.io/shard-ref.
    - when: lasting
      text: If that is not possible or not enough, `fleet.enabled` in Unstall's chart (docs/fleet.md) shadows Fleet. With `fleet.write` it writes a new match's BundleDeployment ahead of the queue, but not on Fleet 0.12.3 to 0.14.3, nor on a release that is newer than this Unstall knows.
      remedy: fleet
