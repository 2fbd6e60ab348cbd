"""How many addresses the AWS VPC CNI can give a node, and how many it takes from the subnet."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from unstall.model.plan import InstanceType
from unstall.model.workload import Workload

AGENT = "aws-node"
BRANCH_ENI = "vpc.amazonaws.com/pod-eni"  # a pod that requests one brings its own address
HOST_PODS = 2  # AWS's formula allows for aws-node and kube-proxy
PREFIX = 16

_TRUE = ("1", "t", "true")
_SWITCHES = {
    "ENABLE_PREFIX_DELEGATION": "prefixes",
    "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG": "custom_networking",
    "ENABLE_POD_ENI": "pod_enis",
    "ENABLE_IPv6": "ipv6",
}
_COUNTS = {
    "MAX_ENI": "max_enis",
    "WARM_ENI_TARGET": "warm_enis",
    "WARM_PREFIX_TARGET": "warm_prefixes",
    "WARM_IP_TARGET": "warm_addresses",
    "MINIMUM_IP_TARGET": "minimum_addresses",
}


@dataclass(frozen=True, kw_only=True)
class CniSettings:
    """The environment variables of aws-node that affect capacity, with their defaults."""

    prefixes: bool = False
    custom_networking: bool = False
    pod_enis: bool = False  # security groups for pods
    ipv6: bool = False
    max_enis: int = 0
    warm_enis: int = 1
    warm_prefixes: int = 1
    warm_addresses: int = 0
    minimum_addresses: int = 0


def settings_of(agent: Workload) -> CniSettings | None:
    """Return the settings of the aws-node DaemonSet, or None if one that matters cannot be seen."""
    containers = agent.template.spec.containers if agent.template else ()
    main = next((each for each in containers if each.name == AGENT), None)
    main = main or next(iter(containers), None)
    return parse_settings(main.settings) if main else None


def parse_settings(settings: Mapping[str, str | None]) -> CniSettings | None:
    """Parse aws-node's environment. None if the value of a setting that matters is unknown."""
    if any(settings.get(name, "") is None for name in (*_SWITCHES, *_COUNTS)):
        return None
    values = {name: (value or "").lower() for name, value in settings.items()}
    switches = {field: values.get(name) in _TRUE for name, field in _SWITCHES.items()}
    # The plugin, too, falls back on its default for what is no count.
    counts = {
        field: int(values[name])
        for name, field in _COUNTS.items()
        if re.fullmatch("[0-9]{1,9}", values.get(name, ""))
    }
    return CniSettings(**switches, **counts)  # type: ignore[arg-type]


@dataclass(frozen=True)
class EniCapacity:
    """The IPv4 addresses that the VPC CNI can give one node."""

    type: InstanceType
    mode: CniSettings

    @property
    def slot_size(self) -> int:
        """The addresses in one slot of an ENI: 16 with prefix delegation, else 1."""
        return PREFIX if self.mode.prefixes and self.type.nitro else 1

    @property
    def per_eni(self) -> int:
        """The pod addresses on one ENI."""
        return (self.type.addresses_per_eni - 1) * self.slot_size  # the first is the ENI's own

    @property
    def max_addresses(self) -> int:
        """The most pod addresses that the node can get."""
        attachable = self._enis * self.per_eni
        return min(attachable, self._frozen_at or attachable)

    @property
    def max_pods(self) -> int:
        """The max-pods that AWS advises. With prefixes, other limits than addresses come first."""
        pods = self.max_addresses + HOST_PODS
        return pods if self.slot_size == 1 else min(pods, self.advised_cap)

    @property
    def advised_cap(self) -> int:
        """The max-pods that AWS advises against exceeding, by the number of vCPUs."""
        return 250 if (self.type.vcpus or 0) > 30 else 110

    @property
    def arithmetic(self) -> str:
        """How `max_addresses` is computed, in words."""
        enis = f"{self._all_enis}" + "".join(f" - 1 {use}" for use in self._set_aside)
        enis = f"({enis}) ENIs" if self._set_aside else f"{enis} ENIs"
        prefixes = f" × {PREFIX} a prefix" if self.slot_size > 1 else ""
        capped = " (by MAX_ENI)" if self._all_enis < self.type.enis else ""
        text = (
            f"{self.type.name}: {enis}{capped} × ({self.type.addresses_per_eni} - 1){prefixes} = "
            f"{self._enis * self.per_eni:,} pod addresses."
        )
        if self.max_addresses < self._enis * self.per_eni:
            text += " MINIMUM_IP_TARGET without WARM_IP_TARGET stops the pool at "
            text += f"{self.max_addresses:,}."
        if self.mode.prefixes and not self.type.nitro:
            text += " It is no Nitro type, so it takes no prefixes."
        return text

    def addresses_held(self, pods: int, max_pods: int) -> int:
        """Return the addresses that the node keeps for so many pods, warm ones included."""
        mode, batch = self.mode, self.slot_size
        if mode.warm_addresses or mode.minimum_addresses:
            wanted = max(pods + mode.warm_addresses, mode.minimum_addresses)
        elif self.slot_size > 1:
            wanted = pods + (mode.warm_prefixes * PREFIX or 1)
        else:
            batch = max(self.per_eni, 1)
            wanted = pods + (mode.warm_enis * batch or 1)
        return min(_round_up(min(wanted, max_pods), batch), self.max_addresses)

    def subnet_usage(self, addresses: int) -> int:
        """Return what holding so many takes from the subnet, with each ENI's own address."""
        addresses = _round_up(addresses, self.slot_size)
        enis = math.ceil(addresses / max(self.per_eni, 1))
        return addresses + max(enis, int(not self.mode.custom_networking)) + len(self._set_aside)

    @property
    def _all_enis(self) -> int:
        return min(self.type.enis, self.mode.max_enis or self.type.enis)

    @property
    def _set_aside(self) -> list[str]:
        # Burstable types take no trunk.
        trunk = self.mode.pod_enis and self.type.nitro and not re.match(r"t\d", self.type.name)
        return ["for custom networking"] * self.mode.custom_networking + ["trunk"] * trunk

    @property
    def _enis(self) -> int:
        return max(self._all_enis - len(self._set_aside), 0)

    @property
    def _frozen_at(self) -> int:
        return (
            0
            if self.mode.warm_addresses
            else _round_up(self.mode.minimum_addresses, self.slot_size)
        )


def default_max_pods(type_: InstanceType) -> int:
    """Return the max-pods that EKS's images and Karpenter default to, in any CNI mode."""
    return EniCapacity(type_, CniSettings()).max_pods


def _round_up(count: int, batch: int) -> int:
    return -(-count // batch) * batch
