"""Goes through the Bundles and clusters that a target means."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from unstall.analysis.diagnosis import POSSIBLE, Diagnosis, Stall
from unstall.fleet.trace import repos, rollout, rules_paused, scope, unmatched
from unstall.fleet.trace.index import FleetIndex
from unstall.fleet.trace.rollout import BundleRollout
from unstall.fleet.trace.targets import BundleTarget
from unstall.model.delivery import Standing
from unstall.model.fleet_status import GitRepo, TracedBundle, TracedCluster
from unstall.model.meta import Origin, Ref
from unstall.model.phrasing import counted, listed
from unstall.model.snapshot import Unread
from unstall.model.target import Target
from unstall.model.timeline import Duration

_KINDS = "gitrepos,bundles,bundledeployments,clusters.fleet.cattle.io,clustergroups"
_OF_CLUSTER = (rules_paused.OFFLINE, unmatched.UNCOPIED)


@dataclass
class FleetDiagnoses:
    journeys: list[BundleRollout] = field(default_factory=list)
    stalls: list[Stall] = field(default_factory=list)  # but for those of the journeys
    unread: dict[str, Unread] = field(default_factory=dict)

    def lack(self, what: str, why: str) -> None:
        self.unread.setdefault(what, Unread(what, why))


def survey(estate: FleetIndex, target: Target) -> FleetDiagnoses:
    chosen, trace = scope.select(estate, target), FleetDiagnoses()
    nowhere, related = [], set()
    for bundle in chosen.bundles:
        if invalid := unmatched.invalid(bundle):
            if target.kind != "Cluster":
                trace.stalls.append(
                    Stall(bundle.ref, bundle.ref, invalid.with_evidence(bundle=bundle.name))
                )
            continue
        pairs = [estate.pair(bundle, site) for site in chosen.sites]
        if [pair for pair in pairs if _follow(estate, pair, trace)]:
            related.add(bundle.repo)
        elif all(pair.match for pair in pairs):
            nowhere.append((bundle, pairs))
    # Most Bundles are not for most clusters, and a GitRepo may well hold one that is for none.
    if target.kind in ("Bundle", "GitRepo") and not related:
        trace.stalls += filter(None, (_deploys_nowhere(estate, target, *each) for each in nowhere))
    if target.kind == "Cluster" and (offline := rules_paused.offline(estate.view, chosen.sites[0])):
        cluster = chosen.sites[0].cluster
        trace.stalls.append(
            Stall(cluster.ref, cluster.ref, offline.with_evidence(cluster=cluster.name))
        )
    if target.kind != "Cluster":
        related = {bundle.repo for bundle in chosen.bundles}
    trace.stalls += _of_repos(estate, target, chosen, related)
    _note_gaps(estate, target, chosen, trace)
    return trace


def stalls_of(journeys_: Iterable[BundleRollout], others: Iterable[Stall]) -> Iterator[Stall]:
    """One for each cause and each Bundle or cluster at fault, however many pairs it holds up."""
    alike: dict[object, list[Stall]] = {}
    own = (_stall(each.pair, each.diagnosis, each.wait) for each in journeys_ if each.diagnosis)
    for stall in (*own, *others):
        alike.setdefault((stall.diagnosis.cause, stall.diagnosis.active, stall.owner), []).append(
            stall
        )
    return map(_joined, alike.values())


def _follow(estate: FleetIndex, pair: BundleTarget, trace: FleetDiagnoses) -> bool:
    """Returns whether the Bundle is on its way to the cluster, or there."""
    if pair.is_meant:
        trace.journeys.append(rollout.of(estate, pair))
        return True
    if pair.match is None:
        kind = estate.doubt(pair.bundle, pair.site)
        depends = f"whether {pair.bundle.name} matches {pair.cluster.name} depends on"
        if not kind:
            trace.lack("Fleet's version", f"{depends} it; the Deployment fleet-controller has it")
        elif kind not in ("Bundle", "Cluster"):
            trace.lack(f"{kind}s", f"{depends} them")
    elif diagnosis := unmatched.uncopied(estate, pair):
        age = estate.view.since(pair.site.twin.metadata.edited if pair.site.twin else None)
        fresh = age is not None and age < estate.view.grace
        trace.stalls.append(_stall(pair, diagnosis.at_most(POSSIBLE) if fresh else diagnosis))
        return True
    return False


def _deploys_nowhere(
    estate: FleetIndex, target: Target, bundle: TracedBundle, pairs: Sequence[BundleTarget]
) -> Stall | None:
    if target.cluster:
        return _stall(pairs[0], unmatched.of_pair(estate, pairs[0]))
    summary = bundle.status.summary
    unseen = not (pairs or estate.is_complete("Cluster", bundle.namespace))
    elsewhere = summary and summary.desired_ready
    if unseen or (elsewhere and not estate.shows_all("Cluster", bundle.namespace)):
        return None
    diagnosis = unmatched.of_bundle(estate, bundle, pairs).with_evidence(bundle=bundle.name)
    return Stall(bundle.ref, bundle.ref, diagnosis)


def _of_repos(
    estate: FleetIndex, target: Target, chosen: scope.FleetScope, related: set[Ref]
) -> Iterator[Stall]:
    for repo in estate.snapshot.every(GitRepo):
        if repo.ref == chosen.repo or repo.ref in related or not target.is_fleet:
            whole = repo.ref == chosen.repo and _has_all_bundles(estate, repo)
            if stall := repos.diagnose(estate.view, repo, chosen.bundles if whole else None):
                yield stall


def _has_all_bundles(estate: FleetIndex, repo: GitRepo) -> bool:
    counted_none = repo.status.summary is None or not repo.status.summary.desired_ready
    others = bool(estate.bundles) and counted_none and not estate.snapshot.live
    return others or estate.is_complete("Bundle", repo.namespace)


def _note_gaps(
    estate: FleetIndex, target: Target, chosen: scope.FleetScope, trace: FleetDiagnoses
) -> None:
    """Finding nothing must not pass for health where part of the way is out of sight."""
    hint = "" if estate.snapshot.live else f"; save `kubectl get {_KINDS} -A -o json`"
    if unknown := [each.pair for each in trace.journeys if each.state is Standing.UNKNOWN]:
        pair = f"{unknown[0].bundle.name} on {unknown[0].cluster.name}"
        trace.lack("BundleDeployments", f"nothing shows whether there is one for {pair}{hint}")
    shown: dict[str, Sequence[TracedBundle | TracedCluster]] = {
        "Bundle": chosen.bundles,
        "Cluster": [site.cluster for site in chosen.sites],
    }
    for kind, found in shown.items():
        whole = [each for each in found if each.origin is not Origin.MENTION]
        home = chosen.repo.namespace if chosen.repo else ""
        if (not whole or len(whole) < len(found)) and not estate.is_complete(kind, home):
            trace.lack(f"{kind}s", f"the evidence lacks {'some' if whole else 'them'}{hint}")
    if not target.is_fleet or target.cluster or trace.unread:
        return
    counting = shown["Cluster" if target.kind == "Cluster" else "Bundle"]
    wanted = sum(each.status.summary.desired_ready for each in counting if each.status.summary)
    kind = "Bundle" if target.kind == "Cluster" else "Cluster"
    if wanted > len(trace.journeys) and not estate.shows_all(kind, counting[0].namespace):
        why = f"Fleet counts {counted(wanted, 'match', 'matches')}, and the evidence shows"
        trace.lack(f"{kind}s", f"{why} {len(trace.journeys):,}{hint}")


def _stall(pair: BundleTarget, diagnosis: Diagnosis, wait: Duration | None = None) -> Stall:
    bundle, cluster = pair.bundle, pair.cluster
    by_cluster = (
        diagnosis.cause in _OF_CLUSTER
        or "cluster" in diagnosis.tags
        or "schedule" in diagnosis.tags
    )
    owner, other = (cluster.ref, bundle.ref) if by_cluster else (bundle.ref, cluster.ref)
    facts = {"bundle": bundle.name, "cluster": cluster.name, "gitrepo": bundle.repo.name}
    diagnosis = replace(
        diagnosis, facts=facts | dict(diagnosis.facts), related=(other, *diagnosis.related)
    )
    return Stall(owner, owner, diagnosis, wait)


def _joined(stalls: Sequence[Stall]) -> Stall:
    lead = min(
        stalls,
        key=lambda s: (s.diagnosis.confidence.doubt, -(s.duration.seconds if s.duration else 0)),
    )
    others = [stall.diagnosis.related[0] for stall in (lead, *stalls) if stall.diagnosis.related]
    others = list(dict.fromkeys(others))
    diagnosis = replace(lead.diagnosis, related=(*others, *lead.diagnosis.related))
    if others and (others[1:] or lead.owner.kind == "Cluster"):
        which = counted(len(others), others[0].kind.replace("Cluster", "cluster"))
        diagnosis = diagnosis.with_evidence(
            f"This concerns {which}: {listed(ref.name for ref in others)}."
        )
    return replace(lead, diagnosis=diagnosis)
