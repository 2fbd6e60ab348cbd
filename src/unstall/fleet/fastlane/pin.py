"""Notices that a given version has gone stale, where Fleet's image has none to compare with.

A ConfigMap records the image that ran when each version was first given. So this outlasts a
restart, and a rollback to an earlier value.
"""

from collections.abc import Callable
from contextlib import suppress

from unstall.fleet.fastlane.circuit_breaker import CONFIG_MAPS
from unstall.fleet.fastlane.installation import Hold, Reason
from unstall.fleet.upstream import releases
from unstall.kube.errors import ConflictError
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import ClusterError
from unstall.model.meta import Record
from unstall.systems import versions

NAME = "unstall-fleet-version"


class _ConfigMap(Record):
    data: dict[str, str] = {}  # the image, by version


class PendingError(Exception):
    """The watch has yet to show the ConfigMap as it is."""


class Pin:
    """Nothing is watched or written until `confirm` is first asked."""

    def __init__(
        self, objects: TypedClient, namespace: str, version: str, wake: Callable[[], None]
    ) -> None:
        self._objects, self._namespace, self._version = objects, namespace, version
        self._key = versions.to_text(
            versions.parse(releases.strip_chart_version(version)) or (0, 0, 0)
        )
        self.mirror = Informer(
            objects.client,
            CONFIG_MAPS,
            _ConfigMap,
            namespace=namespace,
            fields=None,
            on_change=lambda _before, _after: wake(),
        )

    def confirm(self, image: str) -> Hold | None:
        """None if the version was given for this image, which is empty without a Deployment."""
        self.mirror.select(f"metadata.name={NAME}")
        if self.mirror.last_error:
            return _unconfirmed(self.mirror.last_error)
        if not self.mirror.is_current:
            raise PendingError
        held = self.mirror.get(NAME, self._namespace)
        if held is None or self._key not in held.data:
            try:
                self._record(image, exists=held is not None)
            except ClusterError as error:
                return _unconfirmed(str(error))
            raise PendingError
        if (pinned := held.data[self._key]) == image:
            return None
        why = (
            f"fleet.version (--fleet-version) is {self._version}, but Fleet's image has changed "
            f"from {pinned or 'none'} to {image or 'none'} since it was set. Correct it "
            f"or, if it is still right: kubectl delete configmap {NAME} -n {self._namespace}"
        )
        return Hold(Reason.STALE_VERSION, why)

    def _record(self, image: str, *, exists: bool) -> None:
        body = {"metadata": {"name": NAME}, "data": {self._key: image}}
        with suppress(ConflictError):
            if exists:
                self._objects.patch(CONFIG_MAPS, Record, NAME, body, namespace=self._namespace)
            else:
                self._objects.create(CONFIG_MAPS, Record, body, self._namespace)


def _unconfirmed(trouble: str) -> Hold:
    why = f"the ConfigMap {NAME}, which tells if fleet.version is stale, is out of reach: {trouble}"
    return Hold(Reason.UNKNOWN_VERSION, why)
