"""Keeps a healthy copy of an object from hiding a failing one of the same name.

Two clusters, two namespaces that a table does not show, or a name that someone blanked out all
give different objects one name. So a failing copy is dropped in silence only where the evidence
shows that it is an earlier state of the copy that is kept.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from unstall.model.event import Event
from unstall.model.meta import Origin, Resource
from unstall.model.pod import Pod
from unstall.model.snapshot import Unread
from unstall.model.workload import Workload
from unstall.sources import identity, merge, timestamps
from unstall.systems import naming

_ON_ITS_WAY = r"Pending|ContainerCreating|PodInitializing|Init:\d+/\d+|Running"
_NOT_STARTED = ("Pending", "ContainerCreating", "PodInitializing", "SchedulingGated", "Init:")
# Rows of one pod that lie further apart than this are hardly of one watch.
_LONGEST_WATCH = 60 * 60
_USUAL_START = 10 * 60


def hidden_failure(
    kept: Resource, copies: Sequence[Resource], *, in_order: bool = False
) -> Iterator[Unread]:
    """Report a failing copy that `kept` would hide. `in_order`: a watch printed `kept` last."""
    if not _is_healthy(kept):
        return
    if any(_is_failing(each) and not _precedes(each, kept, in_order=in_order) for each in copies):
        name = "/".join(filter(None, (kept.namespace, kept.name)))
        why = "it is shown both failing and sound, perhaps as two objects; give one at a time"
        yield Unread(f"{kept.kind} {name}".strip(), why)


def hidden_failures(copies: Sequence[Resource]) -> Iterator[Unread]:
    """Report failures hidden among whole objects of one name, each UID by its latest copy."""
    by_uid: dict[str, list[Resource]] = {}
    for copy in copies:
        by_uid.setdefault(copy.metadata.uid, []).append(copy)
    for group in (*by_uid.values(), [merge.best_of(own) for own in by_uid.values()]):
        yield from hidden_failure(merge.best_of(group), group)


def can_attribute_to(
    pod: Resource, pieces: Iterable[Resource], tables: Iterable[Sequence[Event]]
) -> bool:
    """Whether evidence that names no pod can be taken for this one's without hiding a failure."""
    if _is_healthy(pod):
        ends_badly = any(rows[-1].type == "Warning" for rows in tables if rows)
        return not (ends_badly or any(map(_is_failing, pieces)))
    # A sound piece may be another container of a pod that fails, but not of one that has none yet.
    unstarted = _has_not_started(pod)
    sound = (each for each in pieces if isinstance(each, Pod) and _is_healthy(each))
    return not (_is_failing(pod) and any(unstarted or identity.is_healthy(each) for each in sound))


def coexisted(one: Pod, other: Pod) -> bool:
    """Whether these are two pods, of which each had started before the other was last seen."""
    starts = [pod.status.start_time for pod in (one, other) if pod.status.start_time]
    ends = filter(None, (timestamps.newest(timestamps.moments_in(pod)) for pod in (one, other)))
    return _differ(one, other) and len(starts) == 2 and all(max(starts) < end for end in ends)


def _differ(one: Resource, other: Resource) -> bool:
    """Whether something that an object keeps for life shows these to be two."""
    pairs: list[tuple[object, object]] = [(one.metadata.uid, other.metadata.uid)]
    if isinstance(one, Pod) and isinstance(other, Pod):
        pairs += [
            (one.spec.node_name, other.spec.node_name),
            (one.status.start_time, other.status.start_time),
            (one.listing and one.listing.total, other.listing and other.listing.total),
        ]
    return any(ours and theirs and ours != theirs for ours, theirs in pairs)


def _is_healthy(copy: Resource) -> bool:
    if isinstance(copy, Pod):
        statuses = copy.status.container_statuses
        return identity.is_healthy(copy) or (
            bool(statuses) and all(each.ready for each in statuses)
        )
    if not isinstance(copy, Workload):
        return False
    wanted = max(copy.wanted_pods or 0, copy.status.replicas)
    return not copy.holds("Failed") and (copy.ready_pods or 0) >= wanted


def _is_failing(copy: Resource) -> bool:
    """Whether a copy shows a state that is not healthy. A manifest shows none."""
    shows_state: object
    if isinstance(copy, Pod):
        shows_state = copy.listing or copy.status.phase or copy.statuses
    else:
        shows_state = isinstance(copy, Workload) and copy.metadata.creation_timestamp
    return bool(shows_state) and not _is_healthy(copy)


def _precedes(failing: Resource, kept: Resource, *, in_order: bool) -> bool:
    """Whether `failing` is an earlier state of `kept`, or a pod that was making way for it."""
    row = failing.listing if isinstance(failing, Pod) else None
    if failing.metadata.deletion_timestamp or (row and row.status == "Terminating"):
        return in_order or _differ(failing, kept)
    if not kept.name or _differ(failing, kept) or _restarts(failing) > _restarts(kept):
        return False
    ages = [timestamps.age_of(each.metadata.creation_timestamp) for each in (failing, kept)]
    if ages[0] is not None and ages[1] is not None:
        older_by = (ages[1] - ages[0]).total_seconds()
        # A StatefulSet's pod has its name in every cluster, so only its progress vouches for it.
        unique = naming.without_suffix(kept.name) != kept.name
        young = ages[0].total_seconds() <= _USUAL_START
        starting = row and young and older_by > 0 and re.fullmatch(_ON_ITS_WAY, row.status)
        return 0 <= older_by <= _LONGEST_WATCH and bool(in_order or unique or starting)
    if in_order or _restarts(failing) < _restarts(kept) or _has_not_started(failing):
        return True
    before, after = (timestamps.newest(timestamps.moments_in(each)) for each in (failing, kept))
    return bool(before and after and before <= after)


def _restarts(copy: Resource) -> int:
    if not isinstance(copy, Pod):
        return 0
    return copy.listing.restarts if copy.listing else sum(s.restart_count for s in copy.statuses)


def _has_not_started(copy: Resource) -> bool:
    """Whether it is a pod before its first start, to which it never returns once ready."""
    if not isinstance(copy, Pod):
        return False
    if copy.origin is Origin.TABLE:
        return copy.listing is not None and copy.listing.status.startswith(_NOT_STARTED)
    return copy.status.phase == "Pending"
