"""Counts the extended resources that DRA drivers serve in place of a device plugin."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.node_state import UNLIMITED
from unstall.checks.capacity.nodes import SimulatedNode
from unstall.model.dra import DeviceClass, ResourceClaim, ResourceSlice, ResourceSliceSpec

_BY_CLASS_NAME = "deviceclass.resource.kubernetes.io/"
# The two tests that drivers' own classes make, in CEL without white space.
_DRIVER = r"""device\.driver==['"]([^'"]+)['"]"""
_TYPE = r"""device\.attributes\[['"][^'"]+['"]\]\.type==['"]([^'"]+)['"]"""


class _DeviceFilter(NamedTuple):
    """What a DeviceClass's CEL selectors ask of a device."""

    driver: str = ""  # empty for any
    type: str = ""
    exact: bool = True  # the class makes no other test


def add_offers(
    cluster: ClusterView, hosts: Mapping[str, SimulatedNode], wanted: Collection[str]
) -> None:
    """Give each node the devices that its ResourceSlices hold for the `wanted` resources.

    Devices that cannot be counted are unlimited, and the node's `uncounted` says why.
    """
    classes = cluster.every(DeviceClass)
    by_name = {_BY_CLASS_NAME + each.name: each for each in classes}
    by_name |= {each.spec.extended_resource_name: each for each in classes}
    devices = _DeviceInventory(cluster)
    for name in wanted:
        # A node that offers it through a device plugin is not served by DRA.
        lacking = [host for host in hosts.values() if not host.offers.get(name)]
        counts: Sequence[int | str] = ()
        if device_class := by_name.get(name):
            selection = _parse_filter(device_class)
            doubt = devices.doubt(device_class, selection)
            counts = [doubt or devices.count(host, name, selection) for host in lacking]
        elif len(lacking) == len(hosts) and devices.classes_unseen:
            counts = ["no DeviceClass is in the evidence; add them"] * len(lacking)
        for host, count in zip(lacking, counts, strict=False):
            host.offers = {**host.offers, name: count if isinstance(count, int) else UNLIMITED}
            if isinstance(count, str):
                host.uncounted[name] = f"DRA may serve {name}, but {count}"


def _parse_filter(device_class: DeviceClass) -> _DeviceFilter:
    expression = "&&".join(each.cel.expression for each in device_class.spec.selectors)
    if "||" in expression or "?" in expression or "!(" in expression.replace(" ", ""):
        return _DeviceFilter(exact=False)
    found = _DeviceFilter()
    for test in filter(None, "".join(expression.split()).split("&&")):
        if driver := re.fullmatch(_DRIVER, test):
            found = found._replace(driver=driver[1])
        elif type_ := re.fullmatch(_TYPE, test):
            found = found._replace(type=type_[1])
        else:
            found = found._replace(exact=False)
    return found


class _DeviceInventory:
    """The published devices, and which of them claims have taken."""

    def __init__(self, cluster: ClusterView) -> None:
        self._cluster = cluster

    @property
    def classes_unseen(self) -> bool:
        """Whether DRA may be in use although no class is in the evidence."""
        cluster = self._cluster
        in_use = cluster.snapshot.live or bool(self._slices)
        return in_use and not (cluster.lists("DeviceClass") or cluster.every(DeviceClass))

    def doubt(self, device_class: DeviceClass, selection: _DeviceFilter) -> str:
        """Return why the class's devices cannot be counted on any node, or ""."""
        homes = [node for node in self._slices if self._slices_on(node, selection)]
        if "" in homes:
            return "its devices belong to no single node"
        if not homes and device_class.ref not in self._cluster.snapshot.objects:
            return "its driver has published no ResourceSlice yet"
        if not (homes or self._cluster.lists("ResourceSlice")):
            return "its ResourceSlices are not in the evidence; add them"
        return ""

    def count(self, host: SimulatedNode, name: str, selection: _DeviceFilter) -> int | str:
        """Return how many the node has for pods that request `name`, or why that is unknown."""
        devices = [(s, d) for s in self._slices_on(host.node.name, selection) for d in s.devices]
        if not devices:
            return 0
        if not selection.exact or not all(device.is_plain for _, device in devices):
            return "its devices are selected, shared or tainted in a way that is not evaluated"
        if selection.type:
            if not all(device.attributes.type.string for _, device in devices):
                return "its devices do not show their type"
            devices = [(s, d) for s, d in devices if d.attributes.type.string == selection.type]
        pods = self._cluster.snapshot.pods_on(host.node.name)
        if not self._shows_claims and any(p.spec.resource_claims and not p.has_ended for p in pods):
            return "pods hold devices through ResourceClaims that are not in the evidence; add them"
        free = sum((s.driver, s.pool.name, d.name) not in self._allocated for s, d in devices)
        # The node's load counts the pods that request it, whose claims are among those allocated.
        return min(free + host.load.taken.get(name, 0), len(devices))

    def _slices_on(self, node: str, selection: _DeviceFilter) -> list[ResourceSliceSpec]:
        return [s for s in self._slices.get(node, ()) if selection.driver in ("", s.driver)]

    @cached_property
    def _slices(self) -> Mapping[str, Sequence[ResourceSliceSpec]]:
        """By node, those of each pool's newest generation."""
        specs = [each.spec for each in self._cluster.every(ResourceSlice)]
        specs.sort(key=lambda spec: spec.pool.generation)
        newest = {(spec.driver, spec.pool.name): spec.pool.generation for spec in specs}
        by_node = defaultdict(list)
        for spec in specs:
            if spec.pool.generation == newest[spec.driver, spec.pool.name]:
                by_node[spec.node_name].append(spec)
        return by_node

    @cached_property
    def _shows_claims(self) -> bool:
        return self._cluster.lists("ResourceClaim") or bool(self._allocated)

    @cached_property
    def _allocated(self) -> set[tuple[str, str, str]]:
        allocations = (each.status.allocation for each in self._cluster.every(ResourceClaim))
        results = (result for each in allocations if each for result in each.devices.results)
        return {(r.driver, r.pool, r.device) for r in results if not r.admin_access}
