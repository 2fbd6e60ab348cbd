"""Finds the workload that a Service was meant to select, where it selects nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from unstall.analysis import selection, services
from unstall.analysis.cluster import ClusterView
from unstall.analysis.owners import top_workload
from unstall.model.meta import Ref
from unstall.model.pod import Pod, PodSpec
from unstall.model.services import Service
from unstall.systems import rollouts, spelling

# In the keys of labels that an operator or the program itself moves from pod to pod.
_ROLE = r"(?i)role|leader|active|primary|master"
_MOST_CANDIDATES = 20  # for each way of being alike


class NearMiss(NamedTuple):
    """A workload that a Service nearly selects."""

    owner: Ref
    instead: dict[str, str]  # its labels in place of those that do not match
    selector: dict[str, str]  # one that would select it
    is_plain: bool  # whether nobody would write this on purpose
    is_fixed: bool  # whether its template has the label that was meant, so that none is yet to come


class _Selectable(NamedTuple):
    owner: Ref
    labels: Mapping[str, str]
    spec: PodSpec
    is_partial: bool = False  # a row shows a workload's selector, and its pods may have more labels
    is_template: bool = True  # or else the labels are those of one pod, at this moment


def nearest(view: ClusterView, service: Service) -> NearMiss | None:
    """Return the workload or bare pod that the Service comes nearest to selecting, if any does."""
    namespace = service.namespace
    index = view.memoize(("near selectors", namespace), lambda: _index(view, namespace))
    keys = (key for word in (service.name, *service.spec.selector.values()) for key in _keys(word))
    alike = {c.owner: c for key in keys for c in index.get(key, [])[:_MOST_CANDIDATES]}
    ranked = filter(None, (_compare(view, service, each) for each in alike.values()))
    return min(ranked, key=lambda each: each[0], default=(None, None))[1]


def _index(view: ClusterView, namespace: str) -> dict[str, list[_Selectable]]:
    """Return the candidates by the keys of their names and label values."""
    candidates = {}
    for workload, labels in selection.workloads_with_labels(view, namespace):
        if labels and workload.kind not in ("Job", "CronJob"):
            is_partial = not (workload.template or workload.spec.described_labels)
            spec = workload.template.spec if workload.template else PodSpec()
            candidates[workload.ref] = _Selectable(workload.ref, labels, spec, is_partial)
    for pod in view.in_namespace(Pod, namespace):
        owner = top_workload(view, pod)
        is_new = owner not in candidates or candidates[owner].is_partial
        if is_new and pod.metadata.labels and not (pod.has_ended or owner.is_a("Job", "CronJob")):
            candidates[owner] = _Selectable(owner, pod.metadata.labels, pod.spec, is_template=False)
    index = defaultdict(list)
    for each in candidates.values():
        for key in {
            key for word in (each.owner.name, *each.labels.values()) for key in _keys(word)
        }:
            index[key].append(each)
    return index


def _keys(word: str) -> Iterator[str]:
    """Yield strings of which two names share one if they are equal, extended or misspelt."""
    word = word.lower()
    yield from (
        word,
        word.partition("-")[0],
        word.rpartition("-")[2],
        f"{word[:3]}*",
        f"*{word[-3:]}",
    )


def _compare(
    view: ClusterView, service: Service, candidate: _Selectable
) -> tuple[tuple[object, ...], NearMiss] | None:
    """Return how near a candidate comes, as a key to sort by, or None if it is not near."""
    selector, labels, name = service.spec.selector, candidate.labels, candidate.owner.name
    wrong = {key: value for key, value in selector.items() if labels.get(key) != value}
    if candidate.is_partial and not wrong.keys() <= labels.keys():
        return None
    is_namesake = name == service.name
    if not is_namesake and _is_for_another_part(service, candidate, wrong):
        return None
    if any(is_role(key) and not (candidate.is_template and key in labels) for key in wrong):
        return None
    kept = {key: value for key, value in selector.items() if key not in wrong}
    others = {k: v for k, v in rollouts.lasting_labels(labels).items() if k not in selector}
    instead, slips, extensions = {}, 0, 0
    for key, value in wrong.items():
        if key in labels:
            instead[key] = labels[key]
            slips += spelling.is_misspelt(value, labels[key])
            extensions += spelling.is_extension(value, labels[key])
        elif moved := next((k for k, v in others.items() if v == value), ""):
            instead[moved] = value
            slips += 1
    is_related = is_namesake or spelling.is_extension(name, service.name)
    has_port = _declares_target(service, candidate.spec)
    is_close = len(wrong) == 1 and bool(kept) and (is_related or has_port)
    if not wrong or not (is_related or is_close or slips + extensions == len(wrong)):
        return None
    # A preview, a canary or a replica's Service is empty on purpose, beside one that serves.
    is_unserved = not _is_served(view, service, candidate)
    # So is a headless one that a chart makes to scrape what this cluster may not have.
    is_optional = service.metadata.owner_references or (service.is_headless and not is_namesake)
    is_plain = not is_optional and (
        is_namesake
        or (slips == len(wrong) and (is_unserved or is_related))
        or (is_unserved and (is_close or (has_port and is_related and extensions > 0)))
    )
    right = kept | instead or dict(islice(others.items(), 2))
    near = NearMiss(candidate.owner, instead or right, right, is_plain, len(instead) == len(wrong))
    rank = (not is_plain, not is_namesake, len(wrong) - slips, not is_related, not has_port, name)
    return (rank, near) if right else None


def is_role(key: str) -> bool:
    """Return whether a label of this key may be set at run time, as on a leader."""
    return re.search(_ROLE, key) is not None


def _is_for_another_part(
    service: Service, candidate: _Selectable, wrong: Mapping[str, str]
) -> bool:
    """Return whether each is named after its own value of a label, as a chart's components are."""
    is_named = spelling.is_extension
    own = ((value, candidate.labels.get(key, "")) for key, value in wrong.items())
    return any(is_named(service.name, a) and is_named(candidate.owner.name, b) for a, b in own)


def _declares_target(service: Service, spec: PodSpec) -> bool:
    targets = {port.target_port or port.port for port in service.spec.ports}
    ports = (port for container in spec.containers for port in container.ports)
    return any(port.container_port in targets or port.name in targets for port in ports)


def _is_served(view: ClusterView, service: Service, candidate: _Selectable) -> bool:
    """Return whether another Service with an address of its own selects the candidate."""

    def served() -> set[Ref]:
        beside = view.in_namespace(Service, service.namespace)
        usual = [each for each in beside if each.spec.selector and not each.is_headless]
        workloads = {w.ref for each in usual for w in services.workloads_behind(view, each)}
        pods = (pod for each in usual for pod in services.pods_behind(view, each))
        return workloads | {top_workload(view, pod) for pod in pods}

    return candidate.owner in view.memoize(("served", service.namespace), served)
