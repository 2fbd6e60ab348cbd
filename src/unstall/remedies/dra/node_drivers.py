"""Which nodes' kubelets have the bug, and which drivers offer devices on each."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from unstall.kube.client import Client
from unstall.kube.informer import Informer
from unstall.manager import nodes
from unstall.manager.nodes import LiveNode
from unstall.model.kinds import KINDS
from unstall.model.meta import Record
from unstall.model.remedies import DEADLOCK
from unstall.systems import advisories

_ADVISORY = "kubelet-dra-idle-deadlock"


def is_affected(node: LiveNode) -> bool:
    """Whether the node's kubelet has the bug, by the same advisory that `check` reads."""
    return _has_the_bug(node.status.node_info.kubelet_version)


def is_deadlocked(node: LiveNode) -> bool:
    """Whether its condition says that it is deadlocked."""
    return node.holds(DEADLOCK)


@lru_cache(maxsize=64)
def _has_the_bug(version: str) -> bool:
    return any(each.id == _ADVISORY and each.range_of(version) for each in advisories.load())


class NodeDriver(NamedTuple):
    """One connection of a kubelet."""

    node: str
    driver: str


class _StringAttribute(Record):
    string: str = ""


class OfferedDevice(Record):
    """A device of a ResourceSlice."""

    name: str = ""
    node_name: str = ""
    attributes: dict[str, _StringAttribute] = {}
    consumes_counters: tuple[Record, ...] = ()


class _SlicePoolName(Record):
    name: str = ""


class _DriverSliceSpec(Record):
    driver: str = ""
    node_name: str = ""
    pool: _SlicePoolName = _SlicePoolName()
    devices: tuple[OfferedDevice, ...] = ()


class _DriverSlice(Record):
    spec: _DriverSliceSpec = _DriverSliceSpec()


class DriverCache:
    """Caches the selected Nodes and the ResourceSlices."""

    def __init__(self, client: Client, wake: Callable[[], None], node_selector: str) -> None:
        self.nodes = nodes.informer(client, wake, labels=node_selector)
        self._slices = Informer(
            client, KINDS["ResourceSlice"], _DriverSlice, fields=None, on_change=lambda *_: wake()
        )
        self.informers = (self.nodes, self._slices)

    def is_current(self) -> bool:
        """Whether the caches can be acted on.

        Slices are watched only once an affected node is seen, as an older cluster serves none.
        """
        if not self.nodes.is_current:
            return False
        if not any(map(is_affected, self.nodes.items())):
            return True
        self._slices.select("")
        return self._slices.is_current

    def node_drivers(self) -> set[NodeDriver]:
        """Return each node and driver with a device. The node is "" for one not tied to any."""
        specs = (each.spec for each in self._slices.items())
        return {NodeDriver(s.node_name or d.node_name, s.driver) for s in specs for d in s.devices}

    def devices(self, driver: str) -> Iterator[tuple[str, OfferedDevice]]:
        """Yield each device of a driver, after the name of its pool."""
        specs = (each.spec for each in self._slices.items() if each.spec.driver == driver)
        return ((spec.pool.name, device) for spec in specs for device in spec.devices)
