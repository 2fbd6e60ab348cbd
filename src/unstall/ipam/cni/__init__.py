"""The agent's side of the CNI plugin. The *shim*, cni/unstall-ipam.c, is what a runtime executes.

`server` accepts each `connection` and reads a request in the `wire` format. `calls` validates its
variables, and `networks` parses its `ipam` block. `commands` carries it out, with `attachments` to
keep overlapping calls in order, and `results` formats the plugin's output. `status_client` is the
socket's other client: the gate asks through it how many addresses are idle.
"""
