"""Notices that a given version has gone stale, where Fleet's image has none to compare with.

A ConfigMap records the image that ran when each version was first given. So this outlasts a
restart, and a rollback to an earlier value.
"""

from collections.abc import Callable
from contextlib import suppress

from unstall.fleet.fastlane.circuit_breaker import CONFIG_MAPS
from unstall.fleet.fastlane.installation import HoldReason, WriteHold
from unstall.fleet.upstream import releases
from unstall.kube.errors import ConflictError
from unstall.kube.informer import Informer
from unstall.kube.typed_client import TypedClient
from unstall.model.errors import ClusterError
from unstall.model.meta import Record
from unstall.systems import versions

NAME = "unstall-fleet-version"


class _PinConfigMap(Record):
    data: dict[str, str] = {}  # the image, by version


class PinPendingError(Exception):
    """The informer has yet to show the ConfigMap as it is. Ask again."""


class VersionPin:
    """Ties the given version to an image. Nothing is watched or written before `confirm`."""

    def __init__(
        self, objects: TypedClient, namespace: str, version: str, wake: Callable[[], None]
    ) -> None:
        self._objects, self._namespace, self._version = objects, namespace, version
        self._key = versions.to_text(
            versions.parse(releases.strip_chart_version(version)) or (0, 0, 0)
        )
        self.informer = Informer(
            objects.client,
            CONFIG_MAPS,
            _PinConfigMap,
            namespace=namespace,
            fields=None,
            on_change=lambda _before, _after: wake(),
        )

    def confirm(self, image: str) -> WriteHold | None:
        """Return a hold unless the version was given for this image. Raises PinPendingError.

        The first image for a version is recorded. `image` is empty if there is no Deployment.
        """
        self.informer.select(f"metadata.name={NAME}")
        if self.informer.last_error:
            return _unconfirmed(self.informer.last_error)
        if not self.informer.is_current:
            raise PinPendingError
        existing = self.informer.get(NAME, self._namespace)
        if existing is None or self._key not in existing.data:
            try:
                self._record(image, exists=existing is not None)
            except ClusterError as error:
                return _unconfirmed(str(error))
            raise PinPendingError
        if (pinned := existing.data[self._key]) == image:
            return None
        why = (
            f"fleet.version (--fleet-version) is {self._version}, but Fleet's image has changed "
            f"from {pinned or 'none'} to {image or 'none'} since it was set. Correct it "
            f"or, if it is still right: kubectl delete configmap {NAME} -n {self._namespace}"
        )
        return WriteHold(HoldReason.STALE_VERSION, why)

    def _record(self, image: str, *, exists: bool) -> None:
        body = {"metadata": {"name": NAME}, "data": {self._key: image}}
        with suppress(ConflictError):
            if exists:
                self._objects.patch(CONFIG_MAPS, Record, NAME, body, namespace=self._namespace)
            else:
                self._objects.create(CONFIG_MAPS, Record, body, self._namespace)


def _unconfirmed(trouble: str) -> WriteHold:
    why = f"the ConfigMap {NAME}, which tells if fleet.version is stale, is out of reach: {trouble}"
    return WriteHold(HoldReason.UNKNOWN_VERSION, why)
