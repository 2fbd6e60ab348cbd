"""Rancher Fleet: why a Bundle has not reached a cluster, and how to get it there sooner.

Fleet's objects are defined in `model.fleet` and `model.fleet_status`. In reading order:

- `upstream` copies Fleet's own logic. Everything else here builds on it.
- `trace` diagnoses each Bundle's rollout to each cluster, from a snapshot.
- `read` and `watch` get that snapshot from the API server, once or as a recording.
- `explain`, `profile` and `check` are Fleet's part of `why`, `profile` and `check`.
- `preview` is `unstall fleet preview`.
- `fastlane` is the remedy `fleet`, and the only code here that writes to a cluster.
"""
