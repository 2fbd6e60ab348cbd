"""Decides which drivers get canaries, and reports those that are left unprotected."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import NamedTuple

from unstall.manager.event_recorder import EventRecorder
from unstall.remedies.dra import drivers
from unstall.remedies.dra.configs import Configs
from unstall.remedies.dra.metrics import DraMetrics
from unstall.remedies.dra.node_drivers import DriverCache, NodeDriver
from unstall.remedies.dra.settings import DraControllerSettings

_REMIND_AFTER = 1800.0  # seconds. An Event lasts an hour
_log = logging.getLogger(__name__)


class CoverageGapReason(StrEnum):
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
# Not worth telling: it ends with the listing, or turns into a failure that is told.
LISTING = CoverageGap(CoverageGapReason.UNREADABLE, "its configurations are being listed")
_OVERRIDE = "To send it canaries anyway, list it in dra.drivers (--dra-extra-drivers)"


def gap_of(
    driver: str, settings: DraControllerSettings, survey: DriverCache, configs: Configs
) -> CoverageGap | None:
    """None if the driver may get canaries: the operator listed it, or it is known to be safe."""
    if driver in settings.skip_drivers:
        return CoverageGap(CoverageGapReason.SKIPPED, "it is in --dra-skip-drivers")
    if driver in (*settings.drivers, *settings.extra_drivers):
        return None
    if settings.drivers:
        return CoverageGap(CoverageGapReason.SKIPPED, "it is not in --dra-drivers")
    facts = drivers.known().get(driver)
    if facts is None:
        return CoverageGap(CoverageGapReason.UNKNOWN, f"it is not known to be safe. {_OVERRIDE}")
    if facts.unsafe:
        return CoverageGap(CoverageGapReason.UNSAFE, facts.unsafe)
    return _unmet(driver, facts.only_with, survey, configs) if facts.only_with else None


def _unmet(
    driver: str, conditions: drivers.Conditions, survey: DriverCache, configs: Configs
) -> CoverageGap | None:
    """It holds for all nodes, since a pod with such a claim may start on any of them."""
    is_current = configs.is_current  # first, so that what is read next is no older
    for holder, parameters in configs.of(driver):
        if not conditions.admits_config(parameters):
            return CoverageGap(
                CoverageGapReason.CONFIGURED, f"{holder} configures it, and {conditions.harm}"
            )
    for pool, device in survey.devices(driver):
        if not conditions.admits_device(device):
            return CoverageGap(
                CoverageGapReason.CONFIGURED,
                f"it offers {device.name} in {pool}, and {conditions.harm}",
            )
    if trouble := configs.last_error:
        return CoverageGap(
            CoverageGapReason.UNREADABLE, f"its configurations cannot be read: {trouble}"
        )
    return None if is_current else LISTING


class GapReporter:
    """Tells each driver's gap in a metric, the log and an Event, and again while it lasts."""

    def __init__(
        self, events: EventRecorder, metrics: DraMetrics, clock: Callable[[], float]
    ) -> None:
        self._events, self._gauge, self._clock = events, metrics.unprotected, clock
        self._told_at: dict[tuple[str, CoverageGapReason], float] = {}

    def report(self, gaps: Mapping[NodeDriver, CoverageGap]) -> None:
        groups: defaultdict[tuple[str, CoverageGapReason], list[NodeDriver]] = defaultdict(list)
        for target, gap in sorted(gaps.items()):
            if gap is not LISTING:
                groups[target.driver, gap.reason].append(target)
        for ended in self._told_at.keys() - groups.keys():
            self._gauge.remove(*ended)
            del self._told_at[ended]
        now = self._clock()
        for key, targets in sorted(groups.items()):
            self._gauge.labels(*key).set(len(targets))
            if key not in self._told_at or now - self._told_at[key] >= _REMIND_AFTER:
                self._told_at[key] = now
                self._tell(targets[0], len(targets) - 1, gaps[targets[0]])

    def _tell(self, first: NodeDriver, others: int, gap: CoverageGap) -> None:
        details = {"driver": first.driver, "nodes": others + 1, **gap._asdict()}
        _log.warning("a driver gets no canaries, and may deadlock", extra=details)
        where = f"this node and {others} more" if others else "this node"
        message = f"DRA driver {first.driver} gets no canaries, and may deadlock on {where}"
        self._events.warn(first.node, "DRADriverUnprotected", f"{message}: {gap.why}")
