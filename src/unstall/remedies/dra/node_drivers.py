"""The cluster's nodes, and the drivers that offer devices on each."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from unstall.kube.client import Client
from unstall.kube.informer import Informer
from unstall.manager import nodes
from unstall.model.kinds import KINDS
from unstall.model.meta import Record
from unstall.remedies.dra.affected import is_affected


class NodeDriver(NamedTuple):
    """One connection of a kubelet."""

    node: str
    driver: str


class _Attribute(Record):
    string: str = ""


class OfferedDevice(Record):
    name: str = ""
    node_name: str = ""
    attributes: dict[str, _Attribute] = {}
    consumes_counters: tuple[Record, ...] = ()


class _Pool(Record):
    name: str = ""


class _Offer(Record):
    driver: str = ""
    node_name: str = ""
    pool: _Pool = _Pool()
    devices: tuple[OfferedDevice, ...] = ()


class _Slice(Record):
    spec: _Offer = _Offer()


class DriverCache:
    def __init__(self, client: Client, wake: Callable[[], None], node_selector: str) -> None:
        self.nodes = nodes.informer(client, wake, labels=node_selector)
        self._slices = Informer(
            client, KINDS["ResourceSlice"], _Slice, fields=None, on_change=lambda *_: wake()
        )
        self.mirrors = (self.nodes, self._slices)

    def is_current(self) -> bool:
        """Slices are watched once an affected node is seen, as an older cluster serves none."""
        if not self.nodes.is_current:
            return False
        if not any(map(is_affected, self.nodes.items())):
            return True
        self._slices.select("")
        return self._slices.is_current

    def offers(self) -> set[NodeDriver]:
        """The node is empty for a device that is not tied to one."""
        specs = (each.spec for each in self._slices.items())
        return {NodeDriver(s.node_name or d.node_name, s.driver) for s in specs for d in s.devices}

    def devices(self, driver: str) -> Iterator[tuple[str, OfferedDevice]]:
        """Yields each with the name of its pool."""
        specs = (each.spec for each in self._slices.items() if each.spec.driver == driver)
        return ((spec.pool.name, device) for spec in specs for device in spec.devices)
