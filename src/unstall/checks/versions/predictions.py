"""Builds the predictions of the `versions` check: for matches and DRA deadlocks that formed."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from unstall.analysis import catalog
from unstall.analysis.catalog import Risk, risks
from unstall.analysis.cluster import ClusterView
from unstall.analysis.diagnosis import CERTAIN, LIKELY, POSSIBLE, Diagnosis
from unstall.causes import engine
from unstall.causes.rules import dra
from unstall.checks.results import Prediction
from unstall.checks.versions.matches import AdvisoryMatch
from unstall.checks.versions.preconditions import PreconditionState
from unstall.checks.versions.uses import VersionUse
from unstall.model.finding import Confidence
from unstall.model.meta import Ref
from unstall.model.phrasing import join_names, pluralize
from unstall.model.pod import Pod
from unstall.systems import remedies, versions
from unstall.systems.advisories import Advisory, upgrades
from unstall.systems.advisories.components import KIND, KUBELET, Build

_MOST_VERSIONS = 4


def prediction_for(
    match: AdvisoryMatch, avoided: Sequence[Advisory], *, canaries: bool = False
) -> Prediction:
    """Word a match, with an upgrade that avoids `avoided`. `canaries` says that `dra` runs."""
    advisory = match.advisory
    builds = [use.build for use in match.uses]
    found = (upgrades.target(build, avoided) for build in builds)
    targets = sorted(set(filter(None, found)), key=versions.find_all)
    target = targets[0] if len(targets) == 1 else f"{join_names(targets)} on their branches"
    if match.location:  # a pin sets the version of the whole cluster
        target = target.replace(f"{KUBELET} ", "Kubernetes ")
    on_kind = all(each.startswith(KIND) for each in targets)
    way = "pin" if match.location else "kind" if on_kind else "upgrade"
    owners = (owner for use in match.uses for owner in use.owners)
    risk = "idle-deadlock" if advisory.cause == dra.IDLE_DEADLOCK else "known-bad-version"
    return Prediction(
        risk=replace(risks("versions")[risk], cause=advisory.cause),
        confidence=_confidence(match),
        active=match.active,
        subject=Ref("Component", "", _subject(match)),
        summary=" ".join(filter(None, (advisory.symptom, _why_only_a_note(match)))),
        evidence=tuple(dict.fromkeys(_evidence(match, avoided))),
        related=(*owners, *(Ref("Node", "", name) for name in match.nodes)),
        nodes=tuple(match.nodes),
        facts={"workaround": advisory.workaround, "target": target},
        tags=(
            way if targets else "no-fix",
            "workaround" if advisory.workaround else "",
            remedies.DRA_ON if canaries else "",
        ),
        advisory=advisory.id,
        location=match.location,
    )


def name_of(build: Build) -> str:
    """Name a build as the user wrote it, so that a node image stays an image."""
    if build.image and (build.kind_tag or build.component == KUBELET or not _is_judged(build)):
        return ":".join(filter(None, (build.image, build.kind_tag or build.version)))
    return str(build)


def _is_judged(build: Build) -> bool:
    return versions.parse(build.version) is not None


def _subject(match: AdvisoryMatch) -> str:
    if match.location:
        return join_names(name_of(use.build) for use in match.uses)
    return f"{match.advisory.component} {join_names((use.build.version for use in match.uses), 2)}"


def _confidence(match: AdvisoryMatch) -> Confidence:
    advisory = match.advisory
    if not match.active:
        return POSSIBLE
    upstream = not all(versions.is_vendor_build(use.build.version) for use in match.uses)
    proven = match.symptom and advisory.grade == "A" and upstream
    return CERTAIN if proven else LIKELY


def _why_only_a_note(match: AdvisoryMatch) -> str:
    """Say why an inactive match is not expected to stall anything."""
    advisory = match.advisory
    if match.active:
        return ""
    if match.answer.state is PreconditionState.ABSENT:
        return f"It needs {advisory.precondition}, and does not apply: {match.answer.evidence}."
    unseen = advisory.precondition if match.answer.state is PreconditionState.UNSEEN else ""
    return f"It needs {unseen or advisory.trigger}, which the evidence cannot show."


def _evidence(match: AdvisoryMatch, avoided: Sequence[Advisory]) -> Iterator[str]:
    advisory, builds = match.advisory, [use.build for use in match.uses]
    yield from (_place(use, advisory) for use in match.uses[:_MOST_VERSIONS])
    if len(match.uses) > _MOST_VERSIONS:
        yield f"The same holds for {pluralize(len(match.uses) - _MOST_VERSIONS, 'more version')}."
    yield from _conditions(match)
    if advisory.grade == "B" and not match.symptom:
        yield "It is not known for sure in which release this bug began."
    if any(versions.is_vendor_build(build.version) for build in builds):
        yield "A vendor's build may have the fix backported, so see its release notes."
    for build in builds:
        image, release = upgrades.kind_image(build, avoided), upgrades.fixed_release(build, avoided)
        if image and release and not image.endswith(f":v{release}"):
            yield (
                f"{build.component} {release} has the fix, but {image} is the oldest known image "
                "in which both the kubelet and containerd are clear."
            )
    if advisory.source:
        yield f"Source: {advisory.source}"


def _place(use: VersionUse, advisory: Advisory) -> str:
    build = use.build
    if use.owners:
        owners = join_names((f"{ref.kind} {ref.name}" for ref in use.owners), 2)
        where = f"in {owners}" + (f" on {pluralize(len(use.nodes), 'node')}" if use.nodes else "")
    elif use.nodes:
        where = f"on node{'s' * (len(use.nodes) > 1)} {join_names(use.nodes)}"
    else:
        where = "as pinned" if name_of(build) == str(build) else f"in {name_of(build)}"
    return f"{build} {where} is in the affected range, {advisory.range_of(build.version)}."


def _conditions(match: AdvisoryMatch) -> Iterator[str]:
    advisory, answer = match.advisory, match.answer
    if match.symptom:
        yield f"It already shows. {match.symptom}"
        return
    if answer.state is PreconditionState.SEEN:
        some = 0 < match.holding < len(match.nodes)
        share = f" That holds on {match.holding:,} of these {len(match.nodes):,} nodes." * some
        yield f"It needs {advisory.precondition}, and {answer.evidence}.{share}"
    unseen = (advisory.precondition * (answer.state is PreconditionState.UNSEEN), advisory.trigger)
    if match.active and any(unseen):
        needs = ", and ".join(filter(None, unseen))
        yield f"It needs {needs}. No cluster in the evidence rules that out."


def formed_deadlocks(cluster: ClusterView) -> Iterator[Prediction]:
    """Report each kubelet on which the `dra` remedy shows that the idle deadlock has formed."""
    hung = dict(_hung_canaries(cluster))
    for node in cluster.nodes:
        if diagnosis := dra.diagnose_node(cluster, node) or hung.get(node.name):
            yield Prediction(
                risk=Risk(
                    id="deadlocked",
                    cause=dra.IDLE_DEADLOCK,
                    fix=catalog.causes()[dra.IDLE_DEADLOCK].fix,
                ),
                confidence=diagnosis.confidence,
                subject=node.ref,
                summary=dra.FORMED,
                evidence=diagnosis.evidence,
                nodes=(node.name,),
                facts={"node": node.name},
                tags=(*diagnosis.tags, remedies.DRA_ON),
            )


def _hung_canaries(cluster: ClusterView) -> Iterator[tuple[str, Diagnosis]]:
    canaries = filter(remedies.is_canary, cluster.snapshot.every(Pod))
    for context, diagnosis in engine.hung_canaries(cluster, canaries):
        if not (context.pod_events or cluster.lists("Event")):
            diagnosis = diagnosis.at_most(POSSIBLE).with_evidence(
                "Its events were not read, and may differ."
            )
        yield context.pod.spec.node_name, diagnosis
