"""How many pods and addresses an EC2 node holds.

`instances` has the instance types. `vpc_cni` computes a node's addresses from its type and the
plugin's settings, and `eks` its allocatable resources. `ipamd` counts what a running node has free.
"""
