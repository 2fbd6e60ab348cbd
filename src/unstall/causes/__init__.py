"""Explains why pods are stalled: turns a snapshot into the report of `why`. It does no I/O.

1. `scope` selects the objects that were asked about. `needs` says what else to read for them.
2. `engine` collects the stalls. `pods` sends each `pod_context` to the `rules` of its stage, to
   `terminated` or to `slow_starts`, for `pod_stalls`.
   `workloads` covers what has no pod, and `free_text` the
   evidence that names none. `objects` covers Services and the like. `references` withdraws an
   error that is out of date. `links` follows each stall to what holds it up, and `reachability` a
   failed connection.
3. `roots` says which stalls share a root. `grouping` joins those into ranked findings, which
   `blast_radius`, `changes`, `echoes`, `remedies` and `known_bugs` add to.
4. `missing_evidence` lists what could not be judged, and `report` puts it all together.

`event_errors`, `restarts` and `jobs` decide whether an error, a crash or a failed Job still counts.
`log_matching` ties each log to its container, and `unmatched_logs` diagnoses those of none.
`rollout_status` tells `wait` when to stop.
"""
