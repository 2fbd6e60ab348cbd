"""Diagnoses a pasted drain whose eviction was refused by a budget that the input does not show."""

from collections.abc import Iterator, Sequence

from unstall.analysis import selection
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import BLOCKER_DOWN, LIKELY, Diagnosis, RootKey, Stall
from unstall.causes.rules import drains
from unstall.model.meta import Ref
from unstall.model.scaling import PodDisruptionBudget
from unstall.systems import naming


def find_stalls(view: ClusterView, so_far: Sequence[Stall]) -> Iterator[Stall]:
    """Yield a stall for each such eviction, held up by the pod's siblings that are not ready."""
    blamed = filter(None, (view.get(PodDisruptionBudget, each.subject) for each in so_far))
    explained = {pod.name for each in blamed for pod in drains.pods_under(view, each)}
    for ref, node in view.snapshot.refused_evictions.items():
        if ref.name not in explained:
            where = f"the node {node}" if node else "its node"
            siblings = selection.pods_named_after(view, ref.namespace, naming.workload_of(ref.name))
            found = Diagnosis(
                drains.BLOCKED,
                LIKELY,
                summary=f"A disruption budget refuses to let the pod {ref.name} leave {where}.",
                tags=("unnamed", BLOCKER_DOWN),
                root=RootKey(ref),
                blocked_by=tuple(each.ref for each in siblings if each.is_unready),
            )
            subject = Ref("Node", "", node) if node else Ref("PodDisruptionBudget", ref.namespace)
            yield Stall(subject, subject, found.with_evidence(namespace=ref.namespace))
