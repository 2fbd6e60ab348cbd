"""Withdraws the diagnosis that something is missing, where the evidence shows that it exists."""

from dataclasses import replace

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Stall, unknown
from unstall.model.meta import Ref

# The fact that a message names, its kind, and whether that lies in the pod's namespace.
_KINDS = (
    ("secret", "Secret", True),
    ("configmap", "ConfigMap", True),
    ("service_account", "ServiceAccount", True),
    ("priority_class", "PriorityClass", False),
    ("runtime_class", "RuntimeClass", False),
)


def recheck(view: ClusterView, stall: Stall) -> Stall:
    """Make the stall's cause unknown if the object that its error misses exists now.

    The kubelet and the controllers back off, so such an error outlasts its repair.
    """
    diagnosis = stall.diagnosis
    absent = "not found" in diagnosis.message or "was found" in diagnosis.message
    if not (view.snapshot.generic and diagnosis.active and absent):
        return stall
    facts = catalog.facts_in(diagnosis.message)
    for fact, kind, namespaced in _KINDS:
        ref = Ref(kind, stall.subject.namespace if namespaced else "", facts.get(fact, ""))
        if ref in view.snapshot.generic:
            summary = (
                f"The last error says that the {kind} {ref.name} is missing, but it exists now. "
                "The next attempt should get past that."
            )
            withdrawn = unknown(diagnosis.stage_reached, summary, *diagnosis.evidence)
            return replace(stall, diagnosis=replace(withdrawn, tags=("anywhere",)))
    return stall
