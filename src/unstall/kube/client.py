"""A small client for the Kubernetes API. It hands over raw bytes, and threads may share it."""

import copy
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from time import monotonic, sleep
from typing import Generic, Self, TypeVar
from urllib.parse import urlencode

import msgspec
import urllib3

from unstall.kube import kubeconfig, retry
from unstall.kube.config import Connection
from unstall.kube.errors import (
    ApiError,
    BrokenConnectionError,
    HandshakeCutError,
    ListMeta,
    NoAnswerError,
)
from unstall.kube.transport import Payload, Stream, Transport
from unstall.model.errors import ClusterError

T = TypeVar("T")
Parameters = Mapping[str, str | int]

PAGE_SIZE = 500
_ONLY_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
_EXPIRIES = 3  # that one listing survives
_CONNECT_TIMEOUT = 5.0
_FIRST_TIMEOUT = 10.0
# A server that has answered once is alive, and may need a while to filter a long list.
_LATER_TIMEOUT = 30.0
# The server ends each watch after this long, so a longer silence means a dead connection. It is
# also under the minute after which many load balancers cut an idle one.
WATCH_SECONDS = 30
WATCH_GRACE = 5.0


@dataclass(frozen=True)
class Response(Generic[T]):
    """What a read returned, and when."""

    content: T
    time: datetime  # by the server's clock
    version: str = ""  # of a listing: the resource version from which a watch goes on


class _ListPage(msgspec.Struct):
    metadata: ListMeta
    items: msgspec.Raw


class Client:
    """A REST client. It raises `ApiError` if the server refused a request, else `ClusterError`."""

    def __init__(self, connection: Connection) -> None:
        self._context = kubeconfig.load_context(connection)
        self._transport = Transport(self._context)
        self._request_timeout = connection.request_timeout
        self.timeouts = 0  # requests that got no answer in time
        self.answered = False  # whether the server ever has
        self._closed = False
        self._login = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._transport.close()

    def clone(self, *, timeout: float | None = None) -> Self:
        """Return a client with the same login and TLS context, to be closed on its own."""
        other = copy.copy(self)
        other._transport, other._login = self._transport.clone(), threading.Lock()
        other._request_timeout = timeout or self._request_timeout
        return other

    @property
    def server(self) -> str:
        """The API server's address, as the kubeconfig gives it."""
        return self._context.cluster.server

    @property
    def namespace(self) -> str:
        """The context's namespace."""
        return self._context.namespace

    def get(
        self,
        path: str,
        query: Parameters | None = None,
        *,
        timeout: float | None = None,
        proxied: bool = False,
    ) -> Response[bytes]:
        """Read a path. `timeout` replaces the default wait, but not one that the user chose.

        For what is `proxied` to a kubelet, a 5xx says that it is out of reach, and is final.
        """
        return _content(self._request("GET", _url(path, query or {}), timeout, proxied=proxied))

    def get_metadata(self, path: str) -> Response[bytes]:
        """Read only an object's metadata. A server that cannot leave out the rest answers 406."""
        return _content(self._request("GET", path, accept=_ONLY_METADATA))

    def list(
        self,
        path: str,
        decode: Callable[[bytes], Iterable[T]],
        query: Parameters | None = None,
        *,
        page_size: int = 0,
        metadata_only: bool = False,
    ) -> Response[list[T]]:
        """Return every item of a collection. Only one page at a time is held undecoded.

        The time is that of the first page, since the later pages show the same moment.
        """
        token, expiries, limit = "", 0, page_size or PAGE_SIZE
        accept = _ONLY_METADATA.replace("Metadata", "MetadataList") if metadata_only else ""
        while True:
            try:
                address = _url(path, {**(query or {}), "limit": limit, "continue": token})
                page = _content(self._request("GET", address, accept=accept))
            except ApiError as error:
                expiries += 1
                if error.code != 410 or not token or expiries > _EXPIRIES:
                    raise
                # The server offers to go on in newer data. If it does not, start again.
                token = error.continue_token
                continue
            metadata = _list_metadata(page.content)
            if not token:
                listing = Response[list[T]]([], page.time, metadata.resource_version)
            token = metadata.continue_token
            listing.content.extend(decode(page.content))
            del page  # or it is held while the next one arrives
            if not token:
                return listing

    def peek(self, path: str, query: Parameters) -> Response[None]:
        """Return a collection's present version and the server's time, by listing one item."""
        page = self.get(path, {**query, "limit": 1})
        return Response(None, page.time, _list_metadata(page.content).resource_version)

    def write(self, method: str, path: str, body: bytes, *, strategic: bool = False) -> bytes:
        """Send a change, and return the answer. A PATCH is a merge patch.

        After a failure, the change may or may not have been made.
        """
        patch = f"{'strategic-' if strategic else ''}merge-patch+" if method == "PATCH" else ""
        return self._request(method, path, body=Payload(body, f"application/{patch}json")).data

    def watch(
        self,
        path: str,
        query: Parameters,
        version: str,
        *,
        seconds: int = 0,
        grace: float = 0,
    ) -> Stream:
        """Open a watch from `version`, which lasts for `seconds` or else `WATCH_SECONDS`.

        With a `grace`, the connection counts as dead once the watch's end is that much overdue.
        """
        seconds = seconds or WATCH_SECONDS
        watching: Parameters = {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
        }
        asked = monotonic()
        address = _url(path, {**query, **watching})
        silence = seconds + grace if grace else max(seconds, WATCH_SECONDS) + WATCH_GRACE
        response = self._request("GET", address, silence, stream=True)
        return Stream(response, self._transport, due=asked + 0.9 * seconds)

    def _request(
        self,
        method: str,
        path: str,
        timeout: float | None = None,
        *,
        stream: bool = False,
        body: Payload | None = None,
        accept: str = "",
        proxied: bool = False,
    ) -> urllib3.BaseHTTPResponse:
        """Send with retries. A write is repeated only if the server says it never began it."""
        backoff, reads = retry.Backoff(), method == "GET"
        send = partial(
            Transport.send, method=method, path=path, stream=stream, body=body, accept=accept
        )
        while True:
            try:
                response = self._send(partial(send, timeout=self._timeout(timeout, stream)))
            except NoAnswerError:
                self.timeouts += 1
                raise
            except BrokenConnectionError as error:
                # A server that has never answered is more likely a wrong address than a restart.
                exists = self.answered or isinstance(error, HandshakeCutError)
                if not (reads and exists) or (pause := backoff.next_pause()) is None:
                    raise
            else:
                if response.status < 300:
                    return response
                retry_after = response.headers.get("Retry-After", "")
                pause = backoff.next_pause(retry_after)
                status = response.status
                again = retry.is_transient(status) if reads and not proxied else status == 429
                if pause is None or not again:
                    answer = self._transport.credentials.masked_in(response.data)
                    raise ApiError(response.status, answer, retry_after)
            sleep(pause)

    def _send(
        self, send: Callable[[Transport], urllib3.BaseHTTPResponse]
    ) -> urllib3.BaseHTTPResponse:
        if self._closed:  # by another thread, while this one paused or read a page
            raise ClusterError("the client is closed")
        if (used := self._transport).credentials.expired:
            self._log_in_again(used)
            used = self._transport
        response = send(used)
        self.answered = True
        if response.status == 401 and self._log_in_again(used):
            response = send(self._transport)
        if response.status == 401:
            raise ClusterError(f"{used.server} rejects the credentials: log in again (HTTP 401)")
        return response

    def _log_in_again(self, stale: Transport) -> bool:
        """Renew the login, once for all threads. Return whether the credentials differ."""
        with self._login:
            if self._transport is stale:
                self._transport = Transport(self._context, stale.credentials)
                stale.close()
            return self._transport.credentials != stale.credentials

    def _timeout(self, default: float | None, stream: bool) -> urllib3.Timeout:
        if stream:  # a quiet watch is healthy, however short a wait the user chose
            connect = self._request_timeout or _CONNECT_TIMEOUT
            return urllib3.Timeout(connect=connect, read=default)
        if self._request_timeout is not None:
            wait = self._request_timeout if self._request_timeout > 0 else None
            return urllib3.Timeout(connect=wait, read=wait)
        default = default or (_LATER_TIMEOUT if self.answered else _FIRST_TIMEOUT)
        return urllib3.Timeout(connect=_CONNECT_TIMEOUT, read=default)


def _content(response: urllib3.BaseHTTPResponse) -> Response[bytes]:
    return Response(response.data, _server_time(response))


def _url(path: str, query: Parameters) -> str:
    given = {key: value for key, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def _list_metadata(page: bytes) -> ListMeta:
    try:
        return msgspec.json.decode(page, type=_ListPage).metadata
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise ApiError(200, b"the answer is not a Kubernetes list") from None


def _server_time(response: urllib3.BaseHTTPResponse) -> datetime:
    try:
        return parsedate_to_datetime(response.headers.get("Date", "")).replace(tzinfo=UTC)
    except ValueError:
        return datetime.now(UTC)
