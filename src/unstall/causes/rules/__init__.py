"""Holds the rules that find the cause of a stall, by start-up stage.

A `diagnose` function returns a diagnosis, or None if it does not apply. A `refine` function takes
a diagnosis and returns a more precise one, or the same. A rule in the table of `objects` yields
any number.

- Before a pod exists: `rollout` and `admission`.
- Without a node: `scheduling` asks `binding`, `autoscaling` and `failed_scheduling`. The last reads
  the scheduler's message, with `eligibility`, `devices` and `pinning`. The package `fit` then says
  how the pod would fit. `queues` quotes Kueue. `volumes` refines an error about a claim, with
  `claims` and `exclusive_volumes`.
- On the node: `node` for its faults, and `remedy_taints` and `gate` for what our remedies report.
- Without a sandbox: `sandbox` asks `volumes`, `dra`, `network` and `ip_exhaustion`.
- After that: `image` with `image_size`, `container` with `container_exit`, `readiness` with
  `probes`, and `runtime` for throttling. `logs` adds what the container wrote, and `log_settings`
  the part of its spec behind that.
- At any of those: `needed_drivers` and `needed_nodes` name what a pod waits for, and `quotas` the
  quota that refuses a claim or a Service.
- Between pods: `service_faults` for a Service's own faults, and `variables` for those that pods
  name. `target_ports` judges its ports. `connections` finds what a failing container calls,
  `network_policies` what denies that, and `wrong_addresses` what is wrong with the call itself.
- From outside: `ingresses`, `gateways` and `webhooks`, which share `backends`, `traffic_classes`
  and `tls_secrets`. `load_balancers` says why there is no address.
- At the end: `deletion` for a pod that does not go, `finalizers` for any other object, with
  `namespaces` and `api_services`. `drains` for a blocked drain, `completion` for a run that does
  not end, and `hpa` for an autoscaler that has stopped.
"""
