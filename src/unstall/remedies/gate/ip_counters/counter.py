"""Counts the free addresses of every network that a new pod would join."""

import logging
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from unstall.kube.typed_client import TypedClient
from unstall.manager.nodes import LiveNode
from unstall.model import ipam
from unstall.model.errors import describe_error
from unstall.remedies.gate.ip_counters import aws, host_local, networks
from unstall.remedies.gate.ip_counters.counts import (
    CountResult,
    FreeIps,
    NoConfigError,
    UnreadableError,
    scarcest,
    uncounted,
)
from unstall.remedies.gate.ip_counters.networks import CniFolder, CniNetwork
from unstall.remedies.gate.settings import GateAgentSettings
from unstall.systems.multus import HOST_LOCAL

if TYPE_CHECKING:
    from unstall.remedies.gate.ip_counters.own_ipam import OwnIpamCounter

_ALLOCATORS = {"host-local": HOST_LOCAL, "unstall": ipam.PLUGIN}
_log = logging.getLogger(__name__)


class FreeIpCounter:
    """Chooses the networks to count, and the way to count each."""

    def __init__(
        self,
        objects: TypedClient,
        settings: GateAgentSettings,
        *,
        node: str,
        socket: Path,
        clock: Callable[[], float],
    ) -> None:
        self._objects, self._settings, self._clock = objects, settings, clock
        self._node, self._socket = node, socket
        self._definitions = networks.DefinitionCache(objects, clock)
        self.folder = CniFolder(settings, clock)
        self._logged = ""

    def count(self, node: LiveNode) -> CountResult:
        """Return the lowest count, or the error. It never raises, so even a bug fails open."""
        try:
            count = scarcest(list(self._counts(node)))
        except (NoConfigError, UnreadableError) as error:
            self._log_once(str(error), is_bug=False)
            return error
        except Exception as error:
            self._log_once(describe_error(error), is_bug=True)
            return UnreadableError(describe_error(error))
        self._logged = ""
        return count

    def _counts(self, node: LiveNode) -> Iterator[FreeIps]:
        settings = self._settings
        configured = self.folder.primary_networks(node)
        if settings.source == "aws":
            yield self._count(CniNetwork("", networks.AWS), node)
        elif configured is not None:
            yield from (self._count(each, node) for each in self._chosen(configured))
        elif settings.source != "none":
            yield FreeIps(omitted=self.folder.error, is_unreadable=True)
        for namespace, name in settings.networks:
            yield self._count(self._definitions.network(namespace, name), node)

    def _chosen(self, configured: list[CniNetwork]) -> list[CniNetwork]:
        source = self._settings.source
        if source not in _ALLOCATORS:
            return configured if source == "auto" else []
        chosen = [each for each in configured if each.allocator == _ALLOCATORS[source]]
        if not (chosen or self._settings.networks):
            raise UnreadableError(f"the CNI configuration does not use {_ALLOCATORS[source]}")
        return chosen

    def _count(self, network: CniNetwork, node: LiveNode) -> FreeIps:
        if network.allocator == networks.AWS:
            return aws.count(self._settings.aws_url, self._settings.aws_cooldown)
        if network.allocator == HOST_LOCAL:
            cidrs = node.spec.pod_cidrs or tuple(filter(None, [node.spec.pod_cidr]))
            return host_local.count(network, cidrs, self._settings)
        if network.allocator == ipam.PLUGIN:
            return self._own_ipam.count(network)
        if not network.allocator:
            return uncounted(network.name, "is configured where only Multus looks")
        return uncounted(network.name, f"is served by {network.allocator}")

    @cached_property
    def _own_ipam(self) -> "OwnIpamCounter":
        from unstall.remedies.gate.ip_counters.own_ipam import OwnIpamCounter

        wanted = self._settings.min_free
        return OwnIpamCounter(self._objects, self._node, self._socket, wanted, self._clock)

    def _log_once(self, why: str, *, is_bug: bool) -> None:
        if why != self._logged:
            _log.warning("cannot count addresses", extra={"error": why}, exc_info=is_bug)
        self._logged = why
