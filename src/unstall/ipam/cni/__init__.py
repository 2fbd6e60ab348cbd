"""The agent's side of the CNI plugin. `cni/unstall-ipam.c` is the side that a runtime executes."""
