"""Real clusters for tests and benchmarks.

`ControlPlane` is etcd and an API server: pods never run, so a test writes their status itself.
`NodeLab` adds kubelets and containerd, and on request kube-proxy and CoreDNS. Both are a `Cluster`,
and both are context managers. Tests get them from `fixtures`.

    The clusters      cluster, control_plane, node (with lab-node, services.yaml and relay), binaries
    What goes in      objects, roles
    Unstall's parts   agents, chart, image, cni, ipam, accounts
    Other projects    whereabouts, fleet, fleet_agent
    Their stand-ins   argo, dra_driver, ipamd
    Faults            link (a connection to break), stand_in (a scripted HTTP server)
"""

from tests.lab.cluster import Cluster, wait_for
from tests.lab.control_plane import ControlPlane
from tests.lab.node import NodeLab

__all__ = ["Cluster", "ControlPlane", "NodeLab", "wait_for"]
