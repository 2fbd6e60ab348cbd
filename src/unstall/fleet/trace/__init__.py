"""Diagnoses why a Bundle has not reached a cluster, or is not ready there. It does no I/O.

A pair is one Bundle and one cluster, and a leg is one timed hop of its rollout.

- `index` finds Fleet's objects in the snapshot, and makes the pairs of `targets`.
- `engine` is the entry point. It goes through the pairs, and collects the stalls.
- `rollout` traces one pair. `from_status` or `from_recording` times its legs.
- The rules go by how far it got: `rules_gitrepo` (no Bundle), `rules_unmatched` (no match),
  `rules_bundle` (no BundleDeployment) and `rules_deployment` (not ready). The last two share
  `rules_blocked`.
- `downstream` links a rollout to its workloads and pods.
"""
