"""Follows the kubelet's `cpu_manager_state`, in its folder or by the relay, and never writes it."""

import socket
from collections.abc import Mapping
from pathlib import Path

from unstall.model.errors import InputError
from unstall.remedies.cpu import relay
from unstall.systems import cgroups, kubelet
from unstall.systems.cgroups import CpuSet

CpuAssignment = Mapping[str, CpuSet]  # by container


def parse(text: str) -> dict[str, CpuAssignment]:
    """Return, by pod UID, the CPUs that are assigned and that the shared pool lacks."""
    found = kubelet.parse_cpu_checkpoint(text)
    if found.policy == "none":
        return {}
    if found.policy != "static":
        raise ValueError(f"the CPU manager's policy {found.policy[:40]!r} is unknown")
    shared = cgroups.parse_cpus(found.shared)
    return {
        uid: {
            name: cpus
            for name, written in containers.items()
            if (cpus := cgroups.parse_cpus(written)) and cpus.isdisjoint(shared)
        }
        for uid, containers in found.entries.items()
    }


class StateFile:
    """Reads the state from the kubelet's folder."""

    def __init__(self, kubelet_dir: Path) -> None:
        self._path = kubelet_dir / relay.STATE_FILE
        self._stamp: tuple[int, int, int] | None = None
        self._assigned: dict[str, CpuAssignment] = {}

    def read(self) -> dict[str, CpuAssignment]:
        """Return the assignments: the very same object for as long as the file is unchanged."""
        try:
            status = self._path.stat()
            stamp = status.st_ino, status.st_ctime_ns, status.st_size
            if stamp != self._stamp:
                self._assigned, self._stamp = parse(self._path.read_text("utf-8")), stamp
        except OSError as error:
            raise InputError(str(self._path), error.strerror or "unreadable") from None
        except ValueError as error:
            raise InputError(str(self._path), str(error)) from None
        return self._assigned


class RelayDownError(InputError):
    """The relay does not answer, as while its container starts or stops."""


class RelayedState:
    """Asks the relay at each read, so that nothing is ever decided on an old copy."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._content: bytes | None = None
        self._assigned: dict[str, CpuAssignment] = {}

    def read(self) -> dict[str, CpuAssignment]:
        """Return the assignments: the very same object for as long as the file is unchanged."""
        content = self._fetch()
        if content != self._content:
            try:
                self._assigned, self._content = parse(content.decode()), content
            except ValueError as error:
                raise InputError(str(self._path), str(error)) from None
        return self._assigned

    def _fetch(self) -> bytes:
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(relay.TIMEOUT)
                connection.connect(str(self._path))
                with connection.makefile("rb") as answer:
                    kind, content = answer.read(1), answer.read()
        except OSError as error:
            why = f"the relay of {relay.STATE_FILE} does not answer: {error.strerror or error}"
            raise RelayDownError(str(self._path), why) from None
        if kind == relay.FAILURE:
            raise InputError(str(self._path), content.decode(errors="replace"))
        if kind != relay.CONTENT:
            raise RelayDownError(str(self._path), f"no relay of {relay.STATE_FILE} answers here")
        return content
