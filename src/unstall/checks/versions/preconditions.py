"""Tests whether an advisory's precondition holds on a node, or anywhere for the node ""."""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import NamedTuple

from unstall.analysis.cluster import ClusterView
from unstall.analysis.cpu_manager import kubelet_config
from unstall.checks.demands import demands_of
from unstall.model.dra import DeviceClass, ResourceClaim, ResourceSlice
from unstall.model.meta import Ref
from unstall.model.networks import NetworkAttachmentDefinition, NodeSlicePool
from unstall.model.workload import Workload
from unstall.systems import versions
from unstall.systems.advisories import PreconditionTest, components

_HEALTH_GATE = "ResourceHealthStatus"
_EBS_TAINT = "ebs.csi.aws.com/agent-not-ready"
_BOTH_MODES = ("AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "ENABLE_POD_ENI")


class PreconditionState(Enum):
    """Whether the evidence shows a precondition, cannot tell, or rules it out."""

    SEEN = 0
    UNSEEN = 1
    ABSENT = 2


class PreconditionResult(NamedTuple):
    """A precondition's state, and the evidence for it as a clause."""

    state: PreconditionState
    evidence: str = ""


Tester = Callable[[str], PreconditionResult]
UNSEEN = PreconditionResult(PreconditionState.UNSEEN)


def tester(cluster: ClusterView, test: PreconditionTest) -> Tester:
    """Return the function that tests this precondition on a node, given its name."""
    return _TESTS[test](cluster)


def _seen(evidence: str) -> PreconditionResult:
    return PreconditionResult(PreconditionState.SEEN, evidence)


def _absent(evidence: str) -> PreconditionResult:
    return PreconditionResult(PreconditionState.ABSENT, evidence)


def _named(ref: Ref) -> str:
    return f"{ref.kind} {ref.name}"


def _dra_driver(cluster: ClusterView) -> Tester:
    drivers = {each.spec.node_name: each.spec.driver for each in cluster.every(ResourceSlice)}
    claimants = [demand for demand in demands_of(cluster) if demand.pod.spec.resource_claims]
    claiming = {pod.spec.node_name: each.owner for each in claimants for pod in each.existing}
    classes = [each.ref for each in cluster.every(DeviceClass)]
    coming = [ref for ref in classes if ref not in cluster.snapshot.objects]
    # A restart wipes a driver's slices, and a driver that is only planned has none yet.
    hints = coming or [
        *classes,
        *(each.ref for each in cluster.every(ResourceClaim)),
        *(each.owner for each in claimants),
    ]

    def on(node: str) -> PreconditionResult:
        config = kubelet_config(cluster, node)
        if config and config.feature_gates.get(_HEALTH_GATE):
            return _absent(f"the kubelet has {_HEALTH_GATE} on, so the connection never idles")
        for name in (node, "") if node else drivers:
            if name in drivers:
                return _seen(f"{drivers[name] or 'a driver'} publishes a ResourceSlice")
        if node in claiming:
            return _seen(f"{_named(claiming[node])} has a claim")
        if drivers and not coming:
            return _absent("only other nodes have a ResourceSlice")
        if hints:
            return _seen(f"{_named(hints[0])} calls for one")
        listed = cluster.lists("ResourceSlice")
        return _absent("there is no ResourceSlice, DeviceClass or claim") if listed else UNSEEN

    return on


def _images(cluster: ClusterView) -> Iterator[tuple[Ref, str, str]]:
    for demand in demands_of(cluster):
        for image in components.images_of(demand.pod.spec):
            yield demand.owner, *components.split_image(image)


def _everywhere(cluster: ClusterView, found: Iterator[str], kind: str, lack: str) -> Tester:
    """Answer for all nodes: seen if `found` yields a sign, else absent if `kind` is listed."""
    sign = next(found, "")
    answer = _seen(sign) if sign else _absent(lack) if cluster.lists(kind) else UNSEEN
    return lambda _: answer


def _multus(cluster: ClusterView) -> Tester:
    refs = [owner for owner, name, _ in _images(cluster) if "multus" in name.rpartition("/")[2]]
    refs += (each.ref for each in cluster.every(NetworkAttachmentDefinition))
    signs = (f"there is {_named(ref)}" for ref in refs)
    return _everywhere(cluster, signs, "DaemonSet", "no workload runs Multus")


def _static_cpu_policy(cluster: ClusterView) -> Tester:
    def on(node: str) -> PreconditionResult:
        config = kubelet_config(cluster, node)
        if config is None:
            return UNSEEN
        static = config.cpu_manager_policy == "static"
        return _seen("the policy is static") if static else _absent("the policy is not static")

    return on


def _probed_sidecar(cluster: ClusterView) -> Tester:
    signs = (
        f"{_named(demand.owner)} has the sidecar {container.name}"
        for demand in demands_of(cluster)
        if demand.pod.spec.restart_policy == "Never"
        for container in demand.pod.spec.init_containers
        if container.restart_policy == "Always" and container.startup_probe
    )
    return _everywhere(cluster, signs, "Pod", "there is no such pod")


def _both_aws_modes(cluster: ClusterView) -> Tester:
    signs = (
        f"{_named(workload.ref)} turns both on"
        for workload in cluster.every(Workload)
        if workload.kind == "DaemonSet" and workload.template
        for container in workload.template.spec.containers
        if all((container.settings.get(name) or "").lower() == "true" for name in _BOTH_MODES)
    )
    return _everywhere(cluster, signs, "DaemonSet", "no DaemonSet turns both on")


def _old_policy_agent(cluster: ClusterView) -> Tester:
    tags = [tag for _, name, tag in _images(cluster) if name.endswith("network-policy-agent")]
    releases = [version for tag in tags if (version := versions.parse(tag))]
    if len(releases) < len(tags):
        return lambda _: UNSEEN
    if releases:
        oldest = f"the agent is at {versions.to_text(min(releases))}"
        return lambda _: _seen(oldest) if min(releases) < (1, 4, 1) else _absent(oldest)
    return _everywhere(cluster, iter(()), "DaemonSet", "no such agent runs")


def _slices_and_hostname(cluster: ClusterView) -> Tester:
    signs = (
        f"node {node.name} has the hostname {each.address}"
        for node in (cluster.nodes if cluster.every(NodeSlicePool) else ())
        for each in node.status.addresses
        if each.type == "Hostname" and each.address != node.name
    )
    return _everywhere(cluster, signs, "NodeSlicePool", "there is no such node")


def _ebs_taint(cluster: ClusterView) -> Tester:
    signs = (
        f"node {node.name} has it"
        for node in cluster.nodes
        if any(taint.key == _EBS_TAINT for taint in node.spec.taints)
    )
    return _everywhere(cluster, signs, "Node", "no node has it")


_TESTS: Mapping[PreconditionTest, Callable[[ClusterView], Tester]] = {
    "dra-driver": _dra_driver,
    "multus": _multus,
    "static-cpu-policy": _static_cpu_policy,
    "probed-sidecar-never-restarted": _probed_sidecar,
    "custom-networking-and-pod-eni": _both_aws_modes,
    "old-network-policy-agent": _old_policy_agent,
    "node-slices-and-other-hostname": _slices_and_hostname,
    "ebs-start-up-taint": _ebs_taint,
}
