"""Reads the output of `aws ec2 describe-instance-types` and `describe-subnets`."""

import ipaddress
from collections import Counter
from typing import Annotated, TypeVar

import msgspec

from unstall.model.plan import InstanceType, Subnet
from unstall.systems.aws.instances import DEVICES

T = TypeVar("T")

_Positive = Annotated[int, msgspec.Meta(ge=1, le=10**9)]


class _Ec2Record(msgspec.Struct, rename="pascal", frozen=True):
    pass


class _NetworkCardInfo(_Ec2Record, frozen=True):
    network_card_index: int
    maximum_network_interfaces: _Positive


class _EfaInfo(_Ec2Record, frozen=True):
    maximum_efa_interfaces: int = 0


class _NetworkInfo(_Ec2Record, frozen=True):
    maximum_network_interfaces: _Positive
    ipv4_addresses_per_interface: _Positive
    default_network_card_index: int = 0
    network_cards: tuple[_NetworkCardInfo, ...] = ()
    efa_info: _EfaInfo = _EfaInfo()


class _VCpuInfo(_Ec2Record, frozen=True):
    default_v_cpus: _Positive | None = None


class _MemoryInfo(_Ec2Record, frozen=True):
    size_in_mi_b: _Positive | None = None


class _CoreInfo(_Ec2Record, frozen=True):
    count: int = 0


class _AcceleratorInfo(_Ec2Record, frozen=True):
    manufacturer: str = ""
    count: int = 0
    core_info: _CoreInfo = _CoreInfo()


class _Accelerators(_Ec2Record, frozen=True):
    gpus: tuple[_AcceleratorInfo, ...] = ()
    neuron_devices: tuple[_AcceleratorInfo, ...] = ()


class _InstanceTypeInfo(_Ec2Record, frozen=True):
    instance_type: str
    network_info: _NetworkInfo
    v_cpu_info: _VCpuInfo = _VCpuInfo()
    memory_info: _MemoryInfo = _MemoryInfo()
    gpu_info: _Accelerators = _Accelerators()
    neuron_info: _Accelerators = _Accelerators()
    hypervisor: str | None = None  # bare metal has none


class _Ec2Subnet(_Ec2Record, frozen=True):
    subnet_id: str
    available_ip_address_count: Annotated[int, msgspec.Meta(ge=0)]
    cidr_block: str | None = None  # an IPv6-only subnet has none


def read(document: object) -> list[InstanceType | Subnet] | None:
    """Return the types or subnets in a document, or None if it lists neither. Raises ValueError."""
    if not isinstance(document, dict) or "kind" in document:
        return None
    if _lists(document, "InstanceTypes"):
        return [
            _instance_type(each) for each in _entries(document, "InstanceTypes", _InstanceTypeInfo)
        ]
    if _lists(document, "Subnets"):
        return [
            _subnet(each) for each in _entries(document, "Subnets", _Ec2Subnet) if each.cidr_block
        ]
    return None


def _lists(document: dict[object, object], key: str) -> bool:
    """Whether the document is the listing of `key`, and not another that has it among its keys."""
    return key in document and set(document) <= {key, "NextToken", "ResponseMetadata"}


def _entries(document: dict[object, object], key: str, shape: type[T]) -> list[T]:
    entries = document[key]
    if not isinstance(entries, list):
        raise ValueError(f"{key} is not a list")
    converted = []
    for number, entry in enumerate(entries, 1):
        try:
            converted.append(msgspec.convert(entry, shape))
        except msgspec.ValidationError as error:
            raise ValueError(f"entry {number} of {key}: {error}") from None
    return converted


def _instance_type(entry: _InstanceTypeInfo) -> InstanceType:
    network = entry.network_info
    cards = {card.network_card_index: card for card in network.network_cards}
    card = cards.get(network.default_network_card_index, network)
    return InstanceType(
        name=entry.instance_type,
        enis=card.maximum_network_interfaces,
        addresses_per_eni=network.ipv4_addresses_per_interface,
        vcpus=entry.v_cpu_info.default_v_cpus,
        memory_mib=entry.memory_info.size_in_mi_b,
        nitro=entry.hypervisor != "xen",
        devices=_devices(entry),
    )


def _devices(entry: _InstanceTypeInfo) -> tuple[tuple[str, int], ...] | None:
    """Return a type's devices, or None for a listing cut down by a query or a fraction of a GPU."""
    gpus = entry.gpu_info.gpus
    counts = Counter(efa=entry.network_info.efa_info.maximum_efa_interfaces)
    for gpu in gpus:
        counts[gpu.manufacturer.lower()] += gpu.count
    for each in entry.neuron_info.neuron_devices:
        counts.update(neuron=each.count, neuroncore=each.count * each.core_info.count)
    if not (gpus or entry.v_cpu_info.default_v_cpus) or not all(gpu.count for gpu in gpus):
        return None
    return tuple((name, counts[short]) for short, name in DEVICES.items() if counts[short] > 0)


def _subnet(entry: _Ec2Subnet) -> Subnet:
    try:
        cidr = ipaddress.IPv4Network(entry.cidr_block)
    except ValueError:
        raise ValueError(
            f"{entry.subnet_id} has no valid CidrBlock: {entry.cidr_block!r}"
        ) from None
    return Subnet(id=entry.subnet_id, cidr=str(cidr), available=entry.available_ip_address_count)
