"""The configurations that DeviceClasses, claims and claim templates pass to drivers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from unstall.kube.client import Client
from unstall.kube.informer import Informer
from unstall.manager.reconcile import first_error
from unstall.model.kinds import KINDS
from unstall.model.meta import Record

_KINDS = {
    "DeviceClass": KINDS["DeviceClass"],
    "ResourceClaimTemplate": replace(KINDS["ResourceClaim"], plural="resourceclaimtemplates"),
    "ResourceClaim": KINDS["ResourceClaim"],
}


class _OpaqueConfig(Record):
    driver: str = ""
    parameters: Any = None  # of any shape, since an informer skips an object that it cannot read


class _DeviceConfig(Record):
    opaque: _OpaqueConfig = _OpaqueConfig()


class _DeviceConfigs(Record):
    config: tuple[_DeviceConfig, ...] = ()


class _ClaimConfig(Record):
    """A claim's spec, or an allocation, which has the same shape."""

    devices: _DeviceConfigs = _DeviceConfigs()


class _ConfigSourceSpec(_ClaimConfig):
    config: tuple[_DeviceConfig, ...] = ()  # of a class
    spec: _ClaimConfig = _ClaimConfig()  # of a template


class _ConfigSourceStatus(Record):
    allocation: _ClaimConfig = _ClaimConfig()


class _ConfigSourceMeta(Record):
    name: str = ""
    namespace: str = ""


class _ConfigSource(Record):
    """A DeviceClass, a ResourceClaim or a ResourceClaimTemplate."""

    metadata: _ConfigSourceMeta = _ConfigSourceMeta()
    spec: _ConfigSourceSpec = _ConfigSourceSpec()
    status: _ConfigSourceStatus = _ConfigSourceStatus()

    @property
    def configs(self) -> tuple[_DeviceConfig, ...]:
        """All its configurations. An allocation keeps its class's after that has changed."""
        spec, allocated = self.spec, self.status.allocation.devices
        return spec.config + spec.devices.config + spec.spec.devices.config + allocated.config


class DeviceConfigCache:
    """Caches them, but only from the first call of `for_driver`: most drivers need none."""

    def __init__(self, client: Client, wake: Callable[[], None]) -> None:
        def changed(_before: _ConfigSource | None, after: _ConfigSource | None) -> None:
            if after and after.configs:
                wake()

        self.informers = [
            Informer(client, kind, _ConfigSource, fields=None, on_change=changed)
            for kind in _KINDS.values()
        ]

    @property
    def is_current(self) -> bool:
        """Whether every informer is up to date."""
        return all(each.is_current for each in self.informers)

    @property
    def last_error(self) -> str:
        """Why one of its informers is failing, or ""."""
        return first_error(self.informers)

    def for_driver(self, driver: str) -> Iterator[tuple[str, object]]:
        """Yield the name of each object that configures the driver, with the parameters."""
        for informer in self.informers:
            informer.select("")
        for kind, informer in zip(_KINDS, self.informers, strict=True):
            for source in informer.items():
                for config in source.configs:
                    if config.opaque.driver == driver:
                        path = f"{source.metadata.namespace}/{source.metadata.name}"
                        yield f"{kind} {path.lstrip('/')}", config.opaque.parameters
