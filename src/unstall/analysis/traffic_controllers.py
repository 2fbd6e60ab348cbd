"""Finds the controller that serves a class of Ingress, Gateway or load balancer, and its pods."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

from unstall.analysis.catalog.entries import CatalogEntry, load
from unstall.analysis.cluster import ClusterView
from unstall.analysis.owners import top_workload
from unstall.model.meta import Ref
from unstall.model.pod import Pod
from unstall.model.workload import Workload

ControllerTrait = Literal["classless", "balancer", "proxy", "no-secrets", "target-port"]
_KINDS = ("Deployment", "DaemonSet")


class KnownController(CatalogEntry, frozen=True):
    """An entry of `data/traffic_controllers.yaml`, which explains the fields."""

    name: str
    classes: tuple[str, ...] = ()
    images: tuple[str, ...] = ()
    workloads: tuple[str, ...] = ()
    traits: tuple[ControllerTrait, ...] = ()


class Installation(NamedTuple):
    """A workload that runs a known controller."""

    controller: KnownController
    ref: Ref
    is_up: bool


def of_class(name: str) -> tuple[KnownController, ...]:
    """Return the controllers that go by this name. The likeliest is first."""
    return tuple(row for row in _rows() if name.startswith(row.classes))


def with_trait(trait: ControllerTrait) -> tuple[KnownController, ...]:
    """Return the controllers that have this trait."""
    return tuple(row for row in _rows() if trait in row.traits)


def installations(view: ClusterView, rows: Sequence[KnownController]) -> list[Installation]:
    """Return where these controllers run, and ask for the workloads of all namespaces."""
    if any(row.images for row in rows):
        view.ask_for("", *_KINDS)
        return [each for each in view.memoize("traffic", lambda: _find(view)) if each[0] in rows]
    return []


def is_absent(view: ClusterView, rows: Sequence[KnownController]) -> bool:
    """Return whether these controllers run in pods, and the cluster is shown to have none."""
    in_pods = bool(rows) and all(row.images for row in rows)
    return in_pods and not installations(view, rows) and all(map(view.lists, _KINDS))


def down(view: ClusterView, rows: Sequence[KnownController]) -> list[Installation]:
    """Return their workloads if none has a ready pod, and ask for what says why."""
    found = installations(view, rows)
    if any(each.is_up for each in found):
        return []
    for each in found:
        view.ask_for_workloads(each.ref.namespace)
    return found


def _find(view: ClusterView) -> list[Installation]:
    found: dict[Ref, Installation] = {}
    for workload in view.every(Workload):
        if workload.kind in _KINDS:
            template = workload.template
            images = [each.image for each in template.spec.containers] if template else []
            if row := _row_for(workload.name, " ".join(images)):
                found[workload.ref] = Installation(row, workload.ref, bool(workload.ready_pods))
    for pod in view.every(Pod):
        row = _row_for("", " ".join(each.image for each in pod.spec.containers))
        if row and not pod.has_ended:
            ref = top_workload(view, pod)
            ref = ref if ref in view.snapshot.objects else pod.ref
            is_up = bool(pod.holds("Ready")) or (ref in found and found[ref].is_up)
            found[ref] = Installation(row, ref, is_up)
    return [*found.values()]


@cache
def _row_for(name: str, images: str) -> KnownController | None:
    by_image = (row for row in _rows() if any(part in images for part in row.images))
    by_name = (row for row in _rows() if name.endswith(row.workloads))
    return next(by_image, None) or next(by_name, None)


@cache
def _rows() -> Sequence[KnownController]:
    return load("traffic_controllers", list[KnownController])
