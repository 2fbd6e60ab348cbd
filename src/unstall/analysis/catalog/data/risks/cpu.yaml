- id: quota-on-exclusive-cpus
  cause: runtime/cpu-throttled-exclusive
  fix:
    - when: now
      text: To have the cpu remedy lift this quota, remove the annotation unstall.io/keep-cpu-quota from the pod and its template.
      tag: opted-out
      remedy: cpu
    - when: now
      text: The cpu remedy runs on the node, and is not lifting quotas. The node's condition and the agent's log say why (docs/remedies.md#cpu).
      tag: cpu-failing
      remedy: cpu
    - when: now
      text: See that the unstall agent runs the cpu remedy on these nodes too (docs/remedies.md#cpu).
      tag: cpu-unseen
      remedy: cpu
    - when: lasting
      tag: upgrade
      text: Run kubelet 1.33 or later on these nodes. Pods that started before the upgrade keep their quota until they are recreated.
    - when: lasting
      unless: upgrade
      text: Switch the kubelet's DisableCPUQuotaWithExclusiveCPUs gate back on, and recreate the pods.
    - when: lasting
      text: Until then, `cpu.enabled` in Unstall's chart (docs/remedies.md#cpu) lifts these quotas, and only these, as containers start.
      unless: [cpu-on, cpu-failing, opted-out]
      remedy: cpu
    - when: avoid
      text: Do not set cpuCFSQuota to false. Pods on shared CPUs would lose their only limit.

- id: near-miss
  cause: runtime/cpu-throttled-limit
  fix:
    - when: now
      tag: fraction
      text: If container <container> should have CPUs of its own, round its CPU request and limit to a whole number.
    - when: now
      unless: fraction
      text: If container <container> should have CPUs of its own, give every container, init containers too, a CPU and a memory limit equal to its request. A sidecar's may be a fraction.
