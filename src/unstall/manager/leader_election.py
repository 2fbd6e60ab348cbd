"""Chooses one leader by a Lease. Each candidate measures time on its own clock, and no other.

A candidate takes over once it has itself seen the Lease unchanged for the Lease's duration. The
leader gives up after two thirds of that, counted from before it sent its last renewal.
"""

import logging
import math
import random
from collections.abc import Callable
from datetime import UTC, datetime

from unstall.kube.errors import ConflictError
from unstall.kube.typed_client import TypedClient
from unstall.model.ipam import Versioned
from unstall.model.kinds import Kind
from unstall.model.meta import Record

KIND = Kind("leases", "coordination.k8s.io")

_LEADS_FOR, _PERIOD = 2 / 3, 2 / 15  # of the duration
_LONGEST_PERIOD = 2.0  # seconds, so that a released Lease is soon taken
_log = logging.getLogger(__name__)


class _LeaderRecord(Record):
    holder_identity: str = ""
    lease_duration_seconds: int = 0
    lease_transitions: int = 0


class _LeaseLock(Record):
    metadata: Versioned
    spec: _LeaderRecord = _LeaderRecord()


class LeaderElector:
    """One candidate. One thread renews and releases, and any thread may ask `is_leader`."""

    def __init__(
        self,
        objects: TypedClient,
        *,
        namespace: str,
        name: str,
        identity: str,
        duration: float,
        clock: Callable[[], float],
    ) -> None:
        """No two processes may share an `identity`."""
        self._objects, self._namespace, self._name = objects, namespace, name
        self._identity, self._duration, self._clock = identity, duration, clock
        self._seen: _LeaseLock | None = None
        self._leader_until = self._taken_until = -math.inf

    @property
    def is_leader(self) -> bool:
        """Whether it may act just now. This lapses by itself unless the Lease is renewed."""
        return self._clock() < self._leader_until

    def try_acquire_or_renew(self) -> float:
        """Renew the Lease or try to take it. Return the seconds until the next try."""
        period = min(self._duration * _PERIOD, _LONGEST_PERIOD)
        try:
            if not self.is_leader:
                self._read()
            self._try_write()
        except ConflictError:  # perhaps only with a renewal of ours whose answer was lost
            self._read()
            return period * random.uniform(0, 0.1)
        return period * random.uniform(0.8, 1)

    def release(self) -> None:
        """Let another take over at once. All work must have stopped."""
        self._leader_until = -math.inf
        if self._is_ours:
            self._read()
        if self._is_ours:
            self._write({"holderIdentity": None})
            _log.info("released the Lease")

    @property
    def _is_ours(self) -> bool:
        return self._seen is not None and self._seen.spec.holder_identity == self._identity

    def _read(self) -> None:
        before = self._seen
        self._seen = lease = self._objects.get(KIND, _LeaseLock, self._name, self._namespace)
        if not self._is_ours:
            self._leader_until = -math.inf
        # The holder of a Lease that was deleted does not know that yet.
        if lease != before and (last := lease or before):
            holder = last.spec.holder_identity
            if holder in ("", self._identity):
                self._taken_until = -math.inf
                return
            self._taken_until = self._clock() + (last.spec.lease_duration_seconds or self._duration)
            if before is None or before.spec.holder_identity != holder:
                _log.info("standing by", extra={"leader": holder})

    def _try_write(self) -> None:
        asked = self._clock()
        if asked < self._taken_until:
            return
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")  # for people, and never read
        spec: dict[str, object] = {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": math.ceil(self._duration),
            "renewTime": now,
        }
        if not self._is_ours:
            transitions = self._seen.spec.lease_transitions + 1 if self._seen else 0
            spec |= {"acquireTime": now, "leaseTransitions": transitions}
        self._write(spec)
        self._leader_until = asked + self._duration * _LEADS_FOR

    def _write(self, spec: dict[str, object]) -> None:
        name, namespace = self._name, self._namespace
        if self._seen is None:
            body = {"metadata": {"name": name}, "spec": spec}
            self._seen = self._objects.create(KIND, _LeaseLock, body, namespace)
        else:
            version = self._seen.metadata.resource_version
            self._seen = self._objects.patch(
                KIND, _LeaseLock, name, {"spec": spec}, namespace=namespace, version=version
            )
