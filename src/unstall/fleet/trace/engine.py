"""Traces every pair of a Bundle and a cluster in the target's scope, and collects the stalls."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from unstall.analysis.diagnosis import POSSIBLE, Diagnosis, Stall
from unstall.fleet.trace import rules_blocked, rules_gitrepo, rules_unmatched
from unstall.fleet.trace.index import FleetIndex, FleetScope, select_scope
from unstall.fleet.trace.rollout import BundleRollout, trace_pair
from unstall.fleet.trace.targets import BundleTarget
from unstall.model.fleet_status import GitRepo, TracedBundle, TracedCluster
from unstall.model.meta import Origin, Ref
from unstall.model.phrasing import join_names, pluralize
from unstall.model.snapshot import Unread
from unstall.model.target import Target
from unstall.model.timeline import Duration, Standing

_KINDS = "gitrepos,bundles,bundledeployments,clusters.fleet.cattle.io,clustergroups"
_CLUSTER_CAUSES = (rules_blocked.OFFLINE, rules_unmatched.UNCOPIED)


@dataclass
class FleetDiagnoses:
    """The rollouts in scope, the other stalls, and what could not be judged."""

    rollouts: list[BundleRollout] = field(default_factory=list)
    stalls: list[Stall] = field(default_factory=list)  # those that belong to no one rollout
    unread: dict[str, Unread] = field(default_factory=dict)

    def note_unread(self, what: str, why: str) -> None:
        """Record a gap in the evidence. The first reason for each gap is kept."""
        self.unread.setdefault(what, Unread(what, why))


def trace_rollouts(index: FleetIndex, target: Target) -> FleetDiagnoses:
    """Diagnose the Bundles, clusters and GitRepos that the target means."""
    scope, found = select_scope(index, target), FleetDiagnoses()
    nowhere, related = [], set()
    for bundle in scope.bundles:
        if invalid := rules_unmatched.diagnose_invalid(bundle):
            if target.kind != "Cluster":
                found.stalls.append(
                    Stall(bundle.ref, bundle.ref, invalid.with_evidence(bundle=bundle.name))
                )
            continue
        pairs = [index.pair(bundle, info) for info in scope.cluster_infos]
        if [pair for pair in pairs if _add_pair(index, pair, found)]:
            related.add(bundle.repo)
        elif all(pair.match for pair in pairs):
            nowhere.append((bundle, pairs))
    # Most Bundles are not for most clusters, and a GitRepo may well hold one that is for none.
    if target.kind in ("Bundle", "GitRepo") and not related:
        found.stalls += filter(None, (_deploys_nowhere(index, target, *each) for each in nowhere))
    if target.kind == "Cluster" and (
        offline := rules_blocked.diagnose_offline(index.view, scope.cluster_infos[0])
    ):
        cluster = scope.cluster_infos[0].cluster
        found.stalls.append(
            Stall(cluster.ref, cluster.ref, offline.with_evidence(cluster=cluster.name))
        )
    if target.kind != "Cluster":
        related = {bundle.repo for bundle in scope.bundles}
    found.stalls += _gitrepo_stalls(index, target, scope, related)
    _note_gaps(index, target, scope, found)
    return found


def merge_stalls(rollouts: Iterable[BundleRollout], others: Iterable[Stall]) -> Iterator[Stall]:
    """Return one stall for each cause and each object at fault, however many pairs it blocks."""
    alike: dict[object, list[Stall]] = {}
    own = (_stall(each.pair, each.diagnosis, each.wait) for each in rollouts if each.diagnosis)
    for stall in (*own, *others):
        alike.setdefault((stall.diagnosis.cause, stall.diagnosis.active, stall.owner), []).append(
            stall
        )
    return map(_merge, alike.values())


def _add_pair(index: FleetIndex, pair: BundleTarget, found: FleetDiagnoses) -> bool:
    """Add the pair's rollout, stall or gap to `found`. Return whether it is meant to deploy."""
    if pair.is_targeted:
        found.rollouts.append(trace_pair(index, pair))
        return True
    if pair.match is None:
        kind = index.missing_kind(pair.bundle, pair.cluster_info)
        depends = f"whether {pair.bundle.name} matches {pair.cluster.name} depends on"
        if not kind:
            found.note_unread(
                "Fleet's version", f"{depends} it; the Deployment fleet-controller has it"
            )
        elif kind not in ("Bundle", "Cluster"):
            found.note_unread(f"{kind}s", f"{depends} them")
    elif diagnosis := rules_unmatched.diagnose_uncopied_labels(index, pair):
        age = index.view.since(
            pair.cluster_info.rancher_cluster.metadata.last_edited
            if pair.cluster_info.rancher_cluster
            else None
        )
        fresh = age is not None and age < index.view.grace
        found.stalls.append(_stall(pair, diagnosis.at_most(POSSIBLE) if fresh else diagnosis))
        return True
    return False


def _deploys_nowhere(
    index: FleetIndex, target: Target, bundle: TracedBundle, pairs: Sequence[BundleTarget]
) -> Stall | None:
    """Return the stall of an unmatched Bundle, unless it may match a cluster that is unseen."""
    if target.cluster:
        return _stall(pairs[0], rules_unmatched.diagnose_pair(index, pairs[0]))
    summary = bundle.status.summary
    unseen = not (pairs or index.is_complete("Cluster", bundle.namespace))
    elsewhere = summary and summary.desired_ready
    if unseen or (elsewhere and not index.shows_all("Cluster", bundle.namespace)):
        return None
    diagnosis = rules_unmatched.diagnose_bundle(index, bundle, pairs).with_evidence(
        bundle=bundle.name
    )
    return Stall(bundle.ref, bundle.ref, diagnosis)


def _gitrepo_stalls(
    index: FleetIndex, target: Target, scope: FleetScope, related: set[Ref]
) -> Iterator[Stall]:
    for repo in index.snapshot.every(GitRepo):
        if repo.ref == scope.repo or repo.ref in related or not target.is_fleet:
            complete = repo.ref == scope.repo and _has_all_bundles(index, repo)
            if stall := rules_gitrepo.diagnose(
                index.view, repo, scope.bundles if complete else None
            ):
                yield stall


def _has_all_bundles(index: FleetIndex, repo: GitRepo) -> bool:
    counted_none = repo.status.summary is None or not repo.status.summary.desired_ready
    others = bool(index.bundles) and counted_none and not index.snapshot.live
    return others or index.is_complete("Bundle", repo.namespace)


def _note_gaps(index: FleetIndex, target: Target, scope: FleetScope, found: FleetDiagnoses) -> None:
    """Record the objects that the evidence lacks, so that silence does not pass for health."""
    hint = "" if index.snapshot.live else f"; save `kubectl get {_KINDS} -A -o json`"
    if unknown := [each.pair for each in found.rollouts if each.state is Standing.UNKNOWN]:
        pair = f"{unknown[0].bundle.name} on {unknown[0].cluster.name}"
        found.note_unread(
            "BundleDeployments", f"nothing shows whether there is one for {pair}{hint}"
        )
    shown: dict[str, Sequence[TracedBundle | TracedCluster]] = {
        "Bundle": scope.bundles,
        "Cluster": [info.cluster for info in scope.cluster_infos],
    }
    for kind, objects in shown.items():
        complete = [each for each in objects if each.origin is not Origin.MENTION]
        namespace = scope.repo.namespace if scope.repo else ""
        if (not complete or len(complete) < len(objects)) and not index.is_complete(
            kind, namespace
        ):
            found.note_unread(
                f"{kind}s", f"the evidence lacks {'some' if complete else 'them'}{hint}"
            )
    if not target.is_fleet or target.cluster or found.unread:
        return
    counting = shown["Cluster" if target.kind == "Cluster" else "Bundle"]
    wanted = sum(each.status.summary.desired_ready for each in counting if each.status.summary)
    kind = "Bundle" if target.kind == "Cluster" else "Cluster"
    if wanted > len(found.rollouts) and not index.shows_all(kind, counting[0].namespace):
        why = f"Fleet counts {pluralize(wanted, 'match', 'matches')}, and the evidence shows"
        found.note_unread(f"{kind}s", f"{why} {len(found.rollouts):,}{hint}")


def _stall(pair: BundleTarget, diagnosis: Diagnosis, wait: Duration | None = None) -> Stall:
    """Return the diagnosis as a stall of the cluster or of the Bundle, whichever is at fault."""
    bundle, cluster = pair.bundle, pair.cluster
    by_cluster = (
        diagnosis.cause in _CLUSTER_CAUSES
        or "cluster" in diagnosis.tags
        or "schedule" in diagnosis.tags
    )
    owner, other = (cluster.ref, bundle.ref) if by_cluster else (bundle.ref, cluster.ref)
    facts = {"bundle": bundle.name, "cluster": cluster.name, "gitrepo": bundle.repo.name}
    diagnosis = replace(
        diagnosis, facts=facts | dict(diagnosis.facts), related=(other, *diagnosis.related)
    )
    return Stall(owner, owner, diagnosis, wait)


def _merge(stalls: Sequence[Stall]) -> Stall:
    """Return the surest and longest of the stalls, with the others' objects as related."""
    lead = min(
        stalls,
        key=lambda s: (s.diagnosis.confidence.doubt, -(s.duration.seconds if s.duration else 0)),
    )
    others = [stall.diagnosis.related[0] for stall in (lead, *stalls) if stall.diagnosis.related]
    others = list(dict.fromkeys(others))
    diagnosis = replace(lead.diagnosis, related=(*others, *lead.diagnosis.related))
    if others and (others[1:] or lead.owner.kind == "Cluster"):
        which = pluralize(len(others), others[0].kind.replace("Cluster", "cluster"))
        diagnosis = diagnosis.with_evidence(
            f"This concerns {which}: {join_names(ref.name for ref in others)}."
        )
    return replace(lead, diagnosis=diagnosis)
