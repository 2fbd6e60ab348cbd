"""A cache of API objects that a watch keeps current, for code that acts on present state.

Unlike a recording's watch, it keeps no account of what it missed: after a failure it lists again.
"""

import logging
import random
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from unstall.kube.client import Client
from unstall.kube.errors import ApiError, EarlyEndError
from unstall.kube.reflector import CHANGES, ObjectHead, Reflector, parse_watch_line, revision
from unstall.kube.transport import Stream
from unstall.kube.typed_client import TypedClient, decode_items, decode_json
from unstall.model.errors import ClusterError, UnstallError, describe_error
from unstall.model.kinds import Kind

T = TypeVar("T")
_ObjectKey = tuple[str, str]  # namespace and name

WATCH_SECONDS = 300  # at most. Each is shorter by chance, so that nodes do not renew together
_log = logging.getLogger(__name__)


class Informer(Reflector, Generic[T]):
    """A `Worker` that caches one kind. Its thread makes the callbacks, and any thread may read.

    The cache keeps its last contents through an outage, so check `is_current` before acting.
    """

    def __init__(
        self,
        client: Client,
        kind: Kind,
        type_: type[T],
        *,
        namespace: str = "",
        labels: str = "",
        fields: str | None = "",
        stale: bool = False,
        page_size: int = 0,
        on_change: Callable[[T | None, T | None], None] = lambda before, after: None,
        on_disconnect: Callable[[], None] = lambda: None,
    ) -> None:
        """`on_change` gets an object before and after a change to a field that `type_` has.

        None stands for an absent object. `on_disconnect` is called when a working watch could not
        be resumed, as after a restore of etcd. A `stale` informer starts from the server's cache,
        which spares etcd and may lag. With `fields` None, it makes no request until `select` is
        called.
        """
        super().__init__(client, kind.path(namespace))
        self.name = f"watch of {kind.plural}"
        self.attempted = threading.Event()  # the first attempt has succeeded or failed
        self.last_error = ""  # why the last attempt failed
        self.is_current = False  # it holds a whole listing, and a watch follows on from that
        self._kind, self._type, self._page_size = kind, type_, page_size
        self._namespace, self._labels, self._stale = namespace, labels, stale
        self._fields = self._wanted_fields = fields or ""
        self._may_start = threading.Event()
        if fields is not None:
            self._may_start.set()
        self._on_change, self._on_disconnect = on_change, on_disconnect
        self._items: dict[_ObjectKey, T] = {}
        self._version = ""
        self._ended_early = False

    def items(self) -> list[T]:
        """Return all cached objects."""
        return list(self._items.copy().values())

    def get(self, name: str, namespace: str = "") -> T | None:
        """Return one cached object, or None."""
        return self._items.get((namespace, name))

    def run(self) -> None:
        self._may_start.wait()
        super().run()

    def connect(self) -> Stream:
        if self._is_reselected():
            self._fields, self._version = self._wanted_fields, ""
        return super().connect()

    def select(self, fields: str) -> None:
        """Watch the objects of this field selector from now on."""
        if fields != self._wanted_fields:
            self._wanted_fields = fields
            self.interrupt()
        self._may_start.set()

    def stop(self) -> None:
        super().stop()
        self._may_start.set()

    @property
    def _selectors(self) -> dict[str, str]:
        return {"labelSelector": self._labels, "fieldSelector": self._fields}

    def _is_reselected(self) -> bool:
        return self._fields != self._wanted_fields

    def _is_unwanted(self) -> bool:
        return super()._is_unwanted() or self._is_reselected()

    def _resumable_version(self) -> str:
        return self._version

    def _list_and_watch(self) -> Stream:
        self._list()
        return self._watch(self._version)

    def _resume(self, version: str) -> Stream:
        if self._ended_early:
            self._rule_out_restore()
        return self._watch(version)

    def _watch(self, version: str) -> Stream:
        self._ended_early = False
        seconds = max(round(WATCH_SECONDS * random.uniform(0.8, 1)), 1)
        return self._open(self._selectors, version, seconds=seconds)

    def _on_open(self) -> None:
        if self.last_error:
            _log.info("watching again", extra={"kind": self._kind.plural})
        self.last_error, self.is_current = "", True
        self.attempted.set()

    def _on_lines(self, lines: list[bytes]) -> None:
        for line in lines:
            change, head, raw = parse_watch_line(line)
            if change in CHANGES:
                self._put(_key(head), None if change == "DELETED" else self._read(raw))
            self._version = head.metadata.resource_version or self._version

    def _on_failure(self, error: Exception) -> None:
        if self._is_reselected():
            return
        # A busy server sheds many watchers at once, and must not then get a listing from each.
        if isinstance(error, EarlyEndError):
            self._ended_early = True
            return
        # Our version may be one that a restored etcd has yet to reach, so it is never resumed.
        was_current, self.is_current, self._version = self.is_current, False, ""
        if self._stopped.is_set():
            return
        if not (isinstance(error, ApiError) and error.code == 410):  # which a listing cures
            self._record_failure(error)
        if was_current:
            self._on_disconnect()

    def _rule_out_restore(self) -> None:
        """Raise if etcd was restored: a watch from a future version would just be silent."""
        if revision(self._client.peek(self._path, {}).version) < revision(self._version):
            raise ClusterError("the API server has gone back to an earlier state")

    def _list(self) -> None:
        def read(page: bytes) -> list[tuple[_ObjectKey, T | None]]:
            raws = decode_items(page, msgspec.Raw)  # each keeps its whole page alive
            return [(_key(decode_json(raw, ObjectHead)), self._read(raw)) for raw in raws]

        query = self._selectors
        listing = TypedClient(self._client).pages(
            self._kind, read, self._namespace, query, stale=self._stale, page_size=self._page_size
        )
        found = dict(listing.items)
        for key in self._items.keys() - found.keys():
            self._put(key, None)
        for key, item in found.items():
            self._put(key, item)
        self._version = listing.version

    def _read(self, raw: msgspec.Raw) -> T | None:
        """Decode an object, or log and skip it, so that it does not hide all the others."""
        try:
            return decode_json(raw, self._type)
        except ApiError as error:
            name = decode_json(raw, ObjectHead).metadata.name
            details = {"kind": self._kind.plural, "object": name, "error": str(error)}
            _log.warning("passing over an object that cannot be read", extra=details)
            return None

    def _put(self, key: _ObjectKey, item: T | None) -> None:
        before = self._items.get(key)
        if item == before:
            return
        if item is None:
            del self._items[key]
        else:
            self._items[key] = item
        self._on_change(before, item)

    def _record_failure(self, error: Exception) -> None:
        is_bug = not isinstance(error, UnstallError)
        message = f"cannot watch {self._kind.plural}: {describe_error(error)}"
        if message != self.last_error:
            details = {"kind": self._kind.plural, "error": str(error)}
            _log.warning("cannot watch", extra=details, exc_info=is_bug)
        self.last_error = message
        self.attempted.set()


def _key(head: ObjectHead) -> _ObjectKey:
    return head.metadata.namespace, head.metadata.name
