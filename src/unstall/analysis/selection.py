"""Finds the pods and workloads that a label selector selects, without a scan for each selector."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

from unstall.analysis.cluster import ClusterView
from unstall.analysis.owners import top_workload
from unstall.model.meta import LabelSelector, Origin, Resource
from unstall.model.pod import Pod
from unstall.model.workload import Workload
from unstall.systems import naming, selectors

R = TypeVar("R", bound=Resource)


class _ByLabel(Generic[R]):
    """Objects by their labels, or by those of their pods."""

    def __init__(self, labelled: Iterable[tuple[R, Mapping[str, str]]]) -> None:
        self._having: dict[tuple[str, str], list[tuple[R, Mapping[str, str]]]] = defaultdict(list)
        for entry in labelled:
            for label in entry[1].items():
                self._having[label].append(entry)

    def select(self, selector: Mapping[str, str]) -> list[R]:
        wanted = selector.items()
        fewest = min((self._having.get(label, ()) for label in wanted), key=len, default=())
        return [each for each, labels in fewest if wanted <= labels.items()]


def pods(
    view: ClusterView, namespace: str, selector: LabelSelector | None, stand_in: str
) -> Sequence[Pod]:
    """Return the pods that it selects. An empty selector takes all, and none takes none.

    A table shows no labels, so there the pods of the workload named `stand_in` are taken, if any.
    """
    found: Sequence[Pod] = ()
    if selector:
        found = every = view.in_namespace(Pod, namespace)
        if selector.match_labels:
            key = ("pods by label", namespace)
            index = view.index(key, lambda: _ByLabel((p, p.metadata.labels) for p in every))
            found = index.select(selector.match_labels)
        if rules := selector.match_expressions:
            found = [pod for pod in found if selectors.matches(rules, pod.metadata.labels)]
    if found or not stand_in:
        return found
    named = pods_named_after(view, namespace, stand_in)
    return [pod for pod in named if not (selector and pod.metadata.labels)]


def pods_named_after(view: ClusterView, namespace: str, workload: str) -> Sequence[Pod]:
    """Return the pasted pods whose names show them to be of a workload with this name."""

    def pasted() -> Iterator[tuple[str, Pod]]:
        for pod in view.in_namespace(Pod, namespace):
            if pod.origin not in (Origin.OBJECT, Origin.MENTION) and pod.name:
                yield naming.workload_of(pod.name), pod

    return view.grouped(("pasted pods", namespace), pasted).get(workload, ())


def workloads(view: ClusterView, namespace: str, labels: Mapping[str, str]) -> Sequence[Workload]:
    """Return the workloads whose pods would have these labels, whether or not they have any."""
    labelled = workloads_with_labels(view, namespace)
    return view.index(("workloads by label", namespace), lambda: _ByLabel(labelled)).select(labels)


def workloads_with_labels(
    view: ClusterView, namespace: str
) -> Sequence[tuple[Workload, Mapping[str, str]]]:
    """Return the outermost workloads of a namespace, each with the labels of its pods."""

    def collect() -> Iterator[tuple[Workload, Mapping[str, str]]]:
        for each in view.in_namespace(Workload, namespace):
            if top_workload(view, each) == each.ref and not each.finished:
                template, selector = each.template, each.spec.selector
                labels = template.metadata.labels if template else each.spec.described_labels
                yield each, labels or (selector.match_labels if selector else {})

    return view.index(("workloads with labels", namespace), lambda: list(collect()))
