"""Gathers what readers find, and makes one snapshot of it.

Whole objects and events, of which a dump has many, are only filed. Partial evidence is kept
apart until the snapshot, when it is named, dated and merged.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain
from operator import attrgetter, itemgetter

from msgspec.structs import replace

from unstall.model.event import Event, Note, WatchLogLine
from unstall.model.logs import ContainerLog
from unstall.model.meta import GenericResource, Origin, Ref, Resource
from unstall.model.node import KubeletEvidence, Node
from unstall.model.pod import Pod, PodStatus
from unstall.model.snapshot import Coverage, Snapshot, Unread
from unstall.sources import identity, merge, namesakes, timestamps
from unstall.systems import components, naming

Item = Resource | Event | KubeletEvidence | ContainerLog | Note | WatchLogLine | Coverage | Unread
_Tables = dict[Ref, list[list[Event]]]


class SnapshotBuilder:
    """Collects records in any order, and merges them into a snapshot."""

    def __init__(self) -> None:
        self.whole_objects: dict[Ref, Resource] = {}
        self._displaced: dict[Ref, list[Resource]] = defaultdict(list)  # by a better whole copy
        self._events: dict[Ref, list[Event]] = defaultdict(list)
        self._partials: list[Resource] = []
        self._tables: list[Sequence[Event]] = []
        self._loose_rows: list[Event] = []
        self._rest: list[Item] = []
        self.prose_files: list[str] = []
        self.skimmed_files: dict[str, bool] = {}  # to whether a tool collected it
        # By file, what a log says of other pods. Its name may yet show it to be an application's.
        self.logged_events: dict[str, list[Event]] = {}
        # Namespaces ("" if not shown) whose pods an uncut `kubectl get pods` table lists.
        self.listed_namespaces: set[str] = set()
        self.absent: set[Ref] = set()  # what kubectl said that it did not find
        self.asked: set[Ref] = set()  # what a transcript's commands name
        self.refused_evictions: dict[Ref, str] = {}
        # Times at which the evidence was still being written, though no record holds them.
        self.witnessed: list[datetime] = []
        # Stuck states that a file's text shows, with that file, and those that reached a record.
        self.states_shown: dict[str, str] = {}
        self.states_held: set[str] = set()

    @property
    def is_empty(self) -> bool:
        """Whether nothing has been added."""
        return not any(vars(self).values())

    def add(self, item: Item) -> None:
        """Add one record. Of two whole copies of an object, the later state is kept."""
        if isinstance(item, Event):
            whole = item.origin is Origin.OBJECT
            (self._events[item.about] if whole else self._loose_rows).append(item)
        elif not isinstance(item, Resource) or isinstance(item, GenericResource):
            self._rest.append(item)
        elif item.origin is not Origin.OBJECT:
            self._partials.append(item)
        elif (other := self.whole_objects.setdefault(item.ref, item)) is not item and other != item:
            self.whole_objects[item.ref] = kept = merge.best_of([item, other])
            self._displaced[item.ref].append(other if kept is item else item)

    def add_table(self, rows: Sequence[Event]) -> None:
        """Add events that were printed together, so that no two of them are the same event."""
        self._tables.append(rows)

    def snapshot(self, now: datetime | None = None) -> Snapshot:
        """Build the snapshot. `now` is when the evidence was taken; by default it is inferred."""
        self._settle_logged_events()
        rest = self._rest
        coverage = frozenset(item for item in rest if isinstance(item, Coverage))
        kubelets = [item for item in rest if isinstance(item, KubeletEvidence)]
        watch_log = [item for item in rest if isinstance(item, WatchLogLine)]

        partials, tables = self._resolve_names(coverage)
        printed = chain(self.witnessed, (line.time for line in watch_log), _times(partials, tables))
        resolver = timestamps.choose_now(
            now,
            dated=self._dates(),
            printed=list(filter(None, printed)),
            proven=self._lower_bounds_of_now(partials, tables),
        )
        events = self._merged_events(tables, resolver)
        # Sorted, so that a rule which takes the first of several does so in any order of files.
        objects = dict(sorted(self.whole_objects.items(), key=itemgetter(0)))
        unread = [item for item in rest if isinstance(item, Unread)]
        for state in sorted(self.states_shown.keys() - self.states_held):
            why = f"it shows {state}, but no object in that state could be read from it"
            unread.append(Unread(self.states_shown[state], why))
        for ref, copies in self._displaced.items():
            unread += namesakes.hidden_failures([objects[ref], *copies])
        for ref, copies in partials.items():
            unread += namesakes.hidden_failure(objects.get(ref) or merge.best_of(copies), copies)
            if ref not in objects and (ref in events or _is_worth_keeping(copies, kubelets)):
                objects[ref] = resolver.resolve_object(merge.merge_objects(copies))
        identity.fill_node_names(objects, {ref: events[ref] for ref in partials if ref in events})
        dated = {replace(each, time=resolver.resolve(each.time)): None for each in watch_log}
        return Snapshot(
            now=resolver.now,
            clock=resolver.clock,
            objects=objects,
            events=events,
            notes=list(dict.fromkeys(item for item in rest if isinstance(item, Note))),
            watch_log=sorted(dated, key=lambda line: line.time),
            kubelets=_by_node(kubelets, objects),
            logs=[item for item in rest if isinstance(item, ContainerLog)],
            coverage=coverage,
            absent=frozenset(self.absent - objects.keys()),
            refused_evictions=dict(sorted(self.refused_evictions.items())),
            asked=_placed(self.asked, objects),
            generic={item.ref: item for item in rest if isinstance(item, GenericResource)},
            unread=list(dict.fromkeys(unread)),
            prose_files=self.prose_files,
            skimmed_files=self.skimmed_files,
        )

    def _settle_logged_events(self) -> None:
        """Keep what a log says of other pods as events, or as notes if an application wrote it."""
        if not self.logged_events:
            return
        refs = chain(self.whole_objects, (partial.ref for partial in self._partials))
        applications = {
            name
            for ref in refs
            if ref.kind == "Pod" and not components.runs_the_cluster(ref.namespace, ref.name)
            for own in (ref.name, naming.workload_of(ref.name))
            for name in (own, f"{ref.namespace}-{own}")
        }
        while self.logged_events:
            source, rows = self.logged_events.popitem()
            if naming.of_log_file(source) in applications:
                self._rest += (Note(row.message, source, severe=True, quoted=True) for row in rows)
            else:
                self.add_table(rows)

    def _resolve_names(
        self, coverage: frozenset[Coverage]
    ) -> tuple[dict[Ref, list[Resource]], _Tables]:
        """Group partial objects and event tables by the fullest name that the input gives them."""
        rows = [*self._tables, self._loose_rows]
        refs = {partial.ref for partial in self._partials} | {
            row.about for table in rows for row in table
        }
        names = identity.full_names(refs, chain(refs, self.whole_objects, self._events))
        partials: dict[Ref, list[Resource]] = defaultdict(list)
        for partial in self._partials:
            ref = names.get(partial.ref, partial.ref)
            partials[ref].append(identity.with_ref(partial, ref))
        for ref in self._mentioned_pods(partials, _by_subject(rows, names), coverage):
            partials[ref].append(identity.mentioned_pod(ref))

        if nameless := [ref for ref in refs if ref.kind == "Pod" and not ref.name]:
            shown = {ref: merge.merge_objects(copies) for ref, copies in partials.items()}
            shown |= self.whole_objects
            pods = [pod for pod in shown.values() if isinstance(pod, Pod)]
            tables = _by_subject(rows, names)
            for ref in sorted(nameless):
                meant = identity.implied_pod(pods, ref.namespace)
                if meant and namesakes.can_attribute_to(
                    shown[meant], partials.get(ref, ()), tables[ref]
                ):
                    names[ref] = meant
                    partials[meant] += [
                        identity.with_ref(partial, meant) for partial in partials.pop(ref, ())
                    ]
        return partials, _by_subject(rows, names)

    def _mentioned_pods(
        self, partials: Mapping[Ref, object], tables: _Tables, coverage: frozenset[Coverage]
    ) -> Iterator[Ref]:
        """Yield the pods that only events name, unless a listing shows that they are gone."""
        missing = [
            ref
            for ref in dict.fromkeys(chain(self._events, tables))
            if ref.kind == "Pod" and ref not in self.whole_objects and ref not in partials
        ]
        if not missing:
            return
        covered = {each.namespace for each in coverage if each.kind == "Pod" and not each.node}
        listed = self.listed_namespaces | {
            r.namespace for r in self.whole_objects if r.kind == "Pod"
        }
        # A table that does not show its namespace takes the one that its pods turned out to have.
        if "" in listed:
            bare = {partial.name for partial in self._partials if not partial.namespace}
            listed |= {ref.namespace for ref in partials if ref.name in bare}
        for ref in missing:
            origins = {table[0].origin for table in tables.get(ref, ())}
            gone = bool(covered & {"", ref.namespace}) or (
                ref.namespace in listed and origins <= {Origin.TABLE}
            )
            if not (gone and ref.name):
                yield ref

    def _dates(self) -> Iterator[datetime | None]:
        return chain(
            chain.from_iterable(map(timestamps.moments_in, self.whole_objects.values())),
            map(attrgetter("last"), chain.from_iterable(self._events.values())),
        )

    def _lower_bounds_of_now(
        self, partials: Mapping[Ref, Sequence[Resource]], tables: _Tables
    ) -> Iterator[datetime]:
        for ref in partials.keys() | tables.keys():
            copies = [*partials.get(ref, ()), *filter(None, [self.whole_objects.get(ref)])]
            rows = list(chain.from_iterable(tables.get(ref, ())))
            yield from timestamps.lower_bounds_of_now(copies, rows, self._events.get(ref, ()))

    def _merged_events(
        self, tables: _Tables, resolver: timestamps.TimestampResolver
    ) -> dict[Ref, list[Event]]:
        events = {
            ref: merge.in_time_order(merge.distinct_events(whole)) if len(whole) > 1 else whole
            for ref, whole in self._events.items()
        }
        for ref, views in tables.items():
            placed = [[resolver.resolve_event(row) for row in view] for view in views]
            events[ref] = merge.in_time_order(merge.merge_events(events.get(ref, ()), placed))
        return events


def _placed(asked: set[Ref], objects: Mapping[Ref, Resource]) -> frozenset[Ref]:
    """Return the objects that were asked about. To ask for endpoints is to ask of their Service."""
    refs = {
        replace(ref, kind="Service") if ref.kind == "Endpoints" and ref.name else ref
        for ref in asked
    }
    names = identity.full_names(refs, objects)
    return frozenset(names.get(ref, ref) for ref in refs)


def _by_subject(tables: Iterable[Sequence[Event]], names: Mapping[Ref, Ref]) -> _Tables:
    by_subject: _Tables = defaultdict(list)
    for table in tables:
        rows = defaultdict(list)
        for row in table:
            ref = names.get(row.about, row.about)
            rows[ref].append(replace(row, about=ref))
        for ref, own in rows.items():
            by_subject[ref].append(own)
    return by_subject


def _times(
    partials: Mapping[Ref, Sequence[Resource]], tables: _Tables
) -> Iterator[datetime | None]:
    for partial in chain.from_iterable(partials.values()):
        yield from timestamps.moments_in(partial)
    for table in chain.from_iterable(tables.values()):
        yield from (row.last for row in table)


def _is_worth_keeping(copies: Sequence[Resource], kubelets: Sequence[KubeletEvidence]) -> bool:
    """Whether partial copies make an object.

    A pod with no name and no status is a piece of a manifest. It is kept only for throttling
    counters that name no pod.
    """
    if any(not isinstance(c, Pod) or c.name or c.status != PodStatus() for c in copies):
        return True
    return any(not each.pod for kubelet in kubelets for each in kubelet.throttling or ())


def _by_node(
    evidence: Sequence[KubeletEvidence], objects: Mapping[Ref, Resource]
) -> dict[str, KubeletEvidence]:
    """Merge kubelet evidence by node. What names no node goes to the only node, if there is one."""
    only = ""
    if any(not item.node for item in evidence):
        nodes = {item.node for item in evidence}
        nodes |= {each.name for each in objects.values() if isinstance(each, Node)}
        nodes |= {each.spec.node_name for each in objects.values() if isinstance(each, Pod)}
        nodes.discard("")
        only = nodes.pop() if len(nodes) == 1 else ""
    grouped = defaultdict(list)
    for item in evidence:
        grouped[item.node or only].append(replace(item, node=item.node or only))
    return {node: merge.merge_kubelets(items) for node, items in grouped.items()}
