"""Keeps the kubelet's DRA connections from their idle deadlock, and mends those that have one.

`controller` runs two loops over the nodes and ResourceSlices that `node_drivers` caches.

- Prevention: `canaries` keeps each connection in use with a short Job from `jobs`. `coverage`
  decides which drivers may get one, from `drivers.yaml` and the `configs` that claims pass them.
- `detection`: `goroutine_poller` finds a deadlock, and `node_status` marks the node. Then
  `rolling_restart` grants the `restart_lock` to one node at a time, whose `agent` restarts the
  kubelet.
"""
