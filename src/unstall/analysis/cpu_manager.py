"""Finds a node's kubelet configuration and its CPU manager policy in the evidence."""

from unstall.analysis.cluster import ClusterView
from unstall.model.node import KubeletConfig
from unstall.systems import kubelet, remedies


def kubelet_config(view: ClusterView, node: str) -> KubeletConfig | None:
    """Return the node's kubelet configuration, or the best stand-in for it.

    That is a similar node's, else one that names no node, else the one that all manifests agree on.
    """
    own = view.snapshot.node(node)
    asked = view.memoize("asked kubelets", lambda: _nodes_with_config(view))
    for name in (node, asked.get(kubelet.config_key(own), "") if own else "", ""):
        if (evidence := view.snapshot.kubelets.get(name)) and evidence.config:
            return evidence.config
    planned = list(view.plan.kubelet_configs.values())
    return planned[0] if planned and all(each == planned[0] for each in planned) else None


def is_static(view: ClusterView, node: str) -> bool | None:
    """Return whether the node's CPU manager gives pods CPUs of their own. None if nothing tells."""
    if config := kubelet_config(view, node):
        return config.cpu_manager_policy == "static"
    evidence = view.snapshot.kubelets
    pins = any(evidence[name].exclusive_cpus for name in (node, "") if name in evidence)
    return pins or remedies.shows_static_policy(view.snapshot.node(node)) or None


def _nodes_with_config(view: ClusterView) -> dict[object, str]:
    """Return, for each type of node, the name of one whose kubelet configuration is known."""
    told = (name for name, evidence in view.snapshot.kubelets.items() if evidence.config)
    return {kubelet.config_key(node): node.name for node in map(view.snapshot.node, told) if node}
