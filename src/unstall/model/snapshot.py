"""All the evidence about one moment, whichever source it came from."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Any, TypeVar

from msgspec.structs import force_setattr

from unstall.model.event import Event, Note, WatchLogLine
from unstall.model.fleet_status import Milestone
from unstall.model.logs import ContainerLog
from unstall.model.masking import mask_fields
from unstall.model.meta import GenericResource, Record, Ref, Resource
from unstall.model.node import KubeletEvidence, Node
from unstall.model.pod import Pod

R = TypeVar("R", bound=Resource)


class Clock(StrEnum):
    """How a snapshot knows its `now`."""

    GIVEN = "given"  # the API server's clock, or the user's word
    AGES = "ages"  # worked out from a printed age beside a date, or only ages are shown
    NEWEST = "newest"  # the newest time in the files, so the real moment may be later


class Unread(Record, omit_defaults=False):
    """Evidence that exists or may exist, and could not be read or judged.

    It keeps an answer from being clear, unless its reader says why it cannot hide a failure.
    """

    what: str
    why: str
    harmless_because: str = ""
    needed: bool = True  # never given: it is whether `harmless_because` is empty

    def __post_init__(self) -> None:
        force_setattr(self, "needed", not self.harmless_because)
        mask_fields(self, "what", "why")


class Coverage(Record):
    """A promise that the snapshot holds every object of a kind within a scope."""

    kind: str
    namespace: str = ""  # empty for all
    node: str = ""  # empty for all


class Need(Record):
    """Evidence that a rule would use, and that a snapshot of a live cluster has yet to hold."""

    what: str  # its name under `unread`, should it be refused
    ref: Ref  # without a name, every object of the kind
    node: str = ""  # narrows every pod to those of one node
    events: bool = False  # the events about the object, and not the object
    log: str = ""  # the log of this running container of the pod, and not the pod
    metadata_only: bool = False  # lists any resource, whose plural stands as the `kind` of `ref`
    prove_absence: bool = True  # if the object is not there, list its kind to show that


class PastPod(Record):
    """A recorded pod as it was when its start ended, or when it was last seen starting."""

    pod: Pod
    time: datetime  # the `now` to judge it by
    gone: bool = False  # whether it was deleted before its start ended


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """The objects, events and other evidence that a diagnosis is made from.

    Each pod that an event is about is among `objects`, unless a full listing shows it gone.
    """

    now: datetime
    clock: Clock = Clock.GIVEN
    live: bool = False  # read from a cluster, so whatever the target needs is here or in `unread`
    objects: Mapping[Ref, Resource] = field(default_factory=dict)
    events: Mapping[Ref, Sequence[Event]] = field(default_factory=dict)  # oldest `last` first
    notes: Sequence[Note] = ()
    watch_log: Sequence[WatchLogLine] = ()
    kubelets: Mapping[str, KubeletEvidence] = field(default_factory=dict)  # by node name, or ""
    logs: Sequence[ContainerLog] = ()
    coverage: frozenset[Coverage] = frozenset()
    absent: frozenset[Ref] = frozenset()  # what a cluster was asked for by name, and lacks
    # What the commands in a transcript ask for. Without a name, every object of the kind.
    asked: frozenset[Ref] = frozenset()
    # The pods that a pasted drain could not evict for a disruption budget, each with its node.
    refused_evictions: Mapping[Ref, str] = field(default_factory=dict)
    unread: Sequence[Unread] = ()
    # Objects of kinds with no record of their own. They own, or are referred to by, `objects`.
    generic: Mapping[Ref, GenericResource] = field(default_factory=dict)
    # Every pod that a recording saw, deleted ones too. Their events stay in `events`.
    history: Sequence[PastPod] = ()
    # What may be missing from `history`. An entry that `unread` has too is judged there only by
    # what it can hide of the present.
    history_gaps: Sequence[Unread] = ()
    # Files named by the user that held nothing but notes. Only the rules can tell whether those
    # say anything about a pod.
    prose_files: Sequence[str] = ()
    # Long logs with more kinds of line than were read, each with whether a tool collected it.
    skimmed_files: Mapping[str, bool] = field(default_factory=dict)
    # The steps that a recording saw each of Fleet's objects take, oldest first.
    milestones: Mapping[Ref, Sequence[Milestone]] = field(default_factory=dict)
    # For `wait`, which leaves out what a rollout replaces: the snapshot that still has all of it.
    with_replaced: "Snapshot | None" = None

    def get(self, type_: type[R], ref: Ref) -> R | None:
        """Return the object with this reference, if it is here and of this record type."""
        found = self.objects.get(ref) or (self.generic and self.generic.get(ref))
        return found if isinstance(found, type_) else None

    def every(self, type_: type[R]) -> Sequence[R]:
        """Return all of `objects` that are of exactly this record type."""
        return self._by_type.get(type_, ())  # type: ignore[return-value]

    def node(self, name: str) -> Node | None:
        """Return the node of this name, if it is here."""
        return self._nodes.get(name)

    def pods_on(self, node: str) -> Sequence[Pod]:
        """Return the pods that are bound to a node, or for "" those that are not bound."""
        return self._pods_by_node.get(node, ())

    def owned_by(self, owner: Ref) -> Sequence[Resource]:
        """Return the objects whose `owner` this is."""
        return self._by_owner.get(owner, ())

    def events_about(self, resource: Resource) -> Sequence[Event]:
        """Return an object's events, without those of an earlier object of the same name."""
        events = self.events.get(resource.ref, ())
        uid = resource.metadata.uid
        return [e for e in events if e.about_uid in (uid, "")] if uid else events

    def covers(self, kind: str, *, namespace: str = "", node: str = "") -> bool:
        """Whether it holds every object of this kind and scope, so that absence is proof."""
        return bool(self.coverage) and any(
            Coverage(kind, in_namespace, on_node) in self.coverage
            for in_namespace in ("", namespace)
            for on_node in ("", node)
        )

    @cached_property
    def indexes(self) -> dict[Hashable, Any]:
        """What `ClusterView.index` has worked out from it."""
        return {}

    @cached_property
    def _by_type(self) -> Mapping[type[Resource], Sequence[Resource]]:
        index = defaultdict(list)
        for resource in self.objects.values():
            index[type(resource)].append(resource)
        return index

    @cached_property
    def _nodes(self) -> Mapping[str, Node]:
        return {node.name: node for node in self.every(Node) if not node.namespace}

    @cached_property
    def _pods_by_node(self) -> Mapping[str, Sequence[Pod]]:
        index = defaultdict(list)
        for pod in self.every(Pod):
            index[pod.spec.node_name].append(pod)
        return index

    @cached_property
    def _by_owner(self) -> Mapping[Ref, Sequence[Resource]]:
        index = defaultdict(list)
        for resource in self.objects.values():
            if owner := resource.owner:
                index[owner].append(resource)
        return index
