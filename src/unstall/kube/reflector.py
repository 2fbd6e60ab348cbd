"""The one list-and-watch loop, the lines of a watch, and the order of resource versions."""

import threading
from abc import ABC, abstractmethod
from time import monotonic

import msgspec

from unstall.kube import retry
from unstall.kube.client import Client, Parameters
from unstall.kube.errors import ApiError
from unstall.kube.transport import Stream
from unstall.model.meta import Record


class _HeadMeta(Record):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""


class ObjectHead(Record):
    """What identifies an object and its version. A pass for this costs far less than a dict."""

    metadata: _HeadMeta = _HeadMeta()
    code: int = 500  # of the Status in an ERROR line


class _WatchLine(Record):
    type: str
    object: msgspec.Raw


CHANGES = ("ADDED", "MODIFIED", "DELETED")  # the types of line that are not a mere bookmark

_LINE = msgspec.json.Decoder(_WatchLine)
_HEAD = msgspec.json.Decoder(ObjectHead)


def parse_watch_line(line: bytes) -> tuple[str, ObjectHead, msgspec.Raw]:
    """Return a line's type, and its object's head and JSON. An ERROR line raises `ApiError`."""
    try:
        event = _LINE.decode(line)
        head = _HEAD.decode(event.object)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise ApiError(200, b"the answer is not a Kubernetes watch") from None
    if event.type == "ERROR":
        raise ApiError(head.code, bytes(event.object))
    return event.type, head, event.object


def revision(version: str) -> int:
    """Return a resource version as etcd's count of writes, which only a restore lowers.

    A version that is no such count, as an aggregated API may give, is 0.
    """
    return int(version) if version.isdecimal() and len(version) < 40 else 0


def precedes(version: str, other: str, *, or_equals: bool = False) -> bool:
    """Whether `version` is older than `other`. Versions that are not integers have no order."""
    first, second = revision(version), revision(other)
    return 0 < first < second or (or_equals and 0 < first == second)


class Reflector(ABC):
    """Lists and watches one collection through any fault, in one thread. Any thread may stop it.

    A subclass decides what to keep, and what a failure means.
    """

    def __init__(self, client: Client, path: str, *, optional: bool = False) -> None:
        self._client, self._path = client, path
        self._backoff = retry.WatchBackoff(optional=optional)
        self._stream: Stream | None = None
        self._stopped = threading.Event()

    def run(self) -> None:
        """List and watch until `stop`, with a growing pause after each failure."""
        pause = 0.0
        while not self._stopped.wait(pause):
            pause = 0.0
            try:
                self._follow()
            except Exception as error:
                self._on_failure(error)
                if not self._is_unwanted():  # or else we broke it ourselves
                    pause = self._backoff.next_pause(error, monotonic())
        self._disconnect()

    def connect(self) -> Stream:
        """Open the watch, after a listing if need be. Call it before `run` to see a refusal."""
        version = self._resumable_version()
        return self._resume(version) if version else self._list_and_watch()

    def stop(self) -> None:
        """Make `run` return."""
        self._stopped.set()
        self.interrupt()

    def interrupt(self) -> None:
        """Break the present watch, so that the loop opens another."""
        if stream := self._stream:
            stream.interrupt()

    def _follow(self) -> None:
        try:
            stream = self._stream or self.connect()
            if self._is_unwanted():  # while it connected, there was no stream yet to interrupt
                return
            self._backoff.opened(monotonic())
            self._on_open()
            for lines in stream:
                self._on_lines(lines)
            self._on_expiry()
        finally:
            self._disconnect()

    def _open(
        self, selectors: Parameters, version: str, *, seconds: int = 0, grace: float = 0
    ) -> Stream:
        """Open a watch that the loop will close, whatever fails from here on."""
        self._stream = self._client.watch(
            self._path, selectors, version, seconds=seconds, grace=grace
        )
        return self._stream

    def _disconnect(self) -> None:
        if stream := self._stream:
            self._stream = None
            stream.close()

    def _is_unwanted(self) -> bool:
        return self._stopped.is_set()

    @abstractmethod
    def _resumable_version(self) -> str:
        """Return the version to watch from, or "" if a listing must come first."""

    @abstractmethod
    def _list_and_watch(self) -> Stream:
        """List, and call `_open` with the listing's version."""

    @abstractmethod
    def _resume(self, version: str) -> Stream:
        """Call `_open` with no listing."""

    @abstractmethod
    def _on_open(self) -> None:
        """The watch is about to be read."""

    @abstractmethod
    def _on_lines(self, lines: list[bytes]) -> None:
        """Handle the lines that one read has just completed."""

    def _on_expiry(self) -> None:  # noqa: B027
        """The server ended the watch at the agreed time. The next follows at once."""

    @abstractmethod
    def _on_failure(self, error: Exception) -> None:
        """An attempt has failed. Another follows after a pause, unless this calls `stop`."""
