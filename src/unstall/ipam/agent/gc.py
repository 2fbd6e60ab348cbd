"""Frees the addresses of sandboxes that went without a DEL. One sign of life keeps an address."""

import logging
import os
from collections.abc import Sequence

from unstall.ipam.agent.journal import Attachment, JournalEntry
from unstall.ipam.agent.node_context import NodeContext
from unstall.ipam.agent.node_pool import NodeAddressPool
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.settings import BootClock
from unstall.model.pod import Pod

_log = logging.getLogger(__name__)


def netns_inode(path: str) -> int:
    """Return the inode of a network namespace other than ours, or 0 for any other path."""
    try:
        found, own = os.stat(path), os.stat("/proc/self/ns/net")  # noqa: PTH116
    except (OSError, ValueError):
        return 0
    return found.st_ino if found.st_dev == own.st_dev and found.st_ino != own.st_ino else 0


def has_live_netns(attachment: Attachment) -> bool:
    """Whether the network namespace that the ADD saw is still at its path."""
    return 0 != attachment.netns_inode == netns_inode(attachment.netns)


def is_pod_of(attachment: Attachment, pod: Pod) -> bool:
    """Whether the attachment is this pod's. A static pod's UID is not its mirror pod's."""
    owner = pod.metadata.controller
    is_mirror = owner is not None and owner.kind == "Node"
    same_uid = is_mirror or attachment.pod_uid in ("", pod.metadata.uid)
    return same_uid and (attachment.namespace, attachment.pod) == (pod.namespace, pod.name)


class LeakCollector:
    """Detaches addresses whose sandbox is gone, and ends quarantines whose pods are."""

    def __init__(
        self, pool: NodeAddressPool, context: NodeContext, grace: float, clock: BootClock
    ) -> None:
        self.freed = 0
        self._pool, self._context, self._grace, self._clock = pool, context, grace, clock
        self._dead_since: dict[tuple[NetworkAddress, JournalEntry], float] = {}

    def sweep(self) -> None:
        """Free each address that every sweep for the whole grace has found unused."""
        with self._pool.lock:
            busy = {s: entry for s, entry in self._pool.entries.items() if not entry.is_idle}
        alive = {
            e.attachment for e in busy.values() if e.attachment and has_live_netns(e.attachment)
        }
        suspect = {
            address: entry for address, entry in busy.items() if entry.attachment not in alive
        }
        earlier, self._dead_since = self._dead_since, {}
        # The cache is cheap, and clears most. The entries are older than the fresh listing, which
        # so has the pod of each.
        dead = list(suspect.items())
        for stale in (True, False):
            pods = self._context.live_pods(stale=stale) if dead else []
            dead = [each for each in dead if _is_dead(each[1], pods, alive)]
        if not (dead and self._context.is_kubelet_ready()):
            return
        now = self._clock()
        self._dead_since = {each: earlier.get(each, now) for each in dead}
        with self._pool.lock:
            leaked = [
                address
                for (address, entry), since in self._dead_since.items()
                if now - since >= self._grace and self._pool.entries.get(address) is entry
            ]
            self._pool.detach(leaked)
        self.freed += len(leaked)
        for address in leaked:
            _log.warning("freed an address that no pod uses", extra={"address": str(address)})


def _is_dead(entry: JournalEntry, pods: Sequence[Pod], alive: set[Attachment]) -> bool:
    attachment = entry.attachment
    if attachment is None:
        return not any(pod.metadata.uid in (entry.suspects or ()) for pod in pods)
    netns_is_gone = attachment.netns_inode != 0
    if not attachment.pod:  # not Kubernetes' at all
        return netns_is_gone
    if not any(is_pod_of(attachment, pod) for pod in pods):
        return True
    # The pod lives on in another sandbox.
    own = attachment.namespace, attachment.pod
    return netns_is_gone and any((other.namespace, other.pod) == own for other in alive)
