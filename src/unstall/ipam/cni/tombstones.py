"""The DELs that the shim left beside the socket while no agent answered."""

import logging
import os
import stat
import threading
from collections.abc import Callable
from pathlib import Path

from unstall.ipam.cni import wire
from unstall.ipam.cni.calls import CniCall
from unstall.ipam.cni.codes import CniCode, CniError

_log = logging.getLogger(__name__)


class Tombstones:
    def __init__(self, socket_path: Path, delete: Callable[[CniCall], None]) -> None:
        self._folder = socket_path.with_name(f"{socket_path.name}.deleted")
        self._delete = delete
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Whoever can write to the folder can free any address, so it must be ours alone."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        found = self._folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
            raise PermissionError(0, "it is not a folder of the agent's user", str(self._folder))
        self._folder.chmod(0o700)

    def drain(self) -> None:
        """Returns once every DEL that has ended is applied and its file is gone, or else raises."""
        with self._lock:
            try:
                for name in self._names():
                    self._apply(self._folder / name)
                    (self._folder / name).unlink(missing_ok=True)
            except OSError as error:
                why = f"cannot clear {error.filename}: {error.strerror}"
                raise CniError(CniCode.IO_FAILURE, why) from None

    def _names(self) -> list[str]:
        try:
            with os.scandir(self._folder) as entries:
                return [e.name for e in entries if e.name.endswith(".del") and e.is_file()]
        except FileNotFoundError:
            return []

    def _apply(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                call = CniCall(wire.read_request(file))
            if call.command == "DEL":
                self._delete(call)
        except CniError as error:  # its address, if any, is found as a leak
            _log.warning("dropped an unreadable tombstone", extra={"error": str(error)})
