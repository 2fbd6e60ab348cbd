"""Tells the allocator which addresses a pod will ask for, as soon as it is bound to the node.

It is only a hint. Whatever goes wrong here, the ADD claims its address itself.
"""

import logging
from collections.abc import Callable, Sequence

from unstall.ipam.cni.networks import ranges_for
from unstall.ipam.ranges import IPRange
from unstall.ipam.settings import BootClock
from unstall.kube.errors import ApiError
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.model import ipam
from unstall.model.errors import UnstallError
from unstall.model.kinds import KINDS, is_name
from unstall.model.networks import NetworkAttachmentDefinition
from unstall.model.pod import Pod
from unstall.systems import cni, multus

REMEMBERED_FOR = 30  # seconds, of a namespace's networks
_MAX_NETWORKS = 32  # of one pod. Anyone who can make a pod writes its annotation
_KIND = KINDS["NetworkAttachmentDefinition"]
_log = logging.getLogger(__name__)

_RangesByNetwork = dict[str, Sequence[IPRange]]


class Prefetcher:
    """Watches the node's pending pods, and calls `expect` in the thread that runs `pods`."""

    def __init__(
        self,
        objects: TypedClient,
        node: str,
        expect: Callable[[str, str, Sequence[IPRange]], None],
        clock: BootClock,
    ) -> None:
        self._objects, self._expect, self._clock = objects, expect, clock
        self._known: dict[str, tuple[float, _RangesByNetwork]] = {}  # by namespace
        fields = f"spec.nodeName={node},status.phase=Pending"
        self.pods = Informer(
            objects.client, KINDS["Pod"], Pod, fields=fields, stale=True, on_change=self._changed
        )

    def _changed(self, before: Pod | None, after: Pod | None) -> None:
        was, now = (pod if pod and _will_ask(pod) else None for pod in (before, after))
        if now and not (was and was.metadata.uid == now.metadata.uid):
            self._expect(now.namespace, now.name, self._ranges(now))
        elif was and not now:
            self._expect(was.namespace, was.name, ())

    def _ranges(self, pod: Pod) -> list[IPRange]:
        return [
            ip_range
            for network in cni.networks_of(pod)[:_MAX_NETWORKS]
            if is_name(network.namespace) and is_name(network.name)
            for ip_range in self._network(network.namespace, network.name)
        ]

    def _network(self, namespace: str, name: str) -> Sequence[IPRange]:
        """Return a network's ranges. One applied with its pods may be newer than the listing."""
        known = self._networks(namespace)
        if name not in known:
            found = self._definitions(namespace, fields=f"metadata.name={name}")
            known[name] = _ranges_of(found[0]) if found else ()
        return known[name]

    def _networks(self, namespace: str) -> _RangesByNetwork:
        """Return a namespace's networks, from one listing that serves a whole burst of pods."""
        now = self._clock()
        self._known = {name: each for name, each in self._known.items() if each[0] > now}
        if namespace not in self._known:
            found = {each.name: _ranges_of(each) for each in self._definitions(namespace)}
            self._known[namespace] = self._clock() + REMEMBERED_FOR, found
        return self._known[namespace][1]

    def _definitions(self, namespace: str, fields: str = "") -> list[NetworkAttachmentDefinition]:
        try:
            return self._objects.list(
                _KIND,
                NetworkAttachmentDefinition,
                namespace=namespace,
                fields=fields,
                stale=not fields,
            ).items
        except UnstallError as error:
            if not (isinstance(error, ApiError) and error.no_such_kind):
                details = {"namespace": namespace, "error": str(error)}
                _log.warning("cannot read the networks to fetch ahead", extra=details)
            return []


def _will_ask(pod: Pod) -> bool:
    """Whether a pod's ADD is still to come. It stays Pending afterwards, while it pulls images."""
    meta = pod.metadata
    has_them = meta.annotations.network_status or pod.status.pod_ip
    never_will = pod.spec.host_network or meta.deletion_timestamp
    return bool(meta.annotations.networks) and not (has_them or never_will)


def _ranges_of(definition: NetworkAttachmentDefinition) -> Sequence[IPRange]:
    try:
        delegate = multus.delegate_of(definition)
        return ranges_for(delegate.ipam) if delegate.ipam_type == ipam.PLUGIN else ()
    except (ValueError, UnstallError) as error:  # the ADD will tell the pod's owner
        details = {"network": definition.namespaced_name, "error": str(error)}
        _log.debug("cannot fetch ahead for a network", extra=details)
        return ()
