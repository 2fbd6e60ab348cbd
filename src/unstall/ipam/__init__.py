"""`unstall-ipam`: a CNI IPAM plugin that needs no cluster-wide lock. See docs/ipam.md#design.

An address is first *granted* to a node, in an AddressBlock in the API server, and then *attached*
to a pod, in that node's journal. An agent gives a pod an address only if its journal lists the
address, and the API server has lately confirmed the grant. An address enters the journal after its
grant is written, and leaves it before the grant is given up.

An ADD passes through these, in order:

- The runtime executes the *shim*, cni/unstall-ipam.c, which forwards the call to a Unix socket.
- `cni` serves that socket in the agent, parses the call and formats the result.
- `agent` attaches an idle address from the journal. Only if there is none does the ADD wait for a
  claim.
- `store` writes the grant to the API server, by compare-and-swap. The objects are in `model.ipam`.

Beside that path, `controller` recalls idle addresses and frees those of lost nodes. `inspect` and
`migration` implement the `unstall ipam` commands, whose `results` are rendered by `report`.
`ranges`, `settings`, `errors` and `metrics` are shared. A *space* is a `network_name`: addresses
are unique within it.
"""
