"""The events of one pod, in order, each with what it signals."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from unstall.model.event import Event
from unstall.model.pod import Pod
from unstall.systems import pulls
from unstall.systems.signals import ON_NODE, EventClass, signal_of

# Events and pods are stamped by different machines.
_CLOCK_SKEW = 10.0


class ClassifiedEvent(NamedTuple):
    order: int  # by the last time that it was seen
    signal: EventClass
    event: Event


class PodEvents:
    def __init__(self, pod: Pod, events: Iterable[Event]) -> None:
        entries = [
            ClassifiedEvent(order, signal_of(event), event) for order, event in enumerate(events)
        ]
        born = _birth(pod, entries)
        self.entries = [e for e in entries if born is None or not _predates(e.event, born)]
        self._by_signal: dict[EventClass, list[ClassifiedEvent]] = {}
        for entry in self.entries:
            self._by_signal.setdefault(entry.signal, []).append(entry)

    def __iter__(self) -> Iterator[ClassifiedEvent]:
        return iter(self.entries)

    def __bool__(self) -> bool:
        return bool(self.entries)

    def of(self, *signals: EventClass) -> list[ClassifiedEvent]:
        if len(signals) == 1:
            return self._by_signal.get(signals[0], [])
        return [entry for entry in self.entries if entry.signal in signals]

    def last(self, *signals: EventClass) -> ClassifiedEvent | None:
        found = self.of(*signals)
        return found[-1] if found else None

    def followed(self, entry: ClassifiedEvent, by: Collection[EventClass]) -> bool:
        """Whether one of these signals came after the entry was last seen."""
        return any(
            entries[-1].order > entry.order
            for signal, entries in self._by_signal.items()
            if signal in by
        )

    def pulled_since(self, entry: ClassifiedEvent) -> bool:
        """Whether the image that the entry names arrived after it was last seen."""
        image = pulls.image_in(entry.event.message)
        return bool(image) and self._arrivals.get(image, -1) > entry.order

    @cached_property
    def _arrivals(self) -> dict[str, int]:
        return {pulls.image_in(e.event.message): e.order for e in self.of(EventClass.PULLED)}


def _birth(pod: Pod, entries: list[ClassifiedEvent]) -> datetime | None:
    """When this pod began, to tell its events from those of an earlier pod of the same name.

    Text shows no UID, and a StatefulSet reuses names. A pod is bound only once, so whatever a
    node reported before the latest binding is another pod's.
    """
    if pod.metadata.creation_timestamp:
        return pod.metadata.creation_timestamp
    bindings = [entry for entry in entries if entry.signal is EventClass.SCHEDULED]
    if not bindings or (bound := bindings[-1].event.last) is None:
        return None
    earlier = [
        entry.event.last
        for entry in entries
        if entry.signal in ON_NODE and entry.event.last and _predates(entry.event, bound)
    ]
    return bound if earlier else None


def _predates(event: Event, moment: datetime) -> bool:
    if event.about_uid or event.last is None:
        return False
    return moment - event.last > timedelta(seconds=2 * event.precision + _CLOCK_SKEW)
