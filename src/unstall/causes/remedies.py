"""Chooses the tags that fit a finding's advice to the remedies on its nodes."""

from collections.abc import Sequence

from unstall.analysis.catalog.facts import facts_in
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Diagnosis, Stall
from unstall.model.meta import Ref
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.model.remedies import ADDRESSES, AddressesReason
from unstall.systems import cni, remedies

# The plugins whose addresses `gate` can count: by ipamd, or in host-local's folder.
_GATED = ("aws-cni", "kindnet", "kube-router", "flannel")
# These plugins leave addresses to another, so an error that names one says nothing against it.
_DELEGATING = ("bridge", "ptp", "macvlan", "ipvlan", "multus", "multus-shim")
_COUNTED_ERRORS = {"host-local", "unstall-ipam"}  # the tags of these allocators' own messages
_UNGATED = "ungated"
_OWN_TAINTS = ("node.cilium.io/",)


def tags_for(view: ClusterView, lead: Stall, stalls: Sequence[Stall]) -> tuple[str, ...]:
    """Return tags for the remedies that are enabled, and `ungated` if `gate` cannot help."""
    names = set(map(_node_of, stalls))
    nodes = list(filter(None, map(view.snapshot.node, names)))
    tags = remedies.enabled_on(nodes)
    if view.memoize("has canaries", lambda: any(map(remedies.is_canary, view.snapshot.every(Pod)))):
        tags += (remedies.DRA_ON,)
    foreign = lead.diagnosis.cause.startswith("network/") and _is_beyond_gate(view, lead)
    return (*tags, _UNGATED) if foreign else tags


def _node_of(stall: Stall) -> str:
    own = stall.subject.name if stall.subject.kind == "Node" else ""
    return (stall.timeline and stall.timeline.node) or own or stall.diagnosis.facts.get("node", "")


def _is_beyond_gate(view: ClusterView, stall: Stall) -> bool:
    """Return whether `gate` cannot count the node's addresses, or the CNI has its own taint."""
    name = _node_of(stall)
    node = view.snapshot.node(name) or Node()
    condition = node.condition(ADDRESSES)
    if condition and condition.reason == AddressesReason.NOT_COUNTED:
        return True
    if node.metadata.labels.get("kubernetes.io/os") == "windows":
        return True
    agents = filter(cni.is_agent, view.snapshot.pods_on(name) if name else ())
    plugins = {plugin for agent in agents for plugin in cni.plugins_served(agent)}
    plugins |= _plugins_blamed(view, stall.diagnosis)
    if _COUNTED_ERRORS.intersection(stall.diagnosis.tags):  # as under Canal, or on a second network
        return "antrea" in plugins  # its host-local runs in its agent's container
    own_taint = any(taint.key.startswith(_OWN_TAINTS) for taint in node.spec.taints)
    return own_taint or not plugins.issubset(_GATED)


def _plugins_blamed(view: ClusterView, diagnosis: Diagnosis) -> set[str]:
    ref = Ref("Pod", diagnosis.facts.get("cni_namespace", ""), diagnosis.facts.get("cni_pod", ""))
    agent = view.snapshot.get(Pod, ref)
    named = cni.plugin_in(diagnosis.message) or facts_in(diagnosis.message).get("plugin", "")
    return {named, *(cni.plugins_served(agent) if agent else ())} - {"", *_DELEGATING}
