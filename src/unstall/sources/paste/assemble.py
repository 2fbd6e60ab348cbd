"""Ties the parts of one paste together, and adds them to the snapshot."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from msgspec.structs import replace

from unstall.model.event import Event, Note
from unstall.model.masking import mask
from unstall.model.meta import Origin, Ref, Resource
from unstall.model.phrasing import pluralize
from unstall.model.pod import Pod, PodSpec
from unstall.model.snapshot import Unread
from unstall.sources import identity, merge, namesakes, stuck_states
from unstall.sources.paste import event_tables, remarks
from unstall.sources.paste.paste import Paste
from unstall.sources.snapshot_builder import SnapshotBuilder

_LONGEST_ROW = 200


def add_to_snapshot(paste: Paste, *, source: str, into: SnapshotBuilder, routine: bool) -> bool:
    """Add all that a paste showed. Return whether that is more than notes."""
    objects = [*paste.objects, *paste.rows.values()]
    objects += remarks.implied_services(paste, objects[:])
    tables = []
    for table in paste.tables:
        rows, pods = event_tables.assign_subjects(table)
        tables.append(rows)
        objects += map(identity.mentioned_pod, sorted(pods))
    logged = list(paste.logged.values())
    is_log = bool(paste.logs) and not (objects or tables or paste.events or paste.others)
    tables += [logged, [e for e in paste.events if e.origin != Origin.OBJECT]]

    pod = _pod_discussed(objects, tables)
    # A container's output alone says nothing of its pod.
    found = bool(objects or any(tables) or paste.events or paste.others)
    found = found or bool(paste.absent or paste.refused_evictions)
    objects += _manifest_for(pod, paste.manifests)
    for resource in objects:
        adopted = pod and _is_nameless(resource.ref)
        into.add(identity.with_ref(resource, pod) if pod and adopted else resource)
    if is_log and logged:
        into.logged_events[source] = logged
    for rows in filter(None, () if is_log else tables):
        into.add_table(
            [replace(r, about=pod) if pod and _is_nameless(r.about) else r for r in rows]
        )
    for item in chain((e for e in paste.events if e.origin is Origin.OBJECT), paste.others):
        into.add(item)
    for log in paste.logs:
        into.add(replace(log, source=source, whole_file=is_log))
    for text, (severe, quoted) in paste.notes.items():
        into.add(Note(text, source, routine, severe, quoted))
    for unread in (*paste.unread, *_lost_rows(paste, source)):
        into.add(unread)
    into.refused_evictions.update(paste.refused_evictions.values())
    into.absent |= paste.absent
    into.asked |= paste.asked
    in_full = {ref.kind for ref in paste.asked if not ref.name}
    for kind, refs in paste.described_objects.items():
        into.asked |= refs if len(refs) == 1 and kind not in in_full else set()
    into.listed_namespaces |= paste.listed_namespaces
    events = chain(paste.events, *tables)
    into.states_held |= stuck_states.find_in_records(chain(objects, paste.earlier_rows, events))
    into.witnessed += paste.witnessed
    return found


def _lost_rows(paste: Paste, source: str) -> list[Unread]:
    if not paste.lost_rows:
        return []
    first = " ".join(mask(paste.lost_rows[0]).split())[:_LONGEST_ROW]
    rows = pluralize(len(paste.lost_rows), "row")
    return [Unread(source, f"{rows} of a table could not be judged, starting with: {first}")]


def _is_nameless(ref: Ref) -> bool:
    return ref.kind == "Pod" and not ref.name


def _pod_discussed(objects: Sequence[Resource], tables: Sequence[Sequence[Event]]) -> Ref | None:
    """Return the pod that the paste's nameless evidence is about."""
    events = chain.from_iterable(tables)
    shown = [each for each in objects if isinstance(each, Pod)]
    named = {event.about for event in events if event.about.kind == "Pod"}
    pods = [*shown, *map(identity.mentioned_pod, named)]
    refs = [pod.ref for pod in pods]
    full = identity.full_names(refs, refs)
    copies = defaultdict(list)
    for pod in pods:
        ref = full.get(pod.ref, pod.ref)
        copies[ref].append(identity.with_ref(pod, ref))
    merged = {ref: merge.merge_objects(each) for ref, each in copies.items()}
    meant = identity.implied_pod([pod for pod in merged.values() if isinstance(pod, Pod)])
    pieces = (pod for pod in shown if _is_nameless(pod.ref))
    rows = ([row for row in table if _is_nameless(row.about)] for table in tables)
    return meant if meant and namesakes.can_attribute_to(merged[meant], pieces, rows) else None


def _manifest_for(pod: Ref | None, manifests: Sequence[Pod]) -> list[Pod]:
    """Return the quoted manifests that can be the pod's. A workload's pods are named after it."""
    if pod:
        fitting = [m for m in manifests if not m.name or f"{pod.name}-".startswith(f"{m.name}-")]
    else:
        fitting = list(manifests) if len({m.name for m in manifests} - {""}) <= 1 else []
    # A manifest shows no state, so it must not outrank anything that does.
    origin = Origin.MENTION if pod else Origin.FRAGMENT
    return [Pod(spec=each.spec, origin=origin) for each in fitting if each.spec != PodSpec()]
