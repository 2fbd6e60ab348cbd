"""Decides which drivers get canaries, and reports those that are left unprotected."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml12

from unstall.manager.event_recorder import EventRecorder
from unstall.model.meta import Record
from unstall.remedies.dra.configs import DeviceConfigCache
from unstall.remedies.dra.metrics import DraMetrics
from unstall.remedies.dra.node_drivers import DriverCache, NodeDriver, OfferedDevice
from unstall.remedies.dra.settings import DraControllerSettings

_REMIND_AFTER = 1800.0  # seconds. An Event lasts an hour
_log = logging.getLogger(__name__)


class CoverageGapReason(StrEnum):
    """The `reason` label of the metric of unprotected connections."""

    UNKNOWN = "unknown"
    UNSAFE = "unsafe"
    CONFIGURED = "configured"
    UNREADABLE = "unreadable"
    SKIPPED = "skipped"
    NO_NODE = "no-node"
    QUEUED = "queued"


class CoverageGap(NamedTuple):
    """Why a connection gets no canaries."""

    reason: CoverageGapReason
    why: str


NO_NODE = CoverageGap(
    CoverageGapReason.NO_NODE, "its ResourceSlices name no node, so a canary cannot be aimed"
)
QUEUED = CoverageGap(
    CoverageGapReason.QUEUED, "its canary has waited a whole interval; raise --dra-max-canaries"
)
# Not reported: it ends with the listing, or turns into a failure that is.
LISTING = CoverageGap(CoverageGapReason.UNREADABLE, "its configurations are being listed")
_OVERRIDE = "To send it canaries anyway, list it in dra.drivers (--dra-extra-drivers)"


class SafetyConditions(Record, forbid_unknown_fields=True):
    """The configurations and devices with which a canary does a driver no harm."""

    harm: str
    config: dict[str, Any]  # the fields that a configuration may have, and the values of each
    device_types: tuple[str, ...]  # values of the attribute `type`
    without_attributes: tuple[str, ...] = ()

    def admits_config(self, parameters: object) -> bool:
        """Whether these opaque parameters are known to be harmless."""
        return _is_within(parameters, self.config)

    def admits_device(self, device: OfferedDevice) -> bool:
        """Whether this device is known to be harmless."""
        type_ = device.attributes.get("type")
        return (
            type_ is not None
            and type_.string in self.device_types
            and not device.consumes_counters
            and device.attributes.keys().isdisjoint(self.without_attributes)
        )


class KnownDriver(Record, forbid_unknown_fields=True):
    """An entry of `drivers.yaml`."""

    checked: str  # the source that was read
    unsafe: str = ""  # why it gets no canaries
    only_with: SafetyConditions | None = None


@cache
def known_drivers() -> Mapping[str, KnownDriver]:
    """Return the entries of `drivers.yaml`, by driver."""
    text = Path(__file__).with_name("drivers.yaml").read_text(encoding="utf-8")
    return msgspec.convert(yaml12.parse_yaml(text), dict[str, KnownDriver])


def find_gap(
    driver: str, settings: DraControllerSettings, drivers: DriverCache, configs: DeviceConfigCache
) -> CoverageGap | None:
    """Return why a driver gets no canaries, or None if it is listed or known to be safe."""
    if driver in settings.skip_drivers:
        return CoverageGap(CoverageGapReason.SKIPPED, "it is in --dra-skip-drivers")
    if driver in (*settings.drivers, *settings.extra_drivers):
        return None
    if settings.drivers:
        return CoverageGap(CoverageGapReason.SKIPPED, "it is not in --dra-drivers")
    facts = known_drivers().get(driver)
    if facts is None:
        return CoverageGap(CoverageGapReason.UNKNOWN, f"it is not known to be safe. {_OVERRIDE}")
    if facts.unsafe:
        return CoverageGap(CoverageGapReason.UNSAFE, facts.unsafe)
    return _check_conditions(driver, facts.only_with, drivers, configs) if facts.only_with else None


def _check_conditions(
    driver: str,
    conditions: SafetyConditions,
    drivers: DriverCache,
    configs: DeviceConfigCache,
) -> CoverageGap | None:
    """Return a gap if any configuration or device breaks the conditions.

    It holds for all nodes, since a pod with such a claim may start on any of them.
    """
    is_current = configs.is_current  # first, so that what is read next is no older
    for source, parameters in configs.for_driver(driver):
        if not conditions.admits_config(parameters):
            return CoverageGap(
                CoverageGapReason.CONFIGURED, f"{source} configures it, and {conditions.harm}"
            )
    for pool, device in drivers.devices(driver):
        if not conditions.admits_device(device):
            return CoverageGap(
                CoverageGapReason.CONFIGURED,
                f"it offers {device.name} in {pool}, and {conditions.harm}",
            )
    if error := configs.last_error:
        return CoverageGap(
            CoverageGapReason.UNREADABLE, f"its configurations cannot be read: {error}"
        )
    return None if is_current else LISTING


class GapReporter:
    """Reports each driver's gap in a metric, the log and an Event, and again while it lasts."""

    def __init__(
        self, events: EventRecorder, metrics: DraMetrics, clock: Callable[[], float]
    ) -> None:
        self._events, self._gauge, self._clock = events, metrics.unprotected, clock
        self._reported_at: dict[tuple[str, CoverageGapReason], float] = {}

    def report(self, gaps: Mapping[NodeDriver, CoverageGap]) -> None:
        """Report these gaps, and clear the metric of those that have ended."""
        groups: defaultdict[tuple[str, CoverageGapReason], list[NodeDriver]] = defaultdict(list)
        for target, gap in sorted(gaps.items()):
            if gap is not LISTING:
                groups[target.driver, gap.reason].append(target)
        for ended in self._reported_at.keys() - groups.keys():
            self._gauge.remove(*ended)
            del self._reported_at[ended]
        now = self._clock()
        for key, targets in sorted(groups.items()):
            self._gauge.labels(*key).set(len(targets))
            if key not in self._reported_at or now - self._reported_at[key] >= _REMIND_AFTER:
                self._reported_at[key] = now
                self._warn(targets[0], len(targets) - 1, gaps[targets[0]])

    def _warn(self, first: NodeDriver, others: int, gap: CoverageGap) -> None:
        details = {"driver": first.driver, "nodes": others + 1, **gap._asdict()}
        _log.warning("a driver gets no canaries, and may deadlock", extra=details)
        where = f"this node and {others} more" if others else "this node"
        message = f"DRA driver {first.driver} gets no canaries, and may deadlock on {where}"
        self._events.warn(first.node, "DRADriverUnprotected", f"{message}: {gap.why}")


def _is_within(value: object, allowed: Any) -> bool:
    """Whether every field and value is listed as allowed. What we cannot read is unsafe."""
    if isinstance(allowed, list):
        return value in allowed
    return isinstance(value, dict) and all(
        each is None or (key in allowed and _is_within(each, allowed[key]))
        for key, each in value.items()
    )
