"""Judges a cluster in the ways that `why` and `check` share. It does no I/O.

- `cluster` has `ClusterView`, the snapshot and any planned manifests, which every rule reads.
- `diagnosis` has what a rule returns, and `findings` builds a finding from those that share a
  root. `chains` is the graph of which finding holds up which, `ranking` orders the findings of
  `why` by it, and `trees` arranges them under their roots.
- `services` finds a Service and what is behind it, and `hosts` the Service that a name stands for.
  `selection` applies a label selector, and `near_selectors` finds what one was meant to select.
- `providers` finds the controllers and plugins that serve others, and `drivers` those of a volume,
  a device or the network.
- `logs` finds the decisive error in a container's log.
- `catalog` holds the causes, their messages and their advice as data.
- `fit`, `ip_reservations`, `cpu_manager` and `owners` each answer one question for both commands,
  so that the two cannot disagree.
"""
