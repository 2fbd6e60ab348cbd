"""What Unstall knows of other software: its formats, messages and rules. It calls no cluster.

- The API server: `quantities`, `defaults`, `selectors`, `naming`, `rollouts`, `cron` and `kstatus`.
- The scheduler: `resources`, `taints`, and `scheduler` for its FailedScheduling message.
- The kubelet: `event_classes`, `pulls`, `restart_policy`, `crash_loops`, `cpus`, `cgroups`, and
  `kubelet` for its endpoints. `log_lines` makes the lines of a container's log.
- Networks: `cni`, `multus`, `whereabouts` and `network_policy`. `addresses` finds hosts in text.
- Clouds and autoscalers: `nodegroups`, `karpenter` and `aws`.
- `components` knows the pods that run a cluster.
- Known bugs: `versions` and `advisories`.
- `remedies` reads the conditions that Unstall's own remedies set, and `failure_words` spots errors
  in text that nothing else recognises. `spelling` finds the name that a mistyped one meant.
"""
