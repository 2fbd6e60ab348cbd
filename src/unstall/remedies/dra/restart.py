"""Runs the operator's restart command, and remembers when it last did."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from unstall.model.errors import UnstallError

_TAIL = 300  # bytes of a failed command's output


class Attempt(msgspec.Struct, frozen=True):
    at: float  # by the wall clock, since it must outlast a reboot
    grant: str


class RestartHistory:
    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "dra-restart.json"
        self._draft = self._path.with_suffix(".new")

    def last(self) -> Attempt | None:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=Attempt)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, RecursionError) as error:
            raise UnstallError(f"no restart while {self._path} is unreadable: {error}") from None

    def draft(self, attempt: Attempt) -> None:
        """It counts only after `commit`, so a turn that cannot be taken spends no restart."""
        with self._writing():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._draft.open("wb") as file:
                file.write(msgspec.json.encode(attempt))
                file.flush()
                os.fsync(file.fileno())

    def commit(self) -> None:
        with self._writing():
            self._draft.replace(self._path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UnstallError(f"no restart while {self._path} is unwritable: {error}") from None


def failure_of(command: Sequence[str], timeout: float) -> str:
    """Runs it, and says what went wrong, or nothing."""
    try:
        # A pipe would stay open for as long as a daemon that the command starts.
        with tempfile.TemporaryFile() as output:
            status = _status(command, timeout, output.fileno())
            output.seek(max(output.seek(0, os.SEEK_END) - _TAIL, 0))
            said = " ".join(output.read(_TAIL).decode(errors="replace").split())
    except OSError as error:
        return f"could not be run: {error}"
    if status is None:
        return f"did not end within {timeout:g}s"
    return f"exited with status {status}{said and ': '}{said}" if status else ""


def _status(command: Sequence[str], timeout: float, output: int) -> int | None:
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
    ) as process:
        try:
            return process.wait(timeout)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            return None
