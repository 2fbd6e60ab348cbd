"""The frozen records that every other layer shares. It does no I/O, and imports no other layer.

- Kubernetes objects, cut down to the fields that are read: `meta` has what they share, and
  `kinds` is their registry. By API they are in `pod` with `container` and `process`, `node`,
  `workload` with `template` and `history`, `scaling`, `services`, `routes`, `extensions`,
  `namespaces`, `event`, `logs`, `storage`, `dra`, `networks`, `provisioning`, `fleet` and
  `fleet_status`. `coerce` fits loosely typed values to their fields.
- Inputs: `target` is what the user asks about, and `snapshot` all the evidence. `plan` is what
  `check` adds to it, and `watch` has the updates that watches and recordings consist of.
- Outputs: `finding` and `timeline` for `why`, `forecast` for `check`, `profile` for `profile`
  and `progress` for `wait`. `answer` has the rule that gives each its exit status.
- What Unstall itself writes to a cluster: `ipam` and `remedies`.
- Helpers: `errors`, `phrasing`, `phrase_search`, and `masking`, with which a record removes
  secrets from its text.
"""
