"""Predicts how long a newly matching Bundle waits in the queue of Fleet's controller."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from unstall.analysis.catalog import risks
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import LIKELY, POSSIBLE
from unstall.checks.results import CheckResult, Prediction
from unstall.fleet.upstream import controllers, releases
from unstall.fleet.upstream.controllers import REQUESTS_PER_SECOND, BundleCost, FleetController
from unstall.model.fleet_status import TracedBundle, TracedCluster
from unstall.model.forecast import Passed
from unstall.model.meta import Ref
from unstall.model.phrasing import pluralize, span_of
from unstall.model.snapshot import Unread
from unstall.model.workload import Workload
from unstall.systems import versions

_WHAT = "Fleet's queue"
_SLOW = 30  # seconds
_SECONDS_PER_REQUEST = 0.006  # measured on loopback, so a real cluster takes longer
_SECONDS_PER_BUNDLE = 0.004  # Fleet 0.16.1 takes 3 to 7 ms, in spite of its 50 workers


class BundleQueue(NamedTuple):
    """The work that one change of the busiest cluster queues."""

    bundles: int
    deployments: int  # of those Bundles, on all clusters
    cluster: str  # empty if no cluster's status tells, so that every Bundle counts


def check(cluster: ClusterView) -> Iterator[CheckResult]:
    """Yield a prediction if labelling one cluster would keep the controller busy for long."""
    controller, bundles = (
        controllers.find_controller(cluster.every(Workload)),
        cluster.every(TracedBundle),
    )
    if not bundles:
        if controller and cluster.lists("Bundle"):
            yield Passed("fleet", "Fleet has no Bundles.")
        elif controller:
            yield Unread(_WHAT, "the input holds no Bundles", "no Bundle is asked about")
        elif cluster.lists("Bundle"):
            yield Passed("fleet", "This cluster manages no others with Fleet.")
        return
    if controller is None:
        why = "the Deployment fleet-controller, which has the version, is not here"
        yield Unread(
            _WHAT, why, _why_harmless(cluster, bundles) or cluster.harmless_without_cluster
        )
        return
    version = versions.parse(controller.tag)
    cost = controllers.cost_in(version) if version else None
    if version is None or cost is None:
        why = f"its cost is known for {releases.RANGE}, and not for {controller.tag!r}"
        yield Unread(_WHAT, why, _why_harmless(cluster, bundles))
        return
    queues = _queues(cluster, bundles, by_shard=version >= controllers.SEPARATE_SHARDS_SINCE)
    queue = max(queues, key=lambda each: (_estimate(each, cost, controller)[0], each.bundles))
    seconds, arithmetic = _estimate(queue, cost, controller)
    size = f"{'' if queue.cluster else 'up to '}{pluralize(queue.bundles, 'Bundle')}"
    if seconds <= _SLOW:
        took = f"an estimated {span_of(seconds)}" if seconds else "no request"
        yield Passed("fleet", f"A cluster change queues {size}: {took} in Fleet {controller.tag}.")
        return
    matching = (
        f"Cluster {queue.cluster} matches {pluralize(queue.bundles, 'Bundle')}"
        if queue.cluster
        else f"No cluster's status counts its Bundles, so all {queue.bundles:,} are taken to match"
    )
    yield Prediction(
        risk=risks("fleet")["fan-out"],
        confidence=LIKELY if queue.cluster and cost is not BundleCost.SECRETS else POSSIBLE,
        subject=controller.workload.ref,
        summary=(
            f"Labelling one cluster queues {size} ahead of the one that newly matches. "
            f"Estimate: it waits about {span_of(seconds)}."
        ),
        evidence=(f"{matching}.", *arithmetic),
        tags=("unlimited",) if cost is BundleCost.SECRETS else (),
    )


def _why_harmless(cluster: ClusterView, bundles: Sequence[TracedBundle]) -> str:
    """Return why the unknown version does not matter, or "" if the slowest would be slow."""
    queues = _queues(cluster, bundles, by_shard=False)
    requests = max(max(each.bundles, each.deployments) for each in queues)
    is_short = requests / REQUESTS_PER_SECOND <= _SLOW
    return "the queue is too short to be slow in any known release" * is_short


def _estimate(
    queue: BundleQueue, cost: BundleCost, controller: FleetController
) -> tuple[float, list[str]]:
    """Return the seconds that the queue takes, and the arithmetic as lines of evidence."""
    if cost is BundleCost.NOTHING:
        return 0, []
    writes = cost is BundleCost.STATUS_WRITES
    requests = queue.bundles if writes else queue.deployments
    spends = (
        "writes each Bundle's status, changed or not"
        if writes
        else f"asks for a Secret for each of their {queue.deployments:,} BundleDeployments"
    )
    if cost is BundleCost.SECRETS:
        seconds = requests * _SECONDS_PER_REQUEST / controller.workers
        rate = f"× {_SECONDS_PER_REQUEST * 1000:g} ms ÷ {pluralize(controller.workers, 'worker')}"
    else:
        seconds = requests / REQUESTS_PER_SECOND
        rate = f"÷ {REQUESTS_PER_SECOND} a second, the client's limit,"
    lines = [
        f"Fleet {controller.tag} {spends}.",
        f"{requests:,} requests {rate} = {span_of(seconds)}.",
    ]
    if cost is BundleCost.SECRETS and (least := queue.bundles * _SECONDS_PER_BUNDLE) > seconds:
        seconds = least
        lines.append(
            f"But on two cores a Bundle took {_SECONDS_PER_BUNDLE * 1000:g} ms even with 50 "
            f"workers, which makes it {span_of(seconds)}."
        )
    if writes and queue.deployments > queue.bundles:
        lines.append(f"Content updates for {queue.deployments:,} BundleDeployments may add more.")
    return seconds, lines


def _queues(
    cluster: ClusterView, bundles: Sequence[TracedBundle], *, by_shard: bool
) -> Iterator[BundleQueue]:
    """Yield the longest queue of each namespace, or of each namespace and shard."""
    matches = defaultdict(list)
    for bundle in bundles:
        shard = bundle.metadata.labels.get(controllers.SHARD_LABEL, "") if by_shard else ""
        summary = bundle.status.summary
        matches[bundle.namespace, shard].append(max(summary.desired_ready, 0) if summary else 1)
    for (namespace, _), counts in matches.items():
        deployed = [count for count in counts if count]
        busiest, name = max(
            (
                (own.desired_ready, each.name)
                for each in cluster.every(TracedCluster)
                if each.namespace == namespace and (own := each.status.summary)
            ),
            default=(len(deployed), ""),
        )
        planned = sum(
            ref.kind == "Bundle" and ref.namespace == namespace for ref in _planned_refs(cluster)
        )
        queued = min(busiest + planned, len(deployed))
        yield BundleQueue(queued, round(sum(deployed) * queued / (len(deployed) or 1)), name)


def _planned_refs(cluster: ClusterView) -> Iterator[Ref]:
    return (ref for ref in cluster.plan.objects if ref not in cluster.snapshot.objects)
