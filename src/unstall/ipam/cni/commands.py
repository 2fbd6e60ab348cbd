"""The operations of the CNI specification. VERSION never gets here: the shim answers it."""

import os
from collections.abc import Sequence
from pathlib import Path

from unstall.ipam.agent.allocator import Allocation, Allocator
from unstall.ipam.agent.journal import Attachment
from unstall.ipam.cni import results
from unstall.ipam.cni.attachments import AttachmentTracker
from unstall.ipam.cni.calls import CniCall, bad_config
from unstall.ipam.cni.connection import ShimConnection
from unstall.ipam.cni.networks import ranges_for
from unstall.ipam.cni.status_client import IdleCounts
from unstall.ipam.errors import CniCode, CniError, UnavailableError
from unstall.ipam.ranges import IPRange
from unstall.ipam.settings import BootClock, IpamSettings
from unstall.systems.whereabouts.fields import parse_cidr

ADD_WAIT = 60.0  # seconds. The shim waits a little longer
_VALID_LISTS = ("cni.dev/valid-attachments", "cni.dev/attachments")
_UNCONFIRMED = "this node's grants are unconfirmed"


class CniCommands:
    """Carries out each CNI command on the allocator. A refusal is raised."""

    def __init__(
        self, allocator: Allocator, state_dir: Path, settings: IpamSettings, clock: BootClock
    ) -> None:
        self._allocator, self._pool, self._state_dir = allocator, allocator.pool, state_dir
        self._attachments = AttachmentTracker(allocator, settings.leak_grace, clock)
        self._is_stopping = False

    def add(self, call: CniCall, shim: ShimConnection) -> bool:
        """Carry out an ADD and answer the shim. If it has gone, undo it and return False."""
        call.check_version()
        attachment = call.attachment()
        config, ranges = call.network()
        static = results.static_ips(config, call.arguments)
        if not (ranges or static):
            raise bad_config("ipam has no range, ipRanges or addresses")
        with self._attachments.adding(attachment.key, call.at) as adding:
            allocations = self._allocate(attachment, ranges, shim) if ranges else ()
            ips = results.allocated_ips(config, allocations) + static
            if is_answered := shim.answer(0, results.success(call.version, config, ips)):
                adding.is_known = True
        return is_answered

    def delete(self, call: CniCall) -> None:
        """Carry out a DEL, ignoring `ipam` and `cniVersion`: they may be broken since the ADD."""
        if call.has_name:
            keys = [(call.name, call.sandbox, call.interface)]
        else:
            keys = self._attachments.keys_of(call.sandbox, call.interface)
        for key in keys:
            self._attachments.delete(key, call.at)

    def check(self, call: CniCall) -> None:
        """Carry out a CHECK: the addresses must be attached, granted, and in any `prevResult`."""
        call.check_version()
        key = call.name, call.sandbox, call.interface
        ranges = call.network().ranges
        try:
            ips = call.config.child("prevResult").children("ips")
            listed = {parse_cidr(ip.get("address", ""), "prevResult's address")[0] for ip in ips}
        except ValueError as error:
            raise bad_config(str(error)) from None
        with self._pool.lock:
            held = {
                address: self._pool.entries[address] for address in self._pool.addresses_of(key)
            }
        if ranges and not held:
            why = f"{call.interface} of sandbox {call.sandbox} has no address on {call.name}"
            raise CniError(CniCode.UNKNOWN_CONTAINER, why)
        for address, entry in held.items():
            if entry.lost:
                raise UnavailableError(f"{address} is no longer granted to this node")
            if call.config.raw("prevResult") is not None and address.ip not in listed:
                raise CniError(CniCode.MISMATCH, f"prevResult lacks the reserved address {address}")

    def collect(self, call: CniCall) -> None:
        """Carry out a GC, if the call lists the valid attachments."""
        call.check_version()
        name = call.name
        key = next((key for key in _VALID_LISTS if call.config.raw(key) is not None), None)
        if key is None:  # which is not to say that none is valid
            return
        try:
            entries = call.config.children(key)
            valid = {(each.get("containerID", ""), each.get("ifname", "")) for each in entries}
        except ValueError as error:
            raise bad_config(str(error)) from None
        if not all(map(all, valid)):
            raise bad_config(f"each entry of {key} needs containerID and ifname")
        self._attachments.collect(name, valid, call.at)

    def status(self, call: CniCall) -> None:
        """Raise if no ADD could work. It is for people: the shim answers a runtime's STATUS."""
        call.check_version()
        call.network()
        self._check_disk()
        if not self._pool.is_confirmed:
            raise CniError(CniCode.NOT_AVAILABLE, _UNCONFIRMED)

    def count_idle(self, call: CniCall) -> IdleCounts:
        """Count each range's idle addresses. The client sends no flat file, so it is read here."""
        try:
            ranges = ranges_for(call.config.raw("ipam"))
        except ValueError as error:
            return IdleCounts(obstacle=str(error))
        with self._pool.lock:
            if not self._pool.is_confirmed:
                return IdleCounts(obstacle=_UNCONFIRMED)
            return IdleCounts([sum(map(len, self._pool.idle(ip_range))) for ip_range in ranges])

    def stop(self) -> None:
        """Fail the ADDs that wait, and any that would wait from now on."""
        with self._pool.lock:
            self._is_stopping = True
            self._allocator.fail(
                self._allocator.waiting, UnavailableError("the node's agent is stopping")
            )

    def _check_disk(self) -> None:
        why = f"cannot write to {self._state_dir}"
        try:
            disk = os.statvfs(self._state_dir)
        except OSError as error:
            raise CniError(CniCode.NOT_AVAILABLE, f"{why}: {error.strerror}") from None
        if disk.f_flag & os.ST_RDONLY or (disk.f_blocks and not disk.f_bfree):
            raise CniError(CniCode.NOT_AVAILABLE, why)

    def _allocate(
        self, attachment: Attachment, ranges: tuple[IPRange, ...], shim: ShimConnection
    ) -> Sequence[Allocation]:
        allocator = self._allocator
        request = allocator.add(attachment, ranges)
        if not request.done.is_set():
            if self._is_stopping:
                self.stop()
            shim.on_hang_up(lambda: allocator.cancel(request, UnavailableError("the caller left")))
            if not request.done.wait(ADD_WAIT):
                problem = "no address is at hand" if self._pool.is_confirmed else _UNCONFIRMED
                allocator.cancel(request, UnavailableError(f"{problem} after {ADD_WAIT:.0f}s"))
        if request.error:
            raise request.error
        return request.addresses
