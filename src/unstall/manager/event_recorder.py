"""Records what a remedy did: in the log, in a metric and, within rate limits, as an Event."""

import copy
import logging
import secrets
import threading
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from time import monotonic
from typing import Literal

from prometheus_client import CollectorRegistry, Counter

from unstall.kube.client import Client
from unstall.kube.errors import ApiError, ConflictError
from unstall.kube.retry import is_transient
from unstall.kube.typed_client import Body, TypedClient
from unstall.manager.reconcile import ReconcileLoop
from unstall.model.kinds import KINDS
from unstall.model.masking import mask
from unstall.model.meta import Record

BURST, REFILL = 10, 60.0  # for each reason: so many at once, and then one in so many seconds
QUIET_FOR = 600.0  # seconds before the same words are written again
_NAMESPACE = "default"  # where `kubectl describe node` finds those of the kubelet
_MOST_QUEUED = 100
_LONGEST_MESSAGE = 1024
_log = logging.getLogger(__name__)


class InvolvedObject(Record):
    """The object that an Event is about."""

    api_version: str
    kind: str
    name: str
    namespace: str = ""
    uid: str = ""


class EventRecorder:
    """Queues Events, which are written while `sender` runs. Any thread may record; none waits."""

    def __init__(
        self,
        client: Client | None = None,
        *,
        component: str = "unstall",
        registry: CollectorRegistry | None = None,
        clock: Callable[[], float] = monotonic,
    ) -> None:
        """Without a client, as in a dry run, no Event is written."""
        self.sender = ReconcileLoop("events", self._send, on_stop=self._send)
        self._objects = TypedClient(client) if client else None
        self._component, self._clock = component, clock
        self._lock = threading.Lock()
        self._queue: deque[Body] = deque()
        self._written_at: dict[tuple[str, str, str], float] = {}
        self._refilled_at: dict[str, float] = {}  # by reason: when its whole burst is back
        about = "Things told, whether or not an Event was written."
        self._recorded = Counter("unstall_events", about, ["reason"], registry=registry)

    def without_events(self) -> "EventRecorder":
        """Return one that shares the log and the metric, and writes no Event."""
        other = copy.copy(self)
        other._objects = None
        return other

    def warn(self, node: str, reason: str, message: str) -> None:
        """Record a Warning about a node. `reason` labels a metric, so it must be a constant."""
        self._record("Warning", _node_reference(node), reason, message)

    def warn_about(self, subject: InvolvedObject, reason: str, message: str) -> None:
        """Record a Warning about any object."""
        self._record("Warning", subject, reason, message)

    def note(self, node: str, reason: str, message: str) -> None:
        """Record a Normal Event about a node."""
        self._record("Normal", _node_reference(node), reason, message)

    def _record(
        self,
        type_: Literal["Normal", "Warning"],
        subject: InvolvedObject,
        reason: str,
        message: str,
    ) -> None:
        level = logging.WARNING if type_ == "Warning" else logging.INFO
        name, message = subject.name, mask(message)
        _log.log(
            level, "event", extra={subject.kind.lower(): name, "reason": reason, "detail": message}
        )
        self._recorded.labels(reason).inc()
        with self._lock:
            if self._objects is None or not self._admit(name, reason, message):
                return
            now = datetime.now(UTC).replace(microsecond=0)
            self._queue.append(
                {
                    "metadata": {
                        "name": f"{name[:200].rstrip('.-')}.{secrets.token_hex(8)}",
                        "namespace": subject.namespace or _NAMESPACE,
                    },
                    "involvedObject": subject,
                    "type": type_,
                    "reason": reason,
                    "message": message[:_LONGEST_MESSAGE],
                    "source": {"component": self._component},
                    "firstTimestamp": now,
                    "lastTimestamp": now,
                    "count": 1,
                }
            )
        self.sender.wake()

    def _admit(self, name: str, reason: str, message: str) -> bool:
        now = self._clock()
        self._written_at = {key: at for key, at in self._written_at.items() if now - at < QUIET_FOR}
        refilled_at = max(self._refilled_at.get(reason, now), now)
        is_spent = refilled_at - now > (BURST - 1) * REFILL or len(self._queue) >= _MOST_QUEUED
        if is_spent or (name, reason, message) in self._written_at:
            return False
        self._written_at[name, reason, message] = now
        self._refilled_at[reason] = refilled_at + REFILL
        return True

    def _send(self) -> None:
        """Write the queued Events. An outage delays one, and a refusal drops it."""
        while self._objects and self._queue:
            event = self._queue[0]
            try:
                self._objects.create(KINDS["Event"], Record, event, event["metadata"]["namespace"])
            except ConflictError:
                pass  # an earlier attempt got through
            except ApiError as error:
                if is_transient(error.code):
                    raise
                _log.warning("cannot write an Event", extra={"error": str(error)})
            self._queue.popleft()


def _node_reference(name: str) -> InvolvedObject:
    """Refer to a node. As in the kubelet's Events, the name stands for the UID."""
    return InvolvedObject("v1", "Node", name, uid=name)
