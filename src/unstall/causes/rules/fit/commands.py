"""Turns a change that would let a pod fit into the facts of a command that makes it."""

from typing import Any

import msgspec

from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.changes import PodChange
from unstall.analysis.fit.eligibility import pinned_node
from unstall.analysis.owners import top_owner
from unstall.model.meta import Origin, Ref
from unstall.model.phrasing import compact_json
from unstall.model.pod import Pod, PodSpec
from unstall.model.workload import Workload
from unstall.systems import rollouts

# Their pods follow their template. A Job's template is fixed, and an operator would undo the edit.
_EDITABLE = ("Deployment", "StatefulSet", "DaemonSet")
_NO_MINIMUM = {"minDomains": None}  # only a hard constraint may have one


def facts_for(view: ClusterView, pod: Pod, owner: Ref, change: PodChange) -> dict[str, str]:
    """Return `container` and `requests`, or a `patch`. Neither, if no one command is safe."""
    if not owner.is_a(*_EDITABLE):
        return {}
    workload = view.get(Workload, owner)
    template = workload.template if workload and workload.origin is Origin.OBJECT else None
    written = template.spec if template else None
    patch = _patch(pod, written, change)
    if patch is None or (patch and change.requests):
        return {}
    if patch:
        text = compact_json({"spec": {"template": {"spec": patch}}})
        return {"patch": text}
    if written and all(each.name != change.container for each in written.containers):
        return {}  # admission added it
    requests = ",".join(f"{name}={value}" for name, value in change.requests.items())
    return {"container": change.container, "requests": requests}


def _patch(pod: Pod, written: PodSpec | None, change: PodChange) -> dict[str, Any] | None:
    """Return a strategic merge patch of the spec. None if it would lose part of the template."""
    patch: dict[str, Any] = {}
    old, new = pod.spec, change.spec
    if new.node_selector != old.node_selector:
        if written and written.node_selector != old.node_selector:
            return None
        gone = dict.fromkeys(old.node_selector.keys() - new.node_selector.keys())
        patch["nodeSelector"] = gone | dict(new.node_selector.items() - old.node_selector.items())
    if (affinity := new.affinity.node_affinity) != old.affinity.node_affinity:
        if pinned_node(pod) or (written and written.affinity != old.affinity):
            return None
        patch["affinity"] = {"nodeAffinity": msgspec.to_builtins(affinity)}
    if change.tolerations:
        # The list is replaced whole, and we do not keep the time limit of a NoExecute toleration.
        if written is None or any(each.effect == "NoExecute" for each in written.tolerations):
            return None
        patch["tolerations"] = msgspec.to_builtins([*written.tolerations, *change.tolerations])
    if change.spread:
        keys = [each.topology_key for each in old.topology_spread_constraints]
        if len(set(keys)) < len(keys):  # the list is merged by this key
            return None
        patch["topologySpreadConstraints"] = [
            {"topologyKey": key, field: value} | (_NO_MINIMUM if value == "ScheduleAnyway" else {})
            for key, (field, value) in change.spread.items()
        ]
    return patch


def is_replacing(view: ClusterView, pod: Pod, other: Pod) -> bool:
    """Return whether the other pod is of an earlier revision, and stays until this one is ready."""
    owner = top_owner(view, pod)
    # A paste may not show owners, and a pod is named after its ReplicaSet.
    same_revision = pod.name.rpartition("-")[0] == other.name.rpartition("-")[0]
    if same_revision or not owner.is_a("Deployment") or top_owner(view, other) != owner:
        return False
    workload = view.get(Workload, owner)
    may_stop = workload and rollouts.update_limits(workload, workload.spec.replicas or 1)[1]
    return not (may_stop or other.metadata.deletion_timestamp)
