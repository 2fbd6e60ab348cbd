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


class _Opaque(Record):
    driver: str = ""
    parameters: Any = None  # of any shape, since a mirror leaves out an object that it cannot read


class _Config(Record):
    opaque: _Opaque = _Opaque()


class _Devices(Record):
    config: tuple[_Config, ...] = ()


class _ClaimSpec(Record):
    """Or an allocation, which has the same shape."""

    devices: _Devices = _Devices()


class _Spec(_ClaimSpec):
    config: tuple[_Config, ...] = ()  # of a class
    spec: _ClaimSpec = _ClaimSpec()  # of a template


class _Status(Record):
    allocation: _ClaimSpec = _ClaimSpec()


class _Meta(Record):
    name: str = ""
    namespace: str = ""


class _Holder(Record):
    metadata: _Meta = _Meta()
    spec: _Spec = _Spec()
    status: _Status = _Status()

    @property
    def configs(self) -> tuple[_Config, ...]:
        """An allocation keeps its class's configuration after the class has changed or gone."""
        spec, allocated = self.spec, self.status.allocation.devices
        return spec.config + spec.devices.config + spec.spec.devices.config + allocated.config


class Configs:
    """Nothing is watched until `of` is first asked, since most drivers do not need it."""

    def __init__(self, client: Client, wake: Callable[[], None]) -> None:
        def changed(_before: _Holder | None, after: _Holder | None) -> None:
            if after and after.configs:
                wake()

        self.mirrors = [
            Informer(client, kind, _Holder, fields=None, on_change=changed)
            for kind in _KINDS.values()
        ]

    @property
    def is_current(self) -> bool:
        return all(each.is_current for each in self.mirrors)

    @property
    def last_error(self) -> str:
        return first_error(self.mirrors)

    def of(self, driver: str) -> Iterator[tuple[str, object]]:
        """Yields the name of each object that configures the driver, with the parameters."""
        for mirror in self.mirrors:
            mirror.select("")
        for kind, mirror in zip(_KINDS, self.mirrors, strict=True):
            for holder in mirror.items():
                for config in holder.configs:
                    if config.opaque.driver == driver:
                        path = f"{holder.metadata.namespace}/{holder.metadata.name}"
                        yield f"{kind} {path.lstrip('/')}", config.opaque.parameters
