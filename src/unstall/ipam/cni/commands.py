"""The operations of the CNI specification. VERSION never gets here: the shim answers it."""

import os
from collections.abc import Sequence
from pathlib import Path

from unstall.ipam.agent.allocator import Allocation, Allocator
from unstall.ipam.agent.journal import Attachment
from unstall.ipam.cni import results
from unstall.ipam.cni.attachments import Attachments
from unstall.ipam.cni.callers import Caller
from unstall.ipam.cni.calls import Call, bad_config
from unstall.ipam.cni.codes import CniError, Code
from unstall.ipam.cni.networks import sources_for
from unstall.ipam.cni.status_client import Idle
from unstall.ipam.errors import UnavailableError
from unstall.ipam.ranges import IPRange
from unstall.ipam.settings import Clock, Settings
from unstall.systems.whereabouts.fields import parse_cidr

ADD_WAIT = 60.0  # seconds. The shim waits a little longer
_VALID_LISTS = ("cni.dev/valid-attachments", "cni.dev/attachments")
_UNCONFIRMED = "this node's grants are unconfirmed"


class Commands:
    def __init__(self, desk: Allocator, state_dir: Path, settings: Settings, clock: Clock) -> None:
        self._desk, self._stock, self._state_dir = desk, desk.stock, state_dir
        self._attachments = Attachments(desk, settings.leak_grace, clock)
        self._is_stopping = False

    def add(self, call: Call, caller: Caller) -> bool:
        """Answers the caller itself, and says whether it could. If not, nothing is kept."""
        call.check_version()
        attachment = call.attachment()
        config, sources = call.network()
        static = results.static(config, call.arguments)
        if not (sources or static):
            raise bad_config("ipam has no range, ipRanges or addresses")
        with self._attachments.adding(attachment.key, call.at) as adding:
            given = self._obtain(attachment, sources, caller) if sources else ()
            ips = results.dynamic(config, given) + static
            if is_told := caller.answer(0, results.success(call.version, config, ips)):
                adding.is_known = True
        return is_told

    def delete(self, call: Call) -> None:
        """It reads neither `ipam` nor `cniVersion`, which may have been broken since the ADD."""
        if call.has_name:
            keys = [(call.name, call.sandbox, call.interface)]
        else:
            keys = self._attachments.keys_of(call.sandbox, call.interface)
        for key in keys:
            self._attachments.delete(key, call.at)

    def check(self, call: Call) -> None:
        call.check_version()
        key = call.name, call.sandbox, call.interface
        sources = call.network().sources
        try:
            ips = call.config.child("prevResult").children("ips")
            listed = {parse_cidr(ip.get("address", ""), "prevResult's address")[0] for ip in ips}
        except ValueError as error:
            raise bad_config(str(error)) from None
        with self._stock.lock:
            held = {slot: self._stock.entries[slot] for slot in self._stock.attached(key)}
        if sources and not held:
            why = f"{call.interface} of sandbox {call.sandbox} has no address on {call.name}"
            raise CniError(Code.UNKNOWN_CONTAINER, why)
        for slot, entry in held.items():
            if entry.lost:
                raise UnavailableError(f"{slot} is no longer granted to this node")
            if call.config.raw("prevResult") is not None and slot.address not in listed:
                raise CniError(Code.MISMATCH, f"prevResult lacks the reserved address {slot}")

    def collect(self, call: Call) -> None:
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

    def status(self, call: Call) -> None:
        """Fails if no ADD could work. It is for people: the shim answers a runtime itself."""
        call.check_version()
        call.network()
        self._check_disk()
        if not self._stock.is_confirmed:
            raise CniError(Code.NOT_AVAILABLE, _UNCONFIRMED)

    def count_idle(self, call: Call) -> Idle:
        """The enquirer sends no flat file, and reads it as this process does."""
        try:
            sources = sources_for(call.config.raw("ipam"))
        except ValueError as error:
            return Idle(obstacle=str(error))
        with self._stock.lock:
            if not self._stock.is_confirmed:
                return Idle(obstacle=_UNCONFIRMED)
            return Idle([sum(map(len, self._stock.idle(source))) for source in sources])

    def stop(self) -> None:
        """No ADD waits any longer."""
        with self._stock.lock:
            self._is_stopping = True
            self._desk.fail(self._desk.waiting, UnavailableError("the node's agent is stopping"))

    def _check_disk(self) -> None:
        why = f"cannot write to {self._state_dir}"
        try:
            disk = os.statvfs(self._state_dir)
        except OSError as error:
            raise CniError(Code.NOT_AVAILABLE, f"{why}: {error.strerror}") from None
        if disk.f_flag & os.ST_RDONLY or (disk.f_blocks and not disk.f_bfree):
            raise CniError(Code.NOT_AVAILABLE, why)

    def _obtain(
        self, attachment: Attachment, sources: tuple[IPRange, ...], caller: Caller
    ) -> Sequence[Allocation]:
        desk = self._desk
        ticket = desk.add(attachment, sources)
        if not ticket.done.is_set():
            if self._is_stopping:
                self.stop()
            caller.on_hang_up(lambda: desk.withdraw(ticket, UnavailableError("the caller left")))
            if not ticket.done.wait(ADD_WAIT):
                problem = "no address is at hand" if self._stock.is_confirmed else _UNCONFIRMED
                desk.withdraw(ticket, UnavailableError(f"{problem} after {ADD_WAIT:.0f}s"))
        if ticket.error:
            raise ticket.error
        return ticket.addresses
