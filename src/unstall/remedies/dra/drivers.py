"""What is known of each driver, from `drivers.yaml`, and whether a canary could do harm there."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import yaml12

from unstall.model.meta import Record
from unstall.remedies.dra.node_drivers import OfferedDevice


class Conditions(Record, forbid_unknown_fields=True):
    """A driver with these is safe only while its configurations and devices keep within them."""

    harm: str
    config: dict[str, Any]  # the fields that a configuration may have, and the values of each
    device_types: tuple[str, ...]  # values of the attribute `type`
    without_attributes: tuple[str, ...] = ()

    def admits_config(self, parameters: object) -> bool:
        return _is_within(parameters, self.config)

    def admits_device(self, device: OfferedDevice) -> bool:
        type_ = device.attributes.get("type")
        return (
            type_ is not None
            and type_.string in self.device_types
            and not device.consumes_counters
            and device.attributes.keys().isdisjoint(self.without_attributes)
        )


class Driver(Record, forbid_unknown_fields=True):
    checked: str  # the source that was read
    unsafe: str = ""  # why it gets no canaries
    only_with: Conditions | None = None


@cache
def known() -> Mapping[str, Driver]:
    text = Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8")
    return msgspec.convert(yaml12.parse_yaml(text), dict[str, Driver])


def _is_within(value: object, allowed: Any) -> bool:
    """A field or a value that is not listed is outside, so what we cannot read is unsafe."""
    if isinstance(allowed, list):
        return value in allowed
    return isinstance(value, dict) and all(
        each is None or (key in allowed and _is_within(each, allowed[key]))
        for key, each in value.items()
    )
