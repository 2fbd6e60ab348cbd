"""Runs the checks, and joins their predictions into findings."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from unstall.analysis import findings
from unstall.analysis.cluster import ClusterView
from unstall.checks import demands
from unstall.checks.results import CheckResult, Prediction, Unjudged
from unstall.model.finding import Finding
from unstall.model.forecast import Fit, Forecast, NodeGroup, Passed
from unstall.model.meta import Location, Ref
from unstall.model.phrasing import join_names
from unstall.model.plan import Pin
from unstall.model.snapshot import Unread
from unstall.model.workload import WORKLOAD_KINDS
from unstall.systems import remedies
from unstall.systems.advisories.components import ComponentRecogniser

Check = Callable[[ClusterView], Iterable[CheckResult]]

_OF_PODS = ("addresses", "networks", "cpu")
NETWORK = "NetworkAttachmentDefinition"


def forecast(
    cluster: ClusterView,
    checks: Mapping[str, Check],
    *,
    namespace: str = "",
    ignore: Collection[str] = (),
    strict: bool = False,
    kubectl_flags: str = "",
) -> Forecast:
    """Run the checks, and return their findings, passes and gaps.

    `ignore` holds ids of causes and advisories. With `strict`, a note is a failure.
    """
    results = [each for check in checks.values() for each in check(cluster)]
    if not set(checks).isdisjoint(_OF_PODS):
        results += demands.unjudged_suspended(cluster)
    if not results:
        why = "the input holds no workload, node or version that it applies to"
        results.append(Unread(join_names(checks), why))
    ignored: Counter[str] = Counter()
    alike: dict[tuple[object, ...], list[Prediction]] = {}
    for each in results:
        if not (isinstance(each, Prediction) and _concerns(cluster, each, namespace)):
            continue
        if silenced := next((id_ for id_ in (each.advisory, each.risk.cause) if id_ in ignore), ""):
            ignored[silenced] += 1
        else:
            key = (each.risk.id, each.active, each.advisory, _location(cluster, each))
            alike.setdefault(key, []).append(each)
    found = (_finding(cluster, key, members, kubectl_flags) for key, members in alike.items())
    unjudged = [each for each in results if isinstance(each, Unread)]
    unjudged += _join_unjudged(cluster, (e for e in results if isinstance(e, Unjudged)), namespace)
    if not (alike or ignored or any(isinstance(each, Passed) for each in results)):
        # With nothing judged, no gap is harmless.
        unjudged = [Unread(each.what, each.why) for each in unjudged] or [
            Unread("everything", "nothing that was asked about could be judged")
        ]
    unread = (*_file_gaps(cluster, checks), *cluster.snapshot.unread, *unjudged)
    return Forecast(
        findings=tuple(sorted(found, key=_importance)),
        unread=tuple(sorted(dict.fromkeys(unread), key=lambda each: not each.needed)),
        passed=tuple(each for each in results if isinstance(each, Passed)),
        node_groups=tuple(each for each in results if isinstance(each, NodeGroup)),
        fits=tuple(each for each in results if isinstance(each, Fit)),
        ignored=dict(ignored),
        strict=strict,
    )


def pods_held(finding: Finding) -> dict[Ref, int]:
    """Return how many pods the finding holds up, by owner.

    Several networks can hold up the same pods, so only the largest count is sure.
    """
    most: dict[Ref, int] = {}
    for group in finding.groups:
        most[group.owner] = max(most.get(group.owner, 0), group.pods)
    return most


def total_held(finding: Finding) -> int:
    """Return how many pods the finding holds up. Of its networks, only the largest counts."""
    held = pods_held(finding)
    on_networks = [pods for ref, pods in held.items() if ref.kind == NETWORK]
    return sum(held.values()) - sum(on_networks) + max(on_networks, default=0)


def _concerns(cluster: ClusterView, prediction: Prediction, namespace: str) -> bool:
    """Return whether the prediction matters to this namespace.

    What is planned, and what belongs to no namespace, concerns every one.
    """
    refs = (prediction.subject, *prediction.related)
    return not (namespace and prediction.subject.namespace) or any(
        ref.namespace == namespace or ref in cluster.plan.objects for ref in refs
    )


def _file_gaps(cluster: ClusterView, checks: Collection[str]) -> Iterator[Unread]:
    """Yield what the files left unread or unjudged.

    A question about pins alone needs no manifest.
    """
    plan = cluster.plan
    yield from plan.unread
    only_pins = set(checks) == {"versions"} and bool(plan.scanned)
    harmless = "only versions were asked about, and its text was searched for them"
    for each in plan.unjudged:
        yield Unread(each.what, each.why, harmless * (only_pins and bool(plan.pins)))
    explained = {each.what for each in plan.unread if each.needed}
    for name, pins in plan.without_manifests.items():
        if only_pins or name in explained:
            continue
        if "versions" not in checks or not _has_known_pin(cluster, pins):
            why = "holds no manifest; give rendered manifests, or --only versions for scripts"
            yield Unread(name, why)


def _has_known_pin(cluster: ClusterView, pins: Iterable[Pin]) -> bool:
    """Return whether a file asks for a version of a component that some advisory is about."""
    recogniser = ComponentRecogniser(cluster.advisories)
    known = {advisory.component for advisory in cluster.advisories}
    builds = (build for pin in pins for build in recogniser.pin(pin.name, pin.version))
    return any(build.component in known for build in builds)


def _join_unjudged(
    cluster: ClusterView, gaps: Iterable[Unjudged], namespace: str
) -> Iterator[Unread]:
    """Yield one gap for each aspect and reason.

    It is harmless if about other workloads than the planned ones, or the namespace's.
    """
    planned = {ref for ref in cluster.plan.objects if ref.kind in ("Pod", *WORKLOAD_KINDS)}
    names: dict[tuple[str, str, str], list[str]] = {}
    for gap in gaps:
        ref, harmless = gap.subject, gap.harmless_because
        if planned and ref not in planned:
            harmless = harmless or "it is not among the manifests"
        elif not planned and namespace not in ("", ref.namespace):
            harmless = harmless or "it is in another namespace than the one asked about"
        key = (gap.aspect, gap.why, harmless)
        names.setdefault(key, []).append(ref.type_and_name)
    for (aspect, why, harmless), each in names.items():
        yield Unread(f"{aspect} of {join_names(each)}", why, harmless)


def _location(cluster: ClusterView, prediction: Prediction) -> Location | None:
    return prediction.location or cluster.plan.locations.get(prediction.subject)


def _importance(finding: Finding) -> tuple[object, ...]:
    pods = total_held(finding)
    return not finding.active, finding.confidence.doubt // 2, -pods, finding.confidence.doubt


def _finding(
    cluster: ClusterView, key: Iterable[object], alike: Sequence[Prediction], kubectl_flags: str
) -> Finding:
    ordered = sorted(alike, key=lambda each: (each.confidence.doubt // 2, -each.pods))
    lead, names = ordered[0], {node for each in ordered for node in each.nodes}
    nodes = list(filter(None, map(cluster.snapshot.node, names))) or cluster.nodes
    finding = findings.build(
        cluster,
        key,
        [[stall] for each in ordered for stall in each.stalls()],
        nodes=names,
        fix=lead.risk.fix,
        tags=(*lead.tags, *remedies.enabled_on(nodes)),
        kubectl_flags=kubectl_flags,
    )
    return replace(finding, advisory=lead.advisory, location=_location(cluster, lead))
