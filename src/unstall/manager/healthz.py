"""Serves /healthz, /readyz and /metrics."""

import logging
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from prometheus_client import CollectorRegistry, generate_latest

from unstall.model.errors import UsageError

ReadinessCheck = Callable[[], Mapping[str, str]]

_TEXT = "text/plain; charset=utf-8"
_METRICS = "text/plain; version=0.0.4; charset=utf-8"
_log = logging.getLogger(__name__)


@contextmanager
def serve(
    address: tuple[str, int], registry: CollectorRegistry, check: ReadinessCheck
) -> Iterator[int]:
    """Serve until the block ends. Yields the port, which the system chooses if it is 0."""
    try:
        server = _HealthServer(address, registry, check)
    except (OSError, UnicodeError, TypeError) as error:
        why = getattr(error, "strerror", None) or str(error)
        raise UsageError(f"cannot listen on {address[0]}:{address[1]}: {why.lower()}") from None
    with server:
        threading.Thread(target=server.serve_forever, name="endpoints", daemon=True).start()
        port = server.socket.getsockname()[1]
        _log.info("serving health and metrics", extra={"host": address[0], "port": port})
        try:
            yield port
        finally:
            server.shutdown()


class _HealthServer(socketserver.ThreadingTCPServer):
    """Not `HTTPServer`, which looks its own name up, on a node whose DNS may not work yet."""

    allow_reuse_address = daemon_threads = True

    def __init__(
        self, address: tuple[str, int], registry: CollectorRegistry, check: ReadinessCheck
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self._registry, self._check = registry, check
        super().__init__(address, _HealthHandler)

    def answer(self, path: str) -> tuple[int, str, bytes]:
        # No remedy's error fails /healthz: a restart would stop the others too.
        if path == "/healthz":
            return 200, _TEXT, b"ok\n"
        if path == "/readyz":
            readiness_errors = self._check()
            lines = "".join(f"{name}: {why or 'ok'}\n" for name, why in readiness_errors.items())
            return (
                503 if any(readiness_errors.values()) else 200,
                _TEXT,
                lines.encode(errors="replace"),
            )
        if path == "/metrics":
            return 200, _METRICS, generate_latest(self._registry)
        return 404, _TEXT, b"try /healthz, /readyz or /metrics\n"

    def handle_error(self, request: object, client_address: object) -> None:
        _log.debug("an HTTP request failed", exc_info=True)


class _HealthHandler(BaseHTTPRequestHandler):
    server: _HealthServer
    timeout = 5

    def do_GET(self) -> None:
        status, media, body = self.server.answer(self.path.partition("?")[0])
        self.send_response_only(status)
        self.send_header("Content-Type", media)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Log nothing, since probes would fill the log."""
