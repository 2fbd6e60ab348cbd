"""The ways in which a request fails."""

import msgspec

from unstall.model.errors import ClusterError
from unstall.model.masking import mask
from unstall.model.meta import Record

_LONGEST_MESSAGE = 400


class _StatusDetails(Record):
    name: str = ""


class ListMeta(Record):
    """The metadata of a list or a Status."""

    continue_token: str = msgspec.field(default="", name="continue")
    resource_version: str = ""


class _ApiStatus(Record):
    message: str = ""
    details: _StatusDetails = _StatusDetails()
    metadata: ListMeta = ListMeta()


class ApiError(ClusterError):
    """The server answered, but not with what was asked. Other requests may still succeed."""

    def __init__(self, code: int, body: bytes, retry_after: str = "") -> None:
        try:
            status = msgspec.json.decode(body, type=_ApiStatus)
        except (msgspec.DecodeError, UnicodeDecodeError):
            status = _ApiStatus(message=body[: 16 * _LONGEST_MESSAGE].decode(errors="replace"))
        super().__init__(f"{one_line(status.message) or 'no reason given'} (HTTP {code})")
        self.code = code
        self.retry_after = retry_after
        self.continue_token = status.metadata.continue_token
        # A 404 names the object only if the server knows its kind.
        self.no_such_object = code == 404 and bool(status.details.name)
        self.no_such_kind = code == 404 and not status.details.name


class ConflictError(ClusterError):
    """The object is no longer as it was read: it has changed, come or gone. Nothing was written."""


class BrokenConnectionError(ClusterError):
    """The connection was refused or cut, as while an API server restarts."""


class HandshakeCutError(BrokenConnectionError):
    """The connection was accepted and then cut, as by a load balancer whose backend has gone."""


class EarlyEndError(BrokenConnectionError):
    """The server closed a watch in good order, and before its time."""


class NoAnswerError(ClusterError):
    """The connection was accepted, and no answer came in time."""


def one_line(text: str) -> str:
    """Return another program's text masked, shortened and on one printable line."""
    line = " ".join(mask(text).split())
    shown = "".join(c if c.isprintable() else "?" for c in line[:_LONGEST_MESSAGE])
    return shown + "…" if len(line) > _LONGEST_MESSAGE else shown
