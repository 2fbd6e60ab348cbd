"""Joins the stalls that share a root into one finding, links the findings, and ranks them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from unstall.analysis import catalog, findings, ranking
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, Stall
from unstall.causes import blast_radius, changes, echoes, remedies, roots
from unstall.causes.changes import sequence
from unstall.causes.pod_context import PodContext
from unstall.causes.roots import FindingKey
from unstall.causes.rules import network
from unstall.model.finding import Finding
from unstall.model.meta import Ref
from unstall.model.node import Node
from unstall.model.phrasing import pluralize
from unstall.model.pod import Pod
from unstall.model.workload import Workload


def join(
    view: ClusterView, stalls: Sequence[Stall], *, kubectl_flags: str = "", brief: bool = False
) -> list[Finding]:
    """Return the findings of these stalls, ranked.

    With `brief`, those that are not on `ranking.shortlist` stay sketches, which cost far less.
    """
    alike = {key: _by_owner(members) for key, members in roots.partition(view, stalls).items()}
    links = _links(alike)
    keys, sketches = {}, []
    for key, groups in alike.items():
        sketch = findings.sketch(view, key, groups)
        keys[sketch.id] = key
        sketches.append(_linked(sketch, links[key]) if key in links else sketch)
    ranked = ranking.rank(sketches, lambda group: blast_radius.count_ready(view, group.owner))
    built = {}
    for sketch in ranking.shortlist(ranked) if brief else ranked:
        key = keys[sketch.id]
        finding = _finding(view, key, alike[key], kubectl_flags, brief)
        built[sketch.id] = _linked(finding, links[key]) if key in links else finding
    return [built.get(sketch.id, sketch) for sketch in ranked]


def _by_owner(stalls: list[Stall]) -> list[list[Stall]]:
    """Return each owner's stalls. The very first is the one whose details the finding gives."""
    if len(stalls) == 1:
        return [stalls]
    by_owner: dict[Ref, list[Stall]] = {}
    for stall in sorted(stalls, key=_clearest_first):
        by_owner.setdefault(stall.owner, []).append(stall)
    return sorted(by_owner.values(), key=lambda g: (g[0].diagnosis.confidence.doubt // 2, -len(g)))


def _links(
    alike: Mapping[FindingKey, list[list[Stall]]],
) -> dict[FindingKey, dict[FindingKey, Stall]]:
    """Return, for each finding that is held up, one stall of each finding that holds it up."""
    stalls = [(key, stall) for key, groups in alike.items() for group in groups for stall in group]
    blocked = [pair for pair in stalls if pair[1].blockers]
    found = (
        {stall.key: (key, stall) for key, stall in stalls if stall.diagnosis.active}
        if blocked
        else {}
    )
    links: dict[FindingKey, dict[FindingKey, Stall]] = {}
    for key, stall in blocked:
        for above, blocker in filter(None, map(found.get, stall.blockers)):
            if above != key:
                links.setdefault(key, {}).setdefault(above, blocker)
    return links


def _linked(finding: Finding, blockers: Mapping[FindingKey, Stall]) -> Finding:
    links = (
        f"It is held up by the finding about {each.owner.type_and_name}: {each.diagnosis.cause}."
        for each in blockers.values()
    )
    ids = tuple(map(findings.id_of, blockers))
    return structs.replace(finding, blocked_by=ids, evidence=(*finding.evidence, *links))


def _finding(
    view: ClusterView, key: FindingKey, groups: list[list[Stall]], kubectl_flags: str, brief: bool
) -> Finding:
    stalls = [stall for group in groups for stall in group]
    lead = groups[0][0]
    diagnosis = lead.diagnosis
    pod = view.snapshot.get(Pod, lead.subject)
    if pod and "whereabouts" in diagnosis.tags:
        definition = network.definition_to_migrate(pod, view.snapshot, diagnosis.message)
        facts = {"definition": definition, **diagnosis.facts}
        groups[0][0] = replace(lead, diagnosis=replace(diagnosis, facts=facts))
    if len(groups) > 1 and "full-nodes" in diagnosis.tags:
        from unstall.causes.rules.fit import full_nodes

        diagnosis = full_nodes.for_all(view, groups)
        groups[0][0] = replace(lead, diagnosis=diagnosis)
    tags = diagnosis.tags or (() if diagnosis.known else (diagnosis.stage or "anywhere",))
    changed = changes.explain(view, groups, kubectl_flags)
    finding = findings.build(
        view,
        key,
        groups,
        nodes=(stall.timeline.node for stall in stalls if stall.timeline),
        fix=diagnosis.fix + catalog.causes()[diagnosis.cause].fix,
        tags=(*tags, *changed.tags, *remedies.tags_for(view, lead, stalls)),
        kubectl_flags=kubectl_flags,
        brief=brief,
    )
    context = PodContext.of(view, pod) if pod else None
    finding = structs.replace(
        finding,
        evidence=tuple(dict.fromkeys((*finding.evidence, *blast_radius.describe(view, stalls)))),
        echoes=echoes.echoes_of(context, diagnosis) if context else (),
        log=diagnosis.log,
        log_error=diagnosis.log_error,
    )
    if diagnosis.log and "log_of" not in diagnosis.facts:
        finding = _with_unread_logs(finding, stalls)
    finding = changed.add_to(finding)
    if lead.owner.kind in ("StatefulSet", "DaemonSet") or len(groups) > 1:
        leads, by_hand = [each[0] for each in groups], changed.edits or "change" in tags
        fix = sequence.with_deletions(view, finding.fix, leads, by_hand, kubectl_flags)
        finding = structs.replace(finding, fix=fix)
    if view.given_advisories or view.memoize("shows components", lambda: _shows_components(view)):
        from unstall.causes import known_bugs

        return known_bugs.cite_advisory(view, lead, finding)
    return finding


def _with_unread_logs(finding: Finding, stalls: Sequence[Stall]) -> Finding:
    """Say for how many pods the lead's log is only taken to hold."""
    if not (count := sum("log_of" in stall.diagnosis.facts for stall in stalls)):
        return finding
    remark = f"This log is taken to hold for {pluralize(count, 'more pod')} with the same exit."
    confidence = finding.confidence.at_most(LIKELY)
    return structs.replace(finding, confidence=confidence, evidence=(*finding.evidence, remark))


def _shows_components(view: ClusterView) -> bool:
    """Return whether any built-in advisory could apply. For most pastes none can."""
    snapshot = view.snapshot
    owners = (pod.metadata.controller for pod in snapshot.every(Pod))
    return (
        any(node.status.node_info.kubelet_version for node in snapshot.every(Node))
        or any(workload.kind == "DaemonSet" for workload in snapshot.every(Workload))
        or any(owner and owner.kind == "DaemonSet" for owner in owners)
    )


def _clearest_first(stall: Stall) -> tuple[object, ...]:
    waited = stall.duration.seconds if stall.duration else 0
    diagnosis = stall.diagnosis
    vague = not (diagnosis.root or diagnosis.message)
    return diagnosis.confidence.doubt, not stall.subject.name, vague, -waited, stall.subject
