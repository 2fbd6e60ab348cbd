"""What every remedy runs in, after controller-runtime's manager.

- `reconcile`: a `ReconcileLoop` acts on present state when a `kube.informer.Informer` wakes it.
  Both are `Worker`s, with a thread each.
- `runnable`: a remedy is a `Runnable` made of workers, which the `RunnableManager` keeps running.
  Logs and metrics call a runnable a "part".
- `service`: the process. It builds the remedies that --enable names and runs them, with `healthz`,
  `logs` and, in the controller, `leader_election`.
- `nodes` and `event_recorder` write the remedies' taints, conditions, annotations and Events.
"""
