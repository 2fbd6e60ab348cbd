"""Matches a pod's errors against the catalogue, and decides which of them still hold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView, quote_message
from unstall.analysis.diagnosis import LIKELY, POSSIBLE, Diagnosis
from unstall.causes.pod_context import PodContext
from unstall.model.event import Event
from unstall.model.meta import seconds_between
from unstall.systems import pulls
from unstall.systems.event_classes import AFTER_SANDBOX, ON_NODE, EventClass
from unstall.timeline.pod_events import ClassifiedEvent, PodEvents

# The kubelet retries within seconds, yet may report only once in five minutes. Errors closer
# together than this are of one episode.
EPISODE = 11 * 60

# Errors closer together than this may take turns, and neither replaces the other.
_RETRY = 60
_RETRIED = (
    EventClass.SANDBOX_FAILED,
    EventClass.DEVICES_FAILED,
    EventClass.CONTAINER_FAILED,
    EventClass.PULL_FAILED,
    EventClass.VOLUME_FAILED,
)

_CATCH_ALL_RANK = -2

# What proves that the kubelet got past a failure. Volumes are mounted beside the wait for the
# network, so neither of those two outdates the other.
_SANDBOX_BEGUN = AFTER_SANDBOX | {EventClass.SANDBOX_FAILED, EventClass.INTERFACE_ADDED}
_OUTDATED_BY = {
    EventClass.UNSCHEDULABLE: ON_NODE,
    EventClass.NETWORK_NOT_READY: _SANDBOX_BEGUN | {EventClass.DEVICES_FAILED},
    EventClass.VOLUME_FAILED: _SANDBOX_BEGUN | {EventClass.DEVICES_FAILED},
    EventClass.DEVICES_FAILED: _SANDBOX_BEGUN,
    # A probe's failure can trail a sandbox's, as the old container is probed to the end.
    EventClass.SANDBOX_FAILED: AFTER_SANDBOX - {EventClass.PROBE_FAILED, EventClass.CRASH_BACK_OFF},
    EventClass.STOP_FAILED: {EventClass.STARTED},
    EventClass.OTHER: {EventClass.STARTED},
}
_GOOD_NEWS = frozenset(
    {
        EventClass.SCHEDULED,
        EventClass.ATTACHED,
        EventClass.INTERFACE_ADDED,
        EventClass.PULLING,
        EventClass.PULLED,
        EventClass.CREATED,
        EventClass.STARTED,
    }
)


@dataclass(frozen=True, slots=True)
class MatchedEvent:
    """An event, with the cause that its message points at."""

    entry: ClassifiedEvent
    match: catalog.SignatureMatch
    later: Event | None = None  # a later failure of the same step, in words that we do not know

    @property
    def event(self) -> Event:
        """The event itself."""
        return self.entry.event

    @property
    def weak(self) -> bool:
        """Whether it is a time-out or the like, which any more specific error explains."""
        return self.match.rank <= _CATCH_ALL_RANK or catalog.has_trait(self.match.cause, "time-out")


def match_events(entries: Iterable[ClassifiedEvent]) -> list[MatchedEvent]:
    """Return the events that name a cause, except those that another error has long replaced."""
    found = []
    unfamiliar: dict[tuple[EventClass, str, str, str], Event] = {}
    for entry in reversed([entry for entry in entries if entry.event_class not in _GOOD_NEWS]):
        event = entry.event
        step = (entry.event_class, event.reason, event.container, _subject_of(entry))
        if match := catalog.match(event.reason, event.message):
            later = unfamiliar.get(step)
            if later is None or seconds_between(event.last, later.last) <= _RETRY + event.precision:
                found.append(MatchedEvent(entry, match))
            elif same_episode(event, later):
                found.append(MatchedEvent(entry, match, later))
        elif entry.event_class in _RETRIED and _says_why(event):
            unfamiliar.setdefault(step, event)
    return found[::-1]


def _subject_of(entry: ClassifiedEvent) -> str:
    """Return the volume or the image that failed, as a pod may have several."""
    if entry.event_class is EventClass.VOLUME_FAILED:
        return _volume_in(entry)
    return (
        pulls.image_in(entry.event.message) if entry.event_class is EventClass.PULL_FAILED else ""
    )


def _says_why(event: Event) -> bool:
    frame = catalog.frame_of(event.reason, event.message)
    return frame is not None and not frame.echo


def is_current(entry: ClassifiedEvent, pod_events: PodEvents) -> bool:
    """Return whether no later event shows that the pod got past this failure."""
    outdated = pod_events.followed_by(entry, _OUTDATED_BY.get(entry.event_class, ()))
    return not (outdated or _has_attached_since(entry, pod_events))


def diagnose_unresolved(context: PodContext, found: Sequence[MatchedEvent]) -> Diagnosis | None:
    """Diagnose from these errors, without those of a container that has started since."""
    starts = {
        entry.event.container: entry.event for entry in context.pod_events.of(EventClass.STARTED)
    }
    # Text does not show which container an event is about, which matters only if there are several.
    spec, row = context.pod.spec, context.pod.listing
    alone = (row.total if row else len(spec.init_containers + spec.containers)) == 1

    def start_after(error: MatchedEvent) -> Event | None:
        event = error.event
        start = starts.get(event.container)
        if start is None or error.entry.event_class is not EventClass.CONTAINER_FAILED:
            return None
        return start if seconds_between(event.last, start.last) > event.precision else None

    left = [
        error for error in found if not (start_after(error) and (alone or error.event.container))
    ]
    diagnosis = diagnose(left, context.view)
    if diagnosis and (start := start_after(left[-1])):
        return diagnosis.at_most(POSSIBLE).with_evidence(f"Since then: {context.view.quote(start)}")
    return diagnosis


def current_errors(context: PodContext, *classes: EventClass) -> list[MatchedEvent]:
    """Return the pod's errors of these classes that name a cause and still hold."""
    return match_events(
        entry for entry in context.pod_events.of(*classes) if is_current(entry, context.pod_events)
    )


def diagnose(errors: Sequence[MatchedEvent], view: ClusterView) -> Diagnosis | None:
    """Diagnose from the latest error that is not weak, if there is one, or else the latest.

    An earlier and different one in the same episode lowers the confidence.
    """
    if not errors:
        return None
    episode = [error for error in errors if same_episode(error.event, errors[-1].event)]
    telling = [error for error in episode if not error.weak] or episode
    chosen = telling[-1]
    diagnosis = to_diagnosis(chosen.match, chosen.event.message, view.quote(chosen.event))
    alike = sum(error.event.count for error in telling if error.match.cause == chosen.match.cause)
    if alike > chosen.event.count:
        diagnosis = diagnosis.with_evidence(
            f"Errors of this kind were reported {alike:,} times in all."
        )
    rival = next((c for c in reversed(telling) if c.match.cause != chosen.match.cause), None)
    if rival:
        diagnosis = diagnosis.at_most(LIKELY).with_evidence(
            f"Before that: {view.quote(rival.event)}"
        )
    if chosen.later:
        diagnosis = diagnosis.at_most(POSSIBLE).with_evidence(
            f"Since then: {view.quote(chosen.later)}"
        )
    container = chosen.event.container
    return diagnosis.with_evidence(container=container) if container else diagnosis


def diagnose_status(label: str, reason: str, message: str, *, frame: str = "") -> Diagnosis | None:
    """Return the cause in a status message, which describes the present and so cannot be stale."""
    match = catalog.match(reason, message, frame=frame) if reason or message else None
    if match is None:
        return None
    return to_diagnosis(match, message, quote_message(f"{label} {reason}".strip(), message))


def to_diagnosis(match: catalog.SignatureMatch, message: str, evidence: str) -> Diagnosis:
    """Turn a catalogue match into a diagnosis with one line of evidence."""
    tags = (match.tag,) if match.tag else ()
    facts = {"wording": match.wording}
    return Diagnosis(
        match.cause, match.confidence, (evidence,), "", match.summary, message, facts, tags
    )


def has_lapsed(event: Event, view: ClusterView) -> bool:
    """Return whether something that is reported for as long as it lasts has gone unreported."""
    return (view.since(event.last) or 0) > 2 * EPISODE + event.precision


def same_episode(event: Event, latest: Event) -> bool:
    """Return whether the two events are close enough in time to be one run of failures."""
    return seconds_between(event.last, latest.last) <= EPISODE + event.precision


def _has_attached_since(entry: ClassifiedEvent, pod_events: PodEvents) -> bool:
    """Return whether it is the failed attach of a volume that has been attached since."""
    if entry.event_class is not EventClass.VOLUME_FAILED:
        return False
    if not pod_events.followed_by(entry, {EventClass.ATTACHED}):
        return False
    frame = catalog.frame_of(entry.event.reason, entry.event.message)
    if frame is None or frame.name != "attach":
        return False
    volume = _volume_in(entry)
    later = (each for each in pod_events.of(EventClass.ATTACHED) if each.order > entry.order)
    return not volume or volume in map(_volume_in, later)


def _volume_in(entry: ClassifiedEvent) -> str:
    return catalog.facts_in(entry.event.message).get("volume", "")
