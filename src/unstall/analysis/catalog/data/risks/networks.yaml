- id: lock
  cause: network/ipam-contention
  fix:
    - when: now
      text: Start at most <wave> pods at a time, and let each wave get its addresses before the next. Lower a Job's parallelism, raise replicas in steps, and in an update keep maxSurge plus maxUnavailable that low.
    - when: lasting
      text: Move each network to unstall-ipam, which has no such lock. That restarts no pod, and can be reversed.
      command: [unstall ipam migrate <definition>, unstall ipam migrate NAMESPACE/NETWORK]
      remedy: ipam
    - when: lasting
      text: Or give each node addresses of its own, with Whereabouts' node_slice_size (0.9 or later, IPv4 only, with its slice controller) or a host-local range per node. Then check again, since the range must hold a slice for every node.
    - when: avoid
      text: Do not enlarge the ranges or add networks to spread the load. Every network takes the same lock.

- id: range-full
  cause: network/ip-exhausted
  fix:
    - when: now
      text: Run fewer pods on this network, or widen its bounds or range to at least <needed> addresses, with some more for rolling updates.
    - when: avoid
      text: Do not change the CIDR while pods hold addresses. A new CIDR is a new, empty pool that overlaps the old one. Nor add an entry to ipRanges, since each pod takes an address from every entry.

- id: surge
  cause: network/ip-exhausted
  fix:
    - when: now
      text: Set maxSurge to <room> and maxUnavailable to 1 or more, so that old pods give their addresses back first.
    - when: lasting
      text: Size the range for the replicas plus the surge.

- id: range-leaked
  cause: network/ip-leaked
  fix:
    - when: now
      text: Check again, since a pod that is just starting or ending looks the same. Then let Whereabouts' reconciler free the stale entries; as installed, it runs once a day.
      command: kubectl get ippools.whereabouts.cni.cncf.io,overlappingrangeipreservations.whereabouts.cni.cncf.io -A -o yaml
    - when: lasting
      text: Run the reconciler more often, and use Whereabouts 0.8 or later, which reuses a pod's address when its sandbox is made again.
    - when: lasting
      text: Or move the network to unstall-ipam, whose agents free leaked addresses within minutes. No pod restarts.
      command: [unstall ipam migrate <definition>, unstall ipam migrate NAMESPACE/NETWORK]
      remedy: ipam
    - when: avoid
      text: Do not delete the pool while pods run. Their addresses would be given out again.

- id: slices-few
  cause: network/ip-exhausted
  fix:
    - when: now
      text: Use a range of <prefix> or larger, or smaller slices if a node's pods still fit in one. Every node takes a slice, even one that runs no such pod.
    - when: avoid
      text: Do not change the range or the slice size while pods hold addresses. That deals all slices anew.

- id: node-range-full
  cause: network/ip-exhausted
  fix:
    - when: now
      text: Give each node more addresses on <network>, or spread the pods over more nodes with topologySpreadConstraints. The scheduler does not count addresses.

- id: gateway
  cause: network/address-conflict
  fix:
    - when: now
      text: Add <gateway> to the range's exclude list, and replace any pod that holds it.
      unless: slices
    - when: now
      text: Node slices ignore exclude and the bounds. Choose a range that leaves the gateway out, or put the gateway on the first or last address of a slice.
      tag: slices

- id: overlap
  cause: network/address-conflict
  fix:
    - when: now
      text: On one segment, give both networks the same range and network_name, so that they share a pool, or part them with range_start and range_end. On separate segments, give each a network_name of its own.

- id: unmarked
  cause: network/address-conflict
  fix:
    - when: now
      text: 'Set "type": "unstall-ipam" in the manifest of <definition>, or in the chart that renders it.'
      tag: manifest
    - when: now
      text: 'Move the network to unstall-ipam too, and set "type": "unstall-ipam" in its manifest.'
      command: unstall ipam migrate <definition>
      unless: manifest
    - when: now
      text: Or, to use Whereabouts, have the addresses that are in use marked in its pools. The network must exist for that, with either type.
      command: unstall ipam migrate <definition> --reverse
    - when: lasting
      text: Give each separate segment a network_name of its own, before it has pods. Its addresses are then its own.
    - when: avoid
      text: Do not delete the pool, or edit its label or range. Whereabouts would take every address for free.

- id: host-local-repeated
  cause: network/address-conflict
  fix:
    - when: now
      text: Give each node a different range. Leave spec.config of <network> empty and put the configuration in a file on each node, or use Whereabouts' node_slice_size.

- id: duplicate
  cause: network/address-conflict
  fix:
    - when: now
      text: Delete one pod of each pair. With Whereabouts, keep the one that the pool names.
    - when: lasting
      text: Find what gave the address out twice. A pool that was deleted, a reconciler that freed a starting pod's address, and one host-local range on several nodes all do.

- id: books-differ
  cause: network/address-conflict
  fix:
    - when: now
      text: Check again, since the objects are read moments apart. If it stays, replace the pods named, so that they are recorded afresh.

- id: definition-missing
  cause: network/attachment-missing
  fix:
    - when: now
      text: Create <network> in <network_namespace>, or write NAMESPACE/NAME in the networks annotation. An operator that makes the definition must have done so first.
      command: kubectl get network-attachment-definitions -A

- id: definition-broken
  cause: network/attachment-misconfigured
  fix:
    - when: now
      text: Mend spec.config of <network>. The API server stores it as text, and does not check it.

- id: annotation-broken
  cause: network/attachment-misconfigured
  fix:
    - when: now
      text: 'Write k8s.v1.cni.cncf.io/networks as "a, other/b@net2", or as [{"name": "a"}].'
