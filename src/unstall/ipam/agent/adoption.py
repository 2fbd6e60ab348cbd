"""Takes over addresses that may be in use on this node, and that the journal knows nothing of.

They come from a journal that was lost during this boot, or from Whereabouts. Each stays in
quarantine until every pod that might have it is gone.
"""

import logging
from collections.abc import Mapping, Sequence
from ipaddress import ip_interface

from unstall.ipam.agent.node_context import NodeContext
from unstall.ipam.agent.node_pool import NodeAddressPool
from unstall.ipam.ranges import NetworkAddress
from unstall.ipam.settings import BootClock
from unstall.ipam.store import holders
from unstall.ipam.store.holders import HolderStore, ReleaseTimer
from unstall.model import ipam
from unstall.model.ipam import AddressHolder, Grant, Release
from unstall.model.pod import Pod
from unstall.systems import multus

_log = logging.getLogger(__name__)


class GrantAdopter:
    """Quarantines imported addresses, and inherits the node's other holders by a release."""

    def __init__(self, pool: NodeAddressPool, context: NodeContext, clock: BootClock) -> None:
        self._pool, self._context, self._clock = pool, context, clock
        self._holders, self._release_timer = HolderStore(context.objects), ReleaseTimer(clock)
        self._ask_again_at: dict[str, float] = {}

    def adopt(
        self, others: Sequence[AddressHolder], grants: Mapping[NetworkAddress, Grant]
    ) -> float | None:
        """Advance the takeover of `others`, the node's other holders. Returns the seconds to wait.

        One from another boot is left alone, unless we had asked for it before the reboot: it may be
        another machine of the same name.
        """
        identity = self._pool.identity
        self._quarantine([s for s, grant in grants.items() if grant.holder == ipam.IMPORTED])
        ours = identity.holder, *identity.former
        orphans = [
            self._request_release(each)
            for each in others
            if each.name not in ours
            and (each.spec.boot_id == identity.boot_id or holders.heir_of(each) in ours)
        ]
        self._release_timer.observe(orphans)
        waits = []
        for holder in orphans:
            release = holder.spec.release
            if release is None or not release.heir:
                continue
            if remaining := self._release_timer.remaining(holder):
                waits.append(remaining)
            elif not release.begun:
                self._holders.update(holder, {"release": {"begun": True}})
                waits.append(0)  # its grants are read again, now that they cannot change
            else:
                _log.info("taking over a lost journal's addresses", extra={"holder": holder.name})
                addresses = [
                    address for address, grant in grants.items() if grant.holder == holder.name
                ]
                self._quarantine(addresses, holder.name)
        return min(waits, default=None)

    def _request_release(self, holder: AddressHolder) -> AddressHolder:
        """Put a release on a holder that names ours as its heir, and return the holder.

        One that removes the release has an agent of its own, which may end at any time. Ours
        replaces a release that would free the addresses: this machine is not off.
        """
        release, asked = holder.spec.release, self._ask_again_at.get(holder.name)
        if release and (release.heir or release.begun):
            return holder
        if release is None and asked is not None and self._clock() < asked:
            return holder
        ours = Release(holders.new_id(), "journal-lost", heir=self._pool.identity.holder)
        holder = self._holders.update(holder, {"release": ours})
        self._ask_again_at[holder.name] = self._clock() + holder.spec.valid_seconds
        if asked is None:
            why = f"The addresses of {holder.name} stay reserved until their pods are gone."
            self._context.warn("JournalLost", why)
        return holder

    def _quarantine(self, addresses: Sequence[NetworkAddress], holder: str = "") -> None:
        if not (holder or any(address not in self._pool.entries for address in addresses)):
            return
        pods = [pod for pod in self._context.live_pods() if not pod.spec.host_network]
        suspects = {
            address: tuple(pod.metadata.uid for pod in pods if _may_have(pod, address))
            for address in addresses
        }
        with self._pool.lock:
            self._pool.quarantine(suspects, holder)


def _may_have(pod: Pod, address: NetworkAddress) -> bool:
    """Whether the pod may use the address. Multus lists all of a pod's, once it has them all."""
    listed = [ip for network in multus.network_statuses(pod) for ip in network.ips or ()]
    try:
        addresses = [ip_interface(each).ip for each in (*listed, pod.status.pod_ip) if each]
    except ValueError:
        return True
    # A daemon on the default network alone would otherwise hold every ip for good.
    awaited = (
        multus.secondary_networks if pod.metadata.annotations.networks else multus.network_statuses
    )
    is_complete = any(network.ips for network in awaited(pod))
    return not is_complete or address.ip in addresses
