"""Cross-checks the readers: each stuck state that a text shows must end up in a record.

The readers make what they can of damaged text, and may so join two pods into one, or take a pod for
part of another's message. Whatever the damage, the state that was lost gives it away.
"""

import re
from collections.abc import Iterable, Iterator

from unstall.model.event import Event
from unstall.model.meta import Resource
from unstall.model.pod import Pod

_STATES = (
    r"Init:[\w/]++|Pending|Unschedulable|SchedulingGated|ContainerCreating|PodInitializing|Evicted"
    r"|(?:CrashLoop|ImagePull)BackOff|ErrImage\w++|InvalidImageName|\w{3,30}Container\w{0,6}Error"
)
# As a field's value, or after a row's count of ready containers. A message may quote any state.
_SHOWN = (
    r'(?:phase"?:|Status:|eason"?:(?! *+"?Pending)|\d/\d++(?=\s++\S++\s++\d))'
    rf"""[ \t]*+["']?({_STATES})\b(?!\()"""
)


def find_in_text(text: str) -> set[str]:
    """Return the stuck states, such as CrashLoopBackOff, that a text shows as a status."""
    return set(re.findall(_SHOWN, text))


def find_in_records(records: Iterable[Resource | Event]) -> set[str]:
    """Return every phase, status and reason in these records."""
    return {state for record in records for state in _states_of(record)}


def _states_of(record: Resource | Event) -> Iterator[str]:
    if isinstance(record, Event):
        yield record.reason
        return
    status = getattr(record, "status", None)
    yield getattr(status, "phase", "")
    yield from (getattr(each, "reason", "") for each in getattr(status, "conditions", ()))
    if isinstance(record, Pod):
        yield from (record.status.reason, record.listing.status if record.listing else "")
        states = (state for each in record.statuses for state in (each.state, each.last_state))
        yield from (each.reason for s in states for each in (s.waiting, s.terminated) if each)
