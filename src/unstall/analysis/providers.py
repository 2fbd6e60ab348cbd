"""Finds the workloads that serve others: drivers, plugins and controllers, each with its pods.

A well-known one is found by its row in `data/providers.yaml`. `drivers` also finds those that have
no row.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Literal

from unstall.analysis.catalog.entries import CatalogEntry, load
from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.eligibility import pinned_node
from unstall.analysis.owners import top_workload
from unstall.model.container import Container
from unstall.model.meta import Ref
from unstall.model.pod import Pod
from unstall.model.template import PodTemplate
from unstall.model.workload import Workload
from unstall.systems import naming

WORKLOADS = ("DaemonSet", "Deployment", "StatefulSet")
_CLASS_WORKLOADS = ("Deployment", "DaemonSet")  # in which the controller of a class runs
_HOST_PATH = rb'"hostPath":\{[^}]{0,600}\}'

ProviderTrait = Literal["classless", "balancer", "proxy", "no-secrets", "target-port"]


class KnownProvider(CatalogEntry, frozen=True):
    """An entry of `data/providers.yaml`, which explains the fields."""

    name: str = ""
    provides: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    controller: tuple[str, ...] = ()
    node: tuple[str, ...] = ()
    images: tuple[str, ...] = ()
    traits: tuple[ProviderTrait, ...] = ()


@dataclass(eq=False)
class Provider:
    """A workload or a bare pod, with those of its pods that the evidence holds."""

    ref: Ref
    workload: Workload | None
    pods: list[Pod]
    known_as: KnownProvider | None = None  # set by `running`

    @property
    def refs(self) -> list[Ref]:
        """What a link to it names: the workload, or its pods where the evidence lacks that."""
        return [self.ref] if self.workload else [pod.ref for pod in self.pods]

    @property
    def ready_pods(self) -> int:
        """How many pods its workload counts as ready."""
        return (self.workload and self.workload.ready_pods) or 0

    @property
    def is_stopped(self) -> bool:
        """Whether it is scaled to zero."""
        return self.workload is not None and self.workload.spec.replicas == 0

    @property
    def outage(self) -> str:
        """What to say of it, given that it is down."""
        return "is scaled to zero" if self.is_stopped else "has no ready pod"

    def is_a(self, *kinds: str) -> bool:
        """Return whether the evidence holds it as a workload of one of these kinds."""
        return self.workload is not None and self.workload.kind in kinds

    def is_named(self, patterns: Iterable[str]) -> bool:
        """Return whether any of these patterns is found in its name."""
        return any(re.search(each, self.ref.name) for each in patterns)

    def pods_for(self, node: str) -> Sequence[Pod]:
        """Return its pods that are on this node or are meant for it."""
        return self._by_node.get(node, ())

    @cached_property
    def _by_node(self) -> dict[str, list[Pod]]:
        found = defaultdict(list)
        for pod in self.pods:
            found[pod.spec.node_name or pinned_node(pod)].append(pod)
        return found

    @cached_property
    def containers(self) -> Sequence[Container]:
        """Its containers, init containers first."""
        source = self.pods[0] if self.pods and self.pods[0].spec.containers else None
        shown = source or (self.workload and self.workload.template)
        return (*shown.spec.init_containers, *shown.spec.containers) if shown else ()

    @cached_property
    def names(self) -> str:
        """Its own name, and those of its containers and their images."""
        own = (f"{each.name} {repository(each)}" for each in self.containers)
        return " ".join((self.ref.name, *own)).lower()

    @cached_property
    def settings(self) -> str:
        """Its arguments, variables, mounts and host paths. They are not masked: never show them."""
        parts = [
            bytes(raw)
            for each in self.containers
            for raw in (each.raw_command, each.raw_args, each.raw_env, each.raw_volume_mounts)
        ]
        if self.workload:
            parts += re.findall(_HOST_PATH, bytes(self.workload.spec.raw_template))
        return b" ".join(parts).decode(errors="replace").lower()

    def states(self, name: str) -> bool:
        """Return whether its settings have this name, and not just as a part of another."""
        whole = rf"(?<![\w.-]){re.escape(name)}(?![\w.-])"
        return name in self.settings and bool(re.search(whole, self.settings))


def every(view: ClusterView) -> Sequence[Provider]:
    """Return each outermost workload and each bare pod, with the pods that have not ended."""

    def index() -> list[Provider]:
        found = {
            each.ref: Provider(each.ref, each, [])
            for each in view.every(Workload)
            if each.kind in WORKLOADS
        }
        tops: dict[Ref, Ref] = {}
        for pod in view.every(Pod):
            if pod.has_ended:
                continue
            owner = pod.owner
            owner = None if owner and owner.kind == "Node" else owner
            if owner and owner not in tops:
                tops[owner] = top_workload(view, pod)
            ref = tops[owner] if owner else _named_after(found, pod)
            if ref not in found:
                found[ref] = Provider(ref, view.get(Workload, ref), [])
            found[ref].pods.append(pod)
        return list(found.values())

    return view.index("workloads with pods", index)


def named(view: ClusterView, patterns: Sequence[str]) -> list[Provider]:
    """Return those in whose names any of these patterns is found."""
    return [each for each in every(view) if each.is_named(patterns)] if patterns else []


@cache
def known() -> Sequence[KnownProvider]:
    """Return the rows of the well-known providers."""
    return load("providers", list[KnownProvider])


def of_driver(name: str) -> list[KnownProvider]:
    """Return the rows that provide this driver or extended resource."""
    return [row for row in known() if any(fnmatchcase(name, each) for each in row.provides)]


def of_class(name: str) -> list[KnownProvider]:
    """Return the rows that serve this class, or go by this controller's name. Likeliest first."""
    return [row for row in known() if name.startswith(row.classes)]


def with_trait(trait: ProviderTrait) -> list[KnownProvider]:
    """Return the rows that have this trait."""
    return [row for row in known() if trait in row.traits]


def running(view: ClusterView, rows: Sequence[KnownProvider]) -> list[Provider]:
    """Return where the controllers of these rows run, and ask for all namespaces' workloads."""
    if not any(row.images for row in rows):
        return []
    view.ask_for("", *_CLASS_WORKLOADS)
    found = view.index("known controllers", lambda: [*filter(None, map(_recognise, every(view)))])
    return [each for each in found if each.known_as in rows]


def is_absent(view: ClusterView, rows: Sequence[KnownProvider]) -> bool:
    """Return whether these controllers run in pods, and the cluster is shown to have none."""
    in_pods = bool(rows) and all(row.images for row in rows)
    return in_pods and not running(view, rows) and all(map(view.lists, _CLASS_WORKLOADS))


def repository(container: Container) -> str:
    """Return the name of its image, without the path and the tag."""
    return container.image.partition("@")[0].rpartition("/")[2].partition(":")[0]


def _recognise(each: Provider) -> Provider | None:
    """Return it with its row, by its image or else its name, and the pods that run that image."""
    if pods := [pod for pod in each.pods if _row_of_image(_images(pod))]:
        return replace(each, pods=pods, known_as=_row_of_image(_images(pods[-1])))
    if not (each.workload and each.is_a(*_CLASS_WORKLOADS)):
        return None
    row = _row_of_image(_images(each.workload.template)) or _row_of_name(each.ref.name)
    return replace(each, pods=[], known_as=row) if row else None


def _images(pod: Pod | PodTemplate | None) -> str:
    return " ".join(each.image for each in pod.spec.containers) if pod else ""


@cache
def _row_of_image(images: str) -> KnownProvider | None:
    return next((row for row in known() if any(part in images for part in row.images)), None)


def _row_of_name(name: str) -> KnownProvider | None:
    return next((row for pattern, row in _usual_names() if pattern.search(name)), None)


@cache
def _usual_names() -> list[tuple[re.Pattern[str], KnownProvider]]:
    return [(re.compile(each), row) for row in known() if row.images for each in row.controller]


def _named_after(workloads: dict[Ref, Provider], pod: Pod) -> Ref:
    """Return the workload of a row of a table, which shows no owner. Any other stands alone."""
    stem = pod.name.rpartition("-")[0]
    guesses = (
        Ref("Deployment", pod.namespace, naming.deployment_of(pod.name)),
        *(Ref(kind, pod.namespace, stem) for kind in ("DaemonSet", "StatefulSet")),
    )
    return next((ref for ref in guesses if ref in workloads), pod.ref) if pod.listing else pod.ref
