"""What a node's labels say of its group, its cloud and its autoscaler."""

from unstall.model.node import Node

_KARPENTER = ("karpenter.sh/nodepool", "karpenter.sh/provisioner-name")
_GKE = ("cloud.google.com/gke-nodepool",)
_AKS = ("kubernetes.azure.com/agentpool", "kubernetes.azure.com/cluster")
_GROUPS = (
    *_KARPENTER,
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    *_GKE,
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
)
_TYPES = ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type")


def group_of(node: Node) -> str:
    """Return the node's group or pool in any provider's label, or ""."""
    return _label(node, _GROUPS)


def instance_type(node: Node) -> str:
    """Return the node's instance type, or ""."""
    return _label(node, _TYPES)


def karpenter_pool(node: Node) -> str:
    """Return the Karpenter NodePool or Provisioner that launched the node, or ""."""
    return _label(node, _KARPENTER)


def on_gke(node: Node) -> bool:
    """Whether the node belongs to a GKE node pool."""
    return bool(_label(node, _GKE))


def on_aks(node: Node) -> bool:
    """Whether the node belongs to an AKS cluster."""
    return bool(_label(node, _AKS))


def has_azure_overlay(node: Node) -> bool:
    """Whether the node's pods use Azure CNI Overlay."""
    return node.metadata.labels.get("kubernetes.azure.com/podnetwork-type") == "overlay"


def has_azure_pod_subnet(node: Node) -> bool:
    """Whether the node's pods take their addresses from an Azure pod subnet."""
    return "kubernetes.azure.com/podnetwork-subnet" in node.metadata.labels


def is_serverless(node: Node) -> bool:
    """Whether this is a Fargate or virtual-kubelet node, and so no machine that can fill up."""
    labels = node.metadata.labels
    fargate = labels.get("eks.amazonaws.com/compute-type") == "fargate"
    return fargate or labels.get("type") == "virtual-kubelet"


def _label(node: Node, keys: tuple[str, ...]) -> str:
    labels = node.metadata.labels
    return next((labels[key] for key in keys if labels.get(key)), "")
