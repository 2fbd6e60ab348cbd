"""Judges what the gaps of a watch can hide: of the present state, and of the starts before it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from unstall.model.event import Event
from unstall.model.phrasing import join_names
from unstall.model.snapshot import Unread
from unstall.model.watch import EVERY_KIND, Gap, Synced, Update, WatchEvent
from unstall.model.workload import WORKLOAD_KINDS

_EXPLAINING = ("Node", "ClusterGroup", "BundleNamespaceMapping", "ManagementCluster")
_BRIEF = timedelta(seconds=5)
_MOST_LISTED = 10
_MOST_KEPT = 200

_CAUGHT_UP = "the watch caught up afterwards, so the present state is known"
_REPLAYED = "the server sent every change a few seconds late, and none is lost"
_NOT_TIMED = "starts are not timed by these kinds"
_ONLY_EXPLAINS = "it only helps to explain a stall, which other objects would show"


@dataclass
class _TrackedGap:
    gap: Gap
    relisted: bool = False  # so an object that came and went within it was never reported


class WatchGaps:
    """Tracks the gaps of a watch. One is open until its kind, or a heartbeat, is heard after it."""

    def __init__(self, *, keep_all: bool = False) -> None:
        self.open: dict[str, Gap] = {}  # by kind
        self._keep_all = keep_all
        self._all: dict[tuple[str, datetime], _TrackedGap] = {}
        self._latest: dict[str, _TrackedGap] = {}
        self._of_pods = False

    def apply(self, update: Update) -> None:
        """Open or close a gap, as this update implies."""
        if isinstance(update, WatchEvent):
            if self.open:
                item = update.item
                self.open.pop("Event" if isinstance(item, Event) else item.kind, None)
        elif isinstance(update, Gap):
            self._add(update)
        elif isinstance(update, Synced):
            self.open.pop(update.kind, None)
            self._of_pods |= update.kind == "Pod"
            if (latest := self._latest.get(update.kind)) and latest.gap.time == update.time:
                latest.relisted = True

    def _add(self, gap: Gap) -> None:
        """Track a gap. A later report of the same one replaces the earlier."""
        if not self._keep_all and len(self._all) >= _MOST_KEPT:
            del self._all[next(iter(self._all))]
        self._all[gap.kind, gap.since] = self._latest[gap.kind] = _TrackedGap(gap)
        if gap.kind != EVERY_KIND:  # a whole listing follows that one
            self.open[gap.kind] = gap

    def note_heartbeat(self, time: datetime) -> None:
        """Close the gaps that were last reported before this time."""
        self.open = {kind: gap for kind, gap in self.open.items() if gap.time >= time}

    def why_optional(self, kind: str) -> str:
        """Return why not seeing this kind cannot hide a failure, or "" if it can."""
        # Without pods, the only workload that is watched is Fleet's controller, for its version.
        explains = kind in _EXPLAINING or (kind in WORKLOAD_KINDS and not self._of_pods)
        return _ONLY_EXPLAINS if explains else ""

    def unread_for_present(self, *, live: bool) -> list[Unread]:
        """Report the gaps as they bear on the present state. Live, only ended ones are known."""

        def reason(each: _TrackedGap) -> str:
            is_open = not live and self.open.get(each.gap.kind) is each.gap
            return self.why_optional(each.gap.kind) if is_open else _CAUGHT_UP

        return _as_unread((each.gap, reason(each)) for each in self._all.values())

    def unread_for_history(self) -> list[Unread]:
        """Report the gaps as they bear on past starts."""
        return _as_unread(
            (each.gap, self._why_no_start_is_lost(each)) for each in self._all.values()
        )

    def _why_no_start_is_lost(self, each: _TrackedGap) -> str:
        gap = each.gap
        if self.open.get(gap.kind) is gap:
            return self.why_optional(gap.kind)
        if gap.kind in (*_EXPLAINING, *WORKLOAD_KINDS):
            return _NOT_TIMED
        replayed = gap.kind != EVERY_KIND and not each.relisted
        return _REPLAYED if replayed and gap.time - gap.since < _BRIEF else ""


def _as_unread(gaps: Iterable[tuple[Gap, str]]) -> list[Unread]:
    """Return one entry for each outage. Of very many, the earlier ones share an entry."""
    outages = list(_outages(gaps))
    if len(outages) <= _MOST_LISTED:
        return list(map(_describe, outages))
    earlier, latest = outages[: 1 - _MOST_LISTED], outages[1 - _MOST_LISTED :]
    joined = _describe([each for outage in earlier for each in outage])
    why = f"{len(earlier):,} gaps, of which the first: {joined.why}"
    return [Unread(joined.what, why, joined.harmless_because), *map(_describe, latest)]


def _outages(gaps: Iterable[tuple[Gap, str]]) -> Iterator[list[tuple[Gap, str]]]:
    """Group the gaps that overlap, as one outage cuts every kind's watch at about the same time."""
    outage: list[tuple[Gap, str]] = []
    end = None
    for gap, reason in sorted(gaps, key=lambda each: each[0].since):
        if end and gap.since > end:
            yield outage
            outage = []
        outage.append((gap, reason))
        end = max(gap.time, end or gap.time)
    if outage:
        yield outage


def _describe(outage: list[tuple[Gap, str]]) -> Unread:
    gaps, reasons = zip(*outage, strict=True)
    since, end = gaps[0].since, max(gap.time for gap in gaps)
    kinds = join_names(sorted((gap.kind for gap in gaps), key=lambda kind: kind != "Pod"))
    until = f"{end:%T}" if end.date() == since.date() else f"{end:%F %T}"
    return Unread(
        f"{kinds} changes from {since:%F %T} to {until} UTC",
        gaps[0].why,
        harmless_because="; ".join(dict.fromkeys(reasons)) if all(reasons) else "",
    )
