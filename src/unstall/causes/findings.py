"""Joins the stalls that share a cause into one finding, and puts the findings in order."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence

from unstall.analysis import catalog
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import Stall
from unstall.causes import blast_radius, echoes, remedies
from unstall.causes.pod_context import PodContext
from unstall.causes.rules import network, rollout
from unstall.model.finding import UNKNOWN, Finding, Group
from unstall.model.node import Node
from unstall.model.pod import Pod
from unstall.model.workload import WORKLOAD_KINDS, Workload


def join(view: ClusterView, stalls: Iterable[Stall], *, kubectl_flags: str = "") -> list[Finding]:
    alike: dict[object, list[Stall]] = {}
    for stall in stalls:
        diagnosis = stall.diagnosis
        alike.setdefault((diagnosis.cause, diagnosis.active, diagnosis.stage_reached), []).append(
            stall
        )
    findings = [_finding(view, members, kubectl_flags) for members in alike.values()]
    return sorted(findings, key=importance)


def importance(finding: Finding) -> tuple[object, ...]:
    """A cause before its consequences and before mere leads; then by how much it holds up."""
    return (
        not finding.active,
        finding.cause == UNKNOWN,
        finding.cause == rollout.HELD,
        finding.confidence.doubt // 2,
        -sum(max(group.pods, 1) for group in finding.groups),
        finding.confidence.doubt,
        finding.cause,
    )


def _finding(view: ClusterView, stalls: Sequence[Stall], kubectl_flags: str) -> Finding:
    by_owner: dict[object, list[Stall]] = {}
    for stall in sorted(stalls, key=_clearest_first):
        by_owner.setdefault(stall.owner, []).append(stall)
    groups = sorted(
        by_owner.values(), key=lambda g: (g[0].diagnosis.confidence.doubt // 2, -len(g))
    )
    lead = groups[0][0]
    diagnosis = lead.diagnosis
    pod = view.snapshot.get(Pod, lead.subject)
    context = PodContext.of(view, pod) if pod else None
    facts = ChainMap({"kubectl_flags": kubectl_flags}, _facts(view, lead))
    facts["distribution"] = _distribution(view, facts.get("node", ""))
    stage = diagnosis.stage_reached
    tags = diagnosis.tags or (() if diagnosis.known else (stage or "anywhere",))
    tags += remedies.tags_for(view, lead, stalls)
    subjects = [stall.subject for group in groups for stall in group]
    related = [ref for stall in stalls for ref in stall.diagnosis.related]
    finding = Finding(
        cause=diagnosis.cause,
        confidence=diagnosis.confidence,
        active=diagnosis.active,
        summary=summary_of(view, lead),
        stage=stage,
        duration=lead.duration,
        objects=tuple(dict.fromkeys((*subjects, *related))),
        nodes=tuple(sorted({s.timeline.node for s in stalls if s.timeline and s.timeline.node})),
        groups=tuple(_group(view, members) for members in groups),
        evidence=tuple(dict.fromkeys((*diagnosis.evidence, *blast_radius.remarks(view, stalls)))),
        echoes=echoes.echoes_of(context, diagnosis) if context else (),
        log=_log(context, diagnosis.facts),
        fix=catalog.advise(diagnosis.cause, facts, tags),
        remedy=catalog.remedy_in(catalog.causes()[diagnosis.cause].fix, tags),
    )
    if view.given_advisories or view.memoize("shows components", lambda: _shows_components(view)):
        from unstall.causes import known_bugs

        return known_bugs.cited(view, lead, finding)
    return finding


def _distribution(view: ClusterView, name: str) -> str:
    """That of the node, or where it is not shown, of all those that are."""
    if node := view.snapshot.node(name):
        return catalog.distribution_of([node])
    return view.memoize("distribution", lambda: catalog.distribution_of(view.snapshot.every(Node)))


def _shows_components(view: ClusterView) -> bool:
    """Whether any built-in advisory could apply. For most pastes none can."""
    snapshot = view.snapshot
    owners = (pod.metadata.controller for pod in snapshot.every(Pod))
    return (
        any(node.status.node_info.kubelet_version for node in snapshot.every(Node))
        or any(workload.kind == "DaemonSet" for workload in snapshot.every(Workload))
        or any(owner and owner.kind == "DaemonSet" for owner in owners)
    )


def _clearest_first(stall: Stall) -> tuple[object, ...]:
    waited = stall.duration.seconds if stall.duration else 0
    return stall.diagnosis.confidence.doubt, not stall.subject.name, -waited, stall.subject


def _group(view: ClusterView, stalls: Sequence[Stall]) -> Group:
    lead = stalls[0]
    pods = sum(stall.subject.kind == "Pod" for stall in stalls)
    return Group(lead.owner, pods, lead.diagnosis.confidence, summary_of(view, lead))


def summary_of(view: ClusterView, stall: Stall, pod: Pod | None = None) -> str:
    """`pod` is the subject, where the snapshot may no longer hold it."""
    diagnosis = stall.diagnosis
    templates = diagnosis.templates or catalog.causes()[diagnosis.cause].summary
    return diagnosis.summary or catalog.fill(templates, _facts(view, stall, pod))


def _facts(view: ClusterView, stall: Stall, pod: Pod | None = None) -> ChainMap[str, str]:
    """The names for advice: first the rule's own, then the objects', then the error's."""
    subject, owner, diagnosis = stall.subject, stall.owner, stall.diagnosis
    known = {"namespace": subject.namespace}
    if owner.is_a(*WORKLOAD_KINDS) and owner.name:
        known["workload"] = owner.type_and_name
    if subject.kind == "Node":
        known["node"] = subject.name
    if pod := pod or view.snapshot.get(Pod, subject):
        known |= {"pod": pod.name, "node": pod.spec.node_name}
        if "whereabouts" in diagnosis.tags:
            known["definition"] = network.definition_to_migrate(
                pod, view.snapshot, diagnosis.message
            )
        if len(pod.spec.containers) == 1 and not pod.spec.init_containers:
            known["container"] = pod.spec.containers[0].name
    stated = _filled(known) | _filled(diagnosis.facts)
    return ChainMap(stated, catalog.facts_in(diagnosis.message))  # type: ignore[arg-type]


def _filled(facts: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in facts.items() if value}


def _log(context: PodContext | None, facts: Mapping[str, str]) -> tuple[str, ...]:
    log = context.log(facts["container"]) if context and "container" in facts else None
    return log.lines if log else ()
