"""Halts the fast lane's writing after a mismatch, until an operator resets it."""

import logging
from collections.abc import Callable
from contextlib import suppress

from unstall.kube.errors import ConflictError
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.model.kinds import Kind
from unstall.model.meta import Record, Resource

NAME = "unstall-fleet-halt"
CONFIG_MAPS = Kind("configmaps")
_log = logging.getLogger(__name__)


class CircuitBreaker:
    """Halts the fast lane. It is set while a ConfigMap exists, and so outlasts a restart."""

    def __init__(self, objects: TypedClient, namespace: str, wake: Callable[[], None]) -> None:
        self._objects, self._namespace, self._wake = objects, namespace, wake
        self._unsaved = ""  # the reason, until the watch shows the ConfigMap
        self.informer = Informer(
            objects.client,
            CONFIG_MAPS,
            Resource,
            namespace=namespace,
            fields=f"metadata.name={NAME}",
            on_change=self._changed,
        )

    @property
    def is_set(self) -> bool:
        """Whether it has tripped, even if its ConfigMap has yet to be seen."""
        return bool(self._unsaved or self.informer.items())

    @property
    def reset_command(self) -> str:
        """The kubectl command that resets it."""
        return f"kubectl delete configmap {NAME} -n {self._namespace}"

    def set(self, why: str) -> None:
        """Halt writing at once. `save` makes that last."""
        if not self.is_set:
            self._unsaved = why

    def save(self) -> None:
        """Create the ConfigMap, if the breaker is set only in memory."""
        if why := self._unsaved:
            body = {"metadata": {"name": NAME}, "data": {"why": why}}
            with suppress(ConflictError):
                self._objects.create(CONFIG_MAPS, Record, body, self._namespace)

    def _changed(self, _before: Resource | None, after: Resource | None) -> None:
        self._unsaved = ""
        _log.warning("writing is halted" if after else "the halt is lifted")
        self._wake()
