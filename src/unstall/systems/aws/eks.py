"""What EKS adds to nodes and pods. Estimates use the figures that Karpenter plans with."""

import re

from unstall.model.node import Node
from unstall.model.plan import InstanceType
from unstall.model.pod import PodSpec
from unstall.systems.aws.instances import DEVICES
from unstall.systems.resources import CPU, MEMORY, MIB

# The DaemonSets on every node, all on the host's network, and their requests in millicores.
DAEMONS = {"aws-node": 50, "kube-proxy": 100}
# Windows nodes offer their addresses as this resource, so there the scheduler counts them.
WINDOWS_ADDRESS = "vpc.amazonaws.com/PrivateIPv4Address"

# The share of each band of millicores that is reserved.
_CPU_BANDS = ((0, 1000, 0.06), (1000, 2000, 0.01), (2000, 4000, 0.005), (4000, 10**12, 0.0025))
_ARM_FAMILY = r"a1|[a-z]+[0-9]+g|.*-gb"  # Graviton, and NVIDIA's Grace
_VISIBLE_MEMORY = 0.925  # the hypervisor and the kernel take the rest
_RESERVED_MIB, _RESERVED_MIB_PER_POD, _EVICTION_MIB = 255, 11, 100


def in_auto_mode(node: Node) -> bool:
    """Whether EKS Auto Mode manages the node."""
    return node.metadata.labels.get("eks.amazonaws.com/compute-type") == "auto"


def gets_windows_address(spec: PodSpec) -> bool:
    """Whether EKS's webhook makes the pod request `WINDOWS_ADDRESS`."""
    systems = map(spec.node_selector.get, ("kubernetes.io/os", "beta.kubernetes.io/os"))
    return "windows" in systems and not spec.host_network


def allocatable(type_: InstanceType, max_pods: int) -> dict[str, int]:
    """Estimate a node's allocatable CPU and memory, leaving out what is unknown for the type."""
    offered = {}
    if type_.vcpus:
        cpu = type_.vcpus * 1000
        reserved = (int(max(min(cpu, end) - start, 0) * share) for start, end, share in _CPU_BANDS)
        offered[CPU] = cpu - sum(reserved)
    if type_.memory_mib:
        kept = _RESERVED_MIB + _RESERVED_MIB_PER_POD * max_pods + _EVICTION_MIB
        offered[MEMORY] = max(int(type_.memory_mib * _VISIBLE_MEMORY) - kept, 0) * MIB
    return offered


def allocatable_with_devices(type_: InstanceType, max_pods: int) -> dict[str, int]:
    """Return `allocatable` with the type's devices. One that it is known to lack counts 0."""
    devices = {} if type_.devices is None else dict.fromkeys(DEVICES.values(), 0)
    return allocatable(type_, max_pods) | devices | dict(type_.devices or ())


def labels_of(type_: InstanceType) -> dict[str, str]:
    """Return the labels of a node that follow from its type, as Karpenter sets them."""
    family, _, size = type_.name.partition(".")
    parts = re.match(r"([a-z]*)(?:-[0-9]+tb)?([0-9]*)", family)
    assert parts is not None
    facts = {
        "family": family,
        "size": size,
        "category": parts[1],
        "generation": parts[2],
        "cpu": type_.vcpus,
        "memory": type_.memory_mib,
    }
    labels = {f"karpenter.k8s.aws/instance-{k}": str(value) for k, value in facts.items() if value}
    if parts[1] != "mac":  # their names do not tell
        labels["kubernetes.io/arch"] = "arm64" if re.match(_ARM_FAMILY, family) else "amd64"
    return labels | {"node.kubernetes.io/instance-type": type_.name}
