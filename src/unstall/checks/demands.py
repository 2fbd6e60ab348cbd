"""Works out how many pods each workload will want, and what those pods look like."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import asdict, replace

from unstall.analysis.cluster import ClusterView
from unstall.analysis.fit.eligibility import eligible_nodes
from unstall.analysis.owners import top_workload
from unstall.checks.results import Unjudged
from unstall.model.meta import Ref
from unstall.model.pod import Pod, PodSpec
from unstall.model.provisioning import LimitRange
from unstall.model.template import PodTemplate
from unstall.model.workload import Workload
from unstall.systems import defaults, remedies, rollouts


@dataclass(frozen=True, kw_only=True, slots=True)
class Demand:
    """The pods that one workload has and will want."""

    owner: Ref  # the outermost workload, or whatever else owns the pods, or the pod itself
    pod: Pod  # as admission will leave it. Without a template, one of `existing`
    wanted: int  # at rest. For a DaemonSet, 0 where the nodes are unknown
    existing: Sequence[Pod] = ()  # those that have not ended, bound to a node or not
    surge: int = 0  # how many more run during a rolling update
    unavailable: int = 0  # how many may stop before their replacements are ready
    planned: bool = False  # it comes from a manifest
    replaces: bool = False  # the manifest changes the template, so every existing pod is replaced

    @property
    def is_daemon(self) -> bool:
        """Whether the workload is a DaemonSet."""
        return self.owner.kind == "DaemonSet"

    @property
    def starting(self) -> int:
        """How many pods have yet to get a sandbox."""
        if self.replaces:
            return self.wanted
        return max(self.wanted - sum(map(has_started, self.existing)), 0)


def has_started(pod: Pod) -> bool:
    """Return whether the pod runs, or at least has an address of its own."""
    return pod.status.phase == "Running" or bool(pod.status.pod_ip and not pod.spec.host_network)


def demands_of(cluster: ClusterView) -> Sequence[Demand]:
    """Return the demands, of which exactly one holds each live or planned pod.

    The planned ones come last, since they get what room is left.
    """
    return cluster.memoize("demands", lambda: _demands(cluster))


def _demands(cluster: ClusterView) -> list[Demand]:
    workloads = {w.ref: w for w in cluster.every(Workload) if not remedies.is_canary(w)}
    limits = defaultdict(list)
    for limit_range in cluster.every(LimitRange):
        limits[limit_range.namespace].append(limit_range)
    pods = _pods_by_root(cluster)
    demands = [
        _workload_demand(cluster, workload, template, pods.pop(ref, ()), limits[ref.namespace])
        for ref, workload in workloads.items()
        if (template := workload.template) and top_workload(cluster, workload) == ref
    ]
    for ref, manifest in cluster.plan.objects.items():
        if isinstance(manifest, Pod) and ref not in cluster.snapshot.objects:
            pod = defaults.with_defaults(manifest, limits[ref.namespace])
            demands.append(Demand(owner=ref, pod=pod, wanted=1, planned=True))
    demands += (
        Demand(owner=ref, pod=own[0], wanted=len(own), existing=own) for ref, own in pods.items()
    )
    kept = (d for d in demands if d.wanted or d.existing or d.is_daemon)
    return sorted(kept, key=lambda demand: demand.planned)


def unjudged_suspended(cluster: ClusterView) -> Iterator[Unjudged]:
    """Yield the suspended Jobs and CronJobs, whose pods will come and are in no demand.

    A queue such as Kueue admits a Job that way. A CronJob that a cluster holds suspended is off.
    """
    why = "it is suspended; check its manifest with `suspend: false`"
    for each in cluster.every(Workload):
        is_due = each.ref in cluster.plan.objects or (each.kind == "Job" and not each.finished)
        if each.spec.suspend and is_due:
            yield Unjudged("the pods", each.ref, why)


def _pods_by_root(cluster: ClusterView) -> dict[Ref, list[Pod]]:
    by_root = defaultdict(list)
    roots: dict[object, Ref] = {}
    for pod in cluster.snapshot.every(Pod):
        if pod.has_ended or remedies.is_canary(pod):  # gone again within seconds
            continue
        metadata = pod.metadata
        if not metadata.owner_references:
            by_root[pod.ref].append(pod)
            continue
        key = (metadata.namespace, metadata.owner_references)
        if key not in roots:
            roots[key] = top_workload(cluster, pod)
        by_root[roots[key]].append(pod)
    return by_root


def _workload_demand(
    cluster: ClusterView,
    workload: Workload,
    template: PodTemplate,
    existing: Sequence[Pod],
    limits: Sequence[LimitRange],
) -> Demand:
    ref = workload.ref
    planned = ref in cluster.plan.objects
    present = cluster.snapshot.get(Workload, ref)
    metadata = replace(template.metadata, name=ref.name, namespace=ref.namespace)
    pod = defaults.with_defaults(
        Pod(metadata=metadata, spec=PodSpec(**asdict(template.spec))), limits
    )
    if ref.kind == "DaemonSet":
        wanted = len(eligible_nodes(cluster, pod, daemon=True)) if cluster.nodes else 0
        wanted = wanted or (0 if cluster.nodes or not present else present.wanted_pods or 0)
    else:
        wanted = rollouts.desired_pods(workload, present)
    surge, unavailable = rollouts.update_limits(workload, wanted)
    before = present.template if present else None
    replaces = (
        planned and bool(existing) and not (before and defaults.same_template(before, template))
    )
    return Demand(
        owner=ref,
        pod=pod,
        wanted=wanted,
        existing=existing,
        surge=surge,
        unavailable=unavailable,
        planned=planned,
        replaces=replaces,
    )
