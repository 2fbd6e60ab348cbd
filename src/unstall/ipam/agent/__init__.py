"""The node's agent: it holds a few granted addresses, and attaches them to pods.

An ADD runs in a thread of `ipam.cni`, and never calls the API server:

- `Allocator.add` takes one idle address of each range from the `NodeAddressPool`, which writes the
  attachment to the `Journal`. That is the whole of a warm ADD.
- If an address is lacking, or the grants are unconfirmed, the `AddRequest` waits in a queue.

One thread runs `AddressReconciler.reconcile`, which makes all API requests about addresses:

- `GrantSync` confirms the journal against the API server, and gives addresses back. `GrantAdopter`
  takes over those of a lost journal or a migration.
- `WarmPool` works out what each range lacks, for the queue and for later ADDs.
- `AddressClaimer` finds free addresses, and writes their grants through `store.blocks`.
- `EpochRecovery` admits the claim only if no grants were lost meanwhile. The addresses then enter
  the pool, and `Allocator.serve_waiting` lets the queued ADDs finish.
- `LeakCollector` detaches the addresses of sandboxes that went without a DEL.

The pool's lock guards all that these threads share. `prefetch` announces pods before their ADD,
`node_context` holds the Node, and `runnable` starts it all.
"""
