"""Bundles one pod with everything that the rules may ask about it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Self

from msgspec import structs

from unstall.analysis.cluster import ClusterView
from unstall.analysis.owners import top_owner
from unstall.causes import log_matching
from unstall.model.event import Event
from unstall.model.logs import ContainerLog
from unstall.model.meta import Origin, Ref
from unstall.model.node import KubeletEvidence, Node
from unstall.model.pod import Pod, PodSpec
from unstall.model.snapshot import Snapshot
from unstall.model.timeline import Stage, Timeline
from unstall.model.workload import Workload
from unstall.systems import naming
from unstall.systems.event_classes import squash
from unstall.timeline import build
from unstall.timeline.pod_events import PodEvents


@dataclass(frozen=True)
class PodContext:
    """A pod, its events and the cluster around it: the argument of most rules."""

    view: ClusterView
    pod: Pod
    pod_events: PodEvents

    @classmethod
    def of(cls, view: ClusterView, pod: Pod, extra: Sequence[Event] = ()) -> Self:
        """Gather a pod's events, and `extra` ones that name no pod but may be about it."""
        return cls(view, pod, PodEvents(pod, [*view.snapshot.events_about(pod), *extra]))

    @property
    def snapshot(self) -> Snapshot:
        """The snapshot that holds the pod."""
        return self.view.snapshot

    @cached_property
    def timeline(self) -> Timeline:
        """The stages that the pod has passed, and the one that it is in."""
        return build.build(self.pod, self.pod_events, self.view.now)

    @property
    def is_full_object(self) -> bool:
        """Whether the pod's spec and status are there in full, so that absence means something."""
        return self.pod.origin is Origin.OBJECT

    @property
    def awaits_node(self) -> bool:
        """Whether the pod is still in the scheduling stage."""
        return self.timeline.stage is Stage.SCHEDULING

    @property
    def node(self) -> Node | None:
        """The pod's node, without any condition that changed after the view's moment."""
        node = self.snapshot.node(self.pod.spec.node_name)
        past = self.view.now < self.snapshot.now
        return _node_at(node, self.view.now) if node and past else node

    @property
    def kubelet(self) -> KubeletEvidence:
        """What was read from the pod's kubelet, or else from one that names no node."""
        kubelets = self.snapshot.kubelets
        return kubelets.get(self.pod.spec.node_name) or kubelets.get("") or KubeletEvidence()

    @property
    def controller(self) -> Workload | None:
        """The workload that owns it directly, if the evidence holds that."""
        return self.snapshot.get(Workload, self.pod.owner or Ref())

    @property
    def waited(self) -> float | None:
        """Seconds in the present stage."""
        spans = self.timeline.spans
        return spans[-1].duration.seconds if spans and spans[-1].ongoing else None

    def log(self, container: str, *, running: bool = False) -> ContainerLog | None:
        """Return the container's log, preferably of the run that failed, or of the `running` one.

        The name "" is any container.
        """
        log = log_matching.log_of(self.view, self.pod, container, running=running)
        if log is None:
            return None
        # One that is only taken for this pod's may have been written by any of its workload.
        key = (id(log), _family_of(self.view, self.pod) if log.inferred else self.pod.ref)
        return self.view.memoize(key, lambda: (log, self.conceal(log)))[1]

    def conceal(self, log: ContainerLog) -> ContainerLog:
        """Return the log without the credentials in the specs of all that may have written it."""
        view, pod = self.view, self.pod
        writers = _specs_by_family(view).get(_family_of(view, pod), ()) if log.inferred else ()
        text = written = "\n".join(log.lines)
        for spec in (pod.spec, *writers):
            for container in (*spec.containers, *spec.init_containers):
                text = container.conceal(text)
        return log if text == written else structs.replace(log, lines=tuple(text.split("\n")))

    def mentions(self, *phrases: str) -> bool:
        """Return whether text beside a pasted pod has one of these, in any case and spacing."""
        notes = self.snapshot.notes
        text = self.view.memoize(
            "loose text", lambda: squash(" ".join(note.text for note in notes))
        )
        found = self.view.memoize(
            phrases, lambda: any(squash(phrase) in text for phrase in phrases)
        )
        return found and not self.is_full_object


def _node_at(node: Node, moment: datetime) -> Node:
    """Return the node without the conditions that changed after this moment."""
    held = (c for c in node.status.conditions if (c.last_transition_time or moment) <= moment)
    return structs.replace(node, status=structs.replace(node.status, conditions=tuple(held)))


def _family_of(view: ClusterView, pod: Pod) -> tuple[str, str]:
    """Return what a pod has in common with those that may lend it a log."""
    owner = top_owner(view, pod)
    return pod.namespace, naming.workload_of(pod.name) if owner == pod.ref else owner.name


def _specs_by_family(view: ClusterView) -> dict[tuple[str, str], list[PodSpec]]:
    """Return the specs of each family's pods, one for each way of setting up the containers."""

    def index() -> dict[tuple[str, str], list[PodSpec]]:
        found: dict[tuple[str, str], dict[object, PodSpec]] = defaultdict(dict)
        for pod in view.snapshot.every(Pod):
            every = (*pod.spec.containers, *pod.spec.init_containers)
            raws = (raw for c in every for raw in (c.raw_env, c.raw_command, c.raw_args))
            found[_family_of(view, pod)].setdefault(tuple(map(bytes, raws)), pod.spec)
        return {family: [*specs.values()] for family, specs in found.items()}

    return view.index("specs by family", index)
