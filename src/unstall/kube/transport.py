"""One HTTP exchange with an API server, the stream of a watch, and words for what went wrong."""

import copy
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import urllib3
from urllib3 import exceptions

from unstall.kube import credentials, login, proxy, tls
from unstall.kube.errors import (
    BrokenConnectionError,
    EarlyEndError,
    HandshakeCutError,
    NoAnswerError,
    one_line,
)
from unstall.kube.kubeconfig import AuthInfo, Context
from unstall.model.errors import ClusterError, UsageError

CONNECTIONS = 6
TOKEN_SECONDS = 60  # between readings of a token file, which the kubelet replaces before it expires
_READ_BYTES = 64 * 1024  # of one read

# Probes keep a quiet watch in the tables of a NAT, and find a dead peer within a minute.
_PROBES = {"TCP_NODELAY": 1, "TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}
_SOCKET_OPTIONS = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, k), v)
        for k, v in _PROBES.items()
        if hasattr(socket, k)
    ),
]


class Payload(NamedTuple):
    """A request's body and its media type."""

    content: bytes
    media: str


class Transport:
    """Connections that carry one set of credentials. New credentials take a new transport."""

    def __init__(self, context: Context, stale: credentials.Credentials | None = None) -> None:
        """`stale` credentials have expired or been rejected, so a plugin is asked for others."""
        url = proxy.parse(context.cluster.server, "server", default_scheme="https")
        self.server = url._replace(auth=None).url.rstrip("/")
        private, self._login = proxy.is_secure(url), login.login_for(context)
        self.credentials = self._login.credentials(stale) if private else credentials.Credentials()
        self._headers = _headers(context.user, self.credentials.authorization)
        self._context, self._rotates = context, private and bool(context.user.token_file)
        self._token_read = monotonic()
        options = {"maxsize": CONNECTIONS, "retries": False, "socket_options": _SOCKET_OPTIONS}
        if url.scheme == "https":
            options |= tls.pool_options(context.cluster, self.credentials.certificate)
        proxy_url = context.cluster.proxy_url or proxy.environment_proxy(url)
        self._new_pool = partial(_pool, proxy_url, options)
        self._pool = self._new_pool()

    def clone(self) -> Self:
        """Return one with its own connections and the same TLS context, which is costly to make."""
        other = copy.copy(self)
        other._pool = self._new_pool()
        return other

    def send(
        self,
        method: str,
        path: str,
        timeout: urllib3.Timeout,
        *,
        stream: bool = False,
        body: Payload | None = None,
        accept: str = "",
    ) -> urllib3.BaseHTTPResponse:
        """Make one request. With `stream`, the body of a success is left for the caller to read."""
        self._reread_token()
        headers = self._headers.copy()
        if stream:
            headers["Accept-Encoding"] = "identity"  # a compressor may hold a lone line back
        if accept:
            headers["Accept"] = accept
        if body is not None:
            headers["Content-Type"] = body.media
        try:
            response = self._pool.urlopen(
                method,
                self.server + path,
                body=body.content if body else None,
                redirect=False,
                headers=headers,
                timeout=timeout,
                preload_content=not stream,
            )
            if stream and response.status >= 300:
                response.read(cache_content=True)
        except exceptions.HTTPError as error:
            raise self.failure(error) from None
        return response

    def failure(self, error: exceptions.HTTPError) -> ClusterError:
        """Return our error for one of urllib3's. A timeout also drops the idle connections."""
        why = proxy.innermost_cause(error)
        hint = " (--request-timeout sets the wait)" if why.endswith(proxy.NO_ANSWER) else ""
        message = one_line(f"cannot reach {self.server}: {why}{hint}")
        if isinstance(error, tls.CutInHandshakeError):
            return HandshakeCutError(message)
        cut = any(isinstance(reason, tls.CUTS) for reason in error.args)
        if cut or isinstance(error, exceptions.ProtocolError | exceptions.NewConnectionError):
            return BrokenConnectionError(message)
        if isinstance(error, exceptions.ReadTimeoutError):
            self.close()  # the idle connections took the same way, and would each cost a wait
            return NoAnswerError(message)
        return ClusterError(message)

    def close(self) -> None:
        """Drop the idle connections."""
        self._pool.clear()

    def _reread_token(self) -> None:
        if self._rotates and monotonic() - self._token_read >= TOKEN_SECONDS:
            self._token_read = monotonic()
            with suppress(UsageError):  # the old token serves until the file is back
                if authorization := self._login.credentials().authorization:
                    self._headers = _headers(self._context.user, authorization)
                    self.credentials = replace(self.credentials, authorization=authorization)


def _pool(proxy_url: str, options: dict[str, Any]) -> urllib3.PoolManager:
    return tls.detect_handshake_cuts(proxy.pool(proxy_url, options))


def _headers(user: AuthInfo, authorization: str) -> urllib3.HTTPHeaderDict:
    values = {
        "User-Agent": ["unstall"],
        "Accept": ["application/json, */*"],
        "Accept-Encoding": ["gzip"],
        "Authorization": [authorization],
        "Impersonate-User": [user.as_user],
        "Impersonate-Uid": [user.as_uid],
        "Impersonate-Group": user.as_groups,
        **{f"Impersonate-Extra-{quote(k, safe='')}": v for k, v in user.as_user_extra.items()},
    }
    headers = urllib3.HTTPHeaderDict()
    for name, each in values.items():
        for value in filter(None, each):
            if not value.isprintable():
                raise UsageError(f"the value for the {name} header holds a control character")
            # http.client writes Latin-1, and the server reads UTF-8.
            headers.add(name, value.encode().decode("latin-1"))
    return headers


class Stream:
    """The body of one watch. One thread reads and closes it, and any thread may interrupt it."""

    def __init__(
        self, response: urllib3.BaseHTTPResponse, transport: Transport, *, due: float
    ) -> None:
        self._response = response
        self._transport = transport
        self._due = due  # by `monotonic`: the server should not end it sooner

    def __iter__(self) -> Iterator[list[bytes]]:
        """Yield the lines that each read completes. Any end but the agreed one is an error."""
        begun: list[bytes] = []
        while data := self._read():
            *lines, rest = data.split(b"\n")
            if lines:
                lines[0] = b"".join([*begun, lines[0]])
                begun.clear()
                yield lines
            if rest:
                begun.append(rest)
        # A server that shuts down, or finds us too slow, ends a watch early and without a word.
        if begun or monotonic() < self._due:
            raise EarlyEndError(f"{self._transport.server} ended the watch early")

    def interrupt(self) -> None:
        """End a read that waits in another thread."""
        with suppress(OSError, RuntimeError, ValueError):  # it has ended already
            self._response.shutdown()

    def close(self) -> None:
        """Close the response."""
        self._response.close()

    def _read(self) -> bytes:
        try:
            # Unlike `read`, it does not wait for a buffer to fill.
            return self._response.read1(_READ_BYTES, decode_content=True)
        except urllib3.exceptions.HTTPError as error:
            failure = self._transport.failure(error)
        server = self._transport.server
        if isinstance(failure, NoAnswerError):
            raise NoAnswerError(f"the connection to {server} fell silent")
        raise BrokenConnectionError(f"the connection to {server} was cut")
