"""Explains why pods are stalled: turns a snapshot into the report of `why`. It does no I/O.

1. `scope` selects the objects that were asked about. `needs` says what else to read for them.
2. `engine` collects the stalls. `pods` sends each `pod_context` to the `rules` of its stage, to
   `terminated` or to `slow_starts`, and `pod_stalls` makes stalls of the answers. `workloads`
   covers what has no pod, `objects` Services and the like, and `free_text` the evidence that names
   none. `references` withdraws an error that is out of date. `blockers` names the driver or node
   that a stall waits for, `reachability` what breaks a connection, and `links` follows them all.
3. `roots` says which stalls share a root. `grouping` joins those into ranked findings, which
   `blast_radius`, `changes`, `echoes`, `remedies` and `known_bugs` add to.
4. `missing_evidence` lists what could not be judged, with `object_signs` for Services and the like.
   `report` puts it all together.

`event_errors`, `restarts` and `jobs` decide whether an error, a crash or a failed Job still counts,
and `ages` whether an object is old enough to judge.
`log_matching` ties each log to its container, and `unmatched_logs` diagnoses those of none.
`rollout_status` tells `wait` when to stop.
"""
